"""LIKWID's group files, names and options on each server CPU, against the vendors' tables."""

import functools
import operator
import re

import grpc
import pytest

from support.likwid import peer_file
from support.likwid_groups import SERVERS, event_strings, vendor_rows
from support.simulation import cpus, intel
from support.simulation import workload as known
from support.simulation.machine import small_machine
from support.simulation.node import numbers, simulated_node
from support.simulation.workload import Workload

EDGE = 1 << 18
# Each has a fault of its own.
FAULTY_FILES = {
    "sandybridgeEP": {"CACHES": "does not fit"},
    "ivybridgeEP": {"CACHES": "is not a name and a formula", "UNCORECLOCK": "unknown name 'IBOX0'"},
    "arm64fx": {"MEM_HP": "unknown event 'FP_HP_FIXED_OPS_HPEC'"},
}
IN_DEBIAN_12 = "sandybridgeEP ivybridgeEP haswellEP broadwellEP broadwellD skylakeX CLX ICX zen zen2 zen3"


@pytest.fixture(scope="module")
def node(tree, api):
    with simulated_node(tree, api, small_machine()) as started:
        yield started


def resolve(node, arch, events):
    return node.call("Node", "GetGroup", group={"name": events}, arch=arch).group


@pytest.mark.parametrize("folder", [*IN_DEBIAN_12.split(), "arm8_n1", "arm64fx"])
def test_debians_files_resolve_and_a_vendors_name_has_the_vendors_code(node, folder):
    arch, faulty = SERVERS[folder], FAULTY_FILES.get(folder, {})
    files = sorted(peer_file(f"/usr/share/likwid/perfgroups/{folder}").glob("*.txt"))
    assert len(faulty) <= len(files) / 10
    strings = set()
    for file in files:
        done = node.tree.run("groups", "show", file, "--arch", arch, status=int(file.stem in faulty))
        assert faulty.get(file.stem, "") in done.stderr
        strings |= set() if file.stem in faulty else event_strings(file)
    listed = {
        (row.pmu, re.sub("^UNC_[A-Z]+_", "", name.upper().replace(".", "_"))): row.config
        for name, row in vendor_rows(arch).items()
    }
    compared = 0
    for event in resolve(node, arch, ",".join(sorted(strings))).events:
        name, counter, *options = event.name.split(":")
        key = ("core" if counter == "PMC0" else event.pmu, name)
        if key in listed and not options:
            assert event.config == listed[key], event.name
            compared += 1
    assert compared >= 15 or arch.startswith("zen")  # there, LIKWID has names of its own


