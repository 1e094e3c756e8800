"""Where perf_event is denied, the first run is still useful."""

import os
import sys

import pytest
from pytest import approx

from support.counting import ALICE, CPUS, faults, stat, stat_work, total, value, waiting_work


@pytest.fixture
def denied(alone):
    user = alone.as_user(ALICE) if os.geteuid() == 0 else alone
    return lambda how="EPERM": user.under(alone.program("deny-perf"), how)


@pytest.mark.parametrize("how", ["EPERM", "ENOSYS", "KILL"])
def test_sw_comes_from_the_kernels_accounting_and_says_so(denied, how):
    idle, busy = (
        stat_work(denied(how), "", f"children=2 threads=2 {steps}") for steps in ("", "touch=5000 spin=100")
    )
    assert faults(total(busy)) - faults(total(idle)) == approx(20000, rel=0.01)
    assert value(total(busy), "task-clock") >= 0.4e9
    assert total(busy)["events"]["cpu-migrations"]["value"] is None
    assert (busy["source"], busy["daemon"], busy["groups"][0]["name"]) == ("wait4 and /proc", None, "SW")
    assert "seccomp" in busy["warnings"][0]
    assert "sudo" in busy["warnings"][0]


def test_the_text_is_labelled(denied):
    text = denied().run("stat", "sh", "-c", "exit 3", status=3).stderr
    assert "Source   wait4 and /proc" in text
    assert "To enable counters" in text


def test_context_switches_are_those_of_the_whole_run(denied):
    assert value(total(stat_work(denied(), "", "threads=2 " + "sleep=1 " * 40)), "context-switches") >= 80


@pytest.mark.parametrize("then", ["", "sleep=2000"])
def test_processes_that_outlive_their_parent_are_counted(denied, then):
    user = denied()
    work = user.program("work")
    # The reader sees the end of the pipe once the orphan has touched its pages.
    script = f"( ({work} touch=20000; exec {work} {then} >&- 2>&-) & ) | cat"
    assert faults(total(stat(user, "sh", "-c", script))) == approx(20000, rel=0.05)


def test_the_workers_of_pythons_fork_server_are_counted(denied):
    script = (
        "import multiprocessing as m; p = m.get_context('forkserver').Pool(2); p.map(os.system, sys.argv[1:])"
    )
    work = f"{denied().program('work')} touch=50000"
    report = stat(denied(), sys.executable, "-c", "import os, sys; " + script, work, work)
    assert 100000 < faults(total(report)) < 115000


def test_an_orphan_that_has_ended_is_gone_for_the_program(denied):
    script = "orphan=$(sleep 0.05 >&- & echo $!); while kill -0 $orphan 2>&-; do sleep 0.01; done"
    assert stat(denied(), "timeout", "10", "sh", "-c", script)["exit_status"] == 0


def test_a_timeline_follows_children_and_adds_up(denied):
    report = stat_work(denied(), "-t 20ms", "children=2 touch=6000 sleep=400")
    samples = [faults(sample["total"]) for sample in report["groups"][0]["samples"]]
    assert sum(samples) == faults(total(report)) == approx(12000, rel=0.02)
    assert sum(samples[:-1]) > 11000


def test_a_running_process_and_a_pinned_one_are_counted(denied):
    with waiting_work(denied(), "touch=9000 wait=0") as idle:
        assert faults(total(stat(denied(), "-p", idle.pid, "-S", "50ms"))) < 10
    (row,) = stat_work(denied(), f"-C {CPUS[0]}", "touch=9000")["groups"][0]["cpus"]
    assert faults(row) == approx(9000, rel=0.02)


@pytest.mark.parametrize("options", ["-g cpu-migrations", f"-c {CPUS[0]}", "--system"])
def test_what_needs_counters_is_refused(denied, options):
    done = denied().run("stat", *options.split(), "echo", "ran", status=125)
    assert done.stdout == ""
    assert "seccomp" in done.stderr


@pytest.mark.parametrize("how", ["EPERM", "KILL"])
def test_the_doctor_names_the_filter(denied, how):
    checks = {check["name"]: check for check in denied(how).json("doctor")["checks"]}
    assert not checks["software events"]["works"]
    assert "seccomp" in checks["software events"]["obstacle"]["cause"]
