"""What people type who are used to perf."""

import os
import pty
import shutil

import pytest

from support.counting import stat_work, total, value
from support.simulation.machine import small_machine
from support.tree import strict_json


@pytest.mark.parametrize(
    ("words", "status", "hint"),
    [
        ("record true", 2, "hwtally profile"),
        ("list", 2, "hwtally events"),
        ("stat -e task_clock true", 125, "for this CPU\n  did you mean task-clock?"),
        ("stat -g FLOP_DP true", 125, "did you mean FLOPS_DP?"),
        ("stat -e {task-clock,faults true", 125, "braces don't match"),
        ("stat -e {task-clock}u true", 125, "a modifier such as :u"),
        ("stat -e task-clock/name=/ true", 125, "is empty"),
        ("stat -e task-clock/name=cs/,cs true", 125, "two events named 'cs'"),
        ("stat -x, --json true", 125, "two different formats"),
        ("stat -x, -m true", 125, "use --csv"),
        ("stat -I 10 -t 1s true", 125, "give one of them"),
        (
            "stat -o a.json -o a.html true",
            125,
            "--output is given 2 times\n  write one file; 'hwtally report'",
        ),
        ("stat -c 0 -c 1 true", 125, "is given 2 times\n  give it once"),
        ("stat -t 100 true", 0, "write -t 100ms"),
    ],
)
def test_a_near_miss_gets_a_hint(served, words, status, hint):
    assert hint in served.run(*words.split(), status=status).stderr


def test_a_period_with_a_unit_needs_no_hint(served):
    assert "100ms" not in served.run("stat", "-t", "100s", "true").stderr


def test_a_count_without_an_end_says_so_on_a_terminal(served):
    master, terminal = pty.openpty()
    script = f"sleep 0.5 & exec {served.prefix}/bin/hwtally stat -p $! 2>"
    assert "Ctrl-C" not in served.execute("sh", "-c", script + "&1").stdout
    served.execute("sh", "-c", script + os.ttyname(terminal))
    os.set_blocking(master, False)
    assert b"counting until the process ends, or until Ctrl-C" in os.read(master, 1000)
    os.close(master)
    os.close(terminal)


def test_all_lists_of_events_make_one_group_with_their_names(alone):
    options = "-e task-clock/name=busy/,{minor-faults,major-faults}:u -e page-faults/name='all,of/them'/"
    report = stat_work(alone, options, "touch=5000 spin=50")
    assert len(report["groups"]) == 1
    assert list(total(report)["events"]) == ["busy", "minor-faults:u", "major-faults:u", "all,of/them"]
    assert value(total(report), "all,of/them") == pytest.approx(5000, abs=300)
    assert value(total(report), "busy") > 50e6


def test_named_events_are_known_without_perf_event(alone):
    denied = alone.under(alone.program("deny-perf"), "EPERM")
    report = stat_work(denied, "-e {page-faults/name=misses/}", "touch=5000")
    assert value(total(report), "misses") == pytest.approx(5000, abs=300)


@pytest.mark.parametrize(
    ("events", "kernel_groups"),
    [
        ("r1,r2,r3,r4,r5,r6", ["1234", "56"]),
        ("r1,r2,r3,{r4,r5,r6}", ["1456", "23"]),
        ("{r1,r2,r3},{r1,r4}", ["123", "14"]),
        ("{r1,r2,r3,r4,r5}:W", ["1234", "5"]),
    ],
)
def test_events_in_braces_share_a_kernel_group(simulate, events, kernel_groups):
    with simulate(small_machine()).command("stat", "--json", "-e", events) as run:
        assert ["".join(name[1] for name in group) for group in run.kernel_groups()] == kernel_groups


def test_an_event_in_two_braces_is_reported_twice(simulate):
    with simulate(small_machine()).command(
        "stat", "--json", "-e", "{r1,cpu/event=2,name=two/},{r1,r3}"
    ) as run:
        run.run({"e1": 10, "e2": 20, "e3": 30})
    events = total(strict_json(run.report))["events"]
    assert {name: event["value"] for name, event in events.items()} == {
        "r1": 10,
        "two": 20,
        "r1 (2)": 10,
        "r3": 30,
    }


def test_braces_that_can_never_be_counted_are_refused(simulate):
    done = simulate(small_machine()).tree.run("stat", "-e", "{r1,r2,r3,r4,r5}", "true", status=125)
    assert "5 hardware events" in done.stderr and ":W" in done.stderr


def fields_of(text, separator=","):
    lines = [line.split(separator) for line in text.splitlines() if line and not line.startswith("#")]
    assert len({len(line) for line in lines}) == 1
    return lines


@pytest.mark.root
@pytest.mark.parametrize("more", ["", "-r 2", "-d", "-ddd", "-I 10000"])
def test_the_fields_are_those_of_perf(served, more):
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    words = ["stat", "-x;", "-e", "task-clock,page-faults/name=faulted/", *more.split()]
    words += [served.program("work"), "touch=20000", "spin=100"]
    ours, theirs = (
        fields_of(done.stderr, ";") for done in (served.run(*words), served.execute("perf", *words))
    )
    first = 1 if "-I" in more else 0
    assert [line[first + 1 : first + 3] for line in ours] == [line[first + 1 : first + 3] for line in theirs]
    assert len(ours[0]) == len(theirs[0])
    assert float(ours[0][first]) > 100 and ours[0][-3] == "100.00"
    assert int(ours[1][first]) == pytest.approx(int(theirs[1][first]), rel=0.01)


def test_intervals_are_in_milliseconds_and_add_up(served, scratch):
    steps = ["repeat=5", "touch=1000", "sleep=100"]
    served.run(
        "stat",
        "-e",
        "minor-faults",
        "-I100",
        "-x",
        "\\t",
        "-o",
        scratch / "out",
        served.program("work"),
        *steps,
    )
    lines = fields_of((scratch / "out").read_text(), "\t")
    assert len(lines) >= 4 and float(lines[0][0]) >= 0.1
    assert sum(int(line[1]) for line in lines) == pytest.approx(5000, abs=300)


def test_details_add_the_caches_to_the_default_events(served):
    row = total(stat_work(served, "-dd", "touch=1000"))
    assert {"task-clock", "cycles", "LLC-load-misses", "dTLB-loads"} <= row["events"].keys()
    assert "L1-dcache-prefetches" not in row["events"]
    assert row["metrics"]["L1 data load miss ratio"]["unit"] == ""
    assert value(row, "page-faults") == pytest.approx(1000, abs=300)


def test_names_in_the_fields_are_those_that_were_typed(served):
    events = "{task-clock,minor-faults,major-faults:uk}:u,page-faults/name=own/u"
    lines = fields_of(served.run("stat", "-x;", "-e", events, "true").stderr, ";")
    assert [line[2] for line in lines] == ["task-clock", "minor-faults:u", "major-faults:uk", "own"]
    assert float(lines[0][0]) > 0


def test_a_name_that_could_be_taken_for_a_file_here_gets_a_warning(served, scratch):
    assert "warning" not in served.run("stat", "-g", "FAULTS", "true", cwd=scratch).stderr
    (scratch / "FAULTS.txt").write_text("EVENTSET\nT task-clock\n")
    assert "./FAULTS.txt" in served.run("stat", "-g", "FAULTS", "true", cwd=scratch).stderr
