"""The figures of hwtally stat, against programs whose counts are known."""

import os
import shutil
import statistics
import sys
from pathlib import Path

import pytest
from pytest import approx

from support.counting import (
    ALICE,
    CPUS,
    IGNORING_CHILDREN,
    faults,
    needs_two_cpus,
    stat,
    stat_work,
    total,
    value,
    waiting_work,
)
from support.daemon import running_daemon
from support.likwid import csv_tables
from support.tree import strict_json

FAMILY = "children=3 threads=4"
MEMBERS = 12

READ_INTO_FRESH_PAGES = """import mmap
memory = mmap.mmap(-1, 20000 * mmap.PAGESIZE, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
open("/dev/zero", "rb").readinto(memory)"""


def extra_faults(tree, pages):
    without, touching = (total(stat_work(tree, "-g SW", f"{FAMILY} touch={n}")) for n in (0, pages))
    return faults(touching) - faults(without)


def test_page_faults_of_threads_and_children(served):
    assert extra_faults(served, 4000) == approx(MEMBERS * 4000, rel=0.01)


def test_page_faults_through_a_private_daemon(alone, served):
    assert extra_faults(alone, 4000) == approx(MEMBERS * 4000, rel=0.01)
    assert stat(alone, "true")["daemon"]["kind"] == "private"


@pytest.mark.root
def test_a_user_without_privilege_gets_the_same_through_roots_daemon(served):
    user = served.as_user(ALICE)
    assert extra_faults(user, 4000) == approx(MEMBERS * 4000, rel=0.01)
    assert value(total(stat_work(user, "", "sleep=1 " * 50)), "context-switches") >= 50


@pytest.mark.root
def test_an_unprivileged_daemon_never_reports_zero_switches(alone, served):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    report = stat_work(alone.as_user(ALICE), "-g SW", "sleep=1 " * 50)
    assert value(total(report), "context-switches") >= 50
    migrations = total(report)["events"]["cpu-migrations"]
    assert migrations["value"] is None
    assert "perf_event_paranoid" in migrations["reason"]
    sources = [event["source"] for event in report["groups"][0]["definition"]["events"]]
    assert sources == ["perf_event", "wait4", "wait4", None]
    until_it_is_gone = "read pid; while kill -0 $pid 2>/dev/null; do sleep 0.05; done"
    orphan = f"({alone.program('work')} spin=300 >/dev/null & echo $!) | ({until_it_is_gone})"
    adopted = total(stat(alone.as_user(ALICE), "-g", "SW", "sh", "-c", orphan))["events"]["context-switches"]
    assert adopted["coverage"] == 1
    unaccounted = [*IGNORING_CHILDREN, alone.program("work"), "children=1", "spin=300"]
    lacking = total(stat(alone.as_user(ALICE), "-g", "SW", *unaccounted))["events"]["context-switches"]
    assert lacking["coverage"] < 0.5 and lacking["value"] == lacking["raw"]


@pytest.mark.root
def test_an_unprivileged_daemon_does_not_hide_the_faults_in_system_calls(alone):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    user = alone.as_user(ALICE)
    reader = [sys.executable, "-c", READ_INTO_FRESH_PAGES]
    assert 20000 < faults(total(stat(user, "-g", "SW", *reader))) < 23000
    (group,) = stat(user, "-g", "SW", "-C", CPUS[0], *reader)["groups"]
    for row in (group["total"], *group["cpus"]):
        count = row["events"]["page-faults"]
        assert 20000 < count["value"] / count["coverage"] < 23000


def test_a_program_with_phases_gets_its_software_events_right_whatever_the_turns(served):
    report = stat_work(served, "-g task-clock -g page-faults -T 50ms", "touch=2000 sleep=400")
    assert faults(total(report, 1)) == approx(2070, rel=0.05)


def test_task_clock_agrees_with_perf_on_the_same_run(served, scratch):
    # perf is a part of what hwtally counts, so its own time is measured apart and taken off.
    def both(milliseconds):
        perf = ["perf", "stat", "-x,", "-e", "task-clock", "-o", scratch / "perf.csv"]
        ours = stat(served, "-g", "SW", *perf, served.program("work"), "threads=2", f"spin={milliseconds}")
        line = next(row for row in (scratch / "perf.csv").read_text().splitlines() if "task-clock" in row)
        return value(total(ours), "task-clock"), float(line.split(",")[0]) * 1e6

    (our_base, perf_base), (ours, perfs) = both(0), both(500)
    assert ours - our_base == approx(perfs - perf_base, rel=0.05)


def test_two_busy_threads_count_twice_as_much_as_one(served):
    one, two = (total(stat_work(served, "-g SW", f"threads={n} touch=20000 sleep=900")) for n in (1, 2))
    assert faults(two) == approx(2 * faults(one), rel=0.01)
    for row in (one, two):
        assert value(row, "Page fault rate") == approx(faults(row) / row["time_s"])
        assert value(row, "CPUs utilized") == approx(value(row, "task-clock") / 1e9 / row["time_s"])


