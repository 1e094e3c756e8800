"""The analysis against simulated machines, and what is built on its results."""

import os

import pytest

from support.calibrations import saved, simulated, with_ceilings
from support.tree import strict_json

KIB, MIB = 1 << 10, 1 << 20
SIZES = {
    "dunnington": [32 * KIB, 3 * MIB, 12 * MIB],
    "finis-terrae": [16 * KIB, 256 * KIB, 9 * MIB],
    "dempsey": [16 * KIB, 2 * MIB],
    "athlon": [64 * KIB, 512 * KIB],
    "willow-cove": [48 * KIB, 1280 * KIB, 12 * MIB],
    "skylake": [32 * KIB, 256 * KIB, 8 * MIB],
}
TWINS = [[cpu, cpu + 12] for cpu in range(12)]
SOCKETS = [[first + step for step in (0, 1, 2, 12, 13, 14)] for first in (0, 3, 6, 9)]
CPU = min(os.sched_getaffinity(0))


@pytest.mark.parametrize("machine", SIZES)
def test_finds_cache_sizes(machine):
    found = simulated(machine)
    assert [cache["size_bytes"] for cache in found["caches"]] == SIZES[machine]
    assert [cache["sure"] for cache in found["caches"]] == [True, True, False][: len(SIZES[machine])]
    assert found["line_bytes"] == 64


@pytest.mark.parametrize(("machine", "seed"), [("dunnington", 6), ("finis-terrae", 8)])
def test_finds_them_with_a_short_plateau_and_with_pages_that_happen_to_be_alike(machine, seed):
    assert [cache["size_bytes"] for cache in simulated(machine, seed)["caches"]] == SIZES[machine]


def test_a_last_level_too_small_for_a_plateau_is_not_added_to_the_second():
    assert [cache["size_bytes"] for cache in simulated("crowded-guest")["caches"][:2]] == [32 << 10, 1 << 20]


def test_a_neighbour_on_the_core_changes_neither_size_nor_latency():
    first, second = simulated("zen5+stream")["caches"][:2]
    assert (first["size_bytes"], second["size_bytes"]) == (48 * KIB, MIB)
    assert first["sure"] and second["sure"]
    assert second["latency_ns"] == pytest.approx(3.5, rel=0.2)


def test_a_share_of_the_last_level_has_no_confidence():
    last = simulated("zen5+crowd")["caches"][2]
    assert last["size_bytes"] < 9 * MIB and (last["confidence"], last["sure"]) == (0, False)


def test_tells_method_latency_and_tlb():
    found = simulated("willow-cove")
    assert [cache["method"] for cache in found["caches"]] == [
        "set conflicts",
        "eviction sets",
        "binomial model",
    ]
    assert (found["caches"][1]["ways"], found["caches"][1]["page_colours"]) == (20, 16)
    assert [cache["latency_ns"] for cache in found["caches"]] == pytest.approx([1.1, 3.2, 12], rel=0.08)
    assert found["memory_latency_ns"] == pytest.approx(100, rel=0.05)
    assert [tlb["reach_bytes"] for tlb in found["tlbs"]] == [64 * 4096]


@pytest.mark.parametrize("hints", ["none", "true", "false"])
def test_finds_dunningtons_sharing_and_layers(hints):
    found = simulated("dunnington", hints=hints)
    everyone = list(range(24))
    assert [level["groups"] for level in found["sharing"]] == [[[cpu] for cpu in everyone], TWINS, SOCKETS]
    assert [level["groups"] for level in found["memory"]["overheads"]] == [[everyone]]
    (transport,) = found["communication"]
    assert [layer["groups"] for layer in transport["layers"]] == [TWINS, SOCKETS, [everyone]]
    assert [layer["latency_ns"] for layer in transport["layers"]] == pytest.approx([302, 603, 1208], rel=0.05)
    assert transport["layers"][1]["concurrent"][0]["slowdown"] == pytest.approx(1.96, rel=0.1)
    assert (found["sharing"][1]["pairs_measured"] < 60) == (hints == "true")


