"""Uncore events and energy on simulated nodes: once per socket, shared among sessions, and by right."""

import csv
import io
import itertools
import os
import time

import pytest

from support.daemon import wait_until
from support.jobs import ALICE, start_job
from support.simulation import amd, cpus, parts
from support.simulation.machine import small_machine
from support.simulation.node import ALL_RIGHTS, numbers, values
from support.simulation.workload import Workload
from support.tree import strict_json

READS = "UNC_M_CAS_COUNT.RD"
NO_RIGHTS = "rights.count_whole_cpus = []"
PMUS = "sys/bus/event_source/devices"


@pytest.fixture
def node(simulate):
    started = simulate(cpus.machine("icelakex"))
    started.kernel.watts |= {(0, "energy-pkg"): 160, (1, "energy-pkg"): 50}
    return started


def test_each_socket_is_counted_once_under_its_first_cpu(node):
    with node.session(READS, cpus=[2, 1, 7, 6]) as session:
        session.run({READS: 7800}, cpu=1)
        session.run({READS: 780}, cpu=6)
        group = session.stop().groups[0]
    assert [numbers(row)[READS] for row in [*group.cpus, group.total]] == [7800, None, 780, None, 8580]
    assert "once for each socket" in group.cpus[1].events[0].reason
    assert group.total.events[0].shared_by == "socket"


def test_a_stopped_session_leaves_the_counters_to_others_and_keeps_its_counts(node):
    with node.session(READS) as session:
        session.run({READS: 7800})
        with node.session(READS) as other:
            session.stop()
            other.run({READS: 780})
            assert numbers(other.stop().groups[0].total)[READS] == 780
            assert node.kernel.groups("uncore") == []
        assert numbers(session.call("ReadSession").reading.groups[0].total)[READS] == 7800


def test_an_alias_with_a_parameter(simulate):
    machine = small_machine()
    machine.pmu("cpu").aliases["chosen"] = "umask=0x0,event=?"
    node = simulate(machine)
    for name in ("cpu/chosen,event=3/", "cpu/event=3,chosen/"):
        with node.session(name) as session:
            session.run({"e3": 77, "e1": 5})
            assert list(numbers(session.stop().groups[0].total).values()) == [77]
    done = node.tree.run("stat", "-g", "cpu/chosen/", "true", status=125)
    assert "cpu/chosen,event=VALUE/" in done.stderr


def test_only_the_sockets_of_the_listed_cpus_are_opened(node):
    with node.session(READS, cpus=[5]) as session:
        assert {group.cpu for group in node.kernel.groups("uncore")} == {4}
        session.run({READS: 7800}, cpu=5)
        node.kernel.run(1, 0, 10**9, {READS: 999_000})
        assert numbers(session.stop().groups[0].total)[READS] == 7800


def test_sessions_share_the_counters_and_each_gets_its_own_span(node):
    with node.session("MEM") as first:
        first.run({READS: 7800})
        opened = node.kernel.groups("uncore")
        assert len(opened) == 2 * 12 * 2
        with node.session("MEM_DP") as second, node.session(READS, whole_cpus=True) as third:
            assert node.kernel.groups("uncore") == opened
            second.run({READS: 78})
            assert [numbers(s.stop().groups[0].total)[READS] for s in (second, third)] == [78, 78]
        first.run({READS: 780})
        found = values(first.stop().groups[0].total)[READS]
        assert (found.value, found.coverage) == (7800 + 78 + 780, 1)
    wait_until(lambda: not node.kernel.groups(), "a tick in progress has let go of the energy counters")


def test_an_alias_has_the_scale_and_unit_of_sysfs(node):
    with node.session("uncore_imc_free_running/read/") as session:
        session.run({"read": 163_840})
        (found,) = session.stop().groups[0].total.events
    assert (found.value, found.unit) == (10, "MiB")


