#include "groups/job_advice.hpp"

#include <cmath>

#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

// Below this, a scheduler's own work would decide.
constexpr double shortest_advised_job_s = 0.5;

// Each phrase is like "3 of 64 cores".
std::vector<std::string> unused_resources(const JobTally &tally, const JobAccounts &accounts) {
    constexpr std::uint64_t least_spare_bytes = 64 << 20;
    std::vector<std::string> phrases;
    const double cores = tally.cpu_use().value_or(1) * tally.cores;
    if (tally.cores > 1 && cores < 0.6 * tally.cores)
        phrases.push_back(formatted("{:.{}f} of {} cores", cores, cores < 10 ? 1 : 0, tally.cores));
    if (tally.memory_use().value_or(1) < 0.5 && accounts[account_oom_kills].number.value_or(0) == 0 &&
        tally.memory_limit_bytes - tally.fullest_memory_bytes >= least_spare_bytes) {
        phrases.push_back(formatted("{} of {} of memory{}", binary_size(tally.fullest_memory_bytes),
                                    binary_size(tally.memory_limit_bytes),
                                    tally.nodes > 1 ? " on its fullest node" : ""));
    }
    if (const Value &use = tally.gpu_use; use.number && !use.is_lower_bound && *use.number < 0.3)
        phrases.push_back(
            formatted("{:.0f}% of {} GPU{}", 100 * *use.number, tally.gpus, tally.gpus > 1 ? "s" : ""));
    return phrases;
}

void advise_on_stalls(double elapsed_s, const JobTally &tally, const JobAccounts &accounts, Notes &advice) {
    const auto share_of = [&](JobAccount account) {
        return accounts[account].number.value_or(0) / elapsed_s;
    };
    if (const double share = share_of(account_memory_stall); share >= 0.1) {
        advice.push_back(
            {"short_of_memory",
             formatted("Short of memory: it waited for some during {:.0f}% of its time. Ask for more.",
                       100 * share)});
    } else if (const double io = share_of(account_io_stall); io >= 0.3) {
        advice.push_back(
            {"mostly_waiting",
             formatted("Often waiting: for disks during {:.0f}% of its time. Read and write less, in "
                       "larger blocks, or on a faster file system.",
                       100 * io)});
    }
    // With idle cores, it would rather have waited for a quota, for neighbours, or for its own pinning.
    if (const double share = share_of(account_cpu_stall); share >= 0.5 && tally.cpu_use() >= 0.9) {
        advice.push_back(
            {"more_threads_than_cpus",
             formatted("More threads than CPUs: some waited for their turns during {:.0f}% of its "
                       "time. Start fewer threads or ranks, or ask for more CPUs.",
                       100 * share)});
    }
}

}  // namespace

Notes job_advice(double elapsed_s, const JobTally &tally, const JobAccounts &accounts,
                 const std::vector<JobFinding> &verdict) {
    Notes advice;
    if (const double kills = accounts[account_oom_kills].number.value_or(0); kills > 0) {
        advice.push_back(
            {"out_of_memory", formatted("Out of memory: the kernel killed {:.0f} of its processes. "
                                        "Ask for more, or use less.",
                                        kills)});
    }
    if (elapsed_s < shortest_advised_job_s || tally.partial_jobs > 0) return advice;
    if (const auto unused = unused_resources(tally, accounts); !unused.empty())
        advice.push_back(
            {"asked_for_too_much", formatted("Used {}; ask for less.", joined(unused, " and "))});
    if (tally.cores == 1 && tally.cpu_use() < 0.1 && tally.gpus == 0 &&
        accounts[account_io_stall].number.value_or(0) < 0.3 * elapsed_s) {
        advice.push_back({"mostly_waiting",
                          formatted("Mostly waiting: it used {:.2f} s of CPU time in {:.1f} s. Look for slow "
                                    "files, the network, locks or timers.",
                                    tally.used_core_s, elapsed_s)});
    }
    advise_on_stalls(elapsed_s, tally, accounts, advice);
    if (const double share = accounts[account_system_time].number.value_or(0) / tally.used_core_s;
        share >= 0.3 && tally.cpu_use() >= 0.2) {
        advice.push_back(
            {"mostly_kernel", formatted("{} in the kernel: {:.0f}% of its CPU time is system time. "
                                        "'hwtally stat' tells why.",
                                        share > 0.5 ? "Mostly" : "Often", 100 * std::min(share, 1.0))});
    }
    for (const JobFinding &finding : verdict) {
        if (finding.kind == "imbalance" && finding.value >= 0.5 && tally.cpu_use() >= 0.2) {
            advice.push_back(
                {"imbalanced", formatted("Imbalanced: {}. Look for a serial part, or share the work "
                                         "more evenly.",
                                         finding.text)});
        }
        if (finding.kind == "memory_share" && finding.value >= 0.7 && finding.value <= 1.1) {
            advice.push_back(
                {"memory_bound", formatted("Memory-bound at {}. Move less data; fewer cores of each "
                                           "socket may be as fast.",
                                           finding.text)});
        }
    }
    return advice;
}

std::optional<Note> note_on_other_nodes(std::string_view id, std::size_t nodes) {
    if (nodes < 2) return std::nullopt;
    return Note{
        "one_node",
        formatted("these figures are of 1 of its {} nodes; after its end, 'hwtally job show {} --all-nodes' "
                  "has all",
                  nodes, id)};
}

}  // namespace hwtally