@needs_two_cpus
def test_time_on_other_cpus_is_reported_and_not_scaled_for(served):
    first, second = CPUS[:2]
    steps = f"cpu={first} touch=10000 cpu={second} touch=30000 spin=200"
    both = stat_work(served.under("taskset", "-c", f"{first},{second}"), f"-g SW -c {second},{first}", steps)
    rows = both["groups"][0]["cpus"]
    assert [row["cpu"] for row in rows] == [second, first]
    assert [faults(row) for row in rows] == approx([30000, 10000], rel=0.02)
    assert faults(total(both)) == sum(faults(row) for row in rows)
    assert both["elsewhere_s"] == 0

    one = stat_work(served, f"-g SW -c {first}", steps)
    assert faults(total(one)) == approx(10000, rel=0.02)
    assert total(one)["events"]["page-faults"]["coverage"] == 1
    assert one["elsewhere_s"] >= 0.2
    assert "on other CPUs" in one["notes"][0]


def test_the_totals_of_groups_that_take_turns_are_the_whole_runs(served):
    report = stat_work(served, "-g page-faults -g task-clock -T 5ms -t 50ms", "repeat=200 touch=1000")
    counts = [total(report, g)["events"][name] for g, name in enumerate(["page-faults", "task-clock"])]
    assert counts[0]["value"] == approx(200_000, rel=0.15)
    for group, count, name in zip(report["groups"], counts, ["page-faults", "task-clock"], strict=True):
        turns_s = sum(sample["total"]["time_s"] for sample in group["samples"])
        assert group["total"]["time_s"] == report["elapsed_s"]
        assert count["coverage"] == approx(turns_s / report["elapsed_s"]) == approx(0.5, abs=0.15)
        assert count["raw"] == sum(value(sample["total"], name) for sample in group["samples"])
        assert count["value"] == approx(count["raw"] / count["coverage"], rel=0.15)


def test_likwids_layout_has_the_counts_of_a_groups_turns(served):
    options = ["-C", "N:0", "--execpid", "-g", "page-faults", "-g", "minor-faults", "-T", "5ms", "-O"]
    tables = csv_tables(
        served.likwid("perfctr", *options, served.program("work"), "repeat=50", "touch=1000").stdout
    )
    counts = [int(tables["Group 1 Raw"]["page-faults"][1]), int(tables["Group 2 Raw"]["minor-faults"][1])]
    assert sum(counts) == approx(50_000, rel=0.1)


def test_a_group_that_never_had_its_turn_is_not_zero(served):
    late = total(stat(served, "-g", "SW", "-g", "page-faults", "-T", "1h", "true"), 1)["events"][
        "page-faults"
    ]
    assert late["value"] is None
    assert "-T" in late["reason"]


def test_a_group_without_a_measured_time_has_no_runtime(served):
    report = stat(served, "-g", "SW", "-g", "TIME", "-T", "1h", "true")
    assert [value(total(report, g), "Runtime") is None for g in (0, 1)] == [False, True]


def test_a_timeline_adds_up_while_threads_start_and_exit(served):
    report = stat_work(served, "-g SW -t 2ms", "churn=600 touch=300")
    samples = report["groups"][0]["samples"]
    assert len(samples) > 30
    assert [s["t_s"] for s in samples] == sorted(s["t_s"] for s in samples)
    for event in total(report)["events"]:
        assert sum(value(s["total"], event) for s in samples) == value(total(report), event)
    assert sum(s["total"]["time_s"] for s in samples) == approx(total(report)["time_s"])
    assert faults(total(report)) == approx(300 * int(report["stdout"]), rel=0.02)


@pytest.mark.parametrize("before", ["", "background=0"])
def test_a_running_process_is_counted_with_all_its_threads(daemon, before):
    with waiting_work(
        daemon.client, f"touch=9000 {before} threads=8 wait=0 touch=5000 threads=2 touch=2500", 8
    ) as work:
        with daemon.client.spawn(
            daemon.client.hwtally, "stat", "--json", "-g", "SW", "-p", work.pid
        ) as counting:
            assert daemon.wait_for_running_session()["target_pid"] == work.pid
            work.stdin.close()
            report = strict_json(counting.communicate()[0])
        assert faults(total(report)) == approx(8 * 10000, rel=0.01)
        assert (report["mode"], report["pid"], report["partial"]) == ("process", work.pid, False)


def count_while_input_ends(daemon, user, process):
    with user.spawn(user.hwtally, "stat", "--json", "-g", "SW", "-p", process.pid) as counting:
        daemon.wait_for_running_session()
        process.stdin.close()
        return strict_json(counting.communicate()[0])


def test_the_descendants_that_run_already_are_counted_once(daemon):
    steps = "children=2 children=2 threads=2 spin=40 wait=0 touch=5000 children=1 touch=1000"
    with waiting_work(daemon.client, steps, 8) as work:
        report = count_while_input_ends(daemon, daemon.client, work)
    assert faults(total(report)) == approx(8 * 6000, rel=0.03)
    assert (total(report)["events"]["page-faults"]["coverage"], report["notes"]) == (1, [])


