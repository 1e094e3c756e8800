"""Jobs on simulated nodes: yielding, rotation, shared counts, and the rights that come with held CPUs."""

import json
import resource

import pytest

from support.daemon import wait_until
from support.jobs import ALICE, BOB, await_job, findings, gap_causes, job_event, show_job, start_job
from support.simulation import cpus
from support.simulation.jobs import ENERGY, NO_TICKS, READS, SECOND, WRITES, counted, run_job
from support.simulation.machine import small_machine
from support.simulation.node import ALL_RIGHTS, numbers, values
from support.simulation.workload import MEMORY_READS, MEMORY_WRITES, Workload
from support.tree import strict_json

FOUR, OTHER_FOUR = "r1,r2,r3,r4", "r5,r6,r7,r8"
WORK = {f"e{n}": 1000 * n for n in range(1, 10)}


@pytest.fixture
def four_counters(simulate):
    return simulate(small_machine(), configuration=ALL_RIGHTS + NO_TICKS)


@pytest.mark.parametrize("options", [[], ["-m"]])
def test_monitoring_yields_every_counter_to_a_session_in_the_job(four_counters, cgroups, options):
    node = four_counters
    start_job(node.tree, "7", cgroups, "-g", f"{FOUR},task-clock")
    run_job(node, cgroups, WORK)
    inside = cgroups.child("step").tree(node.tree.as_user(ALICE))
    with node.command("stat", "--json", *options, "-g", OTHER_FOUR, tree=inside) as run:
        assert show_job(node.tree, "7")["counting"] == "yielding"
        assert not [group for group in node.kernel.groups("cpu") if group.cgroup and group.enabled]
        run_job(node, cgroups, WORK, pid=run.pid)
    if not options:
        assert counted(strict_json(run.report), "r8") == (8000, 1)
    await_job(node.tree, "7", lambda job: job["counting"] == "on")
    run_job(node, cgroups, WORK)
    run_job(node, cgroups, WORK, cpu=1)
    job = show_job(node.tree, "7")
    assert (counted(job, "r2"), job_event(job, "r2")["raw"]) == ((8000, 0.75), 6000)
    assert counted(job, "task-clock") == (4 * SECOND, 1)
    assert gap_causes(job) == ["yielded"]


