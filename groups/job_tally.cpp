#include "groups/job_tally.hpp"

#include <algorithm>

#include "common/text/text.hpp"
#include "groups/verdict.hpp"

namespace hwtally {

std::optional<double> JobTally::cpu_use() const {
    return held_core_s > 0 ? std::optional(used_core_s / held_core_s) : std::nullopt;
}

std::optional<double> JobTally::memory_use() const {
    if (memory_limit_bytes == 0) return std::nullopt;
    return static_cast<double>(fullest_memory_bytes) / static_cast<double>(memory_limit_bytes);
}

JobTally tally_of_cores(double elapsed_s, const Value &cpu_time, const BusyCpus &cpus,
                        std::uint32_t given_cores) {
    std::map<std::uint32_t, double> busy_s;
    for (const auto &[core, ns] : cpus) busy_s[core] += static_cast<double>(ns) / 1e9;
    JobTally tally{.cores = given_cores != 0 ? given_cores : static_cast<std::uint32_t>(busy_s.size())};
    const bool is_partial = cpu_time.coverage < JobEvidence::least_coverage;
    tally.partial_jobs = is_partial ? 1 : 0;
    // Time of which the use is not known is no waste. With a coverage of 0, both times stop at the last look.
    tally.held_core_s =
        tally.cores * elapsed_s * (is_partial && cpu_time.coverage > 0 ? cpu_time.coverage : 1);
    // Two busy threads of one core don't make up for an idle core.
    double twice_s = 0;
    for (const auto &[core, seconds] : busy_s) twice_s += std::max(seconds - elapsed_s, 0.0);
    tally.used_core_s = std::clamp(cpu_time.number.value_or(0) - twice_s, 0.0, tally.held_core_s);
    return tally;
}

void add_energy_and_gpus(JobTally &tally, const Value &sockets, std::span<const GpuUsage> gpus,
                         std::size_t given) {
    tally.gpus = static_cast<std::uint32_t>(std::max(given, gpus.size()));
    std::optional<double> joules = sockets.number;
    double whole_parts = !sockets.number ? 0 : sockets.is_lower_bound ? sockets.coverage : 1;
    Value use{0.0, 1};
    for (const GpuUsage &gpu : gpus) {
        if (gpu.energy.number) {
            joules = joules.value_or(0) + *gpu.energy.number;
            whole_parts += gpu.energy.is_lower_bound ? gpu.energy.coverage : 1;
        }
        use = !gpu.use.number ? gpu.use
              : !use.number   ? use
                              : Value{*use.number + *gpu.use.number / tally.gpus,
                                    std::min(use.coverage, gpu.use.coverage), "",
                                    use.is_lower_bound || gpu.use.is_lower_bound};
    }
    if (!gpus.empty() && gpus.size() == tally.gpus) tally.gpu_use = use;
    const double coverage = whole_parts / (1 + tally.gpus);
    if (joules) tally.energy = {joules, coverage, "", coverage < 1};
}

bool is_failure(std::string_view exit_state, std::string_view exit_code) {
    if (exit_state.empty()) return exit_code.find_first_not_of("0:") != std::string_view::npos;
    constexpr std::array good{"completed", "cd", "done", "requeued", "rq", "resizing", "rs"};
    return std::ranges::none_of(good,
                                [&](const char *word) { return equal_ignoring_case(exit_state, word); });
}

JobTally tally_of_nodes(std::span<NodeTally> parts, std::size_t listed_nodes) {
    const double run_s = std::ranges::max(parts, {}, &NodeTally::elapsed_s).elapsed_s;
    JobTally sum{.partial_jobs = listed_nodes > parts.size() ? 1U : 0U, .nodes = 0};
    std::optional<double> joules, gpu_use = 0;
    double metered_nodes = 0;
    Value gpu_marks{0.0, 1};
    for (auto &[node, elapsed_s] : parts) {
        if (parts.size() > 1 && node.partial_jobs == 0) {
            node.held_core_s = node.cores * run_s;
            if (elapsed_s < 0.99 * run_s && node.energy.number)
                node.energy = {node.energy.number, node.energy.coverage * elapsed_s / run_s, "", true};
        }
        sum.partial_jobs |= node.partial_jobs;
        sum.failed_jobs |= node.failed_jobs;
        ++sum.nodes;
        sum.cores += node.cores;
        sum.held_core_s += node.held_core_s;
        sum.used_core_s += node.used_core_s;
        if (node.memory_use() > sum.memory_use()) {
            sum.fullest_memory_bytes = node.fullest_memory_bytes;
            sum.memory_limit_bytes = node.memory_limit_bytes;
        }
        if (node.energy.number) joules = joules.value_or(0) + *node.energy.number;
        metered_nodes += node.energy.coverage;
        if (node.gpus == 0) continue;
        sum.gpus += node.gpus;
        if (!node.gpu_use.number) sum.gpu_use = node.gpu_use;
        gpu_use = gpu_use && node.gpu_use.number ? std::optional(*gpu_use + *node.gpu_use.number * node.gpus)
                                                 : std::nullopt;
        gpu_marks.coverage = std::min(gpu_marks.coverage, node.gpu_use.coverage);
        gpu_marks.is_lower_bound |= node.gpu_use.is_lower_bound;
    }
    if (gpu_use && sum.gpus > 0)
        sum.gpu_use = {*gpu_use / sum.gpus, gpu_marks.coverage, "", gpu_marks.is_lower_bound};
    const double coverage = metered_nodes / static_cast<double>(std::max(listed_nodes, parts.size()));
    if (joules) sum.energy = {joules, coverage, "", coverage < 1};
    return sum;
}

}  // namespace hwtally
