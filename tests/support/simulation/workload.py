"""One second of a program with known flops and bytes, and what each vendor's events count for it."""

from fractions import Fraction

from support.simulation.cpus import NOMINAL_MHZ

M = 10**6
CYCLES, INSTRUCTIONS, REFERENCE_CYCLES = 3000 * M, 2000 * M, NOMINAL_MHZ * M
LOADS, STORES, BRANCHES, BRANCH_MISSES = 700 * M, 280 * M, 300 * M, 6 * M
# In lines of 64 bytes.
L1_FILLS, L1_EVICTIONS, L2_FILLS, L2_EVICTIONS = 110 * M, 37 * M, 83 * M, 29 * M
MEMORY_READS, MEMORY_WRITES = 78 * M, 23_400_000
L2_REQUESTS, L2_MISSES, L3_REQUESTS, L3_MISSES = 120 * M, 42 * M, 42 * M, 13 * M
DATA_WALKS, CODE_WALKS = 500_000, 7000
# In percent of the pipeline's slots.
FRONTEND, BAD_SPECULATION, RETIRING, BACKEND = 12, 9, 34, 45

# Instructions that do one operation on each element, by the vector's width in bits; 0 is scalar.
_DOUBLE = {0: 11 * M, 128: 23 * M, 256: 47 * M, 512: 101 * M}
_SINGLE = {0: 3 * M, 128: 7 * M, 256: 13 * M, 512: 19 * M}
_WIDEST = {
    "nehalemep": 128,
    "westmereep": 128,
    "jaketown": 256,
    "ivytown": 256,
    "broadwellx": 256,
    "alderlake": 256,
}
_SLOTS_PER_CYCLE = {"icelakex": 5, "alderlake-e": 5, "zen5": 8, "neoverse-v1": 8, "neoverse-v2": 8}
_FOUR_WIDE = ("jaketown", "ivytown", "haswellx", "broadwellx", "skylakex", "cascadelakex")


