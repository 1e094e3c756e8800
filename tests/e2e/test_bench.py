"""`hwtally bench` and `bench map`, as a user runs them. Nothing here depends on how fast the machine is."""

import csv
import os
import pty
import signal
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support.paths import SANITIZED
from support.tree import strict_json

CPUS = sorted(os.sched_getaffinity(0))
two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
QUICK = ("-i", 2, "-r", 3)


def bench(tree, kernel, workgroup, *options):
    return tree.json("bench", "-t", kernel, "-w", workgroup, *(options or QUICK))


def test_lists(tree):
    names = {kernel["name"] for kernel in tree.json("bench", "-a")["kernels"]}
    operations = "load store copy update sum ddot daxpy stream triad divide peakflops clload clstore clcopy"
    assert {name + suffix for name in operations.split() for suffix in ("", "_sp")} <= names
    assert {"copy_mem", "store_mem", "stream_mem", "triad_mem", "jacobi3d_mem", "latency", "spmv"} <= names
    assert "Number of streams:        2\n" in tree.run("bench", "-l", "copy").stdout
    domains = {domain["name"]: domain["cpus"] for domain in tree.json("bench", "-p")["thread_domains"]}
    assert domains.items() <= tree.json("topology")["domains"].items() and sorted(domains["N"]) == CPUS


@two_cpus
def test_figures_follow_from_the_work_and_the_time(tree):
    result = bench(tree, "stream", "N:48000B:2", "-i", 1000, "-r", 7)
    times = sorted(sample["time_s"] for sample in result["samples"])
    seconds, updates = times[3], 2000 * 1000
    expected = {
        "size_bytes": 48000, "size_per_thread_bytes": 24000, "threads": 2, "repetitions": 7,
        "iterations": 2000, "iterations_per_thread": 1000, "time_s": seconds,
        "flops": 2 * updates, "data_volume_bytes": 24 * updates,
        "mflop_per_s": 2 * updates / seconds / 1e6, "mbyte_per_s": 24 * updates / seconds / 1e6,
        "highest_mbyte_per_s": 24 * updates / times[0] / 1e6,
        "spread": seconds / times[2] - seconds / times[5],
        "tsc_cycles_per_update": seconds * result["tsc_hz"] / updates,
        "core_cycles_per_cacheline": 8 * seconds * result["core_hz"] / updates,
        "load_bytes_per_update": 16, "store_bytes_per_update": 8, "load_store_ratio": 2,
    }  # fmt: skip
    assert {key: result[key] for key in expected} == pytest.approx(expected)
    assert 2e8 < result["core_hz"] < 7e9 and result["instructions"] > 2 * updates
    assert [stream["share_as_intended"] for stream in result["workgroups"][0]["streams"]] == [1, 1, 1]


@two_cpus
@pytest.mark.skipif(SANITIZED, reason="the sanitizer must be the first library")
def test_there_is_no_mean_clock_if_that_of_one_thread_is_unknown(tree):
    coarse = tree.with_variables(LD_PRELOAD=tree.program("coarse-clock.so"), COARSE_CLOCK_CPU=CPUS[1])
    assert bench(coarse, "copy", f"{CPUS[0]}:64kB")["core_hz"] > 2e8
    both = bench(coarse, "copy", f"{CPUS[0]}:64kB", "-w", f"{CPUS[1]}:64kB", *QUICK)
    assert both["core_hz"] is None and both["core_cycles"] is None
    assert [sample["core_hz"] for sample in both["samples"]] == 3 * [None]


@pytest.mark.parametrize("mebibytes", [32, 33])
def test_only_zen5_leaves_the_unrolled_loop_for_memory(tree, mebibytes):
    cpu = Path("/proc/cpuinfo").read_text()
    is_zen5 = "AuthenticAMD" in cpu and "cpu family\t: 26\n" in cpu and " avx512f " in cpu
    kernel = tree.json("bench", "-l", "copy", "--best")
    result = bench(tree, kernel["kernel"], f"N:{mebibytes}MiB:1")
    step = 8 if is_zen5 and mebibytes > 32 else kernel["stride"]
    assert result["inner_loop_executions"] == (mebibytes << 20) // 16 // step


def test_text_has_the_figures_of_likwids_page(tree):
    text = tree.run("bench", "-t", "copy", "-w", "S0:100kB:1", *QUICK).stdout
    labels = (
        "Cycles:,CPU Clock,Cycle Clock,Time,Iterations:,Iterations per thread:,Inner loop executions:,"
        "Size (Byte):,Size per thread:,Number of Flops:,MFlops/s:,Data volume (Byte):,MByte/s:,"
        "Cycles per update:,Cycles per cacheline:,Loads per update:,Stores per update:,Load bytes per,"
        "Store bytes per,Load/store ratio:,Instructions:,UOPs:,Median of 3 repetitions; spread"
    )
    assert [label for label in labels.split(",") if f"\n{label}" not in text] == []


