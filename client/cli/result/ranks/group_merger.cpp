#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/ranks/merge.hpp"
#include "client/cli/result/ranks/shared_sum.hpp"
#include "client/cli/result/timeline.hpp"
#include "groups/region_tree.hpp"

namespace hwtally::cli {
namespace {

bool can_be_summed(const ResultGroup &left, const ResultGroup &right) {
    const auto are_alike = [](const Figure &a, const Figure &b) {
        if (a.is_event != b.is_event || a.name != b.name) return false;
        if (!a.is_event) return a.unit == b.unit && a.formula == b.formula;
        return a.variables == b.variables && (a.mode.empty() || b.mode.empty() ||
                                              std::tie(a.unit, a.scale, a.mode, a.shared_by) ==
                                                  std::tie(b.unit, b.scale, b.mode, b.shared_by));
    };
    return left.name == right.name && std::ranges::equal(left.figures, right.figures, are_alike);
}

// One rank's part in a merged group.
struct RankGroup {
    Result *rank;
    ResultGroup *group;

    const Provenance &origin() const { return rank->origin; }
    RowId id() const { return {.rank = origin().rank.value_or(0), .name = origin().host}; }

    // A rank's own operations over the bytes of all ranks on its socket would be no figure, nor a roofline.
    static void withhold_mixed_metrics(const CountedGroup &counted, ResultRow &row) {
        Row raw = raw_row_of(row);
        raw.is_one_of_several_threads = true;
        row.values = evaluated(counted, raw).values;
    }

    void withhold_mixed_metrics() const {
        const CountedGroup counted = counted_group_of(*group);
        const auto withhold = [&](ResultRow &row) { withhold_mixed_metrics(counted, row); };
        rank->roofline = {};
        withhold(group->total);
        for (ResultRegion &region : group->regions) {
            withhold(region.total);
            std::ranges::for_each(region.total.parts, withhold);
        }
    }
};

// The same region in several ranks.
using RankRegions = std::vector<std::pair<const RankGroup *, ResultRegion *>>;

// The ranks that counted a group in the same way.
class GroupMerger {
  public:
    GroupMerger(const ResultGroup &first, std::size_t position, std::size_t rank_count)
        : position_(position),
          rank_count_(rank_count),
          merged_{first.name, first.summary, first.file, first.figures, first.constants} {}

    bool take(Result &rank, std::size_t position) {
        ResultGroup &other = rank.groups[position];
        if (position != position_ || !can_be_summed(merged_, other)) return false;
        members_.push_back({&rank, &other});
        for (std::size_t i = 0; i < merged_.event_count(); ++i) {
            if (merged_.figures[i].mode.empty()) merged_.figures[i] = other.figures[i];
        }
        std::erase_if(merged_.constants, [&](const auto &constant) {
            constexpr double clock_tolerance = 1e-3;
            const auto theirs = other.constants.find(constant.first);
            return theirs == other.constants.end() ||
                   std::abs(theirs->second - constant.second) > clock_tolerance * constant.second;
        });
        return true;
    }

    // number is its place among the merged groups.
    ResultGroup merge(std::size_t number, Timeline &timeline) && {
        counted_ = counted_group_of(merged_);
        merged_.figures = group_without_rows(counted_).figures;
        const std::set<std::size_t> with_neighbours = members_with_neighbours();
        for (const std::size_t member : with_neighbours) members_[member].withhold_mixed_metrics();
        for (std::size_t i = 0; i < members_.size(); ++i)
            add_samples(members_[i], with_neighbours.contains(i), number, timeline);

        std::vector<const ResultRow *> totals;
        for (const RankGroup &member : members_) totals.push_back(&member.group->total);
        Row all;
        for (const ResultRow *total : totals) all.add_concurrent(raw_row_of(*total));
        merged_.total = total_of(totals, all, [&](SharedSum &sum, std::size_t i) {
            sum.add_run(members_[i].origin(), *members_[i].group);
        });
        for (const RankGroup &member : members_) add_markers(member);
        merge_regions();
        for (const RankGroup &member : members_)
            add_rank(merged_.total, std::move(member.group->total), member);
        return std::move(merged_);
    }

  private:
    static void add_rank(ResultRow &total, ResultRow own, const RankGroup &member) {
        own.scope = Scope::rank;
        own.id = member.id();
        total.add(std::move(own));
    }

