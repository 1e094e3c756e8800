"""The kernels beside likwid-bench's of the same name, and L1 load and peakflops against the core's limit.

KERNELS, LEVELS and THREADS (comma-separated) choose cases, and KERNEL_ROUNDS sets the runs of each. In
memory, that is the most: the programs run in slices, until the control is within 2 %.
"""

import contextlib
import itertools
import json
import os
import re
import statistics
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import slices
from timing import HWTALLY

ROUNDS = int(os.environ.get("KERNEL_ROUNDS", "7"))
RUN_SECONDS = 0.1
OPERATIONS = "load store copy stream triad daxpy store_mem copy_mem stream_mem triad_mem daxpy_mem peakflops"
# Bytes loaded and double-precision flops per cycle, by vendor, family and widest instruction set.
CORE_LIMITS = {
    ("AuthenticAMD", "23", "avx"): (64, 16),
    ("AuthenticAMD", "25", "avx"): (64, 16),
    ("AuthenticAMD", "25", "avx512"): (64, 16),  # Zen 4 takes a 512-bit vector in two halves
    ("AuthenticAMD", "26", "avx512"): (128, 32),  # Zen 5 with the full data path, as in an EPYC
    ("GenuineIntel", "6", "avx512"): (128, 32),  # a Xeon with two FMA units
}


def chosen(variable: str, usual: list[str]) -> list[str]:
    return os.environ[variable].split(",") if variable in os.environ else usual


def take_precedence() -> None:
    """Where that is allowed, other work on the machine waits; for either program alike."""
    os.setsid()
    with contextlib.suppress(OSError):
        os.nice(-20)
        Path("/proc/self/autogroup").write_text("-20")


def output(*command: object) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, text=True, capture_output=True, preexec_fn=take_precedence)
    if done.returncode != 0:
        raise SystemExit(f"{' '.join(words)} ended with status {done.returncode}\n{done.stderr}")
    return done.stdout


def hwtally(*arguments: object) -> Any:
    return json.loads(output(HWTALLY, *arguments, "--json"))


@dataclass
class Case:
    """A run is one timed stretch of the same iterations: hwtally's median of repetitions plays no part."""

    kernel: str
    level: str
    threads: int
    size_bytes: int
    iterations: int = 0
    warm_up_seconds: float = 0.12
    """From when a program has its memory until it is in its timed loop."""
    rates: dict[str, list[float]] = field(default_factory=lambda: {"ours": [], "peer": [], "control": []})

    def options(self) -> list[str]:
        return ["-t", self.kernel, "-W", f"N:{self.size_bytes // 1000}kB:{self.threads}"]

    def iterations_in(self, seconds: float) -> int:
        trial = hwtally("bench", *self.options(), "-s", 0.02)
        return max(3, round(float(trial["iterations_per_thread"] * seconds / trial["time_s"])))

    def run_in_slices(self) -> None:
        """The order changes from round to round."""
        options = [*self.options(), "-i", str(self.iterations_in(slices.loop_seconds(self.warm_up_seconds)))]
        ours = [HWTALLY, "bench", *options, "-r", "1"]
        commands = {"ours": ours, "peer": ["likwid-bench", *options], "control": ours}
        first = len(self.rates["ours"]) % 3
        sides = [*commands][first:] + [*commands][:first]
        rates = slices.sliced_rates(
            [commands[side] for side in sides], self.size_bytes, self.warm_up_seconds * self.threads
        )
        if not all(rates) and self.warm_up_seconds < 0.9:
            self.warm_up_seconds *= 2
            self.run_in_slices()
        for side, rate in zip(sides, rates, strict=True):
            if rate and all(rates):
                self.rates[side].append(rate)

    def is_decided(self) -> bool:
        return len(self.rates["ours"]) >= 2 and abs(self.ratio("ours", "control") - 1) <= 0.02

    def run(self, side: str, *options: str) -> float:
        self.iterations = self.iterations or self.iterations_in(RUN_SECONDS)
        if side != "peer":
            return float(
                hwtally("bench", *self.options(), "-i", self.iterations, "-r", 1, *options)["mbyte_per_s"]
            )
        text = output("likwid-bench", *self.options(), "-i", self.iterations)
        return float(re.findall(r"MByte/s:\s+(\S+)", text)[0])

    def ratio(self, side: str, other: str) -> float:
        if self.level == "memory":  # a round's runs belong together
            return statistics.geometric_mean(
                a / b for a, b in zip(self.rates[side], self.rates[other], strict=True)
            )
        return statistics.median(self.rates[side]) / statistics.median(self.rates[other])

    def label(self) -> str:
        return f"{self.kernel:22}{self.level:8}{self.threads:4}"


