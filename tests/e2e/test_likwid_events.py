"""LIKWID's event strings and group files, against the vendors' tables and on simulated nodes."""

import functools
import operator
import re
import tomllib

import grpc
import pytest

from support.likwid import peer_file
from support.likwid_groups import vendor_lists
from support.paths import SOURCE
from support.simulation import cpus, intel, vendor
from support.simulation import workload as known
from support.simulation.machine import small_machine
from support.simulation.node import numbers, simulated_node
from support.simulation.workload import Workload

EDGE, INVERT, CMASK = 1 << 18, 1 << 23, 1 << 24
LOCAL_FILLS = "{0}.lcl_l2 {0}.int_cache {0}.ext_cache_local {0}.mem_io_local"
REMOTE_FILLS = "{0}.ext_cache_remote {0}.mem_io_remote"
RELOADS = " ".join(
    f"ls_l1_d_tlb_miss.tlb_reload_{size}_{{0}}" for size in ("4k_l2", "coalesced_page", "2m_l2", "1g_l2")
)

# What each of LIKWID's own names means: the vendor's events whose bits it joins, and further bits.
MEANINGS = {
    "INSTR_RETIRED_ANY": "INST_RETIRED.ANY",
    "CPU_CLK_UNHALTED_CORE": "CPU_CLK_UNHALTED.THREAD",
    "CPU_CLK_UNHALTED_REF": "CPU_CLK_UNHALTED.REF_TSC",
    "CPU_CLOCK_UNHALTED_TOTAL_CYCLES": f"CPU_CLK_UNHALTED.THREAD_P {2 * CMASK | INVERT}",
    "ARITH_DIVIDER_COUNT": f"ARITH.DIVIDER_ACTIVE {EDGE}",
    "CYCLE_ACTIVITY_CYCLES_NO_EXECUTE": "CYCLE_ACTIVITY.STALLS_TOTAL",
    **{
        f"CYCLE_ACTIVITY_{what}_{theirs}_PENDING": f"CYCLE_ACTIVITY.{what}_{ours}"
        for what in ("CYCLES", "STALLS")
        for theirs, ours in (("L1D", "L1D_MISS"), ("L2", "L2_MISS"), ("LDM", "MEM_ANY"))
    },
    **{
        f"{tlb}_MISSES_CAUSES_A_WALK": f"{tlb}_MISSES.MISS_CAUSES_A_WALK"
        for tlb in ("DTLB_LOAD", "DTLB_STORE", "ITLB")
    },
    "UOPS_EXECUTED_USED_CYCLES": "UOPS_EXECUTED.CYCLES_GE_1_UOP_EXEC",
    "UOPS_ISSUED_USED_CYCLES": f"UOPS_ISSUED.ANY {CMASK}",
    "UOPS_RETIRED_USED_CYCLES": f"UOPS_RETIRED.RETIRE_SLOTS {CMASK}",
    "icelakex.L2_RQSTS_MISS": "L2_RQSTS.ALL_DEMAND_MISS L2_RQSTS.SWPF_MISS",
    "UNCORE_CLOCK": "UNC_U_CLOCKTICKS",
    "UNCORE_CLOCKTICKS": "UNC_U_CLOCKTICKS",
    "CPU_CLOCKS_UNHALTED": "ls_not_halted_cyc",
    "RETIRED_INSTRUCTIONS": "ex_ret_instr",
    "RETIRED_UOPS": "ex_ret_ops",
    "RETIRED_BRANCH_INSTR": "ex_ret_brn",
    "RETIRED_MISP_BRANCH_INSTR": "ex_ret_brn_misp",
    "RETIRED_SSE_AVX_FLOPS_ALL": "fp_ret_sse_avx_ops.all",
    "CORE_TO_L2_CACHE_REQUESTS_HITS": "l2_cache_req_stat.ic_dc_hit_in_l2",
    "L2_CACHE_MISS_AFTER_L1_MISS": "l2_cache_req_stat.ic_dc_miss_in_l2",
    "DATA_CACHE_ACCESSES": "ls_dc_accesses",
    "DATA_CACHE_REFILLS_ALL": f"{LOCAL_FILLS} {REMOTE_FILLS}".format("ls_dmnd_fills_from_sys"),
    "DATA_CACHE_REFILLS_LOCAL_ALL": LOCAL_FILLS.format("ls_dmnd_fills_from_sys"),
    "DATA_CACHE_REFILLS_REMOTE_ALL": REMOTE_FILLS.format("ls_dmnd_fills_from_sys"),
    "HWPREF_DATA_CACHE_FILLS_LOCAL_ALL": LOCAL_FILLS.format("ls_hw_pf_dc_fills"),
    "HWPREF_DATA_CACHE_FILLS_REMOTE_ALL": REMOTE_FILLS.format("ls_hw_pf_dc_fills"),
    "DIV_BUSY_CYCLES": "ex_div_busy",
    "DIV_OP_COUNT": "ex_div_count",
    **{f"DRAM_CHANNEL_{n}": f"dram_channel_data_controller_{n}" for n in range(8)},
    "ICACHE_FETCHES": "ic_fw32",
    "ICACHE_L2_REFILLS": "ic_cache_fill_l2",
    "ICACHE_SYSTEM_REFILLS": "ic_cache_fill_sys",
    "L1_DTLB_MISS_ANY_L2_HIT": RELOADS.format("hit"),
    "L1_DTLB_MISS_ANY_L2_MISS": RELOADS.format("miss"),
    "L1_ITLB_MISS_L2_ITLB_HIT": "bp_l1_tlb_miss_l2_tlb_hit",
    "L1_ITLB_MISS_L2_ITLB_MISS_ANY": "bp_l1_tlb_miss_l2_tlb_miss",
    "L2_PF_HIT_IN_L2": "l2_pf_hit_l2",
    "L2_PF_HIT_IN_L3": "l2_pf_miss_l2_hit_l3",
    "L2_PF_MISS_IN_L3": "l2_pf_miss_l2_l3",
    "L3_ACCESS_ALL_TYPES": "l3_cache_accesses",
    "L3_ACCESS_MISS": "l3_misses",
    "L3_CACHE_REQ": "l3_cache_accesses",
    "L3_CACHE_REQ_MISS": "l3_misses",
    "L3_MISS_REQ": "xi_ccx_sdp_req1",
    "LS_DISPATCH_LOADS": "ls_dispatch.ld_dispatch",
    "LS_DISPATCH_STORES": "ls_dispatch.store_dispatch",
    "LS_DISPATCH_LOAD_OP_STORES": "ls_dispatch.ld_st_dispatch",
    "REQUESTS_TO_L2_GRP1_ALL_NO_PF": "l2_request_g1.all_no_prefetch",
}
# Intel lists these for earlier CPUs only, and every result says so.
OF_EARLIER_CPUS = {
    "L1D_M_EVICT": "westmereep",
    **dict.fromkeys(("L2_TRANS_ALL_REQUESTS", "L2_TRANS_L1D_WB", "UOPS_RETIRED_ALL"), "broadwellx"),
}
SLOT_METRICS = "RETIRING BAD_SPECULATION FRONTEND_BOUND BACKEND_BOUND"
SLOT_METRICS += " HEAVY_OPS BR_MISPREDICT FETCH_LATENCY MEM_BOUND"
# In no vendor's table: the kernel's aliases and generic events, and what can't be counted under --arch.
OF_THE_KERNEL = {
    **{f"PWR_{name}_ENERGY": ("power", code) for name, code in (("PKG", 2), ("DRAM", 3))},
    "RAPL_PKG_ENERGY": ("power", 2),
    **{name: ("cpu", 0x8000 + 0x100 * n) for n, name in enumerate(SLOT_METRICS.split())},
    "DDR_READ_BYTES": ("uncore_imc_free_running", 0x20FF),
    "DDR_WRITE_BYTES": ("uncore_imc_free_running", 0x21FF),
}
UNCOUNTED = {"TEMP_CORE", "MERGE", "PWR_PP0_ENERGY", "PWR_PLATFORM_ENERGY", "RAPL_CORE_ENERGY"}
UNCOUNTED |= {"ACTUAL_CPU_CLOCK", "MAX_CPU_CLOCK"}


