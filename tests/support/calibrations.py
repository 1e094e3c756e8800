"""Calibrations of simulated machines, and one whose figures are set by hand."""

import functools
import json
import os
import subprocess

from support.paths import BUILD


@functools.cache
def _simulated_text(machine, seed, hints):
    return subprocess.check_output([BUILD / "tests" / "calibrate-simulated", machine, str(seed), hints])


def simulated(machine, seed=1, hints="none"):
    """It bears this node's fingerprint."""
    return json.loads(_simulated_text(machine, seed, hints))


def with_ceilings(mflop_per_s, mbyte_per_s, scope="core", cpus=None):
    """By default of one of this node's CPUs. L1 is a million times as fast as memory."""
    cpus = cpus or [min(os.sched_getaffinity(0))]
    bandwidths = [
        {"level": level, "mbyte_per_s": rate, "kernel": "load", "thread_bytes": 16384}
        for level, rate in (("L1", 1e6 * mbyte_per_s), ("memory", mbyte_per_s))
    ]
    ceiling = {"scope": scope, "cpus": cpus, "bandwidths": bandwidths}
    ceiling |= {"dp_mflop_per_s": mflop_per_s, "sp_mflop_per_s": 2 * mflop_per_s}
    layout = {"cpus": cpus, "cores": [cpus], "domains": [cpus]}
    return {
        "fingerprint": simulated("athlon")["fingerprint"],
        "trusted": True,
        "ceilings": [ceiling],
    } | layout


def saved(folder, calibration):
    path = folder / f"calibration-{len(list(folder.iterdir()))}.json"
    path.write_text(json.dumps(calibration))
    return path


def declared_work(report):
    """The flops in double and in single precision, and the bytes, of each region of a report of stat."""
    seconds = {region["name"]: region["total"]["time_s"] for region in report["groups"][0]["regions"]}
    rates = ("dp_mflop_per_s", "sp_mflop_per_s", "mbyte_per_s")
    return {
        point["name"]: tuple(point[rate] * 1e6 * seconds[point["name"]] for rate in rates)
        for point in report["roofline"]["regions"]
    }
