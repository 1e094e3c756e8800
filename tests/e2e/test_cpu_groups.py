"""A workload with known flops and bytes, counted through the daemon on simulated nodes with real CPUs."""

import pytest

from support.daemon import wait_until
from support.simulation import cpus
from support.simulation import workload as known
from support.simulation.node import numbers, values
from support.simulation.workload import Workload

GROUPS = {"FLOPS_DP", "FLOPS_SP", "L2", "L3", "MEM", "CACHE", "L2CACHE", "L3CACHE", "DATA", "BRANCH", "TLB"}
GROUPS |= {"CACHES", "ENERGY", "MEM_DP", "MEM_SP", "CLOCK", "TMA"}
FLOPS = {"FLOPS_DP", "FLOPS_SP", "MEM_DP", "MEM_SP"}
MEMORY = {"MEM", "MEM_DP", "MEM_SP"}
LACKING = {
    "nehalemep": {"ENERGY", "TMA"},
    "westmereep": {"ENERGY", "TMA"},
    "haswellx": FLOPS,
    "sierraforest": {"L2"},
    "zen2": {"TMA"},
    "zen3": {"TMA"},
    "neoverse-n1": FLOPS | MEMORY | {"ENERGY", "TMA"},
    "neoverse-v1": MEMORY | {"ENERGY"},
    "neoverse-v2": MEMORY | {"ENERGY"},
}
# What these can't tell apart, or only estimate, they get right for a program of one precision.
ONE_PRECISION = ("nehalemep", "westmereep", "zen2", "zen3", "zen4", "neoverse-v1", "neoverse-v2")
WATTS = {"Package": ("pkg", 95, 40), "DRAM": ("ram", 17, 6), "Cores": ("cores", 60, 9)}
WATTS |= {"Graphics": ("gpu", 2, 0), "Platform": ("psys", 210, 0)}
ESSENTIAL = {
    "FLOPS_DP": "DP FLOP rate",
    "L2": "L2 load bandwidth",
    "MEM": "Memory bandwidth",
    "ENERGY": "Package power",
    "MEM_DP": "DP operational intensity",
}


def expected_metrics(workload, seconds, sockets):
    thousands = known.INSTRUCTIONS / 1000
    memory_lines = known.MEMORY_READS + known.MEMORY_WRITES
    metrics = {
        "Runtime": seconds,
        "Clock": 3000,
        "Nominal clock": None if workload.cpu.startswith("neoverse") else 2000,
        "Unhalted time": 1,
        "CPI": 1.5,
        "Loads per instruction": 0.35,
        "Stores per instruction": 0.14,
        "Load to store ratio": 2.5,
        "Branches per instruction": 0.15,
        "Branch miss ratio": 0.02,
        "Branch misses": 3,
        "Data TLB misses": 0.25,
        "Instruction TLB misses": 0.0035,
        "Data TLB miss rate": 0.5 / seconds,
        "Front-end bound": known.FRONTEND,
        "Bad speculation": known.BAD_SPECULATION,
        "Retiring": known.RETIRING,
        "Back-end bound": known.BACKEND,
        "SMT contention": 0,
        "L3 turnover": 2 * 64 * known.MEMORY_READS / 1e9,
    }
    for precision in ("DP", "SP"):
        flops = workload.flops(precision)
        metrics[f"{precision} FLOP rate"] = flops / 1e6 / seconds
        metrics[f"{precision} operations"] = flops / 1e9
        metrics[f"{precision} vectorization ratio"] = flops and 100 * workload.vector_flops(precision) / flops
        metrics[f"{precision} operational intensity"] = flops / (64 * memory_lines)
    traffic = {"Memory read": known.MEMORY_READS, "Memory write": known.MEMORY_WRITES, "Memory": memory_lines}
    for level, loads, evictions in [
        ("L2", known.L1_FILLS, known.L1_EVICTIONS),
        ("L3", known.L2_FILLS, known.L2_EVICTIONS),
    ]:
        traffic |= {f"{level} load": loads, f"{level} evict": evictions, level: loads + evictions}
    for name, lines in traffic.items():
        metrics |= {f"{name} bandwidth": 64 * lines / 1e6 / seconds, f"{name} data volume": 64 * lines / 1e9}
    for level, word, accesses, misses in [
        ("L1", "accesses", known.LOADS + known.STORES * (workload.cpu != "sierraforest"), known.L1_FILLS),
        (
            "L2",
            "requests",
            known.L2_REQUESTS,
            known.L2_FILLS if workload.cpu.startswith("neo") else known.L2_MISSES,
        ),
        ("L3", "requests", known.L3_REQUESTS, known.L3_MISSES),
    ]:
        metrics |= {f"{level} {word}": accesses / thousands, f"{level} misses": misses / thousands}
        metrics |= {f"{level} miss ratio": misses / accesses, f"{level} miss rate": misses / 1e6 / seconds}
    for name, (_, *watts) in WATTS.items():
        metrics |= {f"{name} power": sum(watts[:sockets]), f"{name} energy": sum(watts[:sockets]) * seconds}
    return metrics