def test_amd_l3_is_counted_once_per_cache(simulate):
    with simulate(cpus.machine("zen4")).session("l3_lookup_state.l3_miss", cpus=[0, 1, 2]) as session:
        session.run({"l3_lookup_state.l3_miss": 500}, cpu=1)
        session.run({"l3_lookup_state.l3_miss": 30}, cpu=2)
        group = session.stop().groups[0]
    assert [list(numbers(row).values()) for row in [*group.cpus, group.total]] == [[500], [None], [30], [530]]
    assert group.total.events[0].shared_by == "L3 cache"


def test_a_counter_that_nobody_asks_for_is_read_before_it_can_wrap(simulate):
    node = simulate(cpus.machine("zen4"), configuration=ALL_RIGHTS.replace("_ms = 5", "_ms = 1"))
    with node.session("l3_lookup_state.l3_miss", cpus=[0]):
        (counter,) = node.kernel.groups("amd_l3")
        reads = len(counter.reads)
        wait_until(lambda: len(counter.reads) > reads, "the daemon reads it unasked")


def test_a_memory_controller_of_amd_is_renewed_before_it_saturates_or_has_no_value(simulate):
    node, event = simulate(cpus.machine("zen5")), "amd_umc_0/event=0xa,rdwrmask=1/"

    def count_on(session, amount):
        """As Linux before 6.16 lets it, at a rate that memory can have."""
        with node.kernel.lock:
            (counter,) = node.kernel.groups("amd_umc")
            counter.events[0].count = min(counter.events[0].count + amount, 2**48 - 1)
            counter.enabled_ns = counter.running_ns = counter.running_ns + amount
        return session.call("ReadSession").reading.groups[0].total.events[0]

    with node.session(event) as session:
        assert [count_on(session, 2**47).value for _ in range(3)] == [2**47, 2**48, 3 * 2**47]
        assert "saturated" in count_on(session, 2**48).reason
        with node.session(event) as later:
            assert count_on(later, 1000).value == 1000


def test_a_socket_whose_counter_never_ran_leaves_the_sum_without_a_value(node):
    with node.session(READS) as session:
        session.run({READS: 7800}, cpu=1)
        for counter in node.kernel.groups("uncore"):
            counter.running_ns *= counter.cpu == 0
        assert "never got a counter" in session.stop().groups[0].total.events[0].reason


def test_a_code_too_wide_for_an_old_kernel_leaves_the_rest_of_its_group(simulate):
    machine = cpus.machine("zen4")
    machine.pmu("amd_df").formats["umask"] = "config:8-15"
    work = Workload("zen4", ["DP"])
    with simulate(machine).session("MEM_DP") as session:
        session.run(work.counts())
        found = values(session.stop().groups[0].total)
    assert found["DP operations"].value == pytest.approx(work.flops("DP") / 1e9)
    assert "driver for amd_df is too old" in found["Memory bandwidth"].reason


def test_a_northbridge_event_is_opened_on_one_cpu_of_each_socket(simulate):
    node = simulate(amd.k10())
    with node.session("MEM") as session:
        assert [(g.pid, g.cpu) for g in node.kernel.groups("cpu") if g.pid != session.pid] == [
            (-1, 0),
            (-1, 4),
        ]
        session.run({"DRAM accesses": 10**6}, cpu=4)
        assert numbers(session.stop().groups[0].total)["Memory data volume"] == pytest.approx(0.064)


def test_a_cpus_flops_are_not_divided_by_a_sockets_bytes(node):
    with node.session("MEM_DP", cpus=[0, 1]) as session:
        for cpu in (0, 1):
            session.run(Workload("icelakex").counts(), cpu=cpu)
        group = session.stop().groups[0]
    assert "see the total" in values(group.cpus[0])["DP operational intensity"].reason
    assert numbers(group.total)["DP operational intensity"] == pytest.approx(1053 / (101.4 * 64))


