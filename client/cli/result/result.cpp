#include "client/cli/result/result.hpp"

#include <algorithm>
#include <set>

#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

void add_gaps(const JobNode &node, JobGaps &sum) {
    for (const JobGap &gap : node.gaps)
        sum.ns_by_cause[gap.cause] += saturating_sub(nanoseconds_of(gap.end_s), nanoseconds_of(gap.start_s));
    sum.elsewhere_ns += nanoseconds_of(node.elsewhere_s);
}

}  // namespace

JobGaps JobNode::summed_gaps() const {
    JobGaps sum;
    add_gaps(*this, sum);
    return sum;
}

JobGaps Job::summed_gaps() const {
    JobGaps sum;
    for (const JobNode &node : nodes) add_gaps(node, sum);
    return sum;
}

std::vector<std::string> MpiRun::hosts() const {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const Result &rank : ranks) {
        if (seen.insert(rank.origin.host).second) names.push_back(rank.origin.host);
    }
    return names;
}

const Result *MpiRun::find(int rank) const {
    const auto number_of = [](const Result &result) { return result.origin.rank.value_or(-1); };
    const auto found = std::ranges::lower_bound(ranks, rank, {}, number_of);
    return found != ranks.end() && number_of(*found) == rank ? &*found : nullptr;
}

std::optional<std::string> Result::warning_on_short_regions() const {
    constexpr std::size_t most_named = 5;
    std::set<std::string> names;
    for (const ResultGroup &group : groups) {
        for (const ResultRegion &region : group.regions) {
            if (region.total.is_too_short) names.insert(in_quotes(region.name));
        }
    }
    if (names.empty()) return std::nullopt;
    std::vector<std::string> named(names.begin(), names.end());
    if (named.size() > most_named) {
        named.resize(most_named);
        named.push_back(formatted("and {} more", names.size() - most_named));
    }
    return "the calls of these regions are too short to trust: " + joined(named, ", ");
}

bool Result::has_samples() const {
    return timeline && !timeline->empty();
}

void Result::for_each_sample(const std::function<void(const Sample &)> &visit,
                             std::optional<std::size_t> group) const {
    if (timeline) timeline->replay(groups, group, visit);
}

bool Result::has_unscaled_turns(const ResultGroup &group) const {
    const bool is_of_markers = group.markers && group.markers->host_cpus;
    return groups.size() > 1 && !is_of_markers && group.total.time_s < 0.9 * elapsed_s;
}

}  // namespace hwtally::cli