# The type, LIKWID's name and counter, and the vendor's events whose bits it joins.
MEANINGS = """
jaketown      CYCLE_ACTIVITY_STALLS_TOTAL:PMC0          CYCLE_ACTIVITY.CYCLES_NO_DISPATCH
jaketown      INT_MISC_RECOVERY_COUNT:PMC0              INT_MISC.RECOVERY_STALLS_COUNT
jaketown      RXL_FLITS_G1_DRS_DATA:SBOX0C0             UNC_Q_RxL_FLITS_G1.DRS_DATA
ivytown       SBOX_CLOCKTICKS:SBOX0C0                   UNC_Q_CLOCKTICKS
ivytown       LLC_LOOKUP_ANY:CBOX0C0                    UNC_C_LLC_LOOKUP.ANY
ivytown       ICACHE_IFETCH_STALL:PMC0                  ICACHE.IFETCH_STALL
haswellx      CYCLE_ACTIVITY_STALLS_TOTAL:PMC0          CYCLE_ACTIVITY.CYCLES_NO_EXECUTE
haswellx      RING_BL_USED_ANY:SBOX0C0                  UNC_S_RING_BL_USED.UP UNC_S_RING_BL_USED.DOWN
broadwellx    LLC_VICTIMS_M:CBOX0C0                     UNC_C_LLC_VICTIMS.M_STATE
broadwellx    ICACHE_ACCESSES:PMC0                      ICACHE.HIT ICACHE.MISSES
broadwellx    MEM_LOAD_UOPS_RETIRED_L3_ALL:PMC0  MEM_LOAD_UOPS_RETIRED.L3_HIT MEM_LOAD_UOPS_RETIRED.L3_MISS
icelakex      L2_RQSTS_MISS:PMC0                        L2_RQSTS.ALL_DEMAND_MISS L2_RQSTS.SWPF_MISS
icelakex      TOR_INSERTS_IA_SPECITOM:CBOX0C0           UNC_CHA_TOR_INSERTS.IA_SPECITOM
emeraldrapids TOR_INSERTS_IA_SPECITOM:CBOX0C0           UNC_CHA_TOR_INSERTS.IA_SPECITOM
graniterapids TOR_INSERTS_IA_SPECITOM:CBOX0C0           UNC_CHA_TOR_INSERTS.IA_SPECITOM
graniterapids ARITH_DIV_COUNT:PMC0                      ARITH.DIV_ACTIVE edge
graniterapids CAS_COUNT_SCH1_WR:MBOX0C3                 UNC_M_CAS_COUNT_SCH1.WR
sierraforest  ARITH_DIV_COUNT:PMC0                      ARITH.DIV_ACTIVE edge
sierraforest  FP_ARITH_INST_RETIRED_SCALAR_SINGLE:PMC0  FP_INST_RETIRED.32B_SP
sierraforest  FP_ARITH_INST_RETIRED_SCALAR_DOUBLE:PMC0  FP_INST_RETIRED.64B_DP
sierraforest  FP_ARITH_INST_RETIRED_128B_PACKED_SINGLE:PMC0  FP_INST_RETIRED.128B_SP
sierraforest  FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE:PMC0  FP_INST_RETIRED.128B_DP
sierraforest  FP_ARITH_INST_RETIRED_256B_PACKED_DOUBLE:PMC0  FP_INST_RETIRED.256B_DP
zen1          RETIRED_SSE_AVX_FLOPS_DOUBLE_ALL:PMC0     fp_ret_sse_avx_ops.dp_flops
zen1          DRAM_CHANNEL_1:DFC0                       dram_channel_data_controller_1
zen4          IC_TAG_ANY:PMC0                           ic_tag_hit_miss.all_instruction_cache_accesses
zen4          CAS_CMD_ANY:UMC0C0                        umc_cas_cmd.all
zen5          CAS_CMD_ANY:UMC0C0:MASK0=0x2              umc_cas_cmd.wr
zen5          RETIRED_SSE_AVX_FLOPS_ALL_DP_PACKED:PMC0  fp_ret_sse_avx_ops.packed_double_flops
zen5          RETIRED_SSE_AVX_FLOPS_ALL_SP_SCALAR:PMC0  fp_ret_sse_avx_ops.scalar_single_flops
zen5          DISPATCH_STALLS_PER_SLOT_BACKEND:PMC0     de_no_dispatch_per_slot.backend_stalls
zen5          REQUESTS_TO_L2_GRP1_RD_ANY:PMC0           l2_request_g1.all_no_prefetch
zen5          L2_PF_HIT_IN_L3_ALL:PMC0                  l2_pf_miss_l2_hit_l3.l1_dc_l2_hwpf
zen5          L2_PF_MISS_IN_L3_ALL:PMC0                 l2_pf_miss_l2_l3.l1_dc_l2_hwpf
zen5          L3_LOOKUP_STATE_MISS:CPMC0                l3_lookup_state.l3_miss
"""
# Arm's names are LIKWID's.
MEANINGS += "".join(
    f"grace {name}:PMC0 {name}\n" for name in ("SVE_INST_SPEC", "FP_HP_SPEC", "FP_SP_SPEC", "FP_DP_SPEC")
)


@pytest.mark.parametrize("line", MEANINGS.strip().splitlines(), ids=lambda line: "-".join(line.split()[:2]))
def test_likwids_own_names(node, line):
    arch, event, *meant = line.split()
    rows = vendor_rows(arch)
    (found,) = resolve(node, arch, event).events
    configs = (EDGE if name == "edge" else rows[name].config for name in meant)
    assert found.config == functools.reduce(operator.or_, configs)
    assert rows[meant[0]].pmu in (found.pmu, "core")


