"""How often calibrate finds the nominal L1 and L2, and its time beside its own prediction."""

import json
import os
import subprocess
from typing import Any

from timing import HWTALLY

RUNS = int(os.environ.get("CALIBRATE_RUNS", "10"))
FALSE_TOPOLOGY = "pack:1 l2:1(size=7MB) l1d:1(size=5KB) core:1 pu:1"


def calibrate(*arguments: str, **variables: str) -> Any:
    command = [HWTALLY, "calibrate", "--no-store", "--json", *arguments]
    return json.loads(subprocess.check_output(command, env=os.environ | variables, stderr=subprocess.DEVNULL))


def main() -> None:
    predicted = calibrate("--dry-run")["predicted_s"]
    for _ in range(5):
        whole = calibrate()
        seconds, busy = whole["elapsed_s"], "" if whole["trusted"] else " (the node was busy)"
        print(
            f"calibrate: {seconds:.1f} s, {seconds / predicted:.2f} of the {predicted:.1f} s predicted{busy}"
        )
    nominal = [cache["nominal_bytes"] for cache in whole["caches"][:2]]
    cases: dict[str, tuple[list[str], dict[str, str]]] = {
        "as it is": ([], {}),
        "small pages, false topology": (["--small-pages"], {"HWLOC_SYNTHETIC": FALSE_TOPOLOGY}),
    }
    for name, (options, variables) in cases.items():
        runs = [calibrate("--only", "caches", *options, **variables)["caches"] for _ in range(RUNS)]
        right = sum([cache["size_bytes"] for cache in caches[:2]] == nominal for caches in runs)
        print(f"  L1 and L2 nominal in {right} of {RUNS} runs: {name}")


if __name__ == "__main__":
    main()