def test_a_child_that_is_not_the_callers_own_is_left_out_and_told_of(daemon, setuid_work):
    alice = daemon.client.as_user(ALICE)
    script = (
        f"exec 3<&0; {setuid_work} wait=0 touch=9000 <&3 & {alice.program('work')} wait=0 touch=5000; wait"
    )
    with alice.spawn("sh", "-c", script, stdin=-1) as shell:
        assert [shell.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        report = count_while_input_ends(daemon, alice, shell)
    assert faults(total(report)) == approx(5000, rel=0.03)
    assert "not your own are not counted: 1" in report["notes"][0]


def test_a_command_only_times_the_count_of_another_process(served):
    with waiting_work(served, "wait=0") as idle:
        report = stat_work(served, f"-g SW -p {idle.pid}", "touch=5000 exit=3", status=3)
    assert faults(total(report)) < 10


@pytest.mark.root
def test_whole_cpus_include_unrelated_work(served):
    report = stat(served, "-g", "SW", "--system", "-c", CPUS[0], "-S", "300ms")
    assert report["elapsed_s"] >= 0.3
    assert value(total(report), "task-clock") == approx(1e9 * report["elapsed_s"], rel=0.05)
    for name in ("CPU time", "CPUs utilized"):
        metric = total(report)["metrics"][name]
        assert metric["value"] is None and "idle time" in metric["reason"]
    with waiting_work(served, f"cpu={CPUS[0]} wait=0 touch=20000") as other:
        timer = f"echo; until grep -q zombie /proc/{other.pid}/status; do :; done"
        with served.spawn(served.hwtally, "stat", "--json", "-a", "-g", "SW", "sh", "-c", timer) as counting:
            counting.stdout.readline()
            other.stdin.close()
            rows = strict_json(counting.communicate()[1])["groups"][0]["cpus"]
    assert faults(next(row for row in rows if row["cpu"] == CPUS[0])) >= 20000


def test_repeats_give_the_mean_run_and_the_spread(served, scratch):
    script = (
        f"echo >> {scratch}/runs; exec {served.program('work')} touch=$((10000 * $(wc -l < {scratch}/runs)))"
    )
    report = stat(served, "-g", "SW", "-r", "3", "sh", "-c", script)
    group = report["groups"][0]
    runs = [faults(row) for row in group["runs"]]
    assert runs == approx([10000, 20000, 30000], abs=600)
    assert faults(group["total"]) == approx(statistics.mean(runs))
    assert group["spread"]["events"]["page-faults"] == approx(
        {
            "runs": 3,
            "mean": statistics.mean(runs),
            "deviation": statistics.stdev(runs),
            "min": runs[0],
            "max": runs[2],
        }
    )


def test_a_failed_repeat_is_left_out_and_ends_the_series(served, scratch):
    script = f"echo >> {scratch}/runs; test $(wc -l < {scratch}/runs) -lt 3"
    report = stat(served, "-r", "5", "sh", "-c", script, status=1)
    assert (report["runs"], report["partial"]) == (2, True)
    assert "run 3" in report["warnings"][0]


@pytest.mark.root
def test_a_setuid_program_is_not_reported_as_idle(served, scratch):
    program = shutil.copy(served.program("work"), scratch)
    shutil.chown(program, ALICE + 1)
    Path(program).chmod(0o4755)
    if os.statvfs(scratch).f_flag & os.ST_NOSUID:
        pytest.skip("needs a temporary folder that allows setuid")
    direct = total(stat(served.as_user(ALICE), "-g", "SW", program, "touch=5000"))["events"]["page-faults"]
    assert direct["value"] is None
    assert "setuid" in direct["reason"]
    command = ["-g", "SW", "sh", "-c", f"{program} touch=5000 spin=300; true"]
    indirect = stat(served.as_user(ALICE), *command)
    assert "setuid" in indirect["warnings"][0]
    assert faults(total(indirect)) == approx(5000, rel=0.1)
    assert all(event["coverage"] < 0.5 for event in total(indirect)["events"].values())


@pytest.mark.parametrize("timeline", [[], ["-t", "10ms"]])
def test_the_program_outlives_a_daemon_that_is_restarted(tree, daemon, timeline):
    command = [
        tree.hwtally,
        "stat",
        "--json",
        *timeline,
        tree.program("work"),
        "touch=3000",
        "sleep=300",
        "wait=0",
        "exit=7",
    ]
    with daemon.client.spawn(*command, stdin=-1) as counting:
        assert counting.stdout.readline() == "ready\n"
        daemon.process.kill()
        daemon.process.wait()
        with running_daemon(tree, path=daemon.socket):
            report = strict_json(counting.communicate()[1])
    assert (counting.returncode, report["partial"]) == (7, True)
    assert "gap from" in report["warnings"][0]
    assert faults(total(report)) == approx(3000, rel=0.05)
