"""The first case study of the LIKWID paper: the OpenMP STREAM triad with and without pinning."""

import os
import statistics
import subprocess

from timing import BUILD, HWTALLY

SAMPLES = int(os.environ.get("STREAM_SAMPLES", "30"))
TRIAD = [str(BUILD / "tests" / "pin-stream"), os.environ.get("STREAM_ARRAY_MB", "128")]
PLOT_WIDTH = 48


def mbyte_per_s(threads: int, pinned: bool) -> float:
    variables = {name: text for name, text in os.environ.items() if "OMP_" not in name}
    pin = [HWTALLY, "pin", "-c", f"S:scatter:{threads}"] if pinned else []
    return float(subprocess.check_output(pin + TRIAD, env=variables | {"OMP_NUM_THREADS": str(threads)}))


def box_plot(marks: list[float], top: float) -> str:
    least, lower, median, upper, most = (round(mark / top * PLOT_WIDTH) for mark in marks)
    line = " " * least + "-" * (lower - least) + "=" * (upper - lower + 1) + "-" * (most - upper)
    return line[:median] + "#" + line[median + 1 :]


def main() -> None:
    cpus = len(os.sched_getaffinity(0))
    counts = sorted({1 << power for power in range(cpus.bit_length())} | {cpus})
    rates: dict[tuple[int, bool], list[float]] = {(n, pinned): [] for n in counts for pinned in (False, True)}
    for _ in range(SAMPLES):
        for (threads, pinned), samples in rates.items():
            samples.append(mbyte_per_s(threads, pinned))

    print(f"STREAM triad in MB/s: {SAMPLES} interleaved runs each, three arrays of {TRIAD[1]} MB")
    print("threads  pinned" + "".join(f"{name:>9}" for name in ("least", "25 %", "median", "75 %", "most")))
    top = max(map(max, rates.values()))
    for (threads, pinned), samples in rates.items():
        marks = [min(samples), *statistics.quantiles(samples, method="inclusive"), max(samples)]
        figures = "".join(f"{mark:9.0f}" for mark in marks)
        print(f"{threads:7}  {'yes' if pinned else 'no':6}{figures}  |{box_plot(marks, top)}")


if __name__ == "__main__":
    main()
