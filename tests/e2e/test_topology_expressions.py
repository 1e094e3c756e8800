"""CPU expressions, through `hwtally pin -p`."""

import csv
import os
import re

import pytest

from support.paths import SOURCE, shared_data

# CPUs n and n+12 share a core. Six cores make a socket, three a NUMA node and an L3.
INDEXES = ",".join(f"{core},{core + 12}" for core in range(12))
MACHINE = f"pack:2 numa:2 l3:1 l2:3 l1d:1 core:1 pu:2(indexes={INDEXES})"


def evaluate(tree, expression, allowed="0-23"):
    """The list, or None for a refusal."""
    done = tree.run("pin", "-p", "-c", expression, "--topology", MACHINE, "--allowed", allowed, status=None)
    if done.returncode == 0:
        return done.stdout.removesuffix("\n")
    assert done.returncode in (1, 2) and done.stdout == "" and len(done.stderr.splitlines()) == 2, done
    return None


# Where LIKWID has a quirk or a bug, or reads a plain list as indices into the cpuset.
OUR_ANSWERS = {
    ("0-23", "3-0"): "3,2,1,0",
    ("0-23", "M0@S1"): "0,12,1,13,2,14,6,18,7,19,8,20,9,21,10,22,11,23",
    ("0-23", "E:S0"): "0,12,1,13,2,14,3,15,4,16,5,17",
    ("4-7,16-19", "0"): None,
    ("4-7,16-19", "0-3"): None,
    ("4-7,16-19", "0-7"): None,
    ("4-7,16-19", "4,5"): "4,5",
    ("4-7,16-19", "7"): "7",
    ("4-7,16-19", "16"): "16",
    ("4-7,16-19", "E:M1:4"): "4,16,5,17",
    ("0-3,6", "S:scatter"): "0,6,1,2,3",
    ("0-3,6", "S:balanced:4"): "0,1,2,6",
}


def test_likwids_answers(tree):
    lines = shared_data("cpu-expressions.tsv").read_text().splitlines()
    rows = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    assert len(rows) > 80
    for row in rows:
        likwid = row["likwid_5.5.1"] if row["class"] == "ok" else None
        expected = OUR_ANSWERS.get((row["allowed"], row["expression"]), likwid)
        assert evaluate(tree, row["expression"], row["allowed"]) == expected, row


@pytest.mark.parametrize(
    ("expression", "allowed", "expected"),
    [
        ("7,2-0,7", "0-23", "7,2,1,0,7"),
        ("M1", "0-23", "3,15,4,16,5,17"),
        ("S1:5-7@L:C1:0", "0-23", "11,18,19,3"),
        (" e : s1 : 5 : 2 : 4 : 1\r\n", "0-23", "18,7,20,9,22"),
        ("D:scatter:3@K0:1", "0-23", "0,6,1,1"),
        ("C:balanced:6", "0-23", "0,12,3,15,6,9"),
        ("S1:cbalanced:8", "0-23", "6,18,7,19,8,9,10,11"),
        ("N:0-2", "1,12,13", "12,1,13"),
        ("M:scatter", "0-2,9", "0,9,1,2"),
        ("M:balanced", "0-2,9", "0,1,2,9"),
        ("S:cbalanced:4", "0,1,12,13,9", "0,12,1,9"),
    ],
)
def test_known_answers(tree, expression, allowed, expected):
    assert evaluate(tree, expression, allowed) == expected


@pytest.mark.parametrize(
    ("expression", "status", "message"),
    [
        ("0,99", 1, "CPU 99 does not exist; the allowed CPUs are 0-5"),
        ("6", 1, "CPU 6 is not allowed; the allowed CPUs are 0-5"),
        ("N:99", 1, "the allowed CPUs are 0-5"),
        ("S1", 1, "S1 has no allowed CPU"),
        ("S2:0", 1, "the last one is S1"),
        ("G0", 1, "no G domains"),
        ("E:N:4:1:2", 1, "needs 7 CPUs of N, which has 6"),
        ("S:scatter:7", 1, "needs 7 CPUs"),
        ("E:N:2147483647:1:2147483647", 1, "which has 6"),
        ("", 2, "empty"),
        ("0@", 2, "empty"),
        ("0 1", 2, "not a list"),
        ("0-2147483647", 2, "more than 65536 entries"),
        ("4294967296", 2, "not a list"),
        ("S:0", 2, "needs an index"),
        ("N:scater", 2, "scatter, balanced or cbalanced"),
        ("E:N:2:1:0", 2, "stride"),
        ("E:N:4:2:1", 2, "overlap"),
        ("E:N:1:1:1:1:1", 2, "too many"),
    ],
)
def test_refusals_say_why(tree, expression, status, message):
    done = tree.run("pin", "-p", "-c", expression, "--topology", MACHINE, "--allowed", "0-5", status=status)
    assert message in done.stderr


def test_this_machine_is_narrowed_by_the_affinity(tree):
    last = max(os.sched_getaffinity(0))
    for expression in ("N", "N:0", "M:scatter", str(last)):
        assert tree.under("taskset", "-c", last).run("pin", "-c", expression, "-p").stdout == f"{last}\n"


def test_the_manuals_examples(tree):
    machine = "pack:2 core:4 pu:2(indexes=" + ",".join(f"{core},{core + 8}" for core in range(8)) + ")"
    manual = (SOURCE / "docs/topology.md").read_text()
    examples = re.findall(r"\| `(\S+)` \| `([\d,]+)` \|$", manual, re.MULTILINE)
    assert len(examples) == 9
    for expression, expected in examples:
        assert tree.run("pin", "-p", "-c", expression, "--topology", machine).stdout == expected + "\n"
