"""Memory traffic and energy in regions, on a simulated node whose sockets are this machine's first CPUs."""

import re
import struct
import time

import pytest

from support.counting import CPUS, regions, stat_work, value
from support.jobs import ALICE, start_job
from support.limits import stated_limits
from support.simulation import intel
from support.simulation.node import ALL_RIGHTS
from support.tree import TIMEOUT_S, strict_json

READS, ENERGY = "UNC_M_CAS_COUNT.RD", "power/energy-pkg/"
pytestmark = pytest.mark.skipif(CPUS[:2] != [0, 1], reason="needs the CPUs 0 and 1")


def two_sockets(simulate, cpus_per_socket=1, configuration=ALL_RIGHTS):
    node = simulate(intel.intel_server("skylakex", cpus_per_socket), configuration=configuration)
    node.kernel.watts |= {(0, "energy-pkg"): 100, (1, "energy-pkg"): 30}
    return node


def count(node, options, steps, waiters=1):
    """While the program waits, the first socket reads 2100 lines and the second 210."""
    command = [node.tree.hwtally, "stat", "--json", "-m", *options.split(), node.tree.program("work")]
    with node.tree.spawn(*command, *steps.split(), stdin=-1) as process:
        assert [process.stdout.readline() for _ in range(waiters)] == ["ready\n"] * waiters
        node.kernel.run(1, 0, 10**9, {READS: 2100, "UNC_M_CAS_COUNT.WR": 0})
        node.kernel.run(1, node.kernel.machine.cpus[-1], 10**9, {READS: 210, "UNC_M_CAS_COUNT.WR": 0})
        node.await_energy_ticks(40)
        return strict_json(process.communicate(timeout=TIMEOUT_S)[1])


def of_threads(region, name):
    return sorted((value(thread, name) for thread in region["threads"]), key=lambda n: n or 0)


def test_one_thread_of_each_socket_has_its_counts(simulate):
    steps = (
        "start=before stop=before threads=4 start=r meet=4 wait=0 meet=4 stop=r meet=4 start=after stop=after"
    )
    report = count(two_sockets(simulate), f"-C 0,0,1,0,1 -g {READS},{ENERGY}", steps, waiters=4)
    found = regions(report)
    assert of_threads(found["r"], READS) == [None, None, 210, 2100]
    assert value(found["r"]["total"], READS) == value(report["groups"][0]["total"], READS) == 2310
    watts = [value(row, ENERGY) / row["time_s"] for row in found["r"]["threads"] if value(row, ENERGY)]
    assert sorted(watts) == pytest.approx([30, 100], rel=1e-3)
    assert value(found["before"]["total"], READS) == 0


def test_an_unpinned_thread_reads_every_socket_and_nested_regions_each_get_their_part(simulate):
    steps = "start=outer start=empty stop=empty start=inner wait=0 stop=inner stop=outer"
    found = regions(count(two_sockets(simulate), f"-g {READS},{ENERGY}", steps))
    assert {name: value(region["total"], READS) for name, region in found.items()} == {
        "outer": 2310,
        "empty": 0,
        "inner": 2310,
    }
    inner = found["inner"]["total"]
    assert value(inner, ENERGY) / inner["time_s"] == pytest.approx(130, rel=1e-6)


def test_a_region_shorter_than_the_energy_timer_has_no_energy(simulate):
    steps = "start=long repeat=500 start=short stop=short end= wait=0 stop=long"
    found = regions(count(two_sockets(simulate), f"-g {ENERGY}", steps))
    assert "too short" in found["short"]["total"]["events"][ENERGY]["reason"]
    assert value(found["long"]["total"], ENERGY) > 0


@pytest.mark.parametrize("cpu", [0, 1])
@pytest.mark.parametrize("starts", ["start=pinned start-all=all", "start-all=all start=pinned"])
def test_platform_energy_is_the_whole_nodes_or_absent_whichever_socket_has_the_meter(simulate, cpu, starts):
    node, platform = simulate(intel.intel_server("sapphirerapids", 1)), "power/energy-psys/"
    node.kernel.watts |= {(0, "energy-pkg"): 100, (1, "energy-pkg"): 100, (1, "energy-psys"): 450}
    steps = f"cpu={cpu} {starts} wait=0 stop-all=all stop=pinned"
    found = regions(count(node, f"-g {platform},{ENERGY}", steps))
    pinned, whole = found["pinned"]["total"], found["all"]["total"]
    assert re.search("the whole node's.*hwtally_marker_start_process$", pinned["events"][platform]["reason"])
    assert value(pinned, ENERGY) / pinned["time_s"] == pytest.approx(100, rel=1e-3)
    assert value(whole, platform) / whole["time_s"] == pytest.approx(450, rel=1e-3)


