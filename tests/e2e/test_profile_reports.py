"""A profile in every format, and two of them compared."""

import csv
import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from pytest import approx

from support.browser import running_browser
from support.profiles import stacks
from support.tree import strict_json

ODD_NAME = "=a;<b>&\x1b[31m"


def saved(tree, path, *steps):
    tree.run("profile", "-o", path, tree.program("hot"), *steps)
    return strict_json(path.read_text())


@pytest.fixture
def odd(served, scratch):
    report = saved(served.with_variables(NAME=ODD_NAME), scratch / "p.json", "calls", 50, "generated", 100)
    Path(f"/tmp/perf-{report['pid']}.map").unlink()
    return scratch / "p.json"


def test_text_lists_the_functions_with_their_lines(served):
    lines = served.run("profile", served.program("hot"), "leaf", 100).stderr.splitlines()
    header = next(i for i, line in enumerate(lines) if line.split()[:1] == ["Share"])
    share, _, _, _, name, program, source = lines[header + 1].split()
    assert (float(share[:-1]) > 90, name, program, source.split(":")[0]) == (True, "leaf", "hot", "hot.c")


def test_every_format_has_the_functions_and_their_names_stay_text(served, scratch, odd):
    share = {f["name"]: f["share"] for f in strict_json(odd.read_text())["functions"]}
    for suffix in ("txt", "csv", "xml", "folded"):
        served.run("report", odd, "-o", scratch / f"p.{suffix}")
        assert "\x1b" not in (scratch / f"p.{suffix}").read_text()
    with (scratch / "p.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if (row["scope"], row["name"]) == ("function", "share")]
    assert (rows[0]["function"], rows[0]["object"], float(rows[0]["value"])) == ("leaf", "hot", share["leaf"])
    assert rows[1]["function"].startswith("'=a;")
    assert "leaf" in ElementTree.tostring(ElementTree.parse(scratch / "p.xml").getroot(), "unicode")
    folded = stacks((scratch / "p.folded").read_text())
    assert folded["(callers unknown)", "=a:<b>&\\x1b[31m"] == approx(0.1 * 599, abs=7)


def test_the_page_has_a_flame_graph(served, scratch, odd):
    served.run("report", odd, "-o", scratch / "p.html")
    with running_browser() as browser:
        browser.open(scratch / "p.html")
        boxes = browser.each(".flames div", "[e.textContent, e.getBoundingClientRect().toJSON()]")
        assert "leaf" in browser.each("td")
    box = {name: place for name, place in reversed(boxes)}
    assert any(name.startswith("=a;<b>&") for name in box)
    assert box["left"]["width"] / box["calls"]["width"] == approx(0.75, abs=0.1)
    assert box["left"]["bottom"] == approx(box["calls"]["top"], abs=2)
    assert box["left"]["left"] == approx(box["calls"]["left"], abs=1)


def test_a_damaged_profile_is_refused(served, odd):
    document = json.loads(odd.read_text())
    document["profile"]["calls"][0]["caller"] = 0
    odd.write_text(json.dumps(document))
    assert "calls" in served.run("report", odd, status=1).stderr


def test_two_profiles_are_compared_by_function(served, scratch):
    saved(served, scratch / "a.json", "shares", 100, "leaf", 100)
    saved(served, scratch / "b.json", "shares", 100, "leaf", 300)
    files = scratch / "a.json", scratch / "b.json"
    times = {f["function"]: f for f in served.json("report", *files)["figures"] if f["name"] == "Time"}
    assert (times["leaf"]["change"], times["leaf"]["within_spread"]) == (approx(2, rel=0.15), False)
    assert times["three_parts"]["within_spread"]
    served.run("report", *files, "--fail-above", "Time@leaf=100%", status=3)
    served.run("report", *files, "--fail-above", "Time@three_parts=0%")
    lines = served.run("report", *files).stdout.partition("Functions, by")[2].splitlines()
    assert lines[2].split()[0] == "leaf"
    rows = csv.DictReader(served.run("report", "--csv", *files).stdout.splitlines())
    assert ("leaf", "hot", "Share") in {(row["function"], row["object"], row["name"]) for row in rows}
