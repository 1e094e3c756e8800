"""How markers get and read their counters, and what happens when that fails."""

import json
import platform
import re

import pytest
from pytest import approx

from support.counting import (
    ALICE,
    CPUS,
    faults,
    printed,
    regions,
    stat,
    stat_work,
    total,
    value,
    waiting_work,
)
from support.daemon import descriptors_of, running_daemon, wait_until
from support.paths import SOURCE
from support.simulation.machine import small_machine
from support.tree import strict_json

on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs x86-64")


@pytest.mark.parametrize("limit", [600, 4096])
def test_a_marked_program_has_room_for_counters_and_no_further_descriptor(tree, limit):
    """A table that grows beside other threads stalls them."""
    limited = tree.under("prlimit", f"--nofile={limit}")
    room = stat(limited, "-m", "grep", "FDSize", "/proc/self/status")["stdout"]
    assert int(room.split()[1]) >= limit
    assert stat(limited, "-m", "ls", "/proc/self/fd")["stdout"].split() == ["0", "1", "2", "3"]


@on_x86
@pytest.mark.parametrize("pages_tell_time", [True, False])
def test_the_x86_read_path_on_a_simulated_page_and_counter(served, pages_tell_time):
    program = [served.program("marker-simulated-pmu"), *([] if pages_tell_time else ["no-time"])]
    report = stat(served, "-m", "-g", "minor-faults,major-faults", *program, status=None)
    if report["exit_status"] == 77:
        pytest.skip("needs a machine on which rdpmc traps")
    rows = {name: list(region["total"]["events"].values()) for name, region in regions(report).items()}
    for name in ("plain", "wrap", "moved", "interrupted", "hidden"):
        assert [(event["value"], event["coverage"]) for event in rows[name]] == [(10000, 1), (30000, 1)], name
    assert [event["value"] for event in rows["all"]] == [50777, 3 * 50777]
    assert [(e["value"], e["coverage"]) for e in rows["multiplexed"]] == [
        approx((n, 0.25), rel=0.01) for n in (10000, 30000)
    ]
    assert [event["value"] for event in rows["never"]] == [None, None]

    reads = printed(report["stdout"])
    assert (reads["plain"], reads["wrap"], reads["hidden"]) == (0, 0, 20)
    assert reads["moved"] == (0 if pages_tell_time else 10)


@on_x86
def test_the_x86_read_path_agrees_with_read_on_real_hardware(tree):
    done = tree.execute(tree.program("marker-real-pmu"), status=None)
    if done.returncode == 77:
        pytest.skip("needs a PMU")
    outside, readable = map(int, done.stdout.split())
    assert outside == 0 and readable > 1000


def test_a_warm_pair_makes_no_system_call_or_one_read_at_each_end(served, scratch):
    def calls(group, pairs):
        tracer = ["strace", "-o", scratch / "trace", served.program("work")]
        stat(served, "-m", "-g", group, *tracer, f"repeat={pairs}", "start=a", "start=b", "stop=b", "stop=a")
        return len((scratch / "trace").read_text().splitlines())

    assert calls("page-faults,alignment-faults", 101) - calls("page-faults,alignment-faults", 1) == 400
    assert calls("TIME", 101) == calls("TIME", 1)
    # A switch, or a migration, takes a read.
    assert min(calls("SW", 1001) - calls("SW", 1) for _ in range(3)) < 10


@pytest.mark.parametrize("loses_alarm", [False, True])
def test_each_fault_and_switch_goes_to_its_own_region(served, loses_alarm):
    report = stat(
        served,
        "-m",
        "-g",
        "SW",
        served.program("marker-quiet-pairs"),
        *["replace"] * loses_alarm,
        status=None,
    )
    if report["exit_status"] == 77:
        pytest.skip("the program may open no counter of its own")
    made, found = (
        printed(report["stdout"]),
        {name: region["total"] for name, region in regions(report).items()},
    )
    assert (faults(found["faults"]), faults(found["sleeps"]), faults(found["quiet"])) == (
        made["faults"],
        0,
        0,
    )
    assert faults(found["all"]) == approx(made["faults"] + made["outside"], abs=5)
    assert made["own"] == 0
    assert value(found["sleeps"], "context-switches") == approx(made["sleeps"], rel=0.1)
    assert value(found["sleeps"], "task-clock") < 0.5e9 * found["sleeps"]["time_s"]


