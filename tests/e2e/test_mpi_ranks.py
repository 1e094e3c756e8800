"""Where ranks go, and how their results are merged. No launcher is needed."""

import contextlib
import csv
import io
import json
import subprocess
import xml.etree.ElementTree as ET

import pytest
from pytest import approx

from support.counting import CPUS, faults, regions, value
from support.simulation import intel
from support.simulation.node import ALL_RIGHTS
from support.tree import TIMEOUT_S, strict_json

# Core n has the CPUs 2n and 2n + 1. A socket has six cores, and a NUMA node three.
MACHINE = ("--topology", "pack:2 numa:2 core:3 pu:2")
READS = "UNC_M_CAS_COUNT.RD"


def placement(tree, options):
    return tree.json("mpirun", "-p", *MACHINE, *options.split())["ranks"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-n 3", [[0], [2], [4]]),
        ("-n 3 --compact", [[0], [1], [2]]),
        ("-n 2 -t 2 --distance 6", [[0, 2], [12, 14]]),
        ("-d S:1 -t 3", [[0, 2, 4], [12, 14, 16]]),
        ("-d S:2 -t 4", [[0, 2, 4, 1], [6, 8, 10, 7], [12, 14, 16, 13], [18, 20, 22, 19]]),
        ("-d M:2 -t 3 -n 3", [[0, 1, 2], [3, 4, 5], [6, 7, 8]]),
        ("-d S:1 -t 2 --allowed 13-20", [[13, 14]]),
        ("-C S1:0-1 -C 5,3", [[12, 14], [5, 3]]),
        ("-n 2 -e OMP_NUM_THREADS=2,2", [[0, 2, 4, 6], [8, 10, 12, 14]]),
        ("-n 25 --no-pin", [[]] * 25),
    ],
)
def test_placement(tree, options, expected):
    assert [rank["cpus"] for rank in placement(tree, options)] == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [("-n 5", "aabbc"), ("-n 5 --fill", "aaaaa"), ("-d S:1", "aabbc"), ("-d S:1 -n 3", "aab")],
)
def test_ranks_are_dealt_to_hosts(tree, options, expected):
    assert "".join(rank["host"] for rank in placement(tree, f"-H a,b,c:1 {options}")) == expected


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("-np 3", "-n 3"),
        ("--np 3 --host a,b", "-n 3 -H a,b"),
        ("--ntasks=2 --cpus-per-task 3 -w n[09-10]", "-n 2 -t 3 -H n09,n10"),
        ("--nodelist=n[1,3-4]x,m --ntasks-per-node=2", "-H n1x,n3x,n4x,m -d N:2"),
        ("-hosts a,b -ppn 2 -genv OMP_NUM_THREADS 2", "-H a,b -d N:2 -t 2"),
        ("-npersocket 2 -x OMP_NUM_THREADS=3", "-d S:2 -t 3"),
        ("--map-by ppr:1:numa:PE=2", "-d M:1 -t 2"),
        ("-np 2 --map-by slot:PE=2 --bind-to core", "-n 2 -t 2 --fill"),
        ("-n 3 --map-by core --cpu-bind=cores", "-n 3 --fill"),
        ("-pernode -host a,b", "-d N:1 -H a,b"),
    ],
)
def test_the_launchers_spellings(tree, theirs, ours):
    assert placement(tree, theirs) == placement(tree, ours)


@pytest.mark.parametrize("option", ["--hostfile", "-machinefile", "-f"])
@pytest.mark.parametrize(
    "lines",
    [
        "a slots=2 port=22\nb slots = 1 username=me // ours\nc\n^c",
        "a cpu=2\nme@b max-slots=1",
        "a count=2 slots_max=4 sockets=2\nb:1",
        "a:2:ib0\nb:1 binding=core user=me",
    ],
)
def test_the_launchers_host_files(tree, scratch, option, lines):
    (scratch / "hosts").write_text(lines)
    assert "".join(r["host"] for r in placement(tree, f"{option} {scratch}/hosts -d N:9")) == "aab"


