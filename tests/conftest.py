import functools
import os
from pathlib import Path
from types import SimpleNamespace

import pytest

import readgaze
from readgaze.cli import main

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def unavailable():
    """Skips a test whose data or program is absent, except in CI, where all must be there."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def shared_data(unavailable):
    if not SHARED_DATA.is_dir():
        unavailable("the corpora are not in ../shared/data")
    return SHARED_DATA


@pytest.fixture(scope="session")
def corpus(shared_data):
    return functools.cache(lambda name: readgaze.read(shared_data / name))


@pytest.fixture
def run_command(capsys):
    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        printed = capsys.readouterr()
        return SimpleNamespace(status=status, out=printed.out, err=printed.err)

    return run
