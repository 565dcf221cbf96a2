"""Time and memory of one run of the readgaze command."""

import subprocess
import sys
import time

import psutil


def run_command(*arguments: object) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the command and its workers together."""
    started, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "readgaze", *map(str, arguments)]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            except psutil.Error:
                continue
            time.sleep(0.03)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - started, peak / 1e6
