"""Parts of a result say so where the kernel has kept something from the counters."""

import csv
import io
import subprocess
from pathlib import Path

import pytest
from pytest import approx

from support.counting import ALICE, CPUS, faults, regions, stat, stat_work, total
from support.daemon import wait_until
from support.profiles import compiled
from support.tree import strict_json

pytestmark = pytest.mark.root


@pytest.fixture
def unprivileged(alone):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs perf_event_paranoid=2")
    return alone.as_user(ALICE)


def sampled(report, event):
    return [sample["total"]["events"][event] for sample in report["groups"][0]["samples"]]


def implied(counts):
    """What the counts and their coverage say of the whole."""
    return sum(max(count["value"], 1) / count["coverage"] for count in counts)


@pytest.mark.parametrize("period", ["5ms", "100ms"])
def test_samples_do_not_pass_for_whole_while_a_setuid_child_runs(served, setuid_work, period):
    script = f"sleep 0.5; {setuid_work} spin=600; sleep 1.5"
    report = stat(served.as_user(ALICE), "-g", "SW", "-t", period, "sh", "-c", script)
    clocks = sampled(report, "task-clock")
    lacking = [i for i, clock in enumerate(clocks) if clock["code"] == "lower_bound"]
    times = [sample["total"]["time_s"] for sample in report["groups"][0]["samples"]]
    assert sum(times[i] for i in lacking) >= 0.58
    assert max(clocks[i]["coverage"] for i in lacking) < 0.8
    assert clocks[0]["coverage"] == clocks[-1]["coverage"] == 1
    assert all(sampled(report, "page-faults")[i]["code"] == "lower_bound" for i in lacking)


def test_an_ordinary_childs_samples_are_whole(served):
    report = stat(served, "-g", "SW", "-t", "100ms", "sh", "-c", f"{served.program('work')} spin=600; true")
    assert {clock["coverage"] for clock in sampled(report, "task-clock")} == {1}


def test_likwids_timeline_has_no_number_for_a_setuid_child(served, setuid_work):
    options = ["-c", ",".join(map(str, CPUS)), "--execpid", "-g", "page-faults", "-t", "100ms"]
    done = served.as_user(ALICE).likwid("perfctr", *options, "sh", "-c", f"{setuid_work} spin=600; true")
    rows = [line.split()[4:] for line in done.stderr.splitlines() if line.startswith("1 ")]
    assert rows.count(["-"] * len(CPUS)) >= 5


def test_samples_and_regions_tell_of_the_faults_in_system_calls(unprivileged):
    steps = "touch=3000 sleep=700 start=reading fill=20000 stop=reading sleep=300"
    report = stat_work(unprivileged, "-g SW -m -t 100ms", steps)
    counts = sampled(report, "page-faults")
    assert counts[0]["coverage"] == 1 and sum(count["value"] for count in counts) < 4000
    assert implied(counts) > 20000
    assert regions(report)["reading"]["total"]["events"]["page-faults"]["code"] == "lower_bound"
    plain = stat_work(unprivileged, "-g SW -m", "start=touching touch=20000 stop=touching")
    count = regions(plain)["touching"]["total"]["events"]["page-faults"]
    assert (count["value"], count["coverage"]) == (approx(20000, abs=20), 1)


def test_a_running_process_has_the_faults_in_its_system_calls(unprivileged):
    script = f"read go; exec {unprivileged.program('work')} fill=20000 wait=0"
    with unprivileged.spawn("sh", "-c", script, stdin=subprocess.PIPE) as work:
        options = ["stat", "--json", "-g", "SW", "-p", work.pid, "sh", "-c", "echo; cat"]
        with unprivileged.spawn(unprivileged.hwtally, *options, stdin=subprocess.PIPE) as counting:
            counting.stdout.readline()
            print(file=work.stdin, flush=True)
            wait_until(work.stdout.readline, "it has read")
            report = strict_json(counting.communicate()[1])
    assert faults(total(report)) == approx(20000, rel=0.02)


def test_csv_and_likwids_layout_name_the_mode(unprivileged):
    for options, mode in [([], "user+kernel"), (["-t", "10ms"], "user")]:
        lines = csv.DictReader(
            io.StringIO(unprivileged.run("stat", "--csv", "-g", "SW", *options, "true").stderr)
        )
        assert {line["mode"] for line in lines if line["name"] == "page-faults"} == {mode}
    done = unprivileged.likwid("perfctr", "-C", "N:0", "-g", "page-faults", "true")
    assert "page-faults: in user mode only" in done.stderr


@pytest.fixture
def switcher(served, scratch):
    source = """#include <pthread.h>
    #include <sys/prctl.h>
    #include <stdlib.h>
    #include <unistd.h>
    void *naps(void *count) {
        prctl(PR_SET_TIMERSLACK, 1);
        for (int i = atoi(count); i > 0; --i) usleep(50);
        return 0;
    }
    int main(int count, char **words) {
        pthread_t second;
        if (count == 2) return naps(words[1]) != 0;
        return pthread_create(&second, 0, naps, words[1]) || pthread_join(second, 0);
    }"""
    return compiled(served, scratch, "app.c", source)


def coverages(report):
    group = report["groups"][0]
    rows = [group["total"], *(sample["total"] for sample in group.get("samples") or [])]
    return {event["coverage"] for row in rows for event in row["events"].values()}


@pytest.mark.parametrize("options", ["-g SW", "-g SW -t 200ms", "-g task-clock -t 200ms"])
@pytest.mark.parametrize("script", ["exec {} 25000", "{} 25000 in-a-thread; sleep 0.6"])
def test_a_program_that_does_little_but_switch_is_counted_in_full(served, switcher, options, script):
    report = stat(served, *options.split(), "sh", "-c", script.format(switcher))
    assert (report["warnings"], report["notes"], coverages(report)) == ([], [], {1})


@pytest.mark.parametrize("where", [[], ["in-a-thread"]])
@pytest.mark.parametrize("group", ["SW", "task-clock"])
def test_so_is_such_a_running_process(served, switcher, group, where):
    with served.spawn(switcher, 10**9, *where) as running:
        report = stat(served, "-g", group, "-p", running.pid, "sleep", 2)
        running.kill()
    assert (report["warnings"], report["notes"], coverages(report)) == ([], [], {1})