@pytest.mark.parametrize("arch", ["jaketown", "haswellx", "skylakex", "icelakex", "sapphirerapids"])
def test_match_options_give_intels_offcore_events(node, arch):
    rows = [row for row in vendor_rows(arch).values() if "offcore_rsp" in row.extra][:40]
    assert len(rows) > 20
    strings = [
        f"OFFCORE_RESPONSE_0_OPTIONS:PMC{n}:MATCH0={row.config1 & 0xFFFF:#x}:match1={row.config1 >> 16:X}"
        for n, row in enumerate(rows)
    ]
    found = resolve(node, arch, ",".join(strings)).events
    assert [(event.config, event.config1) for event in found] == [(row.config, row.config1) for row in rows]


# Intel's lists have these filters as text. The places of the fields are those of Linux's formats.
@pytest.mark.parametrize(
    ("arch", "event", "config", "config1"),
    [
        ("jaketown", "TOR_INSERTS_MISS_OPCODE:CBOX0C0:OPCODE=0x182", 0x0335, 0x182 << 23),
        ("ivytown", "TOR_INSERTS_OPCODE:CBOX0C0:OPCODE=0x19E", 0x0135, 0x19E << 52),
        ("haswellx", "TOR_INSERTS_MISS_OPCODE:CBOX0C0:OPCODE=0x2", 0x0335, 0x182 << 52),
        ("skylakex", "TOR_INSERTS_IA_MISS:CBOX0C0:OPCODE=0x202", 0x2135, 0x40433 << 32),  # IA_MISS_DRD
        ("skylakex", "TOR_INSERTS_IA_MISS:CBOX0C0:MATCH1=0x31:OPCODE=0x202", 0x2135, 0x40431 << 32),
        ("icelakex", "GENERIC_EVENT:CBOX0C0:CONFIG=0x35:UMASK=0x1:MATCH0=0xC817FE", 0xC817FE00000135, 0),
    ],
)
def test_filters_of_the_last_level(node, arch, event, config, config1):
    (found,) = resolve(node, arch, event).events
    assert (found.config, found.config1) == (config, config1)


@pytest.mark.parametrize("arch", ["skylakex", "cascadelakex"])
def test_an_opcode_does_not_filter_lookups_and_a_note_says_so(node, arch):
    """Kerncraft's machine files have this one."""
    group = resolve(node, arch, "LLC_LOOKUP_ANY:CBOX3C0:STATE=0xF0:OPCODE=0x202")
    assert (group.events[0].config, group.events[0].config1) == (0x1134, 0xF0 << 17)
    assert ["counted for all opcodes" in note for note in group.notes] == [True]


@pytest.mark.parametrize(
    ("arch", "event", "message"),
    [
        ("skylakex", "OFFCORE_RESPONSE_0_OPTIONS:PMC0:MATCH0=0x1", "nothing without the option MATCH1"),
        ("skylakex", "OFFCORE_RESPONSE_0_OPTIONS:PMC0:MATCH0=0x10000:MATCH1=1", "does not fit"),
        ("skylakex", "OFFCORE_RESPONSE_0_OPTIONS:PMC0:MATCH0=all:MATCH1=1", "is no number"),
        ("skylakex", "L1D_REPLACEMENT:PMC0:MATCH0=0x1", "MATCH0 is not known for this event"),
        ("skylakex", "CAS_COUNT_RD:MBOX0C0:OPCODE=0x1", "OPCODE is not known for this event"),
        ("haswellx", "TOR_INSERTS_OPCODE:CBOX0C0", "nothing without the option OPCODE"),
        ("zen3", "page-faults:PMC0:MATCH0=0x1", "MATCH0 is not known for this event"),
        ("graniterapids", "CAS_COUNT_RD:MBOX0C0", "unknown event"),
    ],
)
def test_what_would_count_something_else_is_refused(node, arch, event, message):
    with pytest.raises(grpc.RpcError, match=message):
        resolve(node, arch, event)