def flat(name):
    return re.sub("[.:]", "_", name).upper()


@functools.cache
def flat_rows(table):
    """Also without the prefix of an uncore unit."""
    rows = vendor.rows(table)
    bare = {re.sub("^UNC_(M|CHA|C|UPI)_", "", flat(name)): row for name, row in rows.items()}
    return bare | {flat(name): row for name, row in rows.items()}


def expected_encoding(table, name):
    rows = flat_rows(OF_EARLIER_CPUS.get(name, table))
    words = [flat(word) for word in MEANINGS.get(f"{table}.{name}", MEANINGS.get(name, name)).split()]
    config = functools.reduce(operator.or_, (int(w) if w.isdigit() else rows[w].config for w in words))
    return rows[words[0]].pmu if rows[words[0]].unit != "core" else "cpu", config


def lineage(name):
    like = descriptions()[name].get("like", [])
    return [n for parent in ([like] if isinstance(like, str) else like) for n in lineage(parent)] + [name]


@functools.cache
def descriptions():
    return {
        k: v for p in (SOURCE / "groups/data/cpus").iterdir() for k, v in tomllib.loads(p.read_text()).items()
    }


@pytest.fixture(scope="module")
def node(tree, api):
    with simulated_node(tree, api, small_machine()) as started:
        yield started


