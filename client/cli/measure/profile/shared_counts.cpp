#include "client/cli/measure/profile/shared_counts.hpp"

#include <algorithm>
#include <cmath>

#include "common/text/format.hpp"

namespace hwtally::cli {

void SharedCounts::add_sample(std::uint64_t time_ns, std::optional<FunctionId> function) {
    constexpr std::size_t most_waiting = 1 << 20;  // a daemon that has gone sends no more periods
    if (samples_.size() == most_waiting) samples_.pop_front();
    samples_.emplace_back(time_ns, function);
}

void SharedCounts::add_period(const Reading &reading, std::uint64_t sample_period_ns) {
    const Row &row = reading.groups.at(0).total;
    std::map<FunctionId, std::uint64_t> by_function;
    std::uint64_t all = 0, working = 0;
    for (; !samples_.empty() && samples_.front().first <= reading.elapsed_ns; samples_.pop_front(), ++all) {
        const auto &function = samples_.front().second;
        if (!function) continue;
        ++by_function[*function];
        ++working;
    }
    const auto most =
        std::ranges::max_element(by_function, {}, [](const auto &entry) { return entry.second; });
    // A few per cent of the time in a copy, or in the kernel as it clears pages, can make most of the
    // traffic.
    if (working < 10 || 100 * most->second < 98 * working ||
        100 * all * sample_period_ns < 90 * reading.on_cpu_ns)
        return;
    Alone &alone = alone_[most->first];
    const auto cpu_ns = static_cast<double>(most->second * sample_period_ns);
    ++alone.periods;
    alone.wall_ns += static_cast<double>(row.time_ns);
    alone.cpu_ns += cpu_ns;
    alone.counts.resize(row.counts.size());
    alone.squared_rates.resize(row.counts.size());
    for (std::size_t i = 0; i < row.counts.size(); ++i) {
        alone.counts[i] += row.counts[i];
        alone.squared_rates[i] += std::pow(row.counts[i].value().number.value_or(0), 2) / cpu_ns;
    }
}

double SharedCounts::estimate(FunctionId function, const CountedGroup &counted, SampledRow &sampled) const {
    constexpr std::size_t fewest_periods = 4;
    const auto found = alone_.find(function);
    const auto time_ns = static_cast<double>(sampled.row.time_ns);
    const bool is_known = found != alone_.end() && found->second.periods >= fewest_periods &&
                          found->second.cpu_ns >= time_ns / 2;
    for (std::size_t i = 0; i < counted.meanings.size(); ++i) {
        const EventMeaning &meaning = counted.meanings[i];
        Count &count = sampled.row.counts[i];
        if (meaning.shared_by.empty() || !count.reason.empty()) continue;
        if (meaning.unit == "Joules") {
            count = Count::missing("energy is read too seldom to give it to functions");
        } else if (!is_known) {
            count = Count::missing(
                formatted("it is counted for a whole {}, where the function seldom ran for {} ms "
                          "with nothing beside it",
                          meaning.shared_by, period.count()));
        } else {
            const Alone &alone = found->second;
            const double rate = alone.counts[i].value().number.value_or(0) / alone.cpu_ns;
            const double variance = std::max(alone.squared_rates[i] / alone.cpu_ns - rate * rate, 0.0);
            count = alone.counts[i].scaled(std::llround(alone.cpu_ns), sampled.row.time_ns);
            sampled.errors[i] = time_ns * std::sqrt(variance / static_cast<double>(alone.periods - 1));
        }
    }
    return is_known && found->second.wall_ns > 0 ? found->second.cpu_ns / found->second.wall_ns : 0;
}

}  // namespace hwtally::cli
