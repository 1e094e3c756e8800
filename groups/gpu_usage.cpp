#include "groups/gpu_usage.hpp"

#include <algorithm>
#include <utility>

namespace hwtally {

GpuUsage GpuSum::usage(double watched_s, double elapsed_s) const {
    const auto figure = [&](Part known_s, double number) -> Value {
        if (sums[own_s] <= 0) return Value::missing("the run was too short for two looks at the GPU");
        if (sums[shared_s] >= sums[own_s]) return Value::missing("other programs ran on the GPU too");
        if (sums[known_s] <= 0) return Value::missing("the driver does not tell it of this GPU");
        const double lost_s = sums[own_s] - sums[known_s];
        const bool is_lower_bound = lost_s > 0.001 * sums[own_s];
        return {number, std::min((watched_s - lost_s) / elapsed_s, 1.0), "", is_lower_bound};
    };
    GpuUsage usage{index, uuid, name, static_cast<std::uint64_t>(sums[all_bytes]),
                   figure(rated_s, sums[busy_s] / watched_s)};
    usage.peak_memory = sums[unsized_s] > 0 && sums[peak_bytes] == 0
                            ? Value::missing("the driver does not tell it of this GPU")
                            : Value{sums[peak_bytes], 1};
    usage.energy = figure(metered_s, sums[energy_j]);
    if (!usage.energy.number || usage.energy.is_lower_bound) return usage;
    // Nobody knows whether a GPU that was not named was in use before the first look, or after the last.
    if (is_named) usage.energy.number = sums[energy_j] * std::max(elapsed_s / watched_s, 1.0);
    usage.energy.is_lower_bound = !is_named && usage.energy.coverage < 0.995;
    return usage;
}

void GpuTally::add_look(const std::vector<GpuState> &states, double now_s,
                        const std::vector<std::string> &named, const std::function<bool(pid_t)> &is_own) {
    const double time_s = now_s - std::exchange(looked_at_s_, now_s).value_or(now_s);
    watched_s += time_s;
    for (const GpuState &state : states) {
        Look now{.has_others = !state.processes, .energy_j = state.energy_j};
        double bytes = 0;
        bool is_sized = state.processes.has_value();
        for (const auto &[pid, own_bytes] :
             state.processes.value_or(decltype(state.processes)::value_type())) {
            const bool is_its = is_own(pid);
            (is_its ? now.has_own : now.has_others) = true;
            if (!is_its) continue;
            bytes += static_cast<double>(own_bytes.value_or(0));
            is_sized &= own_bytes.has_value();
        }
        const Look before = std::exchange(last_[state.uuid], now);
        const bool is_named =
            std::ranges::count(named, state.uuid) + std::ranges::count(named, std::to_string(state.index)) >
            0;
        if (!is_named && !now.has_own && !before.has_own) continue;

        auto gpu = std::ranges::find(gpus, state.uuid, &GpuSum::uuid);
        if (gpu == gpus.end())
            gpu = gpus.insert(std::ranges::upper_bound(gpus, state.index, {}, &GpuSum::index),
                              {state.index, state.uuid, state.name});
        gpu->is_named = is_named;
        auto &sums = gpu->sums;
        sums[GpuSum::all_bytes] = static_cast<double>(state.memory_bytes);
        sums[GpuSum::peak_bytes] = std::max(sums[GpuSum::peak_bytes], bytes);
        sums[GpuSum::own_s] += time_s;
        if (!is_sized) sums[GpuSum::unsized_s] += time_s;
        if (now.has_others || before.has_others) {
            sums[GpuSum::shared_s] += time_s;
            continue;
        }
        if (state.busy_share) {
            sums[GpuSum::rated_s] += time_s;
            sums[GpuSum::busy_s] += *state.busy_share * time_s;
        }
        if (now.energy_j && before.energy_j && *now.energy_j >= *before.energy_j) {
            sums[GpuSum::metered_s] += time_s;
            sums[GpuSum::energy_j] += *now.energy_j - *before.energy_j;
        }
    }
}

}  // namespace hwtally
