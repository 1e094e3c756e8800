"""A simulated node with a reference calibration."""

import json

from support.simulation import cpus

DP_PEAK, SP_PEAK, BANDWIDTH = 1000, 2000, 100


def calibrated(simulate, cpu, **options):
    node = simulate(cpus.machine(cpu), **options)
    (node.root / "proc/meminfo").write_text("MemTotal: 1024 kB\n")
    online = node.kernel.machine.cpus
    bandwidth = {"level": "memory", "mbyte_per_s": BANDWIDTH, "kernel": "load", "thread_bytes": 1 << 30}
    ceiling = {"scope": "core", "cpus": [0], "dp_mflop_per_s": DP_PEAK, "sp_mflop_per_s": SP_PEAK}
    calibration = {
        "fingerprint": {"cpu": "other", "topology": "other", "memory_bytes": 1 << 20},
        "trusted": True,
        "cpus": online,
        "cores": [{"cpus": [cpu]} for cpu in online],
        "domains": [{"cpus": online}],
        "ceilings": [ceiling | {"bandwidths": [bandwidth]}],
    }
    stale = node.call("Calibrations", "StoreCalibration", json=json.dumps(calibration), as_reference=True)
    changes = node.call("Calibrations", "GetCalibration", id=stale.id).calibration.changes
    calibration["fingerprint"] |= {"cpu": changes[0].split("'")[3], "topology": changes[1].split("'")[3]}
    node.call("Calibrations", "StoreCalibration", json=json.dumps(calibration), as_reference=True)
    return node
