"""Time and memory of one run of a program."""

import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from tempfile import TemporaryFile

import psutil


def run_python(
    *arguments: object, limit: float = 3600, combine: Callable[[Iterable[int]], int] = sum
) -> tuple[float, float, str]:
    """Seconds, peak MB and the output. `combine` joins the memory of all its processes."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    with TemporaryFile() as output, psutil.Popen(command, stdout=output) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, combine(member.memory_info().rss for member in family))
                if time.perf_counter() - started > limit:
                    for member in family:
                        member.kill()
            time.sleep(0.01 if time.perf_counter() - started < 1 else 0.05)
        seconds = time.perf_counter() - started
        output.seek(0)
        printed = output.read().decode(errors="replace")
    if seconds > limit:
        raise TimeoutError(f"over {limit:.0f} s")
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return seconds, peak / 1e6, printed


def run_command(*arguments: object) -> tuple[float, float]:
    """Seconds and peak MB of the readgaze command."""
    return run_python("-m", "readgaze", *arguments)[:2]
