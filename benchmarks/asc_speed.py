"""Time and peak memory of reading a large EyeLink ASC file, beside pymovements.

The file is a real recording, repeated on a running clock until it has 200 MB. Each reader runs in
a process of its own. Times leave out the imports; memory is the whole process's.
eyekit is absent because it fails on the samples of both recordings.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

from common import DATA, hardware, print_table

SOURCES = {
    "one eye": DATA / "vendor/experiment_builder/001.asc",
    "both eyes": DATA / "vendor/oral_reading/1950138/1950138.asc",
}
_TIMES = re.compile(
    rb"^(?:(E(?:FIX|SACC|BLINK) [LR]\s+)(\d+)\t(\d+)|((?:[A-Z]+\s+(?:[LR]\s+)?)?)(\d+)(?=\s))", re.M
)


def enlarged(source: Path, target: Path, size: float) -> None:
    text = source.read_bytes()
    start = text.rindex(b"\n", 0, text.index(b"TRIALID")) + 1
    times: list[int] = []

    def as_field(match: re.Match[bytes]) -> bytes:
        if match[1]:
            times.extend((int(match[2]), int(match[3])))
            return match[1] + b"%d\t%d"
        if match[4].strip().endswith(b"PRESCALER"):
            return match[0]
        times.append(int(match[5]))
        return match[4] + b"%d"

    template = _TIMES.sub(as_field, text[start:].replace(b"%", b"%%"))
    span = max(times) - min(times) + 1000
    with target.open("wb") as file:
        file.write(text[:start])
        shift = 0
        while file.tell() < size:
            file.write(template % tuple(moment + shift for moment in times))
            shift += span


def run_one(tool: str, path: str, warm_up: str) -> None:
    warnings.simplefilter("ignore")
    if tool == "readgaze":
        import readgaze

        def read(file: str) -> int:
            samples = readgaze.read(file).samples
            return samples.height // samples["eye"].head(100_000).n_unique()

    else:
        import pymovements

        def read(file: str) -> int:
            return pymovements.gaze.from_asc(file, events=True).samples.height

    read(warm_up)
    started, cpu = time.perf_counter(), time.process_time()
    samples = read(path)
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    # getrusage would count the memory of the parent too.
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text("utf-8"))[1]) * 1024
    print(json.dumps({"seconds": seconds, "cpu": cpu, "peak": peak, "samples": samples}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=200)
    parser.add_argument("--no-peers", action="store_true")
    parser.add_argument("--one", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.one:
        return run_one(*options.one)
    rows = []
    for name, source in SOURCES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "large.asc")
            enlarged(source, path, options.megabytes * 1e6)
            size, ours = path.stat().st_size, None
            for tool in ["readgaze", *([] if options.no_peers else ["pymovements"])]:
                command = [sys.executable, __file__, "--one", tool, str(path), str(source)]
                run = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
                ours = ours or run["seconds"]
                rows.append(
                    [
                        f"{size / 1e6:.0f} MB, {name}",
                        tool,
                        f"{run['samples']:,}",
                        f"{run['seconds']:.2f}",
                        f"{run['cpu']:.2f}",
                        f"{size / 1e6 / run['seconds']:.1f}",
                        f"{run['seconds'] / ours:.1f}×",
                        f"{run['peak'] / 1e6:.0f} ({run['peak'] / size:.1f}× the file)",
                    ]
                )
    print(f"{hardware()}\n")
    header = ["File", "Reader", "Samples", "Seconds", "CPU seconds", "MB/s", "Time against ours"]
    return print_table([*header, "Peak MB"], rows)


if __name__ == "__main__":
    main()