def resolve(node, arch, events):
    return node.call("Node", "GetGroup", group={"name": events}, arch=arch).group


def refusal(node, arch, events):
    return node.tree.run("groups", "show", events, "--arch", arch, status=1).stderr


@pytest.mark.parametrize(
    ("folder", "arch"), [("skylakeX", "skylakex"), ("ICX", "icelakex"), ("zen3", "zen3")]
)
def test_debians_group_files_resolve_to_the_vendors_encodings(node, folder, arch):
    for file in sorted(peer_file(f"/usr/share/likwid/perfgroups/{folder}").glob("*.txt")):
        group = node.tree.json("groups", "show", file, "--arch", arch)
        assert group["metrics"]
        for event in group["events"]:
            name = event["name"].split(":")[0]
            assert event["works"] == (name not in UNCOUNTED), event
            if name in UNCOUNTED:
                continue
            if arch == "zen3" and name in ("INSTR_RETIRED_ANY", "CPU_CLK_UNHALTED_CORE"):
                assert event["config"] == ("0x1" if name.startswith("INSTR") else "0x0")  # the generic events
                continue
            pmu, config = OF_THE_KERNEL.get(name) or expected_encoding(arch, name)
            config |= EDGE if "EDGEDETECT" in event["name"] else 0
            assert (event["pmu"], int(event["config"], 16)) == (pmu, config), (file, event)
            has_note = any(note.startswith(f"{name}: ") for note in group["notes"])
            assert has_note == (name in OF_EARLIER_CPUS or (name == "L2_RQSTS_MISS" and arch == "icelakex"))


@pytest.mark.parametrize("arch", ["broadwellx", "skylakex", "icelakex", "sapphirerapids", "zen4"])
def test_the_rule_gives_a_vendors_name_the_vendors_encoding(node, arch):
    rows = {
        flat(name): row for name, row in vendor.rows(arch).items() if row.unit == "core" and not row.extra
    }
    listed = node.call("Node", "ListEvents", arch=arch).events
    names = sorted({flat(event.name) for event in listed if not event.HasField("obstacle")} & set(rows))
    assert len(names) > 15
    for start in range(0, len(names), 200):
        group = resolve(node, arch, ",".join(f"{name}:PMC0" for name in names[start : start + 200]))
        found = {event.name.split(":")[0]: event.config for event in group.events}
        assert found == {name: rows[name].config for name in names[start : start + 200]}


@pytest.mark.parametrize("arch", [*intel.INTEL_SERVERS, "zen2", "zen3", "zen4", "zen5"])
def test_every_entry_of_the_table_is_a_code_that_the_vendor_lists(node, arch):
    """Or a union of its unit masks, with flags that count cycles or edges."""
    tables = tomllib.loads((SOURCE / "groups/data/likwid/events.toml").read_text())
    checked = 0
    entries = {key: entry for name in lineage(arch) for key, entry in tables.get(name, {}).items()}
    for key in (key for key, entry in entries.items() if ":" not in key and "pmu" not in set(entry)):
        unit, _, name = key.rpartition(".")
        counter = f"{unit}0" if unit in ("CPMC", "DFC", "UPMC", "UBOX") else f"{unit}0C0" if unit else "PMC0"
        try:
            group = resolve(node, arch, f"{name}:{counter}")
        except grpc.RpcError:
            continue  # it leads to an event that this CPU lacks
        event = group.events[0]
        if event.HasField("obstacle") or group.notes or name in OF_THE_KERNEL or unit == "UPMC":
            continue
        if event.config != 0xFF and event.pmu != "power":
            assert vendor_lists(arch, event.pmu, event.config), name
            checked += 1
    assert checked >= 4