    // Ranks start at different moments, so their periods do not line up and are not summed.
    void add_samples(const RankGroup &member, bool has_neighbours, std::size_t number,
                     Timeline &timeline) const {
        if (!member.rank->has_samples()) return;
        const CountedGroup counted = counted_group_of(*member.group);
        const auto add = [&](Sample sample) {
            sample.group = number;
            sample.total.id.rank = member.id().rank;
            sample.total.parts.clear();
            if (has_neighbours) RankGroup::withhold_mixed_metrics(counted, sample.total);
            timeline.add(sample);
        };
        timeline.begin_series();
        member.rank->for_each_sample(add, position_);
    }

    // Those that see a shared count together with another.
    std::set<std::size_t> members_with_neighbours() const {
        std::set<std::size_t> found;
        for (std::size_t event = 0; event < counted_.meanings.size(); ++event) {
            if (counted_.meanings[event].shared_by.empty()) continue;
            std::map<Domains::value_type, std::size_t> first_users;
            for (std::size_t i = 0; i < members_.size(); ++i) {
                const Provenance &origin = members_[i].origin();
                for (const auto &domain :
                     domains_of(origin.host, members_[i].group->figures[event], origin.cpus)) {
                    if (const auto [first, is_new] = first_users.try_emplace(domain, i); !is_new)
                        found.insert({first->second, i});
                }
            }
        }
        return found;
    }

    ResultRow total_of(const std::vector<const ResultRow *> &rows, Row sum,
                       const std::function<void(SharedSum &, std::size_t)> &add_shared) const {
        for (std::size_t event = 0; event < counted_.meanings.size(); ++event) {
            if (counted_.meanings[event].shared_by.empty()) continue;
            SharedSum shared(event);
            for (std::size_t i = 0; i < rows.size(); ++i) add_shared(shared, i);
            sum.counts[event] = shared.total();
        }
        ResultRow total = evaluated(counted_, sum.of_some(members_.size(), rank_count_));
        if (std::ranges::any_of(rows, [](const ResultRow *row) { return row->time_s.has_value(); }))
            total.time_s = seconds_of(sum.time_ns);
        return total;
    }

    // The cheapest pair of markers stands for all.
    void add_markers(const RankGroup &member) {
        const auto &theirs = member.group->markers;
        if (!theirs) return;
        MarkerFacts &facts = merged_.markers ? *merged_.markers : merged_.markers.emplace();
        for (const ResultRow &cost : member.group->total.parts) {
            if (cost.scope != Scope::pair_cost && cost.scope != Scope::process_pair_cost) continue;
            const auto least = std::ranges::find(merged_.total.parts, cost.scope, &ResultRow::scope);
            if (least == merged_.total.parts.end()) {
                merged_.total.add(cost);
            } else if (cost.time_s < least->time_s) {
                *least = cost;
            }
        }
        if (!theirs->total_covers) return;
        auto &covered = facts.total_covers ? *facts.total_covers : facts.total_covers.emplace();
        for (const RowId &id : *theirs->total_covers) covered.emplace_back(id).rank = member.id().rank;
    }

    // Only the ranks of one host share a clock, so hosts are taken to work side by side.
    std::uint64_t wall_ns_of(const RankRegions &regions) const {
        constexpr Interval any_time{0, INT64_MAX};
        std::map<std::string, std::pair<std::vector<ThreadTimes>, std::size_t>> hosts;
        for (const auto &[member, region] : regions) {
            const Row row = raw_row_of(region->total);
            const auto threads = region->total.rows(Scope::thread);
            const int cpu = threads.front().id.cpu;
            const bool has_one_cpu =
                std::ranges::all_of(threads, [&](const auto &each) { return each.id.cpu == cpu; });
            const double most_ns = region->covers_process ? 1e18
                                                          : static_cast<double>(row.time_ns) *
                                                                static_cast<double>(threads.size());
            const double on_cpu_ns = std::min({cpu_time_ns(row, counted_.meanings), most_ns, 1e18});
            auto &[times, cpus] = hosts[member->origin().host];
            times.push_back({region->span.value_or(any_time), row.time_ns,
                             static_cast<std::uint64_t>(on_cpu_ns), has_one_cpu ? cpu : -1});
            cpus = member->group->markers ? member->group->markers->host_cpus.value_or(0) : 0;
        }
        std::uint64_t longest = 0;
        for (const auto &[name, host] : hosts)
            longest = std::max(longest, wall_time(host.first, host.second));
        return longest;
    }

