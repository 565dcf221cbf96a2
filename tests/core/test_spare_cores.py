import multiprocessing
import os
import subprocess
import sys
import time

import pytest

from readgaze import workers
from readgaze.core.workers import SpareCores


def noting_in(folder):
    def noted(number):
        (folder / f"{number}-{os.getpid()}").touch()
        return 12 // number, os.getpid()

    return noted


def wait_for(folder, number):
    for _ in range(6000):
        if any(folder.glob(f"{number}-*")):
            return time.sleep(0.3)
        time.sleep(0.01)
    pytest.fail("No worker started.")


def test_workers_start_at_once_and_the_results_keep_their_order(tmp_path):
    with workers(2), SpareCores(3) as cores:
        results = cores.start(noting_in(tmp_path), [1, 2, 3, 4], "")
        wait_for(tmp_path, 4)
        values, processes = zip(*results(), strict=True)
    assert values == (12, 6, 4, 3)
    assert processes[0] != os.getpid()


def test_one_core_starts_no_worker(tmp_path):
    with workers(1), SpareCores(3) as cores:
        results = cores.start(noting_in(tmp_path), [1, 2], "")
        assert results() == [(12, os.getpid()), (6, os.getpid())]


def test_a_worker_of_a_users_pool_starts_none(tmp_path, monkeypatch):
    monkeypatch.setattr(multiprocessing.current_process(), "daemon", True)
    with workers(2), SpareCores(3) as cores:
        assert cores.start(noting_in(tmp_path), [1], "")() == [(12, os.getpid())]


def test_an_error_of_a_worker_is_raised(tmp_path):
    with workers(2), SpareCores(3) as cores:
        results = cores.start(noting_in(tmp_path), [0, 1], "")
        wait_for(tmp_path, 1)
        with pytest.raises(ZeroDivisionError):
            results()


INTERRUPTED = """
import multiprocessing, os, signal, time
from readgaze.core.workers import SpareCores, parallel_stream, workers

with workers(2), SpareCores(1) as cores:
    def numbers():
        yield from range(3)
        for _ in range(30):
            for child in multiprocessing.active_children():
                os.kill(child.pid, signal.SIGINT)
            time.sleep(0.01)

    print(sum(parallel_stream(abs, numbers())), len(multiprocessing.active_children()))
    print(signal.pthread_sigmask(signal.SIG_BLOCK, ()))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal masks.")
def test_workers_that_are_still_starting_do_not_answer_ctrl_c():
    done = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["3", "3", "set()"], "")
