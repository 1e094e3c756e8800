#include <algorithm>
#include <array>
#include <map>

#include "common/text/format.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"

namespace hwtally::calibration {

namespace {

constexpr std::array prefetch_endings{"_pf512", "_pf4096"};

// Prefetches are tried on the better kernel of four streams, and small pages on the best of all.
Bandwidth best_bandwidth(StreamProbes &probes, const CeilingTrial &trial, const Cpus &cpus) {
    Bandwidth best{trial.level, 0, "", trial.thread_bytes};
    std::string best_name;
    std::map<std::string, double> rates_by_name;
    const auto keep_better = [&](const std::string &name, const Rates &rates) {
        rates_by_name[name] = rates.mbyte_per_s;
        if (rates.mbyte_per_s <= best.mbyte_per_s) return;
        best.mbyte_per_s = rates.mbyte_per_s;
        best.kernel = rates.kernel;
        best_name = name;
    };
    for (const auto &name : trial.kernels) keep_better(name, probes.stream(name, cpus, trial.thread_bytes));
    if (trial.refinements == 0) return best;
    const std::string stem = rates_by_name["load4"] > rates_by_name["update4"] ? "load4" : "update4";
    for (const char *ending : prefetch_endings)
        keep_better(stem + ending, probes.stream(stem + ending, cpus, trial.thread_bytes));
    keep_better(best_name, probes.stream_on_small_pages(best_name, cpus, trial.thread_bytes));
    return best;
}

}  // namespace

std::vector<CeilingTrial> ceiling_trials(const Findings &findings, const Cpus &cpus) {
    std::vector<CeilingTrial> trials;
    std::uint64_t inner_bytes = 0;  // a thread's share of the level before
    for (std::size_t i = 0; i < findings.caches.size(); ++i) {
        std::size_t sharers = 1;
        if (i < findings.sharing.size()) {
            for (const Cpus &group : restricted(findings.sharing[i].groups, cpus))
                sharers = std::max(sharers, group.size());
        }
        const std::uint64_t share = findings.caches[i].least_bytes() / sharers;
        const std::uint64_t bytes = std::max(share / 2, 2 * inner_bytes);
        // Otherwise no working set is served by this level alone.
        if (bytes <= share + inner_bytes)
            trials.push_back(
                {formatted("L{}", findings.caches[i].level), {"load", "stream", "copy", "update"}, bytes});
        inner_bytes = findings.caches[i].best().bytes / sharers;
    }
    // These cause no traffic but the bytes that they declare, so counted traffic can be held against them.
    trials.push_back({"memory",
                      {"load", "load4", "update", "update4", "store_mem", "copy_mem", "stream_mem"},
                      memory_thread_bytes(findings, cpus),
                      prefetch_endings.size() + 1});
    return trials;
}

std::vector<Ceiling> ceiling_scopes(const Findings &findings) {
    const Cpus cores = first_of_each(findings.cores);
    const Groups domains = restricted(findings.domains, cores);
    return {{"core", {cores.front()}},
            {"domain", *std::ranges::max_element(domains, {}, &Cpus::size)},
            {"node", cores}};
}

void drop_misplaced_bandwidths(Findings &findings) {
    std::uint64_t held_bytes = 0;
    for (const Cache &cache : findings.caches) {
        // A level may hold other lines than the one before.
        held_bytes += cache.best().bytes;
        for (Ceiling &ceiling : findings.ceilings) {
            std::erase_if(ceiling.bandwidths, [&](const Bandwidth &bandwidth) {
                return bandwidth.level == formatted("L{}", cache.level) &&
                       bandwidth.thread_bytes > held_bytes;
            });
        }
    }
}

void find_ceilings(StreamProbes &probes, Findings &findings) {
    for (Ceiling ceiling : ceiling_scopes(findings)) {
        if (!findings.ceilings.empty() && findings.ceilings.back().cpus.size() == ceiling.cpus.size()) {
            findings.ceilings.push_back(findings.ceilings.back());
            findings.ceilings.back().scope = ceiling.scope;
            continue;
        }
        for (const CeilingTrial &trial : ceiling_trials(findings, ceiling.cpus))
            ceiling.bandwidths.push_back(best_bandwidth(probes, trial, ceiling.cpus));
        for (int round = 0; round < 2; ++round) {
            const auto flops = [&](const char *kernel) {
                return probes.stream(kernel, ceiling.cpus, peak_flops_bytes).mflop_per_s;
            };
            ceiling.dp_mflop_per_s = std::max(ceiling.dp_mflop_per_s, flops("peakflops"));
            ceiling.sp_mflop_per_s = std::max(ceiling.sp_mflop_per_s, flops("peakflops_sp"));
        }
        findings.ceilings.push_back(ceiling);
    }
}

}  // namespace hwtally::calibration
