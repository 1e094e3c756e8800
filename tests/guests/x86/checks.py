"""Compares a row of a report with the model: each event with its rate, and the metrics with known.py."""

from pytest import approx

from guests.x86 import known

# The guest is slow: it takes up to 50 us to switch counters, and a millisecond to start the shared ones.
TOLERANCE, ROUGH_TOLERANCE = 0.01, 0.03
QEMU_TURN_S = 0.008
_LEAST_CPU_S = 0.02  # in a program that only sleeps, the switches are most of its time
SIDE_FIGURES = {"Clock": known.CLOCK_MHZ, "CPI": 0.5}
_MSR_RATES = {0: 1000, 1: known.CLOCK_MHZ, 2: 1000}  # TSC, APERF, MPERF
# What the drivers make of Linux's generic events.
_GENERIC = {
    "cycles": (0x3C, 0x76),
    "instructions": (0xC0, 0xC0),
    "branch-instructions": (0xC4, 0xC2),
    "branch-misses": (0xC5, 0xC3),
}
_rates = {}


def _is_of_core(name, event):
    return not event["shared_by"] and not name.endswith(("-clock", "-faults", "-switches", "-migrations"))


def _counted_s(event):
    return (event["running_ns"] + event["missed_ns"]) / 1e9


def cpu_seconds(row):
    """For how long the counted threads ran, or None if the row has no event of theirs."""
    times = [_counted_s(e) for name, e in row["events"].items() if _is_of_core(name, e) and e["value"]]
    return max(times, default=None)


def _learn_rates(node, names):
    """hwtally tells how it encodes each name, and the model what it counts for that."""
    shown = node.root.json("groups", "show", ",".join(names))["events"]
    codes = {}
    for event in shown:
        name, pmu, code = event["name"], event["pmu"], int(event["config"] or "0", 16)
        if generic := _GENERIC.get(name.partition(":")[0]):
            pmu, code = "cpu", generic[node.part.startswith("zen")]
        _rates.setdefault((node.part, name), (pmu, _MSR_RATES[code] if pmu == "msr" else None))
        if int(event["config1"] or "0", 16):
            continue  # Linux gives an offcore event either of two codes, by the register that is free
        if pmu.startswith(("cpu", "amd_")) or pmu in ("uncore_imc", "uncore_upi"):
            codes.setdefault(name, (pmu, code))
    for (name, (pmu, _)), rate in zip(codes.items(), node.rates(codes.values()), strict=True):
        _rates[node.part, name] = pmu, rate


def _units(part, pmu, scope):
    """That each socket has of this PMU."""
    channels = known.PARTS[part].channels
    units = {
        "uncore_imc": channels,
        "amd_umc": channels,
        "uncore_upi": known.LINKS,
        "amd_l3": scope.l3_caches,
    }
    return units.get(pmu, 1)


def _expected_events(node, row, scope):
    """The meters and the free-running counters are left to the metrics."""
    counted = {name: event for name, event in row["events"].items() if event["value"] is not None}
    if unknown := [name for name in counted if (node.part, name) not in _rates]:
        _learn_rates(node, unknown)
    for name, event in counted.items():
        pmu, rate = _rates[node.part, name]
        if rate is not None and event["shared_by"]:
            units = _units(node.part, pmu, scope) * known.activity(scope.sockets)
            yield name, units * rate * 1e6 * row["time_s"]
        elif rate is not None and _counted_s(event) >= _LEAST_CPU_S:
            yield name, rate * 1e6 * _counted_s(event)


def _expected_metrics(part, group, row, scope):
    """The subject's must be there. The side figures may give way, but must not be wrong."""
    expected = known.metrics(part, group, scope, cpu_seconds(row), row["time_s"])
    if (cpu_seconds(row) or 0) >= _LEAST_CPU_S:
        given = [name for name, metric in row["metrics"].items() if metric["value"] is not None]
        expected |= {name: value for name, value in SIDE_FIGURES.items() if name in given}
    return expected


def check_row(node, group, row, scope, rough=ROUGH_TOLERANCE, late_events=()):
    """Gives how many values it has checked, which is some."""
    expected = _expected_metrics(node.part, group, row, scope) | dict(_expected_events(node, row, scope))
    assert expected
    # The model does nothing that can't be true, and leaves no counter busy.
    faults = [
        f"{name}: {event['reason']}"
        for name, event in row["events"].items()
        if (event["reason"] or "").startswith(("it can't be true", "never"))
    ]
    for name, right in expected.items():
        found = (row["events"] | row["metrics"]).get(name, {"value": None, "shared_by": None, "coverage": 0})
        is_rough = found["shared_by"] or found["coverage"] < 1
        exact = TOLERANCE + (QEMU_TURN_S / row["time_s"] if name in late_events else 0)
        if found["value"] != approx(right, rel=rough if is_rough else exact):
            faults.append(f"{name} is not {right:.6g}: {found}")
    assert not faults, "\n".join([f"{group} in {row['time_s']} s:", *faults])
    return len(expected)