def test_a_host_file_as_people_save_it(tree, scratch):
    (scratch / "hosts").write_bytes(
        b"\xef\xbb\xbf# ours\r\na\tSlots=2 max_slots=8\r\n\r\nb \r\nb # again\r\nc:1"
    )
    assert "".join(r["host"] for r in placement(tree, f"--hostfile {scratch}/hosts -d N:9")) == "aabbc"
    (scratch / "hosts").write_text("a\nb slots=many\n")
    assert (
        "hosts:2: " in tree.run("mpirun", "--hostfile", scratch / "hosts", "-n", 1, "true", status=125).stderr
    )


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("-t 2", "number of ranks is missing"),
        ("-n 0", "from 1 to 1048576"),
        ("-n 25", "room for 24"),
        ("-d S:4 -t 4", "need 16 CPUs, but the domain S0 has 12"),
        ("-d X:1", "KIND:RANKS"),
        ("-d S:4097", "from 1 to 4096"),
        ("-C 0 -t 2", "-C already says"),
        ("-n 2 -t 3 --distance 2", "overlap"),
        ("-n 1 -H a,-oProxy", "no host's name"),
        ("-n 1 -H n[3-1]", "no range of hosts"),
        ("-n 1 -H n[0-99999999999]", "more than 8192 hosts"),
        ("-N 2", "one thing to Open MPI and another to srun"),
        ("-n 1 -oversubscribe", "pass any other word on with -L"),
        ("-n 1 --map-by socket", "place ranks with -d"),
        ("-n 1 --bind-to none", "with --no-pin"),
        ("-n 1 -e NOT_SET_HERE", "no value here"),
    ],
)
def test_refusals(tree, options, complaint):
    assert complaint in tree.run("mpirun", "-p", *MACHINE, *options.split(), status=125).stderr


def as_rank(tree, rank, ranks):
    return tree.with_variables(PMI_RANK=rank, PMI_SIZE=ranks)


@pytest.fixture
def files(served, scratch):
    """Three ranks, of which rank r touches 1000 (r + 1) pages in each of r + 1 calls of a region."""
    (scratch / "own.txt").write_text(
        "EVENTSET\nF page-faults\nT task-clock\n\nMETRICS\nRatio F/T\nRate F/time\n"
    )
    for rank in range(3):
        steps = f"start=outer repeat={rank + 1} start=a,b touch={1000 * (rank + 1)} stop=a,b end= stop=outer"
        options = ("-m", "-g", scratch / "own.txt", "-o", scratch / "%r.json")
        as_rank(served, rank, 3).run("stat", *options, served.program("work"), *steps.split())
    return [scratch / f"{rank}.json" for rank in range(3)]


def change(path, **fields):
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def test_totals_come_from_summed_counts(tree, files):
    merged = tree.json("report", *reversed(files))
    own = [strict_json(path.read_text()) for path in files]
    assert list(merged)[: len(own[0])] == list(own[0]) and not merged["partial"]
    # These ranks were in the region one after another.
    for total, rows, merge_times in [
        (merged["groups"][0]["total"], [rank["groups"][0]["total"] for rank in own], max),
        (regions(merged)["a,b"]["total"], [regions(rank)["a,b"]["total"] for rank in own], sum),
    ]:
        pages, ns = (sum(value(row, name) for row in rows) for name in ("page-faults", "task-clock"))
        seconds = merge_times(row["time_s"] for row in rows)
        assert (faults(total), total["time_s"]) == (pages, approx(seconds))
        assert (value(total, "Ratio"), value(total, "Rate")) == approx((pages / ns, pages / seconds))
    region = regions(merged)["a,b"]
    assert (region["parent"], region["calls"], [rank["calls"] for rank in region["ranks"]]) == (
        "outer",
        6,
        [1, 2, 3],
    )
    assert region["over_ranks"]["events"]["page-faults"]["imbalance"] == approx(9 / (14 / 3) - 1, abs=0.01)
    assert [rank["events"] for rank in region["ranks"]] == [regions(r)["a,b"]["total"]["events"] for r in own]


def test_the_ranks_timelines_are_merged(served, scratch):
    for rank in range(3):
        options = ("-g", "SW", "-t", "10ms", "-o", scratch / "%r.json")
        as_rank(served, rank, 3).run("stat", *options, served.program("work"), "touch=500", "sleep=30")
    files = [scratch / f"{rank}.json" for rank in range(3)]
    samples = served.json("report", *files)["groups"][0]["samples"]
    for rank, file in enumerate(files):
        own = [(s["t_s"], s["total"]) for s in strict_json(file.read_text())["groups"][0]["samples"]]
        assert [(s["t_s"], s["total"]) for s in samples if s["rank"] == rank] == own != []


