"""Runs hwtally stat and picks figures from its report."""

import os
from contextlib import contextmanager

import pytest

from support.tree import strict_json

ALICE, BOB, CAROL, DAVE = 60001, 60002, 60003, 60004
CPUS = sorted(os.sched_getaffinity(0))
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
# Runs a program whose children the kernel keeps no account of.
IGNORING_CHILDREN = ["env", "--ignore-signal=CHLD"]


def stat(tree, *arguments, **options):
    done = tree.run("stat", "--json", *arguments, **options)
    return strict_json(done.stdout if done.stdout.startswith("{") else done.stderr) | {"stdout": done.stdout}


def stat_work(tree, options, steps, **settings):
    """Counts tests/programs/stat/work.c."""
    return stat(tree, *options.split(), tree.program("work"), *steps.split(), **settings)


def total(report, group=0):
    return report["groups"][group]["total"]


def value(row, name):
    return (row["events"] | row["metrics"])[name]["value"]


def faults(row):
    return value(row, "page-faults")


@contextmanager
def waiting_work(tree, steps, waiters=1):
    """The work program, once so many of its threads wait. Closing its input lets them go on."""
    with tree.spawn(tree.program("work"), *steps.split(), stdin=-1) as process:
        try:
            assert [process.stdout.readline() for _ in range(waiters)] == ["ready\n"] * waiters
            yield process
        finally:
            process.kill()


def regions(report, group=0):
    return {region["name"]: region for region in report["groups"][group]["regions"]}


def printed(text):
    """The "name value" lines of a test program."""
    return {name: float(number) for name, number in map(str.split, text.splitlines())}