def test_a_group_in_rotation_gets_only_what_happened_in_its_turns(node):
    with node.session("SW", "MEM", rotation_period_ns=20_000_000) as session:
        cycles = node.kernel.groups("cpu")[0]
        session.run(None)  # turns begin once the command has run

        def run_well_inside_a_turn(is_mems_turn, reads):
            with node.kernel.lock:
                turn_is_settled = all(len(g.reads) % 2 == is_mems_turn for g in node.kernel.groups("uncore"))
                if cycles.enabled == is_mems_turn and turn_is_settled:
                    session.run({READS: reads})
                    return True

        for is_mems_turn, reads in [(True, 7800), (False, 999_000), (True, 780)]:
            wait_until(lambda turn=is_mems_turn, n=reads: run_well_inside_a_turn(turn, n), "the turn comes")
        reading = session.stop()
    reads = values(reading.groups[1].total)[READS]
    assert (reads.count.raw, reading.groups[1].total.time_ns) == (8580, reading.elapsed_ns)
    assert reads.coverage < 1 and reads.value == pytest.approx(8580 / reads.coverage)


def test_energy_is_read_on_the_timer_alone(simulate):
    node = simulate(cpus.machine("zen3"), configuration='rights.count_whole_cpus = ["everyone"]')
    node.kernel.watts[0, "energy-pkg"] = 100
    with node.session("power/energy-pkg/", cpus=[0], sample_period_ns=10**6) as session:
        (counter,) = node.kernel.groups("power")
        seen = set()
        while len(counter.reads) < 4:
            with node.session("ENERGY", cpus=[0]) as other:
                other.stop()
            seen.add(session.call("ReadSession").reading.groups[0].total.events[0].count.raw)
    periods = [moment // 10**8 for moment in counter.reads]
    assert all(earlier < later for earlier, later in itertools.pairwise(periods))
    assert len(seen) <= len(periods)


def power_of(node, event, **fields):
    with node.session(event, **fields) as session:
        node.await_energy_ticks()
        row = session.stop().groups[0].total
    return row.events[0].value / (row.time_ns / 1e9), row.events[0].shared_by


@pytest.mark.parametrize(("cpu", "cpumask"), [("zen4", "0,2,4,6"), ("graniterapids", "0-7")])
def test_a_meter_that_the_kernel_lists_several_times_counts_once(simulate, cpu, cpumask):
    machine = cpus.machine(cpu)
    machine.files[f"{PMUS}/power/cpumask"] = cpumask
    node = simulate(machine)
    node.kernel.watts |= {(0, "energy-pkg"): 160, (1, "energy-pkg"): 50}
    assert power_of(node, "power/energy-pkg/") == (pytest.approx(210), "socket")
    assert power_of(node, "power/energy-pkg/", cpus=[7]) == (pytest.approx(50), "socket")


def test_each_die_of_cascade_lake_keeps_its_own_meter(simulate):
    machine = cpus.machine("cascadelakex")
    machine.files[f"{PMUS}/power/cpumask"] = "0,2,4,6"
    node = simulate(machine)
    with node.session("power/energy-pkg/"):
        assert sorted(group.cpu for group in node.kernel.groups("power")) == [0, 2, 4, 6]


@pytest.mark.parametrize("event", ["amd_df/event=0x1f,umask=0x7fe/", "amd_umc/event=0x0a,rdwrmask=1/"])
def test_amds_memory_counters_count_once_where_the_kernel_lists_them_for_each_chiplet(simulate, event):
    machine = cpus.machine("zen4")
    machine.files[f"{PMUS}/amd_df/cpumask"] = "0,2,4,6"
    for n, pmu in enumerate([pmu for pmu in machine.pmus if pmu.name.startswith("amd_umc")], 24):
        twin = {"signals": pmu.signals, "channel": pmu.channel, "domains": [pmu.domains[0][2:]]}
        parts.add_pmu(machine, f"amd_umc_{n}", pmu.formats, **twin)
    work = {"local_processor_read_data_beats_cs0": 7800, "umc_cas_cmd.rd": 7800}
    with simulate(machine).session(event) as session:
        session.run(work, cpu=3)
        assert session.stop().groups[0].total.events[0].value == 7800


def test_platform_energy_is_the_whole_nodes_whichever_socket_has_the_meter(simulate):
    node = simulate(cpus.machine("sapphirerapids"))
    node.kernel.watts[1, "energy-psys"] = 450
    for listed in [], [0], [5], [0, 5]:
        assert power_of(node, "power/energy-psys/", cpus=listed) == (pytest.approx(450), "node")


def test_a_run_within_one_period_has_no_energy(simulate):
    hourly = 'rights.count_whole_cpus = ["everyone"]\nsessions.energy_period_ms = 3600000'
    with simulate(cpus.machine("zen3"), configuration=hourly).session("ENERGY") as session:
        assert "too short" in values(session.stop().groups[0].total)["Package energy"].reason


def test_energy_goes_past_the_wrap_of_its_register(node):
    """At 2^-14 J a count, 32 bits last 1638 s at 160 W."""
    with node.session("power/energy-pkg/", cpus=[0]) as session:
        node.await_energy_ticks()
        node.kernel.draw_power(4000 * 10**9)
        node.await_energy_ticks()
        row = session.stop().groups[0].total
    count = row.events[0].count
    joules = count.raw * session.opened.groups[0].events[0].scale
    assert joules - 160 * (count.running_ns / 1e9 - 4000) == pytest.approx(640_000) and joules > 640_000
    assert row.events[0].value / (row.time_ns / 1e9) == pytest.approx(160)


def test_stat_marks_shared_counts_in_every_format(node, scratch):
    for suffix in ("txt", "json", "csv"):
        with node.command("stat", "-g", "MEM", "-o", scratch / f"mem.{suffix}") as run:
            run.run(Workload("icelakex").counts())
    lines = (scratch / "mem.txt").read_text().splitlines()
    assert next(line for line in lines if "Memory data volume" in line).split()[4:] == [
        "6.490",
        "shared:",
        "whole",
        "socket",
    ]
    assert "with whatever else ran there" in lines[-1]
    metrics = strict_json((scratch / "mem.json").read_text())["groups"][0]["total"]["metrics"]
    assert (metrics["Memory bandwidth"]["shared_by"], metrics["CPI"]["shared_by"]) == ("socket", None)
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO((scratch / "mem.csv").read_text()))}
    assert (rows[READS]["value"], rows[READS]["shared_by"]) == ("78000000", "socket")


