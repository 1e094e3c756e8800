#include "groups/regions.hpp"

#include <algorithm>
#include <map>

#include "common/format.hpp"

namespace hwtally {
namespace {

double summed_time_ns(const Region &region) {
    double sum = 0;
    for (const ThreadRegion &thread : region.threads) sum += static_cast<double>(thread.row.time_ns);
    return sum;
}

// A socket's reader stands for its other threads only if it was in the region for much of their time.
Count shared_total(const std::vector<ThreadRegion> &threads, std::size_t event) {
    Count sum;
    std::map<std::uint64_t, std::uint64_t> longest_readers_ns;  // by their sockets
    for (const ThreadRegion &thread : threads) {
        if (!thread.has_sockets) continue;
        sum += thread.row.counts[event];
        std::uint64_t &longest = longest_readers_ns[thread.sockets];
        longest = std::max(longest, thread.row.time_ns);
    }
    for (const ThreadRegion &thread : threads) {
        std::uint64_t read = 0, covered = 0;
        for (const auto &[sockets, time_ns] : longest_readers_ns) {
            read |= sockets;
            if (2 * time_ns >= thread.row.time_ns) covered |= sockets;
        }
        if ((thread.sockets & ~read) != 0) {
            return Count::missing(
                formatted("a socket had no reader: a thread that may run on several came second, or the run "
                          "has used up its {} readers; pin the threads, or mark fewer regions",
                          Region::most_readers));
        }
        if ((thread.sockets & ~covered) != 0) {
            return Count::missing(
                "the thread that read a socket was in the region for under half as long as another there; "
                "mark the region for all threads, with hwtally_marker_start_process");
        }
    }
    return sum;
}

}  // namespace

std::uint64_t Region::calls() const {
    std::uint64_t sum = 0;
    for (const ThreadRegion &thread : threads) sum += thread.calls;
    return sum;
}

Row Region::total() const {
    if (known_total) return *known_total;
    Row sum;
    for (const ThreadRegion &thread : threads) sum.add_concurrent(thread.row);
    for (const std::size_t event : shared_events) sum.counts[event] = shared_total(threads, event);
    return sum;
}

std::uint64_t Region::exclusive_ns() const {
    std::uint64_t longest = 0;
    for (const ThreadRegion &thread : threads) longest = std::max(longest, thread.exclusive_ns);
    return longest;
}

std::optional<double> Region::imbalance() const {
    const double sum = summed_time_ns(*this);
    if (threads.size() < 2 || sum == 0) return std::nullopt;
    return static_cast<double>(total().time_ns * threads.size()) / sum - 1;
}

bool MarkedGroup::is_too_short(const Region &region) const {
    const auto &cost = region.covers_process ? process_cost : thread_cost;
    if (!cost) return false;
    const double pair_ns = static_cast<double>(cost->time_ns) / cost_pairs;
    return pair_ns * static_cast<double>(region.calls()) > largest_trusted_share * summed_time_ns(region);
}

}  // namespace hwtally
