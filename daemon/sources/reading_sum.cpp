#include "daemon/sources/reading_sum.hpp"

#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/plausibility.hpp"

namespace hwtally::daemon {
namespace {

Row empty_row(const GroupPlan &plan, int cpu, std::uint64_t time_ns) {
    Row row{.time_ns = time_ns, .cpu = cpu};
    for (const Event &event : plan.events) {
        row.counts.push_back(event.obstacle ? Count::missing(event.obstacle->what()) : Count());
    }
    return row;
}

// What an event missed on cores that lack it can't be told from what it counted on the others.
void withhold_unseen(const Event &event, std::uint64_t unseen_ns, Count &count) {
    if (unseen_ns <= count.running_ns / 1000) return;
    count =
        Count::missing(formatted("it ran on {}, whose kind of core lacks the event; keep it on {} "
                                 "with -C, or count only there with -c",
                                 cpus_text(event.blind_cpus), range_list(event.parts.front().cpus)));
}

}  // namespace

ReadingSum::ReadingSum(std::span<const GroupPlan> plans, const Scope &scope,
                       std::span<const std::uint64_t> times, std::chrono::nanoseconds energy_period)
    : plans_(plans), scope_(scope), energy_period_(energy_period) {
    if (!scope.cpus.empty()) rows_.resize(std::ranges::max(scope.cpus) + 1);
    for (std::size_t row = 0; row < scope.cpus.size(); ++row) rows_[scope.cpus[row]] = row;
    for (std::size_t g = 0; g < plans.size(); ++g) {
        GroupReading &group = reading_.groups.emplace_back(GroupReading{empty_row(plans[g], -1, times[g])});
        since_start_.push_back(group.total);
        for (const int cpu : scope.cpus) group.cpus.push_back(empty_row(plans[g], cpu, times[g]));
    }
}

Row *ReadingSum::row_of(const CounterReading &counter) {
    return counter.cpu < 0 ? nullptr : &reading_.groups[counter.group].cpus[rows_[counter.cpu]];
}

// The ticks of the energy timer fit neither a run's ends nor a group's turns. So energy is the mean power
// between ticks, times the row's time.
Count ReadingSum::shared_count(const CounterReading &added, Snapshot::Overrun overrun) const {
    const GroupPlan &plan = plans_[added.group];
    const std::uint64_t time_ns = reading_.groups[added.group].total.time_ns;
    if (added.saturations > 0) return impossible_count("the counter has saturated");
    if (plan.events[added.event].is_energy()) {
        if (added.running_ns > 0) return Count::stretched(added.raw, added.running_ns, time_ns);
        return Count::missing(formatted("too short: the daemon reads energy only every {} ms",
                                        energy_period_ / std::chrono::milliseconds(1)));
    }
    Count count = within_limit(shared_counter_count(added.raw, added.running_ns, added.missed_ns),
                               plan.counted.meanings[added.event]);
    if (overrun.ns == 0 || !count.reason.empty()) return count;
    // The coverage is the target's share of the time in which the counter ran.
    count = count.at_least(time_ns, time_ns + overrun.ns);
    count.missed_estimate =
        std::max(count.missed_estimate - overrun.estimate, -static_cast<double>(count.raw));
    return count;
}

void ReadingSum::add(const Snapshot &before, const Snapshot &after) {
    reading_.on_cpu_ns += after.on_cpu_ns - before.on_cpu_ns;
    reading_.elsewhere_ns += after.elsewhere_ns - before.elsewhere_ns;
    for (std::size_t place = 0; place < after.counters.size(); ++place) {
        const CounterReading added = after.since(before, place), &whole = after.counters[place];
        const GroupPlan &plan = plans_[added.group];
        const bool is_shared = plan.events[added.event].is_shared();
        const auto overrun = after.overruns.find(place);
        const Count count =
            is_shared
                ? shared_count(added, overrun == after.overruns.end() ? Snapshot::Overrun() : overrun->second)
                : within_limit(Count::of_counter(added.raw, added.running_ns, added.missed_ns),
                               plan.counted.meanings[added.event]);
        for (Row *row : {&reading_.groups[added.group].total, row_of(added)}) {
            if (row == nullptr) continue;
            row->counts[added.event] += count;
            if (is_shared) shared_cells_.emplace(row, added.event);
            if (added.unseen_ns > 0) unseen_ns_[{added.group, {row, added.event}}] += added.unseen_ns;
        }
        if (!is_shared)
            since_start_[added.group].counts[added.event] +=
                Count::of_counter(whole.raw, whole.running_ns, 0);
        if (added.outages > 0) outages_.push_back(added);
    }
}

// Nothing is estimated for that time, in most of which the CPU may have been offline.
void ReadingSum::add_outage(const CounterReading &counter) {
    Row &row = *row_of(counter);
    Count &count = row.counts[counter.event];
    const Count lost{.missed_ns = saturating_sub(row.time_ns, count.running_ns + count.missed_ns)};
    for (Count *sum : {&count, &reading_.groups[counter.group].total.counts[counter.event]}) {
        *sum += lost;
        if (sum->running_ns == 0) *sum += Count::missing("lost: the CPU went offline");
    }
}

void ReadingSum::explain_shared_gaps(std::size_t group, std::size_t event) {
    const Event &shared = plans_[group].events[event];
    GroupReading &rows = reading_.groups[group];
    const bool is_seen = shared_cells_.contains({&rows.total, event});
    const Count gap = is_seen ? counted_in_another_row(shared)
                              : Count::missing(formatted("no counter of {} sees these CPUs", shared.pmu));
    if (!is_seen) rows.total.counts[event] = gap;
    for (Row &row : rows.cpus) {
        if (!shared_cells_.contains({&row, event})) row.counts[event] = gap;
    }
}

Reading ReadingSum::finish() && {
    for (const CounterReading &counter : outages_) add_outage(counter);
    for (const auto &[place, ns] : unseen_ns_) {
        const auto [row, event] = place.second;
        withhold_unseen(plans_[place.first].events[event], ns, row->counts[event]);
    }
    for (std::size_t g = 0; g < plans_.size(); ++g) {
        const GroupPlan &plan = plans_[g];
        for (std::size_t e = 0; e < plan.events.size(); ++e) {
            if (plan.events[e].is_shared() && !plan.events[e].obstacle) explain_shared_gaps(g, e);
        }
        if (scope_.kind == TargetKind::cpus) continue;  // a whole CPU may be idle
        withhold_dead_counts(reading_.groups[g].total, since_start_[g], plan.counted.meanings);
        for (Row &row : reading_.groups[g].cpus)
            withhold_dead_counts(row, since_start_[g], plan.counted.meanings);
    }
    return std::move(reading_);
}

}  // namespace hwtally::daemon