def count(node, group, work, **fields):
    with node.session(group, **fields) as session:
        session.run(work, cpu=1)
        node.await_energy_ticks()
        return session.stop().groups[0].total


def wrong_metrics(node, cpu, group):
    workload = Workload(cpu, [group[-2:]] if cpu in ONE_PRECISION else ["DP", "SP"])
    row = count(node, group, workload.counts())
    expected = expected_metrics(workload, row.time_ns / 1e9, node.kernel.machine.sockets)
    found = {metric.name: numbers(row)[metric.name] for metric in row.metrics}
    assert {"Runtime", "Clock", "CPI", ESSENTIAL.get(group, "CPI")} <= set(found) and len(found) > 3
    return {name: value for name, value in found.items() if value != pytest.approx(expected[name], rel=1e-5)}


@pytest.mark.parametrize("cpu", cpus.MACHINES)
def test_every_metric_of_every_group_comes_out_right(simulate, cpu):
    node = simulate(cpus.machine(cpu))
    for domain, *watts in WATTS.values():
        node.kernel.watts |= {(socket, f"energy-{domain}"): w for socket, w in enumerate(watts)}
    listed = {group.name: group for group in node.call("Node", "ListGroups").groups}
    lacking = {name for name in GROUPS if listed[name].HasField("obstacle")}
    assert lacking == LACKING.get(cpu, set())
    assert all(listed[name].obstacle.cause.startswith("this CPU can't give it: ") for name in lacking)
    for group in sorted(GROUPS - lacking):
        assert wrong_metrics(node, cpu, group) == {}, group


@pytest.mark.parametrize(
    ("group", "mistake"),
    [
        ("FLOPS_DP", 'events."FP_ARITH_INST_RETIRED.256B_PACKED_DOUBLE" = 0x20c7'),
        ("L2", 'quantities.L2_LOAD_BYTES = "32 * L1D.REPLACEMENT"'),
        ("MEM", 'events."UNC_M_CAS_COUNT.RD" = "uncore_imc/event=0x04,umask=0x01/"'),
        ("MEM", 'quantities.MEM_READ_BYTES = "64 * uncore_imc_0/event=0x04,umask=0x03/"'),
    ],
)
def test_a_wrong_umask_or_factor_is_caught(simulate, group, mistake):
    node = simulate(cpus.machine("skylakex"), site={"wrong.toml": f"[skylakex]\n{mistake}\n"})
    assert ESSENTIAL[group] in wrong_metrics(node, "skylakex", group)