def test_figures_beside_other_work_are_of_the_repetitions_that_it_left_alone(tree):
    with tree.spawn("taskset", "-c", CPUS[0], "sh", "-c", "while :; do :; done") as spinner:
        try:
            result = bench(tree, "load", f"{CPUS[0]}:20kB", "-s", 0.5)
        finally:
            spinner.kill()
    alone = sorted(sample["time_s"] for sample in result["samples"] if not sample["interrupted"])
    assert result["time_lost"] > 0.1 and len(alone) < len(result["samples"])
    if result["warnings"]:
        assert len(alone) < 3
    else:
        assert (result["repetitions"], result["time_s"]) == (len(alone), alone[len(alone) // 2])


def test_automatic_iterations_fill_the_time(tree):
    samples = bench(tree, "load", "N:20kB:1", "-s", 0.2)["samples"]
    assert len(samples) >= 3 and sum(sample["time_s"] for sample in samples) >= 0.2
    assert len(samples) == 3 or sum(sample["time_s"] for sample in samples[:-1]) < 0.2


@pytest.mark.parametrize(
    ("size", "used"),
    [("1.5MB", 1_499_968), ("64KiB", 65536), ("3MiB", 3 << 20), ("640KB", 640_000), ("127B", 64)],
)
def test_sizes(tree, size, used):
    assert bench(tree, "load", f"N:{size}:1")["size_bytes"] == used


def test_a_size_beyond_32_bits_is_refused_whole_before_allocating(tree):
    assert "not enough memory for 900 TB" in tree.run("bench", "-t", "load", "-w", "N:900TB", status=1).stderr


@pytest.mark.parametrize(
    ("workgroup", "cause"),
    [
        ("X0:1GB", "no domain 'X0'"),
        ("S0", "no size"),
        ("S0:1GB:0", "threads can't be '0'"),
        ("N:8B:1", "at least 128B"),
        ("N:100", "not a size"),
        ("N:1.2.3kB", "not a size"),
        ("N:-1kB", "not a size"),
        ("N:0kB", "not a size"),
        ("N:1MB:1:1", "number of fields"),
        ("N:1MB:1:0:1", "chunk can't be"),
        (f"N:1MB:{len(CPUS) + 1}", f"at most {len(CPUS)}"),
        ("99999:1MB", "99999"),
        ("", "no size"),
        ("N:1MB-0:N", "stream 1 is not placed"),
        ("N:1MB-0:N,0:N", "twice"),
        ("N:1MB-0:N,2:N", "from 0 to 1"),
        ("N:1MB-0:N,1:M99", "no domain 'M99'"),
        ("N:1MB-0:N,1:N:x", "offset can't be"),
        ("N:1MB-", "no stream"),
    ],
)
def test_bad_workgroups_get_one_line(tree, workgroup, cause):
    done = tree.run("bench", "-t", "copy", "-w", workgroup, status=None)
    assert done.returncode in (1, 2) and done.stdout == ""
    assert done.stderr.count("\n") == 1 and cause in done.stderr and f"'{workgroup}'" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        ("", 2, "give one of"),
        ("-t copy", 2, "no workgroup"),
        ("-w N:1MB", 2, "no kernel"),
        ("-a -p", 2, "one of"),
        ("-t traid -w N:1MB", 2, "triad"),
        ("-t copy -w N:1MB -i 0", 2, "-i can't be"),
        ("-t copy -w N:1MB -s 1 -i 1", 2, "both"),
        ("-t copy -w N:1MB:1 -w N:1MB:1", 2, "share CPU"),
        ("-t latency -w N:1MB:1-0:N:8", 2, "offsets"),
        ("-t jacobi3d -w N:1kB:1", 2, "at least"),
        ("-t copy -w N:1MB -g NO_SUCH", 1, "NO_SUCH"),
        ("-t ./none.ptt -w N:1MB", 1, "No such file"),
        ("map --threads 0", 2, "thread count"),
        ("map --max 1kB", 2, "below"),
        ("map --max 900TB", 1, "memory"),
    ],
)
def test_other_mistakes(tree, arguments, status, cause):
    assert cause in tree.run("bench", *arguments.split(), status=status).stderr


@two_cpus
def test_workgroups_chunks_and_offsets(tree):
    first, second = tree.json("topology")["domains"]["N"][:2]
    result = bench(tree, "copy", "N:64kB:1:1:2-1:M0:24,0:S0", "-w", f"{second}:32kB", *QUICK)
    groups = result["workgroups"]
    assert [(group["cpus"], group["size_bytes"]) for group in groups] == [([first], 64000), ([second], 32000)]
    assert [stream["offset_bytes"] for stream in groups[0]["streams"]] == [0, 192]
    assert result["data_volume_bytes"] == 2 * 96000
    assert bench(tree.under("taskset", "-c", second), "copy", "N:64kB")["workgroups"][0]["cpus"] == [second]