    // Calls, exclusive time and imbalance are over the threads of all ranks.
    void summarise_threads(ResultRegion &region) const {
        MarkedGroup costs;
        for (const ResultRow &cost : merged_.total.parts) {
            (cost.scope == Scope::pair_cost ? costs.thread_cost : costs.process_cost) =
                raw_row_of(cost, MarkedGroup::cost_pairs);
        }
        Region times{.covers_process = region.covers_process,
                     .wall_ns = nanoseconds_of(region.total.time_s.value_or(0))};
        for (const ResultRow &thread : region.total.rows(Scope::thread)) {
            times.threads.push_back({.calls = thread.calls,
                                     .exclusive_ns = nanoseconds_of(thread.exclusive_s),
                                     .row = {nanoseconds_of(thread.time_s.value_or(0))}});
        }
        summarise(costs, times, region.total);
    }

    void merge_region(const RankRegions &regions, ResultRegion &merged) const {
        std::vector<const ResultRow *> totals;
        // A rank without a turn, or without counters, is made up for as a thread is.
        Region ranks{.wall_ns = wall_ns_of(regions)};
        for (std::size_t event = 0; event < counted_.meanings.size(); ++event) {
            if (!counted_.meanings[event].shared_by.empty()) ranks.shared_events.insert(event);
        }
        for (const auto &[member, region] : regions) {
            totals.push_back(&region->total);
            const Row row = raw_row_of(region->total);
            const bool had_turn = row.counts.empty() || row.counts.front().code != ReasonCode::no_turn;
            ranks.threads.push_back({.row = row, .had_turn = had_turn});
        }
        merged.total = total_of(totals, ranks.total(), [&](SharedSum &sum, std::size_t i) {
            sum.add_region(regions[i].first->origin(), *regions[i].first->group, *regions[i].second);
        });
        for (const auto &[member, region] : regions) {
            for (ResultRow &thread : std::exchange(region->total.parts, {}))
                merged.total.add(std::move(thread)).id.rank = member->id().rank;
        }
        for (const auto &[member, region] : regions)
            add_rank(merged.total, std::move(region->total), *member);
        summarise_threads(merged);
    }

    void merge_regions() {
        std::map<std::pair<std::string, bool>, std::size_t> known;
        std::vector<RankRegions> sources;
        RegionLinker linker(merged_.regions);
        const auto place_of = [&](const ResultRegion &region) {
            const auto [entry, is_new] =
                known.try_emplace({region.name, region.covers_process}, known.size());
            if (is_new) merged_.regions.push_back({region.name, region.covers_process});
            sources.resize(known.size());
            return entry->second;
        };
        for (const RankGroup &member : members_) {
            std::vector<ResultRegion> &regions = member.group->regions;
            for (ResultRegion &region : regions) {
                const std::size_t at = place_of(region);
                sources[at].emplace_back(&member, &region);
                if (region.has_other_parents) merged_.regions[at].has_other_parents = true;
                merged_.regions[at].active.add(region.active);
            }
            for (const ResultRegion &region : regions) {
                if (region.parent) linker.set_parent(place_of(region), place_of(regions[*region.parent]));
            }
        }
        for (std::size_t at = 0; at < sources.size(); ++at) merge_region(sources[at], merged_.regions[at]);
    }

    std::size_t position_;  // among each rank's groups
    std::size_t rank_count_;
    ResultGroup merged_;
    CountedGroup counted_;
    std::vector<RankGroup> members_;
};

}  // namespace

std::vector<ResultGroup> merge_groups(std::vector<Result> &ranks, std::size_t rank_count,
                                      Timeline &timeline) {
    std::vector<GroupMerger> mergers;
    for (Result &rank : ranks) {
        for (std::size_t g = 0; g < rank.groups.size(); ++g) {
            if (std::ranges::none_of(mergers, [&](GroupMerger &merger) { return merger.take(rank, g); }))
                mergers.emplace_back(rank.groups[g], g, rank_count).take(rank, g);
        }
    }
    std::vector<ResultGroup> groups;
    groups.reserve(mergers.size());
    for (GroupMerger &merger : mergers) groups.push_back(std::move(merger).merge(groups.size(), timeline));
    for (Result &rank : ranks) rank.groups.clear();
    return groups;
}

}  // namespace hwtally::cli