def test_stat_takes_shared_events_alone(node):
    with node.command("stat", "-g", READS, "--json") as run:
        run.run({READS: 7800})
    assert strict_json(run.report)["groups"][0]["total"]["events"][READS]["value"] == 7800


def test_a_timeline_has_traffic_and_power_in_its_samples(node):
    with node.command("stat", "-g", "MEM_DP", "-t", "30ms", "--json") as run:
        for _ in range(3):
            run.run({READS: 7800})
            node.await_energy_ticks(10)
    (group,) = strict_json(run.report)["groups"]
    samples = [sample["total"] for sample in group["samples"]]
    assert (
        sum(sample["events"][READS]["value"] for sample in samples)
        == group["total"]["events"][READS]["value"]
        == 23_400
    )
    watts = [
        value for sample in samples if (value := sample["metrics"]["Package power"]["value"]) is not None
    ]
    assert len(watts) >= 2 and watts == pytest.approx([210] * len(watts), rel=1e-6)


def test_without_the_right_a_user_gets_the_core_metrics_and_is_told_how_to_get_the_rest(simulate):
    node = simulate(cpus.machine("icelakex"), configuration=NO_RIGHTS)
    user = node.tree.as_user(4711) if os.geteuid() == 0 else node.tree
    with node.command("stat", "-g", "MEM_DP", "--json", tree=user) as run:
        assert node.kernel.groups("uncore") == node.kernel.groups("power") == []
        run.run(Workload("icelakex").counts())
    report = strict_json(run.report)
    metrics = report["groups"][0]["total"]["metrics"]
    assert metrics["DP operations"]["value"] == pytest.approx(1.053)
    for name in ("Memory bandwidth", "Package power"):
        assert metrics[name]["value"] is None and "right count_whole_cpus" in metrics[name]["reason"]
    assert any(note.startswith("for the rest of MEM_DP: ask an admin") for note in report["notes"])
    assert "right count_whole_cpus" in user.run("power", "true", status=125).stderr


