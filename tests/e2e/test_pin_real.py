"""Programs that we did not write, under `hwtally pin` and beside `taskset`, as /proc shows them."""

from pathlib import Path

import pytest

from support.census import Census
from support.daemon import wait_until
from support.pinning import BOTH, LIST, needs_two_cpus
from support.real_programs import REAL_PROGRAMS
from support.tree import strict_json

pytestmark = needs_two_cpus


def cases(*names):
    marks = {True: [], False: [pytest.mark.real_programs]}
    return [pytest.param(name, marks=marks[REAL_PROGRAMS[name].is_quick]) for name in names]


def watch(tree, scratch, *command):
    with open(scratch / "out", "w+") as out, open(scratch / "err", "w+") as err:
        with tree.spawn(*command, stdout=out, stderr=err) as process:
            # Until it has started the program, the launcher may run anywhere.
            name = Path(f"/proc/{process.pid}/comm")
            wait_until(
                lambda: name.read_text().strip() != Path(command[0]).name or process.poll() is not None,
                "the program starts",
            )
            census = Census(process)
        errors = (scratch / "err").read_text()
        assert process.returncode == 0 and "hwtally:" not in errors, errors
    return census, (scratch / "out").read_text()


@pytest.mark.parametrize("name", cases(*REAL_PROGRAMS))
def test_it_runs_as_under_taskset_with_its_threads_apart(tree, scratch, name):
    program = REAL_PROGRAMS[name]
    command = program.prepare(scratch, 1)
    control, expected = watch(tree, scratch, "taskset", "-c", LIST, *command)
    pinned, output = watch(tree, scratch, tree.hwtally, "pin", "-c", LIST, *command)
    workers = 1 if name == "gromacs-serial" else len(BOTH)
    assert output == expected
    assert min(pinned.workers(), control.workers()) >= workers
    assert not program.has_fixed_threads or pinned.most_threads() == control.most_threads()
    assert pinned.crowded_cpus() == set() and pinned.cpus() <= set(BOTH)
    assert not program.is_placed or pinned.most_pinned() >= workers


def test_the_census_sees_threads_that_are_crowded(tree, scratch):
    crowd = ("taskset", "-c", BOTH[0], tree.program("pin-threads"), "b", 200)
    assert watch(tree, scratch, *crowd)[0].crowded_cpus() == {BOTH[0]}


def warnings(tree, scratch, command, *options):
    tree.run("pin", "-c", LIST, "--check", "-o", scratch / "check.json", *options, *command)
    return strict_json((scratch / "check.json").read_text())["warnings"]


@pytest.mark.parametrize("name", cases("multiprocessing", "xz", "gromacs-ranks", "rust", "go", "go-static"))
def test_the_check_finds_no_fault_where_there_is_none(tree, scratch, name):
    assert warnings(tree, scratch, REAL_PROGRAMS[name].prepare(scratch, 1)) == []


@pytest.mark.real_programs
def test_the_checks_advice_for_two_teams_works(tree, scratch):
    command = REAL_PROGRAMS["scikit-learn"].prepare(scratch, 1)
    [warning] = warnings(tree, scratch, command)
    assert warning.endswith("; set OMP_NUM_THREADS=1")
    assert warnings(tree.with_variables(OMP_NUM_THREADS=1), scratch, command) == []


@pytest.mark.real_programs
def test_the_checks_advice_for_an_idle_pool_works(tree, scratch):
    command = REAL_PROGRAMS["scipy"].prepare(scratch, 3)
    [warning] = warnings(tree, scratch, command)
    assert warning.endswith("skip them with -s 0x1")
    assert warnings(tree, scratch, command, "-s", "0x1") == []
