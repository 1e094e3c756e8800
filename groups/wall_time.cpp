#include "groups/wall_time.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <queue>
#include <utility>

namespace hwtally {
namespace {

using ThreadList = std::vector<ThreadTimes>;  // by the begin of their spans

double covered_by(std::vector<Interval> intervals) {
    std::ranges::sort(intervals, {}, &Interval::begin);
    std::uint64_t covered = 0, reached = 0;
    for (const auto &[begin, end] : intervals) {
        covered += Interval{std::max(begin, reached), end}.length();
        reached = std::max(reached, end);
    }
    return static_cast<double>(covered);
}

bool has_all_calls(const ThreadTimes &thread) {
    std::uint64_t sum = 0;
    for (const Interval &call : thread.calls) sum += call.length();
    return sum == thread.inside;
}

// The most time in threads of which no two spans overlap.
double longest_succession(const ThreadList &threads) {
    using Chain = std::pair<std::uint64_t, double>;  // its end and its time
    std::priority_queue<Chain, std::vector<Chain>, std::greater<>> open;
    double longest = 0, longest_ended = 0;
    for (const ThreadTimes &thread : threads) {
        for (; !open.empty() && open.top().first <= thread.span.begin; open.pop())
            longest_ended = std::max(longest_ended, open.top().second);
        const double time = longest_ended + static_cast<double>(thread.inside);
        open.emplace(thread.span.end, time);
        longest = std::max(longest, time);
    }
    return longest;
}

// What the other threads add to the longest is a share of their time: that of their points at which no other
// was inside.
std::optional<double> time_by_grids(const ThreadList &threads, double inside) {
    constexpr std::size_t fewest_points = 200;
    const unsigned shift = std::ranges::max_element(threads, {}, &ThreadTimes::grid_shift)->grid_shift;
    const auto longest = std::ranges::max_element(threads, {}, &ThreadTimes::inside);
    std::vector<std::uint64_t> points;
    std::size_t of_longest = 0;
    for (const ThreadTimes &thread : threads) {
        const std::size_t before = points.size();
        if (!thread.grid.empty()) {
            for (std::size_t i = 0; i < thread.grid.size(); ++i) {
                const std::uint64_t point = (thread.grid_first + i) << thread.grid_shift;
                if (thread.grid[i] && point >> shift << shift == point) points.push_back(point);
            }
        } else if (has_all_calls(thread) && thread.inside >> shift < 1 << 16) {
            for (const auto &[begin, end] : thread.calls) {
                for (std::uint64_t step = begin >> shift; step < end >> shift; ++step)
                    points.push_back((step + 1) << shift);
            }
        } else {
            return std::nullopt;
        }
        if (&thread == &*longest) of_longest = points.size() - before;
    }
    const std::size_t of_others = points.size() - of_longest;
    if (points.size() < fewest_points) return std::nullopt;
    std::ranges::sort(points);
    const auto distinct = static_cast<double>(std::unique(points.begin(), points.end()) - points.begin());
    const double share = (distinct - static_cast<double>(of_longest)) /
                         static_cast<double>(std::max<std::size_t>(of_others, 1));
    return static_cast<double>(longest->inside) + share * (inside - static_cast<double>(longest->inside));
}

// Calls that are so rare that the grids miss them overlap only where threads keep step, and then each one's
// first in a period does. Gives the wall time of those over their sum, in the median period.
std::optional<double> share_by_kept_calls(const ThreadList &threads) {
    const unsigned shift = std::ranges::max_element(threads, {}, &ThreadTimes::shift)->shift;
    std::map<std::uint64_t, std::vector<Interval>> by_period;
    for (const ThreadTimes &thread : threads) {
        if (thread.calls.empty()) return std::nullopt;
        std::optional<std::uint64_t> previous;
        for (const Interval &call : thread.calls) {
            if (std::exchange(previous, call.begin >> shift) != call.begin >> shift)
                by_period[call.begin >> shift].push_back(call);
        }
    }
    std::vector<double> shares;
    for (const auto &[period, calls] : by_period) {
        double sum = 0;
        for (const Interval &call : calls) sum += static_cast<double>(call.length());
        if (sum > 0) shares.push_back(covered_by(calls) / sum);
    }
    std::ranges::sort(shares);
    return shares.empty() ? std::nullopt : std::optional(shares[shares.size() / 2]);
}

double time_needed_on(std::size_t cpus, const ThreadList &threads) {
    std::map<int, double> by_cpu;
    double all = 0, needed = 0;
    for (const ThreadTimes &thread : threads) {
        all += static_cast<double>(thread.on_cpu);
        if (thread.pinned_cpu >= 0)
            needed = std::max(needed, by_cpu[thread.pinned_cpu] += static_cast<double>(thread.on_cpu));
    }
    return cpus == 0 ? needed : std::max(needed, all / static_cast<double>(std::max(cpus, by_cpu.size())));
}

double estimated_time(const ThreadList &threads, std::size_t cpus) {
    std::vector<Interval> spans;
    double inside = 0, on_cpu = 0;
    for (const ThreadTimes &thread : threads) {
        spans.push_back(thread.span);
        inside += static_cast<double>(thread.inside);
        on_cpu += static_cast<double>(thread.on_cpu);
    }
    auto time = time_by_grids(threads, inside);
    if (!time) {
        const auto share = share_by_kept_calls(threads);
        // Busy threads that are inside together have a CPU each, whatever they had at their first marker.
        const bool have_own_cpus = share.value_or(1) < 0.75 && on_cpu > 0.9 * inside;
        time = std::max(share.value_or(0) * inside, have_own_cpus ? 0 : time_needed_on(cpus, threads));
    }
    return std::max(longest_succession(threads), std::min({*time, inside, covered_by(spans)}));
}

}  // namespace

void ActiveTimes::add(const ActiveTimes &other) {
    constexpr std::size_t most_periods = 64;
    is_exact = is_exact && other.is_exact;
    periods.insert(periods.end(), other.periods.begin(), other.periods.end());
    std::ranges::sort(periods, {}, &Interval::begin);
    for (std::uint64_t bridged = 0;; bridged = 2 * bridged + 1, is_exact = false) {
        std::vector<Interval> apart;
        for (const Interval &period : periods) {
            if (apart.empty() || Interval{apart.back().end, period.begin}.length() > bridged)
                apart.push_back(period);
            apart.back().end = std::max(apart.back().end, period.end);
        }
        periods = std::move(apart);
        if (periods.size() <= most_periods) return;
    }
}

ActiveTimes ActiveTimes::of(const ThreadTimes &thread) {
    ActiveTimes active{thread.calls, thread.shift == 0};
    // Further calls may have followed until the end of each period.
    for (Interval &call : active.periods) {
        const std::uint64_t period_end = ((call.begin >> thread.shift) + 1) << thread.shift;
        call.end = std::max(call.end, std::min(period_end, thread.span.end));
    }
    return active;
}

std::uint64_t wall_time(std::vector<ThreadTimes> threads, std::size_t cpus) {
    std::erase_if(threads, [](const ThreadTimes &thread) { return thread.inside == 0; });
    if (threads.size() < 2) return threads.empty() ? 0 : threads.front().inside;
    std::vector<Interval> calls;
    for (ThreadTimes &thread : threads) {
        thread.span.end = std::max(thread.span.end, thread.span.begin + thread.inside);
        calls.insert(calls.end(), thread.calls.begin(), thread.calls.end());
    }
    std::ranges::sort(threads, {}, [](const ThreadTimes &thread) { return thread.span.begin; });
    const double time =
        std::ranges::all_of(threads, has_all_calls) ? covered_by(calls) : estimated_time(threads, cpus);
    return std::llround(std::min(time, 1e18));
}

}  // namespace hwtally