def test_a_job_that_holds_one_socket_gets_its_energy_but_not_the_platforms(simulate, cgroups):
    node = simulate(cpus.machine("sapphirerapids"), configuration=NO_RIGHTS)
    start_job(node.tree, "7", cgroups, "--cpus", "0-3", "--no-count")
    alice = node.tree.as_user(ALICE)
    alice.run("stat", "-c", "0", "-g", "power/energy-pkg/", "true")
    assert (
        "holds CPUs 0-7"
        in alice.run("stat", "-c", "0", "-g", "power/energy-psys/", "true", status=125).stderr
    )


def test_a_missing_uncore_driver_is_named(simulate):
    machine = cpus.machine("skylakex")
    machine.pmus = machine.pmus[:1]
    with simulate(machine).session("MEM") as session:
        assert "no PMU 'uncore_imc'" in values(session.stop().groups[0].total)["Memory bandwidth"].reason
        assert any("modprobe intel_uncore" in note for note in session.opened.notes)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        ("uncore_imc/config=0x100304/", "does not allow the bits 0x100000"),
        (f"{READS}:u", "does not count by mode"),
        ("i915/event=1/", "counts only"),
    ],
)
def test_shared_events_are_checked(simulate, event, cause):
    machine = cpus.machine("skylakex")
    parts.add_pmu(machine, "i915", {"event": "config:0-20"}, {})
    assert cause in simulate(machine).call("Node", "GetGroup", group={"name": event}).group.obstacle.cause


def test_a_late_stop_is_taken_off_every_turn_and_named(simulate):
    node = simulate(cpus.machine("skylakex"))
    with node.session("MEM", "SW", "TIME", rotation_period_ns=10**7, unscaled=True) as session:
        wait_until(
            lambda: session.call("ReadSession").reading.elapsed_ns > 2 * 10**8, "many turns have passed"
        )
        reading = session.stop(command_time_ns=5 * 10**7)
    assert reading.elapsed_ns == 5 * 10**7
    # What is left over lies between the turns.
    assert sum(group.total.time_ns for group in reading.groups) <= 5 * 10**7
    assert any("longer than the command" in note for note in reading.notes)


def test_a_late_stop_takes_off_what_others_did_meanwhile(node):
    read, rate = node.kernel._read, 0.001  # for each counter and nanosecond

    def read_beside_a_neighbour(group):
        if group.pmu and group.pmu.name.startswith("uncore"):
            ns = -group.real_ns + (now := time.monotonic_ns())
            group.real_ns, group.enabled_ns, group.running_ns = (
                now,
                group.enabled_ns + ns,
                group.running_ns + ns,
            )
            group.events[0].count += ns * rate
        return read(group)

    node.kernel._read = read_beside_a_neighbour
    with node.session(READS) as session:
        counters = len(node.kernel.groups("uncore"))
        session.run({READS: 7_800_000}, ns=1000)
        time.sleep(2)
        reads = values(session.stop(command_time_ns=5 * 10**8).groups[0].total)[READS]
    assert reads.value == pytest.approx(7_800_000 + counters * rate * 5e8, rel=0.15)
    assert reads.count.raw > 1.5 * reads.value and reads.coverage == pytest.approx(0.25, abs=0.08)