@pytest.mark.parametrize(
    "cpu", ["nehalemep", "skylakex", "icelakex", "graniterapids", "alderlake", "zen3", "zen4"]
)
def test_flops_and_l2_need_no_multiplexing_without_the_watchdog(simulate, cpu):
    machine = cpus.machine(cpu)
    machine.watchdog = False
    node = simulate(machine)
    for group in ("FLOPS_DP", "L2"):
        assert {event.coverage for event in count(node, group, Workload(cpu).counts()).events} == {1}


def test_zen_flop_events_take_two_counters_each(simulate):
    with simulate(cpus.machine("zen5")).session("FLOPS_DP") as session:
        flops = ["fp_ret_sse_avx_ops.scalar_double_flops", "fp_ret_sse_avx_ops.packed_double_flops"]
        assert sorted(session.kernel_groups())[1:] == [flops, ["ls_not_halted_cyc", "ex_ret_instr"]]


def test_a_cpu_that_mixes_the_precisions_says_so(simulate):
    with simulate(cpus.machine("zen3")).session("FLOPS_DP") as session:
        assert any("can't tell single from double" in note for note in session.opened.notes)
        assert any("can't give DP vectorization ratio" in note for note in session.opened.notes)


def test_zen_4_takes_the_fabric_where_the_kernel_has_no_umc(simulate):
    machine = cpus.machine("zen4")
    machine.pmus = [pmu for pmu in machine.pmus if not pmu.name.startswith("amd_umc")]
    assert wrong_metrics(simulate(machine), "zen4", "MEM") == {}


def test_slots_leads_the_top_down_metrics_in_any_order(simulate):
    node = simulate(cpus.machine("sapphirerapids"))
    with node.session("cycles,topdown-retiring,cpu/topdown-be-bound/") as session:
        session.run({"topdown-retiring": 600, "topdown-be-bound": 900})
        assert session.kernel_groups()[0][0] == "TOPDOWN.SLOTS"
        found = numbers(session.stop().groups[0].total)
    assert (found["topdown-retiring"], found["cpu/topdown-be-bound/"]) == (600, 900)


def test_top_down_metrics_are_read_unasked_to_keep_their_precision(simulate):
    node = simulate(cpus.machine("icelakex"))
    with node.session("TMA"):
        (group,) = node.kernel.groups("cpu")
        earlier = len(group.reads)
        assert wait_until(lambda: len(group.reads) > earlier, "the daemon reads them")


@pytest.mark.parametrize(
    ("lines_in", "lines_out", "gigabytes"),
    [(5.91e8, 5.87e8, 75.39), (3.44e8, 3.43e8, 43.97), (1.30e8, 1.29e8, 16.57)],
)
def test_the_papers_jacobi_data_volumes(simulate, lines_in, lines_out, gigabytes):
    work = {"UNC_LLC_LINES_IN:ANY": int(lines_in), "UNC_LLC_LINES_OUT:ANY": int(lines_out)}
    row = count(simulate(cpus.machine("nehalemep")), "MEM", work, cpus=[0, 1, 2, 3])
    assert numbers(row)["L3 turnover"] == pytest.approx(gigabytes, abs=0.01)


def test_the_papers_core_2_benchmark_region(simulate):
    work = {"INST_RETIRED.ANY": 18_802_400, "CPU_CLK_UNHALTED.CORE": 28_583_800}
    work |= {"SIMD_COMP_INST_RETIRED.PACKED_DOUBLE": 8_192_000, "SIMD_COMP_INST_RETIRED.SCALAR_DOUBLE": 1}
    runtime_ns = 10_088_200
    with simulate(cpus.core_2()).session("FLOPS_DP") as session:
        session.run(work, ns=runtime_ns)
        while session.call("ReadSession").reading.elapsed_ns <= runtime_ns:
            pass
        found = values(session.stop(command_time_ns=runtime_ns).groups[0].total)
    assert found["CPI"].value == pytest.approx(1.52023, abs=1e-5)
    assert (round(found["DP FLOP rate"].value, 2), found["DP FLOP rate"].unit) == (1624.08, "MFLOP/s")