def make_cases() -> list[Case]:
    topology = hwtally("topology")
    caches = {cache["level"]: cache for cache in topology["caches"] if cache["type"] != "instruction"}
    last = caches[max(caches)]
    widest = [hwtally("bench", "-l", name, "--best")["kernel"] for name in OPERATIONS.split()]
    # The peer lacks the FMA form of one.
    offered = output("likwid-bench", "-a").split()
    widest = [name if name in offered else name.removesuffix("_fma") for name in widest]
    counts = [int(count) for count in chosen("THREADS", ["1", str(len(topology["domains"]["N"]))])]
    cases = []
    for kernel, level, threads in itertools.product(
        chosen("KERNELS", widest), chosen("LEVELS", ["L1", "L2", "memory"]), sorted(set(counts))
    ):
        cores = -(-threads * topology["cores"] // topology["threads"])
        sizes = {
            "L1": caches[1]["size_bytes"] * 3 // 4 * cores,
            "L2": caches[2]["size_bytes"] // 2 * cores,
            "memory": 12 * last["size_bytes"] * len(last["groups"]),
        }
        cases.append(Case(kernel, level, threads, sizes[level]))
    return cases


def compare(cases: list[Case]) -> None:
    for turn, case in itertools.product(range(ROUNDS), cases):
        if case.level == "memory":
            if not case.is_decided():
                case.run_in_slices()
            continue
        for side in ("ours", "peer", "control")[:: -1 if turn % 2 else 1]:
            case.rates[side].append(case.run(side))

    for case in cases:
        if not case.rates["ours"]:
            print(f"{case.label()}  no round could be sliced")
    cases = [case for case in cases if case.rates["ours"]]
    print(f"MB/s, medians of up to {ROUNDS} interleaved runs; the control is hwtally against itself")
    print(f"{'kernel':22}{'level':8}CPUs   hwtally    likwid   ratio control  rounds won")
    for case in cases:
        ours, peer = (statistics.median(case.rates[side]) for side in ("ours", "peer"))
        won = sum(a > b for a, b in zip(case.rates["ours"], case.rates["peer"], strict=True))
        ratios = f"{case.ratio('ours', 'peer'):8.3f}{case.ratio('ours', 'control'):8.3f}"
        print(f"{case.label()}{ours:10.0f}{peer:10.0f}{ratios}  {won} of {len(case.rates['ours'])}")
    for level in dict.fromkeys(case.level for case in cases):
        ratios_there = [case.ratio("ours", "peer") for case in cases if case.level == level]
        print(f"geometric mean in {level}: {statistics.geometric_mean(ratios_there):.3f}")
    mean = statistics.geometric_mean(case.ratio("ours", "peer") for case in cases)
    control = statistics.geometric_mean(case.ratio("ours", "control") for case in cases)
    verdict = "met" if mean >= 1.03 else "MISSED"
    print(f"geometric mean: {mean:.3f} (at least 1.03: {verdict}); of the controls: {control:.3f}")

    deviations = sorted(abs(case.ratio("ours", "control") - 1) for case in cases)
    noise = deviations[len(deviations) * 9 // 10]
    losers = [
        case for case in cases if max(case.ratio(side, "peer") for side in ("ours", "control")) < 1 - noise
    ]
    print(
        f"nine controls in ten are within {noise:.1%}; cases in which both series lose by more: {len(losers)}"
    )
    for case in losers:
        print("  " + case.label())


def report_huge_pages(cases: list[Case]) -> None:
    for case in cases:
        if case.level == "memory" and case.threads == cases[-1].threads:
            pairs = [(case.run("ours", "--huge-pages"), case.run("ours", "--small-pages")) for _ in range(3)]
            huge, small = map(statistics.median, zip(*pairs, strict=True))
            print(f"huge over small pages, {case.label()}{huge / small:8.3f}")


def best_slice(kernel: str, work: str, cpu: int) -> float:
    """Work per cycle, by the highest reading of the clock. That wanders within a millisecond, so a slice's
    own reading could flatter it."""
    result = hwtally("bench", "-t", kernel, "--best", "-w", f"{cpu}:24kB", "-r", 500, "-s", 0.5)
    seconds = min(sample["time_s"] for sample in result["samples"])
    return float(result[work] / seconds / max(sample["core_hz"] for sample in result["samples"]))


def report_limits() -> None:
    facts = dict(
        re.findall(r"^(vendor_id|cpu family)\s*: (\S+)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    )
    widest = hwtally("bench", "-l", "load", "--best")["instruction_set"]
    limits = CORE_LIMITS.get((facts.get("vendor_id", ""), facts.get("cpu family", ""), widest))
    for index, (kernel, work) in enumerate((("load", "data_volume_bytes"), ("peakflops", "flops"))):
        # A virtual CPU's core can be shared for seconds on end, so the slices are spread over CPUs and time.
        best = max(best_slice(kernel, work, cpu) for cpu in sorted(os.sched_getaffinity(0))[:2] * 6)
        verdict = "this core's limit is not in CORE_LIMITS"
        if limits:
            share = best / limits[index]
            outcome = "VOID, the clock was misread" if share > 1.01 else "met" if share >= 0.95 else "MISSED"
            verdict = f"{share:.1%} of {limits[index]} (at least 95%: {outcome})"
        print(f"{kernel} in L1, best millisecond: {best:.2f} {work.split('_')[-1]} a cycle; {verdict}")


def report_durations() -> None:
    for name, command, target in (
        ("a default run", [HWTALLY, "bench", "-t", "stream", "-w", "N:24kB:1"], "under 1.5 s"),
        ("likwid-bench's", ["likwid-bench", "-t", "stream", "-w", "N:24kB:1"], "the peer"),
        ("the map", [HWTALLY, "bench", "map"], "under 30 s on two cores"),
    ):
        start = time.perf_counter()
        output(*command)
        print(f"{name} takes {time.perf_counter() - start:.2f} s ({target})")


def main() -> None:
    cases = make_cases()
    compare(cases)
    if not {"KERNELS", "LEVELS", "THREADS"} & set(os.environ):
        report_huge_pages(cases)
        report_limits()
        report_durations()


if __name__ == "__main__":
    main()