def test_finds_finis_terraes_buses_and_cells():
    found = simulated("finis-terrae")
    bus, cell = found["memory"]["overheads"]
    assert bus["groups"] == [list(range(first, first + 4)) for first in (0, 4, 8, 12)]
    assert cell["groups"] == [list(range(8)), list(range(8, 16))]
    assert [bus["pair_share"], cell["pair_share"]] == pytest.approx([0.55, 0.75], rel=0.05)
    assert cell["scaling"]["mbyte_per_s"] == pytest.approx([2000] + 5 * [3000], rel=0.06)
    assert all(len(level["groups"]) == 16 for level in found["sharing"])
    assert found["ceilings"][-1]["bandwidths"][-1]["mbyte_per_s"] == pytest.approx(6000, rel=0.05)


def test_advises_on_placement_and_tiles(tree, scratch):
    dunnington, terrae = (saved(scratch, simulated(name)) for name in ("dunnington", "finis-terrae"))
    assert tree.run("advise", "cache-sharing", "-n", "2", "-p", "--file", dunnington).stdout == "0,12\n"
    (near,) = tree.json("advise", "communicating", "-n", "6", "--file", dunnington)["placements"]
    assert sorted(near["cpus"]) == SOCKETS[0]
    assert [tile["bytes"] for tile in near["tiles"]] == [24 * KIB, 768 * KIB, 1 * MIB]
    assert near["tiles"][0]["square_edge"] == 32
    spread = tree.json("advise", "memory-bound", "-n", "4", "--file", terrae)
    assert (spread["placements"][0]["expression"], spread["saturates_at"]) == ("0,8,4,12", 4)
    assert "24" in tree.run("advise", "-n", "25", "--file", dunnington, status=2).stderr


def test_gives_no_tile_for_a_cache_whose_threads_it_does_not_know(tree, scratch):
    def tiles(calibration, threads):
        advice = tree.json("advise", "-n", threads, "--file", saved(scratch, calibration))
        return {each["kind"]: [tile["threads"] for tile in each["tiles"]] for each in advice["placements"]}

    whole = simulated("dunnington")
    assert tiles(whole | {"memory": None}, 24) == {
        "memory-bound": [],
        "cache-sharing": [1, 2, 6],
        "communicating": [1, 2, 6],
    }
    unshared = whole | {"sharing": []}
    assert list(tiles(unshared, 24).values()) == 3 * [[]]
    assert list(tiles(unshared, 1).values()) == 3 * [[1, 1, 1]]
    assert "--only sharing" in tree.run("advise", "communicating", "--file", saved(scratch, unshared)).stdout


@pytest.mark.parametrize("command", ["calibrate --dry-run", "bench map", "validate", "pin -p"])
def test_a_malformed_cpu_expression_is_wrong_usage(tree, command):
    assert "0,,x" in tree.run(*command.split(), "-c", "0,,x", status=2).stderr


def test_plans_under_three_minutes_for_384_cpus(tree):
    machine = "pack:2 l3:12 l2:8(size=1MB) l1d:1(size=32KB) core:1 pu:2"
    plan = tree.json("calibrate", "--dry-run", "--topology", machine)
    every_pair = tree.json("calibrate", "--dry-run", "--topology", machine, "--all-pairs")
    assert len(plan["cpus"]) == 384
    assert plan["predicted_s"] < 180 < every_pair["predicted_s"]


def test_check_judges_against_a_file(tree, scratch):
    def verdict(reference, status):
        return tree.json("calibrate", "check", "--reference", saved(scratch, reference), status=status)[
            "verdict"
        ]

    assert verdict(with_ceilings(1, 1e-5), 0) == "healthy"
    assert verdict(with_ceilings(1e9, 1e-5), 1) in ("degraded", "too busy to tell")
    other = with_ceilings(1, 1e-5)
    other["fingerprint"]["memory_bytes"] *= 2
    assert verdict(other, 1) == "other hardware"


