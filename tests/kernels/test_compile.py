import os
import subprocess
import sys

PROGRAM = """
from readgaze.cli.terminal import reporting_to_terminal
from readgaze.kernels.compile import kernel

def double(number):
    return 2 * number

double.__module__ = "readgaze.kernels.compile"
with reporting_to_terminal():
    print(kernel(double)(21))
"""


def run(folder, cache):
    environment = os.environ | dict.fromkeys(["XDG_CACHE_HOME", "LOCALAPPDATA", "HOME"], str(cache))
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, folder / "program.py"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stdout == "42\n"
    return "compiling" in done.stderr


def test_a_read_only_install_compiles_once_and_says_so(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    # A file in the cache folder's place stops even an administrator from writing there.
    (tmp_path / "__pycache__").touch()
    assert [run(tmp_path, tmp_path / "home") for _ in range(2)] == [True, False]
    assert run(tmp_path, tmp_path / "__pycache__")