def test_regions_past_the_limit_on_readers_have_no_shared_counts_and_say_why(simulate):
    limit = stated_limits()["readers of shared events, summed over the regions"]
    steps = " ".join(f"start={i} stop={i}" for i in range(limit.number + 1))
    *read, past = regions(stat_work(two_sockets(simulate, 2).tree, f"-m -g {READS}", steps)).values()
    assert [value(region["total"], READS) for region in read] == [0] * limit.number
    assert limit.is_named_in(past["total"]["events"][READS]["reason"])


def test_a_region_of_all_threads(simulate):
    found = regions(count(two_sockets(simulate), f"-g {READS}", "start-all=r wait=0 stop-all=r"))
    assert value(found["r"]["total"], READS) == 2310


def test_a_thread_that_ends_leaves_its_socket_to_the_next(simulate):
    steps = "threads=1 start=r stop=r end= children=1 start=r stop=r end= threads=1 start=r wait=0 stop=r"
    region = regions(count(two_sockets(simulate, 2), f"-g {READS}", steps))["r"]
    assert of_threads(region, READS) == [0, 0, 2100] and value(region["total"], READS) == 2100


def test_a_reader_that_missed_most_of_the_region_gives_no_total(simulate):
    steps = "start=r stop=r threads=1 start=r sleep=100 wait=0 stop=r"
    region = regions(count(two_sockets(simulate, 2), f"-g {READS}", steps))["r"]
    assert "under half as long" in region["total"]["events"][READS]["reason"]


@pytest.mark.parametrize("steps", ["start=r stop=r", "start-all=r stop-all=r"])
def test_holding_a_core_is_not_enough_for_counters_that_see_a_sibling_anywhere(simulate, cgroups, steps):
    node, event = two_sockets(simulate, 2, "rights.count_whole_cpus = []"), "cpu/event=0x3c,any=1/"
    start_job(node.tree, "7", cgroups, "--cpus", "0", "--no-count")
    report = stat_work(node.tree.as_user(ALICE), f"-m -c 0 -g {event}", steps)
    assert "count_whole_cpus" in regions(report)["r"]["total"]["events"][event]["reason"]


def test_mem_gives_core_and_socket_metrics_in_one_region(simulate):
    node = two_sockets(simulate, 2, ALL_RIGHTS + "markers.revocable = true")
    # Each read of a lent group (a dummy leader, cycles, the 25 MHz crystal, instructions) is a step further.
    reads = [struct.pack("7Q", 4, n * 1000, n * 1000, 0, n * 3000, n * 25, n * 1000) for n in range(200)]
    (node.root / "lent").write_bytes(b"".join(reads))
    report = count(node, "-g MEM", "threads=2 start=r meet=2 wait=0 meet=2 stop=r meet=2", waiters=2)
    region = regions(report)["r"]
    assert (value(region["total"], "CPI"), value(region["total"], "Clock")) == pytest.approx((3, 3000))
    assert of_threads(region, READS) == [None, 2100]
    assert value(region["total"], "Memory data volume") == pytest.approx(2100 * 64e-9)
    assert "in the regions alone" in report["groups"][0]["total"]["events"][READS]["reason"]


@pytest.mark.parametrize("scope", ["", "-all"])
def test_a_slowly_read_markers_time_goes_with_its_counts(simulate, scope):
    """Each end takes 50 ms to read, so a call's two readings are that far apart."""
    node = two_sockets(simulate)
    node.kernel.before_read = lambda group: time.sleep(0.05 * (group in node.kernel.groups("uncore")[:1]))
    steps = f"repeat=10 start{scope}=r stop{scope}=r"
    region = regions(stat_work(node.tree, f"-m -g {READS}", steps))["r"]
    assert region["total"]["time_s"] > 0.25