def roofline(client, *arguments):
    return strict_json(client.run("stat", "--json", "-C", CPU, *arguments).stderr)


def test_roofline_of_declared_work(daemon, scratch):
    arguments = ("-g", "TIME", "-m", daemon.client.program("calibrate-declarer"))
    assert "no calibration" in roofline(daemon.client, *arguments)["roofline"]["regions"][0]["reason"]
    daemon.client.run("calibrate", "import", saved(scratch, with_ceilings(8000, 1000)))
    report = roofline(daemon.client, *arguments)
    seconds = {region["name"]: region["total"]["time_s"] for region in report["groups"][0]["regions"]}
    points = {point["name"]: point for point in report["roofline"]["regions"]}
    bounds = {"streaming": "memory", "dense": "compute", "single": "compute", "cached": "L1"}
    assert {name: point["bound"] for name, point in points.items()} == bounds
    for name, least_seconds in {"streaming": 0.008, "dense": 0.01, "single": 0.005}.items():
        assert points[name]["share"] == pytest.approx(least_seconds / seconds[name])
        assert (points[name]["source"], points[name]["cores"]) == ("declared", 1)
    assert "declared" in daemon.client.run("stat", *arguments).stderr


def test_nothing_is_built_on_a_calibration_of_a_busy_node(daemon, scratch):
    client, arguments = daemon.client, ("-g", "TIME", "-m", daemon.client.program("calibrate-declarer"))
    online = [each["cpu"] for each in client.json("topology")["cpus"]]
    busy = saved(scratch, with_ceilings(80, 10, "node", online) | {"trusted": False})
    client.run("calibrate", "import", busy)
    for point in roofline(client, *arguments)["roofline"]["regions"]:
        assert (point["share"], point["peak_mflop_per_s"]) == (None, None) and "busy node" in point["reason"]
    for command in (["advise"], ["advise", "--file", busy], ["calibrate", "check"]):
        done = client.run(*command, status=1)
        assert done.stdout == "" and "busy node" in done.stderr
    assert "hwtally_node_peak" not in client.run("export", "--no-jobs").stdout

    idle = with_ceilings(8000, 1000, "node", online)
    idle["ceilings"][:0] = [idle["ceilings"][0] | {"scope": scope} for scope in ("core", "domain")]
    for calibration in (saved(scratch, idle), busy):
        client.run("calibrate", "import", calibration)
    found = roofline(client, *arguments)["roofline"]
    assert (found["calibration"], found["regions"][0]["peak_mbyte_per_s"]) == (2, 1000)
    assert client.json("advise")["calibration"] == 2
    assert "hwtally_node_peak" in client.run("export", "--no-jobs").stdout


def test_roofline_of_counted_work(daemon, scratch):
    group = scratch / "POINT.txt"
    group.write_text(
        "EVENTSET\nT task-clock\nMETRICS\nDP FLOP rate [MFLOP/s] 100+0*T\nMemory bandwidth [MB/s] 400+0*T\n"
    )
    daemon.client.run("calibrate", "import", saved(scratch, with_ceilings(8000, 1000)))
    total = roofline(daemon.client, "-g", group, "true")["roofline"]["total"]
    assert (total["source"], total["bound"], total["share"]) == ("counted", "memory", pytest.approx(0.4))
    assert roofline(daemon.client, "-g", "SW", "true")["roofline"] is None

    only_l1 = with_ceilings(8000, 1000)
    only_l1["ceilings"][0]["bandwidths"].pop()
    daemon.client.run("calibrate", "import", saved(scratch, only_l1))
    total = roofline(daemon.client, "-g", group, "true")["roofline"]["total"]
    assert total["share"] is None and "no ceiling for memory" in total["reason"]