@pytest.mark.parametrize(
    ("event", "pmu", "config", "mode"),
    [
        ("UOPS_ISSUED_ANY:PMC0:EDGEDETECT:threshold=0x10:Invert", "cpu", 0x1084010E, "user"),
        ("UOPS_ISSUED_ANY:PMC3:THRESHOLD=10:ANYTHREAD:KERNEL", "cpu", 0x1020010E, "user+kernel"),
        ("GENERIC_EVENT:PMC0:CONFIG=0xC4:UMASK=20", "cpu", 0x20C4, "user"),
        ("GENERIC_EVENT:MBOX1C0:CONFIG=0x01:UMASK=0x2", "uncore_imc", 0x201, "user+kernel"),
        ("UNC_M_CAS_COUNT.WR:MBOX5C3:EDGEDETECT", "uncore_imc", EDGE | 0xC04, "user+kernel"),
        ("page-faults:UBOX0", "software", 2, "user+kernel"),
    ],
)
def test_options(node, event, pmu, config, mode):
    (found,) = resolve(node, "skylakex", event).events
    assert (found.pmu, found.config, found.mode) == (pmu, config, mode)


def test_a_lookup_counts_all_states_unless_it_names_some(node):
    found = resolve(node, "skylakex", "LLC_LOOKUP_DATA_READ:CBOX0C0,LLC_LOOKUP_DATA_READ:CBOX0C1:STATE=0x1")
    assert [event.config1 for event in found.events] == [0x3FF << 17, 1 << 17]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ("L1D_REPLACMENT:PMC0", "did you mean L1D_REPLACEMENT"),
        ("CAS_COUNT_RX:MBOX0C0", "did you mean CAS_COUNT_RD"),
        ("CAS_COUNT_RD:PMC0", "unknown event 'CAS_COUNT_RD'"),
        ("L1D_REPLACEMENT:CBOX0C0", "unknown event 'L1D_REPLACEMENT'"),
        ("LLC_MISSES:CBOX0C0", "unknown event 'LLC_MISSES'"),
        ("L1D_REPLACEMENT_E:PMC0", "unknown event"),
        ("RETIRED_SSE_AVX_FLOPS_ALL:PMC0", "unknown event"),
        ("DRAM_CHANNEL_0:DFC0", "counters DFC are not known for this CPU"),
        ("LLC_LOOKUP_ANY:CBOX0C0:TID=0x1", "option 'TID=0x1' is not supported"),
        ("GENERIC_EVENT:PMC0:UMASK=0x1", "has no code"),
        ("UOPS_ISSUED_ANY:PMC0:THRESHOLD=0x100", "does not fit"),
    ],
)
def test_what_is_not_certain_is_an_error(node, event, message):
    assert message in refusal(node, "skylakex", event)


def test_zen_4_s_fabric_events_are_the_vendors(node):
    meanings = {
        f"DRAM_{way}S_{side}_CHANNEL_{n}": f"{side}_processor_{way}_data_beats_cs{n}".lower()
        for way in ("READ", "WRITE")
        for side in ("LOCAL", "REMOTE")
        for n in range(12)
    }
    group = resolve(node, "zen4", ",".join(f"{name}:DFC0" for name in meanings))
    assert [(event.pmu, event.config) for event in group.events] == [
        ("amd_df", vendor.rows("zen4")[name].config) for name in meanings.values()
    ]


@pytest.mark.parametrize(
    ("arch", "event", "meaning", "flags"),
    [
        ("icelakex", "TOR_INSERTS_IA_ITOM:CBOX1C0", "UNC_CHA_TOR_INSERTS.IA_ITOM", 0),
        ("sapphirerapids", "TOR_INSERTS_IA_ITOM:CBOX1C0", "UNC_CHA_TOR_INSERTS.IA_ITOM", 0),
        ("sapphirerapids", "ARITH_FPDIV_COUNT:PMC0", "ARITH.FPDIV_ACTIVE", EDGE),
        ("sapphirerapids", "ARITH_IDIV_COUNT:PMC0", "ARITH.IDIV_ACTIVE", EDGE),
        ("sapphirerapids", "CPU_CLK_UNHALTED_REF:FIXC2", "CPU_CLK_UNHALTED.REF_TSC_P", 0),
        ("sierraforest", "CPU_CLK_UNHALTED_REF:FIXC2", "CPU_CLK_UNHALTED.REF_TSC_P", 0),
        ("icelakex", "CPU_CLK_UNHALTED_REF:FIXC2", "CPU_CLK_UNHALTED.REF_TSC", 0),
        ("graniterapids", "L2_TRANS_L1D_WB:PMC1", "L2_TRANS.L1D_WB", 0),
        ("sapphirerapids", "CAS_COUNT_RD:HBM3C0", "UNC_MCHBM_CAS_COUNT.RD", 0),
        ("sapphirerapids", "L2_REQUEST_ALL:PMC0", "L2_REQUEST.ALL", 0),
        ("sapphirerapids", "L2_REQUEST_MISS:PMC0", "L2_REQUEST.MISS", 0),
        ("zen4", "L3_LOOKUP_STATE_ALL_TYPES:CPMC0", "l3_lookup_state.all_coherent_accesses_to_l3", 0),
        ("zen4", "L3_LOOKUP_STATE_MISS:CPMC0", "l3_lookup_state.l3_miss", 0),
        ("zen4", "L2_PF_HIT_IN_L2:PMC0", "l2_pf_hit_l2.all", 0),
        ("zen4", "L2_PF_HIT_IN_L3:PMC0", "l2_pf_miss_l2_hit_l3.all", 0),
        ("zen4", "L2_PF_MISS_IN_L3:PMC0", "l2_pf_miss_l2_l3.all", 0),
        ("zen4", "REQUESTS_TO_L2_GRP1_ALL_NO_PF:PMC0", "l2_request_g1.all_no_prefetch", 0),
        ("zen4", "HWPREF_DATA_CACHE_FILLS_REMOTE_DRAM:PMC0", "ls_hw_pf_dc_fills.dram_io_far", 0),
    ],
)
def test_names_of_later_releases(node, arch, event, meaning, flags):
    (found,) = resolve(node, arch, event).events
    assert found.config == vendor.rows(arch)[meaning].config | flags