def test_every_format(tree, files):
    total = faults(regions(tree.json("report", *files))["a,b"]["total"])
    lines = list(csv.DictReader(io.StringIO(tree.run("report", "--csv", *files).stdout)))
    for scope in ("region", "rank_region", "thread"):
        wanted = (scope, "a,b", "page-faults")
        assert sum(int(c["value"]) for c in lines if (c["scope"], c["region"], c["name"]) == wanted) == total
    assert ET.fromstring(tree.run("report", "--xml", *files).stdout).findtext("rank_count") == "3"
    for form in ((), ("--html",)):
        text = tree.run("report", *form, *files).stdout
        assert f"{total:,}" in text and "Imbalance" in text


def test_totals_that_lack_a_rank_say_so_in_every_format(tree, files):
    merged = tree.json("report", files[0], files[2])
    assert (merged["missing_ranks"], merged["partial"], merged["warning_codes"]) == (
        [1],
        True,
        ["missing_ranks"],
    )
    for row in (merged["groups"][0]["total"], regions(merged)["a,b"]["total"]):
        count = row["events"]["page-faults"]
        assert (count["coverage"], count["code"]) == (approx(2 / 3), "lower_bound")
    for form in ((), ("--html",)):
        assert f"at least {count['value']:,} (67%)" in tree.run("report", *form, files[0], files[2]).stdout
    lines = csv.DictReader(io.StringIO(tree.run("report", "--csv", files[0], files[2]).stdout))
    (line,) = (each for each in lines if (each["scope"], each["name"]) == ("total", "page-faults"))
    assert float(line["coverage"]) == approx(2 / 3)


def test_a_file_that_cannot_be_merged_is_named(tree, files):
    original = files[2].read_text()
    for fields, complaint in [
        ({"runs": 2}, "2.json: it is the mean of several runs"),
        ({"groups": [{}]}, '2.json: /groups/0 has no "total"'),
        ({"rank": -1}, "2.json: /rank must be a whole number"),
    ]:
        change(files[2], **fields)
        assert complaint in tree.run("report", *files, status=1).stderr
        files[2].write_text(original)


def count_ranks(node, scratch, options):
    """While all ranks are in a region, the first socket reads 2100 lines and the second 210."""
    group = scratch / "traffic.txt"
    # The simulated kernel lends markers no counters of their own.
    own_part = ("", "") if "-m" in options[0] else ("T task-clock\n", "Mixed R/T\n")
    group.write_text(f"EVENTSET\nR {READS}\n{own_part[0]}\nMETRICS\nBytes 64*R\n{own_part[1]}")
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank, own in enumerate(options):
            command = [node.tree.hwtally, "stat", *own.split(), "-g", group, "-o", scratch / "%r.json"]
            command += [node.tree.program("work"), "start=r", "wait=0", "stop=r"]
            process = as_rank(node.tree, rank, len(options)).spawn(*command, stdin=subprocess.PIPE)
            ranks.append(stack.enter_context(process))
            assert process.stdout.readline() == "ready\n", process.stderr.read()
        for pid in {counters.pid for counters in node.kernel.groups() if counters.pid > 0}:
            node.kernel.exec(pid)
            for cpu in (0, 1):
                node.kernel.run(pid, cpu, 10**9, {READS: 0})
        node.kernel.run(1, 0, 10**9, {READS: 2100})
        node.kernel.run(1, 1, 10**9, {READS: 210})
        for process in ranks:
            process.communicate(timeout=TIMEOUT_S)
    return [scratch / f"{rank}.json" for rank in range(len(options))]


@pytest.mark.skipif(CPUS[:2] != [0, 1], reason="needs the CPUs 0 and 1")
@pytest.mark.parametrize("markers", ["", "-m"])
@pytest.mark.parametrize(
    ("options", "of_ranks"),
    [(["-C 0", "-C 0", "-C 1"], [2100, 2100, 210]), (["", "", "-C 1"], [2310, 2310, 210])],
)
def test_a_socket_s_count_is_in_the_total_once(simulate, scratch, markers, options, of_ranks):
    node = simulate(intel.intel_server("skylakex", 1), configuration=ALL_RIGHTS)
    files = count_ranks(node, scratch, [f"{own} {markers}" for own in options])

    def merged():
        report = node.tree.json("report", *files)
        return regions(report)["r"] if markers else report["groups"][0]

    one_host = merged()
    assert [value(rank, READS) for rank in one_host["ranks"]] == of_ranks
    assert (value(one_host["total"], READS), value(one_host["total"], "Bytes")) == (2310, 64 * 2310)
    assert markers or "see the total" in one_host["ranks"][0]["metrics"]["Mixed"]["reason"]
    change(files[1], host="another")
    assert value(merged()["total"], READS) == 2310 + of_ranks[1]