class Workload:
    """It computes in one precision, or in both."""

    def __init__(self, cpu, precisions=("DP", "SP")):
        def mix(precision, instructions):
            fits = {width: n for width, n in instructions.items() if width <= _WIDEST.get(cpu, 512)}
            return {width: fits.get(width, 0) * (precision in precisions) for width in instructions}

        self.cpu = cpu
        self.instructions = {"DP": mix("DP", _DOUBLE), "SP": mix("SP", _SINGLE)}

    def vector_flops(self, precision):
        bits = 64 if precision == "DP" else 32
        return sum(n * width // bits for width, n in self.instructions[precision].items())

    def flops(self, precision):
        return self.instructions[precision][0] + self.vector_flops(precision)

    def counts(self):
        slots = CYCLES * (4 if self.cpu in _FOUR_WIDE else _SLOTS_PER_CYCLE.get(self.cpu, 6))
        shares = [slots * percent // 100 for percent in (FRONTEND, BAD_SPECULATION, RETIRING, BACKEND)]
        vendors = (
            self._amd
            if self.cpu.startswith("zen")
            else self._arm
            if self.cpu.startswith("neo")
            else self._intel
        )
        return {name: amount for names, amount in vendors(*shares).items() for name in names.split()}

    def _intel(self, frontend, bad_speculation, retiring, backend):
        double, single = self.instructions["DP"], self.instructions["SP"]
        counts = {}
        for word, mix in (("DOUBLE", double), ("SINGLE", single)):
            counts[f"FP_ARITH_INST_RETIRED.SCALAR_{word} FP_COMP_OPS_EXE.SSE_SCALAR_{word}"] = mix[0]
            counts |= {
                f"FP_ARITH_INST_RETIRED.{width}B_PACKED_{word}": mix[width] for width in (128, 256, 512)
            }
            counts[f"FP_COMP_OPS_EXE.SSE_PACKED_{word}"] = mix[128]
            counts[f"SIMD_FP_256.PACKED_{word}"] = mix[256]
            counts[f"FP_COMP_OPS_EXE.SSE_{word}_PRECISION"] = mix[0] + mix[128]
        # The hardware takes dropped operations for front-end stalls and, on Ice Lake, five slots of each
        # clear for bad speculation.
        dropped, clears, recovery_cycles = 40 * M, 9 * M, 50 * M
        misplaced = 5 * clears if self.cpu == "icelakex" else 0
        return counts | {
            "FP_COMP_OPS_EXE.SSE_FP_PACKED": double[128] + single[128],
            "FP_FLOPS_RETIRED.FP64": self.flops("DP"),
            "FP_FLOPS_RETIRED.FP32": self.flops("SP"),
            "CPU_CLK_UNHALTED.THREAD": CYCLES,
            "CPU_CLK_UNHALTED.REF_TSC CPU_CLK_UNHALTED.REF": REFERENCE_CYCLES,
            "INST_RETIRED.ANY": INSTRUCTIONS,
            "MEM_INST_RETIRED.ALL_LOADS MEM_UOPS_RETIRED.ALL_LOADS MEM_INST_RETIRED.LOADS": LOADS,
            "MEM_INST_RETIRED.ALL_STORES MEM_UOPS_RETIRED.ALL_STORES MEM_INST_RETIRED.STORES": STORES,
            "BR_INST_RETIRED.ALL_BRANCHES": BRANCHES,
            "BR_MISP_RETIRED.ALL_BRANCHES BR_MISP_EXEC.ANY": BRANCH_MISSES,
            "L1D.REPLACEMENT L1D.REPL MEM_LOAD_UOPS_RETIRED.L1_MISS": L1_FILLS,
            "L1D.M_EVICT L2_TRANS.L1D_WB DL1.DIRTY_EVICTION": L1_EVICTIONS,
            "L2_LINES_IN.ALL L2_LINES_IN.ANY": L2_FILLS,
            **{f"L2_LINES_IN.{state}": L2_FILLS * tenths // 10 for tenths, state in enumerate("SEMF", 1)},
            "L2_TRANS.L2_WB L2_TRANSACTIONS.WB L2_LINES_OUT.NON_SILENT": L2_EVICTIONS,
            "L2_RQSTS.REFERENCES": L2_REQUESTS,
            "L2_RQSTS.ALL_DEMAND_DATA_RD": L2_REQUESTS * 7 // 10,
            "L2_RQSTS.ALL_RFO": L2_REQUESTS * 2 // 10,
            "L2_RQSTS.ALL_CODE_RD": L2_REQUESTS // 10,
            "L2_REQUEST.HIT": L2_REQUESTS - L2_MISSES,
            "L2_RQSTS.ALL_DEMAND_MISS L2_RQSTS.MISS L2_REQUEST.MISS": L2_MISSES,
            "LONGEST_LAT_CACHE.REFERENCE": L3_REQUESTS,
            "LONGEST_LAT_CACHE.MISS": L3_MISSES,
            "DTLB_MISSES.WALK_COMPLETED": DATA_WALKS,
            "DTLB_LOAD_MISSES.WALK_COMPLETED": DATA_WALKS * 4 // 5,
            "DTLB_STORE_MISSES.WALK_COMPLETED": DATA_WALKS // 5,
            "ITLB_MISSES.WALK_COMPLETED": CODE_WALKS,
            "UNC_M_CAS_COUNT.RD UNC_QMC_NORMAL_READS:ANY read data_read": MEMORY_READS,
            "UNC_M_CAS_COUNT.WR UNC_QMC_WRITES:FULL_ANY write data_write": MEMORY_WRITES,
            **{f"UNC_M_CAS_COUNT_SCH{n}.RD": MEMORY_READS * (n + 1) // 3 for n in (0, 1)},
            **{f"UNC_M_CAS_COUNT_SCH{n}.WR": MEMORY_WRITES * (n + 1) // 3 for n in (0, 1)},
            "UNC_LLC_LINES_IN:ANY UNC_LLC_LINES_OUT:ANY": MEMORY_READS,
            "IDQ_UOPS_NOT_DELIVERED.CORE TOPDOWN_FE_BOUND.ALL": frontend,
            "TOPDOWN_BAD_SPECULATION.ALL": bad_speculation,
            "UOPS_RETIRED.RETIRE_SLOTS TOPDOWN_RETIRING.ALL topdown-retiring": retiring,
            "TOPDOWN_BE_BOUND.ALL": backend,
            "UOPS_ISSUED.ANY": retiring + bad_speculation - 4 * recovery_cycles,
            "INT_MISC.RECOVERY_CYCLES": recovery_cycles,
            "INT_MISC.UOP_DROPPING": dropped,
            "INT_MISC.CLEARS_COUNT": clears,
            "topdown-fe-bound": frontend + dropped,
            "topdown-bad-spec": bad_speculation - dropped + misplaced,
            "topdown-be-bound": backend - misplaced,
        }

    def _amd(self, frontend, bad_speculation, retiring, backend):
        in_place = 30 * M  # operations that both load and store
        counts = {}
        for word, precision in (("double", "DP"), ("single", "SP")):
            counts[f"fp_ret_sse_avx_ops.scalar_{word}_flops"] = self.instructions[precision][0]
            counts[f"fp_ret_sse_avx_ops.packed_{word}_flops"] = self.vector_flops(precision)
        for n in range(8):
            counts[f"dram_channel_data_controller_{n}"] = (MEMORY_READS + MEMORY_WRITES) * Fraction(n + 1, 36)
        for n in range(12):
            for side, share in (("local", Fraction(n + 1, 104)), ("remote", Fraction(n + 1, 312))):
                counts[f"{side}_processor_read_data_beats_cs{n}"] = MEMORY_READS * share
                counts[f"{side}_processor_write_data_beats_cs{n}"] = MEMORY_WRITES * share
        return counts | {
            "fp_ret_sse_avx_ops.all": self.flops("DP") + self.flops("SP"),
            "ls_not_halted_cyc aperf": CYCLES,
            "mperf": REFERENCE_CYCLES,
            "ex_ret_instr": INSTRUCTIONS,
            "ls_dispatch.ld_dispatch": LOADS - in_place,
            "ls_dispatch.store_dispatch": STORES - in_place,
            "ls_dispatch.ld_st_dispatch": in_place,
            "ls_dc_accesses all_data_cache_accesses ls_dispatch.all": LOADS + STORES,
            "ex_ret_brn": BRANCHES,
            "ex_ret_brn_misp": BRANCH_MISSES,
            "l1_data_cache_fills_all ls_any_fills_from_sys.all": L1_FILLS,
            "l2_request_g1.rd_blk_l": L1_FILLS - L1_EVICTIONS,
            "l2_request_g1.rd_blk_x": L1_EVICTIONS,
            "l2_cache_req_stat.ic_dc_hit_in_l2": L2_REQUESTS - L2_MISSES,
            "l2_cache_req_stat.ic_dc_miss_in_l2": L2_MISSES,
            "l2_pf_miss_l2_hit_l3 l2_pf_miss_l2_hit_l3.all": (L2_FILLS - L2_MISSES) // 4,
            "l2_pf_miss_l2_l3 l2_pf_miss_l2_l3.all": (L2_FILLS - L2_MISSES) * 3 // 4,
            "l2_fill_rsp_src.all": L2_FILLS,
            "l3_lookup_state.all_l3_req_typs l3_lookup_state.all_coherent_accesses_to_l3": L3_REQUESTS,
            "l3_misses l3_lookup_state.l3_miss": L3_MISSES,
            "l2_dtlb_misses ls_l1_d_tlb_miss.all_l2_miss": DATA_WALKS,
            "bp_l1_tlb_miss_l2_tlb_miss bp_l1_tlb_miss_l2_tlb_miss.all": CODE_WALKS,
            "umc_cas_cmd.rd": MEMORY_READS,
            "umc_cas_cmd.wr": MEMORY_WRITES,
            "de_no_dispatch_per_slot.no_ops_from_frontend": frontend,
            "de_no_dispatch_per_slot.backend_stalls": backend,
            "de_src_op_disp.all": retiring + bad_speculation,
            "ex_ret_ops": retiring,
        }

    def _arm(self, frontend, bad_speculation, retiring, backend):
        # After a wrong guess, four cycles' slots look like stalls: in the front end all on V1, 1/4 on V2.
        recovery = 4 * 8 * BRANCH_MISSES
        in_frontend = recovery if self.cpu == "neoverse-v1" else recovery // 4
        vector_flops = self.vector_flops("DP") + self.vector_flops("SP")
        return {
            "FP_FIXED_OPS_SPEC": self.instructions["DP"][0] + self.instructions["SP"][0],
            "FP_SCALE_OPS_SPEC": vector_flops * 128 // (256 if self.cpu == "neoverse-v1" else 128),
            "CPU_CYCLES": CYCLES,
            "INST_RETIRED": INSTRUCTIONS,
            "LD_SPEC": LOADS,
            "ST_SPEC": STORES,
            "L1D_CACHE": LOADS + STORES,
            "BR_RETIRED": BRANCHES,
            "BR_MIS_PRED_RETIRED BR_MIS_PRED": BRANCH_MISSES,
            "L1D_CACHE_REFILL": L1_FILLS,
            "L1D_CACHE_WB": L1_EVICTIONS,
            "L2D_CACHE": L2_REQUESTS,
            "L2D_CACHE_REFILL": L2_FILLS,
            "L2D_CACHE_WB": L2_EVICTIONS,
            "LL_CACHE_RD": L3_REQUESTS,
            "LL_CACHE_MISS_RD": L3_MISSES,
            "DTLB_WALK": DATA_WALKS,
            "ITLB_WALK": CODE_WALKS,
            "STALL_SLOT_FRONTEND": frontend + in_frontend,
            "STALL_SLOT_BACKEND": backend + recovery - in_frontend,
            "STALL_SLOT": frontend + backend + recovery,
            "OP_SPEC": retiring + bad_speculation - recovery,
            "OP_RETIRED": retiring,
        }
