from types import SimpleNamespace

import pytest

from .formats import WRITERS, asc_text, fixations_table, looks, saved, words_table
from .scripted import Script


@pytest.fixture(params=WRITERS, ids=lambda writer: writer.__name__)
def recording(request, tmp_path):
    """The format's name, the study's folder, and the file in it that holds the gaze."""
    return SimpleNamespace(
        name=request.param.__name__, folder=tmp_path, file=request.param(tmp_path)
    )


@pytest.fixture
def sample(tmp_path):
    """The recording's parts, and `write(name)`, which puts it into tmp_path in that format."""
    writers = {writer.__name__: writer for writer in WRITERS}
    return SimpleNamespace(
        words=words_table(),
        fixations=fixations_table(),
        word_index=[look.word for look in looks()],
        asc=asc_text(),
        write=lambda name: writers[name](tmp_path),
        save=lambda name, text: saved(tmp_path / name, text),
    )


@pytest.fixture
def script(tmp_path):
    return Script(tmp_path)