def test_huge_pages(tree):
    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[never]" in setting.read_text():
        pytest.skip("needs transparent huge pages")
    assert bench(tree, "load", "N:16MiB:1", "--small-pages", *QUICK)["huge_page_share"] < 0.1
    result = bench(tree, "load", "N:16MiB:1", "--huge-pages", *QUICK)
    assert (result["huge_page_share"] >= 0.9) != any(
        "huge pages" in warning for warning in result["warnings"]
    )


def test_stencils_and_latency_have_their_own_figures(tree):
    for kernel, flops in (
        ("jacobi2d", 4),
        ("jacobi3d_mem", 6),
        ("jacobi3d_wavefront", 6),
        ("gauss_seidel3d", 6),
    ):
        result = bench(tree, kernel, "N:300kB:1", "--best", *QUICK)
        group = result["workgroups"][0]
        points = group["grid"][0] * group["grid"][1] * [*group["grid"], 1][2]
        assert result["mlup_per_s"] == pytest.approx(
            2 * points * group["time_steps"] / result["time_s"] / 1e6
        )
        assert result["mflop_per_s"] == pytest.approx(flops * result["mlup_per_s"])
        assert 280_000 < result["size_bytes"] <= 300_000
    result = bench(tree, "latency", "N:16kB:1")
    assert (
        result["latency_ns"] == pytest.approx(result["time_s"] / 2048 * 1e9) and result["mlup_per_s"] is None
    )


def test_counters_cover_the_timed_part_alone(tree):
    result = bench(tree, "copy", "N:64MiB:1", "--small-pages", "-g", "SW", "-i", 1, "-r", 3)
    group = result["groups"][0]
    timed = sum(sample["time_s"] for sample in result["samples"])
    assert group["total"]["events"]["page-faults"]["value"] < 500  # of 16,384 in the initialisation
    assert group["total"]["events"]["task-clock"]["value"] / 1e9 >= 0.9 * timed * (1 - result["time_lost"])
    assert [row["cpu"] for row in group["cpus"]] == result["workgroups"][0]["cpus"]
    header, row = csv.reader(
        tree.run("bench", "-t", "sum", "-w", "N:1MB:1", "-g", "SW", "--csv", *QUICK).stdout.splitlines()
    )
    cells = dict(zip(header, row, strict=True))
    assert float(cells["SW: task-clock [ns]"]) > 0
    assert cells["SW: task-clock [ns] coverage"] == "1"


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        seen += os.read(terminal, 4096)


def test_an_interrupted_run_is_reported_as_partial(tree):
    with tree.spawn(tree.hwtally, "bench", "-t", "load", "-w", "N:20kB:1", "-s", 100, "--json") as process:
        status = Path(f"/proc/{process.pid}/status")
        while not int(status.read_text().split("SigCgt:")[1].split()[0], 16) & 1 << signal.SIGTERM - 1:
            time.sleep(0.01)
        process.terminate()
        result = strict_json(process.communicate(timeout=30)[0])
    assert process.returncode == 143 and result["partial"] and result["mbyte_per_s"] > 0


SMALL_MAP = ("bench", "map", "--min", "16KiB", "--max", "64KiB", "-s", "1ms", "--threads", 1)


def test_map_in_each_format(tree, scratch):
    result = tree.json(*SMALL_MAP, "-t", "load", "-t", "latency")
    sizes = [kib << 10 for kib in (16, 24, 32, 48, 64)]
    for curve, figure in ((result["bandwidth"][0], "mbyte_per_s"), (result["latency"][0], "latency_ns")):
        assert [point["size_bytes"] for point in curve["points"] if point[figure] > 0] == sizes
    assert result["numa"][0]["mbyte_per_s"] > 0 and result["numa"][0]["latency_ns"] > 0

    rows = list(csv.DictReader(tree.run(*SMALL_MAP, "--csv").stdout.splitlines()))
    assert [row["kind"] for row in rows[:16]] == ["bandwidth"] * 10 + ["latency"] * 5 + ["numa"]
    text = tree.run(*SMALL_MAP).stdout
    assert sum(line.count("*") for line in text.splitlines() if "|" in line) == 15 and "Memory 0" in text
    tree.run(*SMALL_MAP, "-o", scratch / "map.svg")
    lines = ElementTree.parse(scratch / "map.svg").findall(".//{*}path[@class='line']")
    assert [len(line.get("d").split("L")) for line in lines] == [5, 5, 5]


def test_map_shows_progress_and_keeps_what_it_has_when_interrupted(tree):
    ours, theirs = pty.openpty()
    with tree.spawn(tree.hwtally, "bench", "map", "--json", stderr=theirs) as process:
        os.close(theirs)
        read_until(ours, b"8K on 1 CPU")
        process.terminate()
        result = strict_json(process.communicate(timeout=30)[0])
    os.close(ours)
    assert result["partial"] and len(result["bandwidth"][0]["points"]) >= 2
    assert result["numa"][0]["mbyte_per_s"] is None and result["numa"][0]["reason"] == "interrupted"