def test_time_off_the_cpu_is_in_no_regions_cpu_time(served):
    """Four threads take turns on one CPU, and are mostly switched within a marker."""
    steps = f"cpu={CPUS[0]} threads=4 start=all repeat=3000000 start=a stop=a end= stop=all"
    report = stat_work(served, "-m -g SW", steps)
    inner, outer = (value(regions(report)[name]["total"], "task-clock") for name in ("a", "all"))
    assert outer == approx(value(total(report), "task-clock"), rel=0.05)
    assert 0.1 * outer < inner < 0.9 * outer


@pytest.mark.parametrize("sanitizer", ["thread", "address"])
def test_the_library_is_clean_under_the_sanitizer(served, sanitizer):
    steps = (
        "threads=8 repeat=200 start=a start-all=p start=b stop=a stop=b "
        "stop-all=p reset=b stop=never end= next= start=c stop=c"
    )
    program = [
        "setarch",
        "-R",
        served.program(f"work-{sanitizer}"),
        "children=1",
        "start=f",
        "stop=f",
        "end=",
        *steps.split(),
    ]
    for groups in (["-g", "SW"], ["-g", "SW", "-g", "TIME", "-T", "1ms"]):
        report = stat(served, "-m", *groups, *program)
        assert (
            sum(regions(report, g).get("a", {"calls": 0})["calls"] for g in range(len(report["groups"])))
            >= 1600
        )


@pytest.mark.parametrize("revocable", [False, True])
def test_when_the_daemon_is_lost_the_program_runs_on(tree, served, revocable):
    before = "start=before touch=1000 stop=before start-all=all stop-all=all"
    after = (
        "start=after touch=2000 stop=after start-all=all "
        "stop-all=all threads=1 start=new stop=new end= exit=5"
    )
    with running_daemon(tree, f"[markers]\nrevocable = {str(revocable).lower()}") as daemon:
        command = [tree.hwtally, "stat", "--json", "-m", "-g", "SW", tree.program("work")]
        with daemon.client.spawn(*command, *f"{before} wait=0 {after}".split(), stdin=-1) as counting:
            counting.stdout.readline()
            daemon.process.kill()
            daemon.process.wait()
            found = regions(strict_json(counting.communicate()[1]))
    assert counting.returncode == 5
    assert {name: region["calls"] for name, region in found.items()} == {
        "before": 1,
        "all": 2,
        "after": 1,
        "new": 1,
    }
    assert faults(found["before"]["total"]) == approx(1000, abs=10)
    assert faults(found["after"]["total"]) == (None if revocable else approx(2000, abs=10))
    for name in ("all", "new"):
        assert "daemon" in found[name]["total"]["events"]["page-faults"]["reason"]


def test_held_counters_are_closed_with_their_thread_and_with_the_session(tree, served):
    with running_daemon(tree, "[markers]\nrevocable = true") as daemon:
        steps = ["repeat=50", "threads=2", "start=r", "stop=r", "end=", "end=", "start=r", "stop=r", "wait=0"]
        idle = descriptors_of(daemon.pid)
        with daemon.client.spawn(
            tree.hwtally, "stat", "-m", tree.program("work"), *steps, stdin=-1
        ) as counting:
            counting.stdout.readline()
            assert descriptors_of(daemon.pid) < idle + 25
            counting.kill()
            wait_until(lambda: descriptors_of(daemon.pid) <= idle, "the daemon has closed all")


@pytest.mark.root
def test_beyond_the_limit_on_mapped_counters_the_daemon_holds_them(served):
    user = served.as_user(ALICE).under("prlimit", "--memlock=0")
    report = stat_work(user, "-m -g SW", "threads=200 register=r meet=200 start=r touch=100 stop=r meet=200")
    assert faults(regions(report)["r"]["total"]) == approx(20000, rel=0.01)