def boxes_file(unit, event, count):
    counters = [f"{unit}{n}C0" for n in range(count)]
    lines = "".join(f"{counter} {event}\n" for counter in counters)
    return f"EVENTSET\n{lines}\nMETRICS\nAll {'+'.join(counters)}\nFirst {counters[0]}\n"


def count(node, cpu, text):
    with node.session(text, cpus=[0]) as session:
        session.run(Workload(cpu).counts())
        return numbers(session.stop().groups[0].total), list(session.opened.groups[0].notes)


@pytest.mark.parametrize(
    ("cpu", "unit", "event", "listed", "channels"),
    [
        ("skylakex", "MBOX", "CAS_COUNT_RD", 6, 6),
        ("skylakex", "MBOX", "CAS_COUNT_RD", 12, 6),
        ("icelakex", "MBOX", "CAS_COUNT_RD", 8, 12),
        ("icelakex", "MDEV", "DDR_READ_BYTES", 4, 4),
        ("zen5", "UMC", "CAS_CMD_RD", 12, 12),
    ],
)
def test_boxes_add_up_to_the_sockets_traffic(simulate, cpu, unit, event, listed, channels):
    found, notes = count(simulate(cpus.machine(cpu)), cpu, boxes_file(unit, event, listed))
    assert found["All"] == pytest.approx(known.MEMORY_READS)
    first_share = found["First"] / known.MEMORY_READS
    assert 0 < first_share <= 1 / channels + 1e-6
    assert [("fewer MBOX" in note) for note in notes] == [True] * (listed > channels)


def test_a_sum_that_leaves_out_boxes_is_no_total(simulate):
    found, notes = count(
        simulate(cpus.machine("skylakex")), "skylakex", boxes_file("MBOX", "CAS_COUNT_RD", 4)
    )
    assert "All" not in found and found["First"] > 0
    assert notes == [
        "CAS_COUNT_RD is counted in only 4 of this machine's 6 units uncore_imc; list them all to get All"
    ]


def test_formulas_get_shares_of_slots_and_the_fixed_counters(simulate):
    text = "EVENTSET\nTMA0 RETIRING\nTMP0 TEMP_CORE\nMETRICS\nRetiring TMA0*100\nCPI FIXC1/FIXC0\nHeat TMP0\n"
    machine = cpus.machine("icelakex")
    node = simulate(machine)
    with node.session(text) as session:
        session.run(Workload("icelakex").counts() | {"TOPDOWN.SLOTS": 5 * known.CYCLES})
        found = numbers(session.stop().groups[0].total)
    assert (found["Retiring"], found["CPI"], found["Heat"]) == (pytest.approx(known.RETIRING), 1.5, None)


def test_metrics_may_differ_in_their_units_alone(node, tmp_path):
    (tmp_path / "A.txt").write_text(
        "EVENTSET\nPMC0 page-faults\nMETRICS\nF [1/s] PMC0/time\nF [M] PMC0/1E6\n"
    )
    metrics = node.tree.json("groups", "show", tmp_path / "A.txt")["metrics"]
    assert [(metric["name"], metric["unit"]) for metric in metrics] == [("F", "1/s"), ("F [M]", "")]
