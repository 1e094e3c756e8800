"""Where perf_event is denied, the first run is still useful."""

import os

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
