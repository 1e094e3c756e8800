"""For tests of pinning: two CPUs, and programs that print their threads' affinities."""

import os

import pytest

_allowed = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(_allowed) < 2, reason="needs 2 CPUs")

# The list descends, so that no default order passes for it.
SECOND, FIRST = _allowed[0], _allowed[min(1, len(_allowed) - 1)]
LIST = f"{FIRST},{SECOND}"
BOTH = (SECOND, FIRST)


def program(tree, name):
    """Only those for libomp and for MPI may be missing from a build."""
    if name.startswith(("pin-omp", "pin-mpi")) and not tree.program(name).exists():
        pytest.skip(f"needs the runtime that {name} is built with")
    return tree.program(name)


def cpus_in(text):
    """From a list like "0-2,5"."""
    ranges = [part.split("-") for part in text.strip().split(",")]
    return tuple(cpu for ends in ranges for cpu in range(int(ends[0]), int(ends[-1]) + 1))


def affinities(output):
    """From lines like "t1 0-1": each label's CPU, or a tuple of several."""
    found = {}
    for line in output.splitlines():
        label, text = line.split()
        cpus = cpus_in(text)
        found[label] = cpus if len(cpus) > 1 else cpus[0]
    return found


def pinned(tree, *arguments):
    """The affinities of a run on LIST that must not warn."""
    done = tree.run("pin", "-c", LIST, *arguments)
    assert done.stderr == ""
    return affinities(done.stdout)
