#include "groups/regions.hpp"

#include <algorithm>

namespace hwtally {
namespace {

double summed_time_ns(const Region &region) {
    double sum = 0;
    for (const ThreadRegion &thread : region.threads) sum += static_cast<double>(thread.row.time_ns);
    return sum;
}

}  // namespace

std::uint64_t Region::calls() const {
    std::uint64_t sum = 0;
    for (const ThreadRegion &thread : threads) sum += thread.calls;
    return sum;
}

Row Region::total() const {
    Row sum;
    for (const ThreadRegion &thread : threads) sum.add_concurrent(thread.row);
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
