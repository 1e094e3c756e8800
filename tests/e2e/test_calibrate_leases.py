"""Calibrations of CPUs that a lease changes, on simulated registers and drivers."""

import pytest

from support.calibrations import saved, with_ceilings
from support.daemon import cpu_seconds, wait_until
from support.likwid import needs_whole_machine
from support.tree import strict_json

pytestmark = needs_whole_machine
ON_ONE_CPU = ("calibrate", "-c", "0", "--no-store", "--only")


def test_tells_of_each_lease_that_begins_or_ends_under_it(skylake):
    ending = skylake.start().lease([0], max_khz=2_000_000)
    with skylake.tree.spawn(skylake.tree.hwtally, *ON_ONE_CPU, "caches", "--json") as calibrating:
        wait_until(lambda: cpu_seconds(calibrating.pid) > 0.3, "it measures")
        skylake.end(ending)
        skylake.end(short := skylake.lease([0], CL_PREFETCHER="off"))
        skylake.end(skylake.lease([4], CL_PREFETCHER="off"))
        beginning = skylake.lease([0], max_khz=3_000_000)
        found = strict_json(calibrating.communicate()[0])
    assert not found["trusted"]
    assert [warning for warning in found["warnings"] if "lease" in warning] == [
        f"caches: lease {ending.id} was in force: max_khz=2000000",
        f"caches: lease {ending.id} ended during the measurement: max_khz=2000000",
        f"caches: lease {beginning.id} began during the measurement: max_khz=3000000",
        f"caches: lease {short.id} began and ended during the measurement: CL_PREFETCHER=off",
    ]


@pytest.mark.parametrize(
    ("term", "is_passing"),
    [("TERM_CONNECTION", True), pytest.param("TERM_LASTING", False, marks=pytest.mark.root)],
)
def test_only_a_lasting_lease_is_how_the_node_is(skylake, scratch, term, is_passing):
    skylake.end(skylake.start().lease([0], CL_PREFETCHER="off"))
    lease = skylake.lease([0], term, max_khz=2_000_000)
    remark = f"lease {lease.id} was in force: max_khz=2000000"
    found = skylake.tree.json(*ON_ONE_CPU, "communication")
    assert (found["trusted"], found["warnings"]) == (
        not is_passing,
        is_passing * [f"communication: {remark}"],
    )
    assert (f"communication: {remark}" in found["notes"]) != is_passing

    reference = saved(scratch, with_ceilings(1e9, 1e-5, cpus=[0]))
    checked = skylake.tree.json("calibrate", "check", "--reference", reference, status=1)
    assert checked["notes"] == [remark]
    assert checked["verdict"] == "too busy to tell" or not is_passing
