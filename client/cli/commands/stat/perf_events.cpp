#include "client/cli/commands/stat/perf_events.hpp"

#include <array>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"

namespace hwtally::cli {
namespace {

struct MissRatio {
    std::size_t detail;
    const char *name, *accesses, *misses;
};

constexpr std::array miss_ratios{
    MissRatio{0, "Branch miss ratio", "branches", "branch-misses"},
    MissRatio{1, "L1 data load miss ratio", "L1-dcache-loads", "L1-dcache-load-misses"},
    MissRatio{1, "Last-level load miss ratio", "LLC-loads", "LLC-load-misses"},
    MissRatio{2, "L1 instruction miss ratio", "L1-icache-loads", "L1-icache-load-misses"},
    MissRatio{2, "Data TLB load miss ratio", "dTLB-loads", "dTLB-load-misses"},
    MissRatio{2, "Instruction TLB miss ratio", "iTLB-loads", "iTLB-load-misses"},
    MissRatio{3, "L1 data prefetch miss ratio", "L1-dcache-prefetches", "L1-dcache-prefetch-misses"}};

GroupChoice detailed_default(std::size_t detail) {
    std::string events =
        "CPU_NS task-clock\nSWITCHES context-switches\nMIGRATIONS cpu-migrations\nFAULTS page-faults\n"
        "CYCLES cycles\nRETIRED instructions\n";
    std::string metrics = "CPUs utilized CPU_NS/1E9/time\nIPC RETIRED/CYCLES\n";
    char letter = 'A';
    for (const MissRatio &ratio : miss_ratios) {
        if (ratio.detail > detail) break;
        events += formatted("ALL_{0} {1}\nMISSED_{0} {2}\n", letter, ratio.accesses, ratio.misses);
        metrics += formatted("{0} MISSED_{1}/ALL_{1}\n", ratio.name, letter);
        ++letter;
    }
    return {"DETAILED", "SHORT The events of perf stat -d\nEVENTSET\n" + events + "METRICS\n" + metrics};
}

}  // namespace

GroupChoice group_as_perf(const std::vector<std::string> &lists, std::size_t detail) {
    if (lists.empty()) return detailed_default(detail);
    std::string list = joined(lists, ",");
    for (const MissRatio &ratio : miss_ratios) {
        if (ratio.detail > 0 && ratio.detail <= detail)
            list += formatted(",{},{}", ratio.accesses, ratio.misses);
    }
    group_of_events(list);  // a slip shows before anything is started
    return {list};
}

}  // namespace hwtally::cli
