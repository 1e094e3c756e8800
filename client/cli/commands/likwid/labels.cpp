#include "client/cli/commands/likwid/count_blocks.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::cli::likwid {
namespace {

struct Relabelling {
    std::string_view ours;
    std::string_view theirs;
    double factor = 1;
};

// Of the starts of labels. LIKWID's "rate" is per instruction.
constexpr Relabelling metric_labels[] = {
    {"Runtime [s]", "Runtime (RDTSC) [s]"},
    {"Unhalted time [s]", "Runtime unhalted [s]"},
    {"DP FLOP rate", "DP"},
    {"SP FLOP rate", "SP"},
    {"DP operational intensity [FLOP/B]", "Operational intensity"},
    {"SP operational intensity [FLOP/B]", "Operational intensity"},
    {"L2 load", "L2D load"},
    {"L2 evict", "L2D evict"},
    {"Package energy", "Energy"},
    {"Package power", "Power"},
    {"Cores energy", "Energy PP0"},
    {"Cores power", "Power PP0"},
    {"Graphics energy", "Energy PP1"},
    {"Graphics power", "Power PP1"},
    {"DRAM energy", "Energy DRAM"},
    {"DRAM power", "Power DRAM"},
    {"Platform energy", "Energy PLATFORM"},
    {"Platform power", "Power PLATFORM"},
    {"Branches per instruction", "Branch rate"},
    {"Branch miss ratio", "Branch misprediction ratio"},
    {"Branch misses [1/kinstr]", "Branch misprediction rate", 1e-3},
    {"L1 accesses [1/kinstr]", "data cache request rate", 1e-3},
    {"L1 misses [1/kinstr]", "data cache miss rate", 1e-3},
    {"L1 miss ratio", "data cache miss ratio"},
    {"L1 miss rate", "L1 misses"},
    {"L2 requests [1/kinstr]", "L2 request rate", 1e-3},
    {"L2 misses [1/kinstr]", "L2 miss rate", 1e-3},
    {"L2 miss rate", "L2 misses"},
    {"L3 requests [1/kinstr]", "L3 request rate", 1e-3},
    {"L3 misses [1/kinstr]", "L3 miss rate", 1e-3},
    {"L3 miss rate", "L3 misses"},
    {"Front-end bound", "Front End"},
    {"Bad speculation", "Speculation"},
    {"Back-end bound", "Back End"},
    {"DP AVX FLOP rate", "Packed DP"},
    {"SP AVX FLOP rate", "Packed SP"},
    {"Link send bandwidth [MB/s]", "Sent data bandwidth [MByte/s]"},
    {"Link send data volume [GB]", "Sent data volume [GByte]"},
    {"Link receive bandwidth [MB/s]", "Received data bandwidth [MByte/s]"},
    {"Link receive data volume [GB]", "Received data volume [GByte]"},
    {"Cycles per instruction page walk", "L1 ITLB miss duration [Cyc]"},
    {"Cycles per division", "Avg. divide unit usage duration"},
    {"Stalled cycles", "Execution stall rate"},
    {"Stalls on an L1 miss", "Stalls caused by L1D misses rate"},
    {"Stalls on an L2 miss", "Stalls caused by L2 misses rate"},
};
constexpr Relabelling unit_labels[] = {{"[MB/s]", "[MBytes/s]"}, {"[GB]", "[GBytes]"}};

constexpr Relabelling event_labels[] = {
    {"INST_RETIRED.ANY", "INSTR_RETIRED_ANY"},
    {"CPU_CLK_UNHALTED.THREAD", "CPU_CLK_UNHALTED_CORE"},
    {"CPU_CLK_UNHALTED.REF_TSC", "CPU_CLK_UNHALTED_REF"},
    {"CPU_CLK_UNHALTED.REF_TSC_P", "CPU_CLK_UNHALTED_REF"},
    {"UNC_M_CAS_COUNT.RD", "CAS_COUNT_RD"},
    {"UNC_M_CAS_COUNT.WR", "CAS_COUNT_WR"},
    {"ex_ret_instr", "RETIRED_INSTRUCTIONS"},
    {"ls_not_halted_cyc", "CPU_CLOCKS_UNHALTED"},
    {"ex_ret_brn", "RETIRED_BRANCH_INSTR"},
    {"ex_ret_brn_misp", "RETIRED_MISP_BRANCH_INSTR"},
    {"fp_ret_sse_avx_ops.all", "RETIRED_SSE_AVX_FLOPS_ALL"},
    {"msr/aperf/", "ACTUAL_CPU_CLOCK"},
    {"msr/mperf/", "MAX_CPU_CLOCK"},
    {"power/energy-pkg/", "PWR_PKG_ENERGY"},
    {"power/energy-cores/", "PWR_PP0_ENERGY"},
    {"power/energy-gpu/", "PWR_PP1_ENERGY"},
    {"power/energy-ram/", "PWR_DRAM_ENERGY"},
    {"power/energy-psys/", "PWR_PLATFORM_ENERGY"},
};

}  // namespace

MetricLabel metric_label(const std::string &label) {
    MetricLabel result{label};
    for (const auto &[ours, theirs, factor] : metric_labels) {
        if (label.starts_with(ours)) result = {std::string(theirs) + label.substr(ours.size()), factor};
    }
    for (const auto &[ours, theirs, factor] : unit_labels) {
        if (result.text.ends_with(ours))
            result.text.replace(result.text.size() - ours.size(), ours.size(), theirs);
    }
    return result;
}

std::string event_label(const std::string &name) {
    for (const Relabelling &known : event_labels) {
        if (name == known.ours) return std::string(known.theirs);
    }
    return name.find_first_of("/-") == std::string::npos ? likwid_event_name(name) : name;
}

}  // namespace hwtally::cli::likwid