def test_a_program_out_of_descriptors_keeps_its_calls_and_is_told_why(served, scratch):
    steps = "threads=30 register=r meet=30 start=r touch=100 stop=r meet=30"
    report = stat(served, "-m", "-g", "SW", "prlimit", "--nofile=20", served.program("work"), *steps.split())
    region = regions(report)["r"]
    assert region["calls"] == 30
    counts = [thread["events"]["page-faults"] for thread in region["threads"]]
    assert any("ulimit -n" in (count["reason"] or "") for count in counts)
    total_count = region["total"]["events"]["page-faults"]
    assert 0 < total_count["value"] == sum(count["value"] or 0 for count in counts)
    assert total_count["coverage"] < 1
    (scratch / "run.json").write_text(json.dumps(report))
    assert "ulimit -n" in served.run("report", scratch / "run.json").stdout


@pytest.mark.root
def test_markers_work_in_a_pid_namespace_of_their_own(served):
    inside = ["unshare", "--pid", "--fork"]
    if served.execute(*inside, "true", status=None).returncode != 0:
        pytest.skip("needs PID namespaces")
    report = stat(
        served,
        "-m",
        "-g",
        "SW",
        *inside,
        served.program("work"),
        "threads=3",
        "start=r",
        "touch=1000",
        "stop=r",
    )
    assert [faults(thread) for thread in regions(report)["r"]["threads"]] == approx([1000] * 3, abs=10)


def test_the_side_socket_lends_counters_only_on_the_callers_own_threads(served):
    def ask(tid, token_change=0, group=0):
        return stat(
            served, "-m", "-g", "SW", served.program("marker-side-requests"), tid, token_change, group
        )["stdout"]

    assert ask(0) == "4 \n"
    with waiting_work(served, "wait=0") as other:
        assert ask(other.pid).startswith("0 the connected process has no thread")
    assert ask(0, token_change=1).startswith("0 the markers' session is gone")
    assert ask(0, group=1).startswith("0 the request names no group")


def test_a_program_that_overwrites_the_records_does_not_bring_the_launcher_down(served):
    reports = [stat(served, "-m", "-g", "SW", served.program("marker-scribbler"), seed) for seed in range(60)]
    assert any("overwritten" in warning for report in reports for warning in report["warnings"])


def test_the_library_needs_only_libc_and_the_macros_need_nothing(tree, scratch):
    needed = re.findall(
        r"NEEDED.*\[(.*)\]", tree.execute("readelf", "-d", tree.prefix / "lib/libhwtally-marker.so.1").stdout
    )
    assert {name.split(".")[0] for name in needed if not name.startswith(("ld-", "libpthread"))} == {"libc"}
    body = (
        'int main(void) { HWTALLY_MARKER_START("r"); HWTALLY_MARKER_STOP("r"); HWTALLY_MARKER_NEXT_GROUP(); }'
    )
    (scratch / "off.c").write_text("#include <hwtally/marker.h>\n" + body)
    tree.execute(
        "cc", "-Wall", "-Werror", "-I", tree.prefix / "include", scratch / "off.c", "-o", scratch / "off"
    )


def test_a_static_program_built_with_pkg_config_reports_its_regions(served, scratch):
    finder = served.with_variables(PKG_CONFIG_PATH=served.prefix / "lib/pkgconfig")
    flags = finder.execute("pkg-config", "--static", "--cflags", "--libs", "hwtally-marker").stdout.split()
    served.execute(
        "cc", "-static", "-I", SOURCE, SOURCE / "tests/programs/markers/calls.c", "-o", scratch / "p", *flags
    )
    assert faults(regions(stat(served, "-m", "-g", "SW", scratch / "p"))["solve"]["total"]) == approx(
        5000, abs=10
    )


def test_under_markers_the_session_opens_no_hardware_event_of_its_own(simulate):
    with simulate(small_machine()).command("stat", "--json", "-m", "-g", "r1,r2,task-clock") as run:
        assert run.kernel_groups() == []
    group = strict_json(run.report)["groups"][0]
    assert group["markers"]["total_covers"] == []
    assert "threads that call markers" in group["total"]["events"]["r1"]["reason"]