def test_a_label_may_be_used_again_and_a_formula_may_leave_options_out(node, tmp_path):
    metrics = "R [1/s] PMC1/time\nR [1/s] PMC10/time\nR PMC1:KERNEL+1\nR [M] PMC1/1E6\nR [M] 2*PMC10\n"
    (tmp_path / "A.txt").write_text(
        f"EVENTSET\nPMC1:KERNEL page-faults\nPMC10 task-clock\nMETRICS\n{metrics}"
    )
    assert [tuple(m.values()) for m in node.tree.json("groups", "show", tmp_path / "A.txt")["metrics"]] == [
        ("R", "1/s", "PMC1:KERNEL/time"),
        ("R (2)", "1/s", "PMC10/time"),
        ("R (3)", "", "PMC1:KERNEL+1"),
        ("R [M]", "", "PMC1:KERNEL/1E6"),
        ("R [M] (2)", "", "2*PMC10"),
    ]
    (tmp_path / "B.txt").write_text("EVENTSET\nPMC0:KERNEL cycles\nPMC0:u cycles\nMETRICS\nWhich PMC0\n")
    assert "unknown name 'PMC0'" in node.tree.run("groups", "show", tmp_path / "B.txt", status=1).stderr


def totals(simulate, machine, cpu, text, **target):
    with simulate(machine).session(text, **target) as session:
        session.run(Workload(cpu).counts())
        return numbers(session.stop().groups[0].total)


def summing(**counters):
    """A group with a metric for each list of counters, that adds their reads."""
    lines = "".join(f"{name} CAS_COUNT_RD\n" for names in counters.values() for name in names)
    metrics = "".join(f"{metric} {'+'.join(names)}\n" for metric, names in counters.items())
    return f"EVENTSET\n{lines}\nMETRICS\nRuntime time\n{metrics}"


def boxes(unit, places, counter=0):
    return [f"{unit}{n}C{counter}" for n in places]


@pytest.mark.parametrize(
    "sums",
    [
        {"A": boxes("MBOX", [5, 6, 7])},  # the machine has one of these
        {"A": boxes("MBOX", [6, 7])},  # and none of these
        {"A": boxes("MBOX", range(4)), "B": boxes("MBOX", range(4), counter=1)},
    ],
)
def test_a_sum_without_some_of_the_machines_boxes_has_no_value(simulate, sums):
    text = summing(**sums).replace("EVENTSET\n", "EVENTSET\nPMC0 INSTR_RETIRED_ANY\n")
    found = totals(simulate, cpus.machine("skylakex"), "skylakex", text, cpus=[0])
    assert "Runtime" in found and not found.keys() & sums.keys()


def test_units_with_the_same_event_are_summed_apart(simulate):
    text = summing(DDR=boxes("MBOX", range(12)), HBM=boxes("HBM", range(16)))
    found = totals(simulate, intel.xeon_max(), "xeon-max", text, cpus=[0])
    assert found["DDR"] == pytest.approx(known.MEMORY_READS - known.HBM_READS)
    assert "HBM" not in found  # it has 32 channels


def test_formulas_get_the_second_level_as_shares_of_slots(simulate):
    names = ["HEAVY_OPS", "BR_MISPREDICT", "FETCH_LATENCY", "MEM_BOUND"]
    aliases = ["heavy-ops", "br-mispredict", "fetch-lat", "mem-bound"]
    text = "EVENTSET\n" + "".join(f"TMA{n} {name}\n" for n, name in enumerate(names, 4))
    text += "METRICS\n" + "".join(f"Share{n} TMA{n}\n" for n in range(4, 8))
    counts = {f"topdown-{alias}": 100_000 * n for n, alias in enumerate(aliases, 1)}
    with simulate(cpus.machine("sapphirerapids")).session(text) as session:
        session.run(counts | {"TOPDOWN.SLOTS": 1_000_000})
        found = numbers(session.stop().groups[0].total)
    assert [found[f"Share{n}"] for n in range(4, 8)] == pytest.approx([0.1, 0.2, 0.3, 0.4])
