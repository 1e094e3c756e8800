"""What `hwtally profile` costs beside `perf record` and `perf report`, in time and in memory."""

import statistics
import subprocess
import tempfile

from timing import BUILD, HWTALLY, median_seconds, paired_ratios, print_ratio

HOT = str(BUILD / "tests/hot")


def slowdowns(folder: str) -> None:
    """The program has a thread on every CPU, so that the reader of the samples has none. It adds up the time
    that is taken from it, which varies far less than the speed of a shared core."""
    program = [HOT, "timed", "3000"]
    starters = {
        "hwtally profile": [HWTALLY, "profile", "-o", f"{folder}/p.json"],
        "perf record": ["perf", "record", "-q", "-N", "-B", "-o", f"{folder}/perf.data"],
        "the control": ["env"],
    }

    def seconds(starter: list[str]) -> float:
        return float(subprocess.run(starter + program, check=True, capture_output=True).stdout)

    for name, ratios in zip(
        starters, paired_ratios(seconds, ["env"], list(starters.values()), 7), strict=True
    ):
        error = statistics.stdev(ratios) / len(ratios) ** 0.5
        print(
            f"a program's time under {name}, over that alone: {statistics.median(ratios):.3f} ± {error:.3f}"
        )
    print("(at most 1.02)")


def time_to_report(folder: str) -> None:
    program, data = f"{HOT} leaf 200", f"{folder}/perf.data"
    scripts = [
        f"{HWTALLY} profile {program}",
        f"perf record -N -o {data} {program}; perf report -i {data} --stdio",
    ]
    ours, peer = median_seconds([(["sh", "-ec", script], {}) for script in scripts], 10)
    print_ratio("a program of 0.2 s, to its report / perf record and report", ours, peer, 0.5, "s")


def memory() -> None:
    replay = subprocess.run([BUILD / "tests/replay-samples", "128", "3600"], check=True, capture_output=True)
    lines = [[float(word) for word in line.split()] for line in replay.stdout.splitlines()]
    for run_s, peak_kib, cpu_s in lines[0], lines[-1]:
        print(f"{run_s:.0f} s of 128 threads: {peak_kib / 1024:.1f} MiB, and {cpu_s / run_s:.1%} of a CPU")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        slowdowns(folder)
        time_to_report(folder)
    memory()


if __name__ == "__main__":
    main()