def test_switches_from_the_cgroup_are_not_multiplexing_on_an_older_kernel(simulate, cgroups):
    node = simulate(small_machine(cgroup_lag_ns=SECOND // 50), configuration=ALL_RIGHTS + NO_TICKS)
    start_job(node.tree, "7", cgroups, "-g", f"{FOUR},task-clock")
    run_job(node, cgroups, WORK)
    with node.session(OTHER_FOUR, whole_cpus=True):
        assert show_job(node.tree, "7")["counting"] == "yielding"
    await_job(node.tree, "7", lambda job: job["counting"] == "on")
    run_job(node, cgroups, WORK)
    assert counted(show_job(node.tree, "7"), "r2") == (4000, 1)


def test_the_least_waiting_shows_on_a_cpu_that_the_job_holds(four_counters, cgroups):
    start_job(four_counters.tree, "7", cgroups, "-g", FOUR, "--cpus", "0")
    run_job(four_counters, cgroups, WORK)
    (group,) = [group for group in four_counters.kernel.groups("cpu") if group.cgroup]
    group.enabled_ns += SECOND // 1000
    assert counted(show_job(four_counters.tree, "7"), "r1") == pytest.approx((1001, 1000 / 1001))


def test_monitoring_goes_on_beside_sessions_that_are_not_in_its_way(four_counters, cgroups):
    node, job = four_counters, cgroups.child("job")
    start_job(node.tree, "7", job, "-g", FOUR, "--cpus", "0,1")
    with (
        node.session(OTHER_FOUR),
        node.session(OTHER_FOUR, whole_cpus=True, cpus=[1, 2]),
        node.command("stat", "-g", "SW", tree=job.tree(node.tree)),
    ):
        run_job(node, job, WORK, cpu=0)
        run_job(node, job, WORK, cpu=1)
    rows = show_job(node.tree, "7")["groups"][0]["cpus"]
    assert [(row["events"]["r1"]["value"], row["events"]["r1"]["coverage"]) for row in rows] == [
        (1000, 1),
        (None, 0),
    ]


def test_a_job_that_starts_around_a_session_yields_too(four_counters, cgroups):
    with four_counters.session(OTHER_FOUR) as session:
        cgroups.add(session.pid)
        start_job(four_counters.tree, "7", cgroups, "-g", FOUR)
        run_job(four_counters, cgroups, WORK, pid=session.pid)
        assert values(session.stop().groups[0].total)["r5"].coverage == 1
        job = show_job(four_counters.tree, "7")
    assert job["counting"] == "on"
    assert "never counted" in job_event(job, "r1")["reason"]


def test_groups_that_each_need_every_counter_take_turns(simulate, cgroups):
    node = simulate(small_machine(), configuration="jobs.period_ms = 20")
    start_job(node.tree, "7", cgroups, "-g", FOUR, "-g", OTHER_FOUR, "--cpus", "0")
    seconds = {"e1": 0, "e5": 0}

    def run_for_whichever_is_on():
        with node.kernel.lock:
            enabled = [group for group in node.kernel.groups("cpu") if group.enabled and group.cgroup]
            assert len(enabled) <= 1
            for group in enabled:
                seconds[group.names[0]] += 1
                run_job(node, cgroups, WORK)
        return min(seconds.values()) >= 5

    wait_until(run_for_whichever_is_on, "both groups have had turns")
    job = show_job(node.tree, "7")
    whole = sum(seconds.values())
    assert counted(job, "r4") == pytest.approx((4000 * whole, seconds["e1"] / whole))
    assert counted(job, "r8", group=1) == pytest.approx((8000 * whole, seconds["e5"] / whole))
    assert job_event(job, "r4")["raw"] == 4000 * seconds["e1"]
    assert [group["total"]["time_s"] for group in job["groups"]] == [job["elapsed_s"]] * 2


def test_what_needs_no_core_counter_is_counted_before_its_turn(server, cgroups):
    server.kernel.watts |= {(0, "energy-pkg"): 160}
    groups = ["-g", f"cycles,{READS}", "-g", f"branches,{WRITES},{ENERGY},task-clock"]
    start_job(server.tree, "7", cgroups, "--cpus", "0-3", *groups)
    run_job(server, cgroups, {READS: 2100, WRITES: 600})
    server.await_energy_ticks(20)
    job = show_job(server.tree, "7")
    assert (counted(job, READS), counted(job, WRITES, 1)) == ((2100, 1), (600, 1))
    assert counted(job, "task-clock", 1) == (SECOND, 1)
    assert job_event(job, ENERGY, 1)["value"] / job["elapsed_s"] == pytest.approx(160, rel=1e-3)
    assert "no turn" in job_event(job, "branches", 1)["reason"]


def test_uncore_events_that_do_not_fit_together_take_turns(server, cgroups):
    third = "uncore_imc/event=0x04,umask=0x0f/"
    start_job(server.tree, "7", cgroups, "--cpus", "0-3", "-g", f"{READS},{WRITES}", "-g", third)
    run_job(server, cgroups, {READS: 2100})
    job = show_job(server.tree, "7")
    assert (counted(job, READS), counted(job, third, 1)) == ((2100, 1), (None, 0))


def test_a_kind_of_core_that_lacks_an_event_voids_its_total(simulate, cgroups):
    node = simulate(cpus.machine("alderlake"), configuration=NO_TICKS)
    start_job(node.tree, "7", cgroups, "-g", "FLOPS_DP")
    run_job(node, cgroups, Workload("alderlake").counts(), cpu=0)
    run_job(node, cgroups, Workload("alderlake-e").counts(), cpu=2)
    (group,) = show_job(node.tree, "7")["groups"]
    assert group["total"]["metrics"]["CPI"]["value"] == 1.5
    assert group["cpus"][0]["metrics"]["DP operations"]["value"] == pytest.approx(0.245)
    assert "lacks the event" in group["total"]["metrics"]["DP FLOP rate"]["reason"]


def test_a_socket_goes_to_the_job_that_holds_it_and_is_otherwise_shared(server, cgroups):
    server.kernel.watts |= {(0, "energy-pkg"): 160, (1, "energy-pkg"): 50}
    jobs = {"whole": "0-3", "half": "4-5"}
    for name, listed in jobs.items():
        start_job(
            server.tree, name, cgroups.child(name), "--cpus", listed, "-g", f"{READS},{ENERGY},task-clock"
        )
    assert {group.cpu for pmu in ("uncore", "power") for group in server.kernel.groups(pmu)} == {0}
    run_job(server, cgroups.child("whole"), {READS: 2100}, cpu=1)
    run_job(server, cgroups.child("half"), {READS: 210}, cpu=4)
    server.await_energy_ticks(20)
    whole, half = show_job(server.tree, "whole"), show_job(server.tree, "half")
    assert counted(whole, READS) == (2100, 1)
    assert job_event(whole, ENERGY)["value"] / whole["elapsed_s"] == pytest.approx(160, rel=1e-3)
    for name in (READS, ENERGY):
        event = job_event(half, name)
        assert (event["value"], event["shared_by"]) == (None, "socket")
        assert event["reason"].startswith("shared")
    assert counted(half, "task-clock") == (SECOND, 1)

    start_job(server.tree, "intruder", cgroups.child("intruder"), "--cpus", "3", "--no-count", uid=BOB)
    assert server.kernel.groups("uncore") == []
    wait_until(lambda: not server.kernel.groups("power"), "a tick in progress has let go of them")
    run_job(server, cgroups.child("intruder"), {READS: 999_000}, cpu=3)
    later = job_event(show_job(server.tree, "whole"), READS)
    assert later["raw"] == 2100
    assert later["coverage"] < 1


def test_a_socket_and_a_half_have_no_total(server, cgroups):
    start_job(server.tree, "7", cgroups, "--cpus", "0-5", "-g", READS)
    run_job(server, cgroups, {READS: 2100})
    server.tree.run("job", "stop", "7")
    (group,) = show_job(server.tree, "7")["groups"]
    assert group["cpus"][0]["events"][READS]["value"] == 2100
    for row in (group["total"], group["cpus"][4], group["samples"][0]["total"]):
        assert row["events"][READS]["reason"].startswith("shared")


def test_uncore_counters_yield_unless_the_session_wants_the_same(server, cgroups):
    start_job(server.tree, "7", cgroups, "--cpus", "0-3", "-g", READS)

    def open_events():
        groups = server.kernel.groups("uncore")
        return {name for group in groups for name in group.events[0].names} & {READS, WRITES}

    with server.session(READS, WRITES, cpus=[0]):
        assert show_job(server.tree, "7")["counting"] == "on"
    with server.session(WRITES, cpus=[0]):
        assert (open_events(), show_job(server.tree, "7")["counting"]) == ({WRITES}, "yielding")
    wait_until(lambda: open_events() == {READS}, "the job has its counters again")


@pytest.mark.parametrize(("counted_ms", "is_judged"), [(1, False), (500, True)])
def test_a_rate_that_was_hardly_counted_is_not_judged(server, cgroups, counted_ms, is_judged):
    start_job(server.tree, "7", cgroups, "-g", "FLOPS_DP")
    work = Workload("skylakex", ["DP"]).counts()
    server.kernel.run(1, 0, counted_ms * 10**6, work, cgroups.inode)
    with server.command("stat", "-g", "BRANCH", tree=cgroups.child("step").tree(server.tree)) as run:
        run_job(server, cgroups, work, pid=run.pid)
    assert any("ceilings" in note for note in show_job(server.tree, "7")["notes"]) == is_judged


def test_the_verdict_has_the_shares_of_the_reference_calibration(server, cgroups):
    start_job(server.tree, "7", cgroups, "--cpus", "0-3", "-g", "MEM_DP")
    workload = Workload("skylakex", ["DP"])
    for cpu in (0, 1, 1, 1):
        run_job(server, cgroups, workload.counts(), cpu)
    server.tree.run("job", "stop", "7")
    assert "hwtally calibrate" in show_job(server.tree, "7")["notes"][-1]

    def ceiling(scope, mflop_per_s, mbyte_per_s):
        bandwidth = {"level": "memory", "mbyte_per_s": mbyte_per_s, "kernel": "load", "thread_bytes": 1 << 30}
        return {
            "scope": scope,
            "cpus": [0],
            "dp_mflop_per_s": mflop_per_s,
            "sp_mflop_per_s": 2 * mflop_per_s,
            "bandwidths": [bandwidth],
        }

    (server.root / "proc/meminfo").write_text("MemTotal: 1024 kB\n")
    calibration = {
        "fingerprint": {"cpu": "other", "topology": "other", "memory_bytes": 1 << 20},
        "trusted": True,
        "cpus": list(range(8)),
        "cores": [{"cpus": [cpu]} for cpu in range(8)],
        "domains": [{"cpus": [0, 1, 2, 3]}, {"cpus": [4, 5, 6, 7]}],
        "ceilings": [ceiling("core", 5e4, 1e4), ceiling("domain", 2e5, 3e4), ceiling("node", 4e5, 6e4)],
    }
    stale = server.call("Calibrations", "StoreCalibration", json=json.dumps(calibration), as_reference=True)
    assert "compute_share" not in findings(show_job(server.tree, "7"))
    changes = server.call("Calibrations", "GetCalibration", id=stale.id).calibration.changes
    calibration["fingerprint"] |= {"cpu": changes[0].split("'")[3], "topology": changes[1].split("'")[3]}
    untrusted = json.dumps(calibration | {"trusted": False})
    server.call("Calibrations", "StoreCalibration", json=untrusted, as_reference=True)
    assert "compute_share" not in findings(show_job(server.tree, "7"))
    with pytest.raises(Exception, match="busy node"):
        server.call("Calibrations", "EstimateMessage", from_cpu=0, to_cpu=1, bytes=8)
    server.call("Calibrations", "StoreCalibration", json=json.dumps(calibration), as_reference=True)
    job = show_job(server.tree, "7")
    megabytes = 4 * 64 * (MEMORY_READS + MEMORY_WRITES) / 1e6
    found = findings(job)
    assert found["compute_share"] == pytest.approx(4 * workload.flops("DP") / 1e6 / job["elapsed_s"] / 2e5)
    assert found["memory_share"] == pytest.approx(megabytes / job["elapsed_s"] / 3e4)
    assert (found["idle_cores"], found["imbalance"]) == (2, pytest.approx(0.5))


def test_descriptors_for_384_cpus_are_budgeted(simulate, cgroups):
    if resource.getrlimit(resource.RLIMIT_NOFILE)[1] < 8000:
        pytest.skip("needs 8000 open files")
    machine = small_machine(sockets=2, cpus_per_socket=192)
    node = simulate(machine, configuration=NO_TICKS + "jobs.descriptors = 3000")
    assert start_job(node.tree, "first", cgroups.child("a"), "-g", FOUR).stderr == ""
    assert len(node.kernel.opened) == 384 * (2 + 4)
    warning = start_job(node.tree, "second", cgroups.child("b"), "-g", FOUR).stderr
    assert "needs 2304 descriptors" in warning
    assert "jobs.descriptors" in warning
    assert len(node.kernel.opened) == 384 * (2 + 4)
    second = show_job(node.tree, "second")
    assert (second["counting"], job_event(second, "r1")["value"]) == ("failed", None)
    with node.session(FOUR) as session:
        session.run(WORK)
        assert numbers(session.stop().groups[0].total)["r1"] == 1000
