"""Run times of real programs under `hwtally pin`, over those under taskset and under LIKWID's likwid-pin.

Each round runs taskset, hwtally and taskset again. The control is the second taskset over the first, and
shows the noise. A program gets rounds for $SECONDS_EACH, and likwid-pin one run. Arguments choose programs.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time

from support.real_programs import REAL_PROGRAMS
from timing import HWTALLY, run_seconds

SECONDS_EACH = float(os.environ.get("SECONDS_EACH", "25"))
FEWEST_ROUNDS = 5
TARGET = 1.03


def likwid_seconds(command: list[str], cpus: int) -> float | None:
    """Some programs refuse the variables that it sets."""
    likwid = [shutil.which("likwid-pin", path="/usr/bin") or "false", "-q", "-c", f"N:0-{cpus - 1}"]
    start = time.perf_counter()
    has_run = subprocess.run(likwid + command, capture_output=True).returncode == 0
    return time.perf_counter() - start if has_run else None


def compare(name: str, cpus: list[str]) -> tuple[float, float]:
    taskset, pin = ["taskset", "-c", ",".join(cpus)], [HWTALLY, "pin", "-c", ",".join(cpus)]
    with tempfile.TemporaryDirectory() as folder:
        command = REAL_PROGRAMS[name].prepare(folder, 1)
        run_seconds((pin + command, {}))  # fills the page cache
        rounds: list[list[float]] = []
        end = time.monotonic() + SECONDS_EACH
        while len(rounds) < FEWEST_ROUNDS or time.monotonic() < end:
            rounds.append([run_seconds((starter + command, {})) for starter in (taskset, pin, taskset)])
        peer = likwid_seconds(command, len(cpus))
    ours = statistics.median(own for _, own, _ in rounds)
    ratios = [2 * own / (before + after) for before, own, after in rounds]
    ratio, control = (
        statistics.median(ratios),
        statistics.median(after / before for before, _, after in rounds),
    )
    error = 1.25 * statistics.stdev(ratios) / len(ratios) ** 0.5
    beside_likwid = f"{ours / peer:.2f}" if peer else "it fails"
    print(
        f"{name:<22}{len(rounds):6}{ours:8.2f}{ratio:11.3f}{error:7.3f}{control:9.3f}{beside_likwid:>14}",
        "met" if ratio <= TARGET else "MISSED",
        flush=True,
    )
    return ratio, control


def main() -> None:
    cpus = [str(cpu) for cpu in sorted(os.sched_getaffinity(0))[:2]]
    os.sched_setaffinity(0, map(int, cpus))
    print(f"{'':<22}rounds pin [s]  / taskset  error  control  / likwid-pin at most {TARGET}")
    results = [compare(name, cpus) for name in sys.argv[1:] or REAL_PROGRAMS]
    ratio, control = map(statistics.geometric_mean, zip(*results, strict=True))
    print(f"{'geometric mean':<36}{ratio:11.3f}{control:16.3f}")


if __name__ == "__main__":
    main()
