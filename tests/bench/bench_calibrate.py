"""The time of a calibration beside its own prediction, and its ceiling of memory beside likwid-bench."""

import json
import re
import statistics
import subprocess
from typing import Any

from timing import HWTALLY

WITHOUT_HIDDEN_TRAFFIC = ("load", "update", "daxpy", "store_mem", "copy_mem", "stream_mem")


def calibrate(*arguments: str) -> Any:
    command = [HWTALLY, "calibrate", "--no-store", "--json", *arguments]
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))


def peers_rate(kernel: str, size_bytes: int, threads: int) -> float:
    command = ["likwid-bench", "-t", kernel, "-W", f"N:{size_bytes // 1000}kB:{threads}", "-i", "10"]
    return float(
        re.findall(
            r"MByte/s:\s+(\S+)", subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL)
        )[0]
    )


def memory_ratios(ceiling: Any) -> tuple[float, float]:
    """Over the peer's best kernel: the ceiling, a best repetition; and its kernel, timed as the peer's."""
    memory, threads = ceiling["bandwidths"][-1], len(ceiling["cpus"])
    size_bytes, widest = int(memory["thread_bytes"]) * threads, memory["kernel"].rpartition("_")[2]
    vectors = widest if widest != "fma" else memory["kernel"].split("_")[-2]
    rates = {name: peers_rate(f"{name}_{vectors}", size_bytes, threads) for name in WITHOUT_HIDDEN_TRAFFIC}
    best = max(rates, key=rates.__getitem__)
    options = ["-t", memory["kernel"], "-W", f"N:{size_bytes}B:{threads}", "-i", "10", "-r", "1", "--json"]
    alike = json.loads(subprocess.check_output([HWTALLY, "bench", *options]))["mbyte_per_s"]
    print(
        f"  {ceiling['scope']}: {memory['kernel']} {memory['mbyte_per_s']:.0f} MB/s; "
        f"likwid-bench's {best} {rates[best]:.0f}"
    )
    return memory["mbyte_per_s"] / rates[best], alike / rates[best]


def main() -> None:
    predicted = calibrate("--dry-run")["predicted_s"]
    ratios: dict[str, list[tuple[float, float]]] = {"core": [], "node": []}
    for _ in range(3):
        whole = calibrate()
        seconds, busy = whole["elapsed_s"], "" if whole["trusted"] else " (the node was busy)"
        print(
            f"calibrate: {seconds:.1f} s, {seconds / predicted:.2f} of the {predicted:.1f} s predicted{busy}"
        )
        for ceiling in whole["ceilings"]:
            if ceiling["scope"] in ratios:
                ratios[ceiling["scope"]].append(memory_ratios(ceiling))
    for scope, rounds in ratios.items():
        ceiling, alike = map(statistics.median, zip(*rounds, strict=True))
        verdict = "met" if ceiling >= 1.05 else "MISSED"
        print(
            f"the memory ceiling of a {scope} / the peer's best: {ceiling:.2f} (at least 1.05: {verdict}); "
            f"timed alike: {alike:.2f}"
        )


if __name__ == "__main__":
    main()
