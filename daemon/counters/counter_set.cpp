#include "daemon/counters/counter_set.hpp"

#include <algorithm>

namespace hwtally::daemon {
namespace {

std::uint64_t excess(std::uint64_t amount, std::uint64_t over) {
    return amount > over ? amount - over : 0;
}

// Two events on one thread are switched in and out one after the other, so their times differ a little
// even when neither ever waited.
std::uint64_t excess_beyond_skew(std::uint64_t reference_ns, std::uint64_t ns) {
    return excess(reference_ns, ns) > reference_ns / 1000 ? reference_ns - ns : 0;
}

Row empty_row(const GroupPlan &plan, int cpu) {
    Row row{.cpu = cpu};
    for (const Event &event : plan.events) {
        row.counts.push_back(event.obstacle ? Count::missing(event.obstacle->what()) : Count());
    }
    return row;
}

}  // namespace

CounterSet::CounterSet(PerfEvent &perf, std::vector<GroupPlan> plans, Scope scope)
    : perf_(&perf), plans_(std::move(plans)), scope_(std::move(scope)) {}

// A session of TIME alone opens nothing, and so works without perf_event.
bool CounterSet::has_clocks() const {
    return scope_.kind != TargetKind::cpus &&
           std::ranges::any_of(plans_, [](const GroupPlan &plan) { return !plan.kernel_groups.empty(); });
}

bool CounterSet::needs_reference(const GroupPlan &plan) const {
    return has_site_clocks() && std::ranges::any_of(plan.kernel_groups, [&](const EventSet &set) {
               return plan.is_multiplexed(set);
           });
}

std::size_t CounterSet::descriptors_per_target() const {
    std::size_t per_site = has_site_clocks() ? 1 : 0;
    for (const GroupPlan &plan : plans_) {
        per_site += needs_reference(plan) ? 1 : 0;
        for (const EventSet &set : plan.kernel_groups) per_site += set.size();
    }
    return per_site * std::max<std::size_t>(scope_.cpus.size(), 1) + (has_clocks() ? 1 : 0);
}

CounterSet::Site CounterSet::open_site(KernelGroup::Place place) {
    auto start = scope_.kind == TargetKind::command ? KernelGroup::Start::on_exec : KernelGroup::Start::later;
    Site site;
    if (has_site_clocks()) site.clock.emplace(*perf_, std::span(&dummy_event, 1), place, start);
    for (const GroupPlan &plan : plans_) {
        OpenGroup &group = site.groups.emplace_back();
        if (needs_reference(plan)) group.reference.emplace(*perf_, std::span(&dummy_event, 1), place, start);
        for (const EventSet &set : plan.kernel_groups) {
            group.kernel_groups.emplace_back(*perf_, plan.encodings_of(set), place, start);
        }
        start = KernelGroup::Start::later;
    }
    return site;
}

void CounterSet::add_target(pid_t tid) {
    const bool inherit = scope_.kind != TargetKind::cpus;
    Target target;
    if (has_clocks()) {
        target.clock.emplace(
            *perf_, std::span(&dummy_event, 1), KernelGroup::Place{tid, -1, inherit},
            scope_.kind == TargetKind::command ? KernelGroup::Start::on_exec : KernelGroup::Start::later);
    }
    for (const int cpu : scope_.cpus.empty() ? std::vector{-1} : scope_.cpus) {
        target.sites.push_back(open_site({tid, cpu, inherit}));
    }
    targets_.push_back(std::move(target));
}

void CounterSet::remove_all_targets() {
    targets_.clear();
    latest_ = {};
}

// What is compared with others is switched on after them, and off and read before them. Its time is then
// never the longer one merely because of the order of the calls.
void CounterSet::set_clocks_enabled(bool enabled) {
    for (Target &target : targets_) {
        if (target.clock && !enabled) target.clock->set_enabled(false);
        for (Site &site : target.sites) {
            if (site.clock) site.clock->set_enabled(enabled);
        }
        if (target.clock && enabled) target.clock->set_enabled(true);
    }
}

void CounterSet::set_group_enabled(std::size_t group, bool enabled) {
    for (Target &target : targets_) {
        for (Site &site : target.sites) {
            auto &[reference, kernel_groups] = site.groups.at(group);
            if (reference && !enabled) reference->set_enabled(false);
            for (KernelGroup &kernel_group : kernel_groups) kernel_group.set_enabled(enabled);
            if (reference && enabled) reference->set_enabled(true);
        }
    }
}

bool CounterSet::awaits_exec() const {
    return scope_.kind == TargetKind::command && std::ranges::all_of(targets_, [](const Target &target) {
               return target.clock && target.clock->read().running_ns == 0;
           });
}

void CounterSet::read_site(const Site &site, Snapshot &snapshot) const {
    for (std::size_t g = 0; g < plans_.size(); ++g) {
        const auto &[reference, kernel_groups] = site.groups[g];
        const std::uint64_t reference_ns = reference ? reference->read().running_ns : 0;
        for (std::size_t k = 0; k < kernel_groups.size(); ++k) {
            const auto values = kernel_groups[k].read();
            std::uint64_t missed_ns = excess(values.enabled_ns, values.running_ns);
            if (reference)
                missed_ns = std::min(missed_ns, excess_beyond_skew(reference_ns, values.running_ns));
            if (!plans_[g].is_multiplexed(plans_[g].kernel_groups[k])) missed_ns = 0;
            for (const auto raw : values.counts)
                snapshot.counters.push_back({raw, values.running_ns, missed_ns});
        }
    }
}

Snapshot CounterSet::read() {
    Snapshot snapshot;
    std::uint64_t on_listed_cpus_ns = 0;
    for (const Target &target : targets_) {
        if (target.clock) snapshot.on_cpu_ns += target.clock->read().running_ns;
        for (const Site &site : target.sites) {
            if (site.clock) on_listed_cpus_ns += site.clock->read().running_ns;
            read_site(site, snapshot);
        }
    }
    if (has_site_clocks()) snapshot.elsewhere_ns = excess_beyond_skew(snapshot.on_cpu_ns, on_listed_cpus_ns);

    // Nothing may run backwards, or a difference would wrap.
    snapshot.on_cpu_ns = std::max(snapshot.on_cpu_ns, latest_.on_cpu_ns);
    snapshot.elsewhere_ns = std::max(snapshot.elsewhere_ns, latest_.elsewhere_ns);
    for (std::size_t i = 0; i < latest_.counters.size(); ++i) {
        auto &[raw, running_ns, missed_ns] = snapshot.counters.at(i);
        raw = std::max(raw, latest_.counters[i].raw);
        running_ns = std::max(running_ns, latest_.counters[i].running_ns);
        missed_ns = std::max(missed_ns, latest_.counters[i].missed_ns);
    }
    return latest_ = snapshot;
}

Reading CounterSet::between(const Snapshot &before, const Snapshot &after) const {
    Reading reading{.on_cpu_ns = after.on_cpu_ns - before.on_cpu_ns,
                    .elsewhere_ns = after.elsewhere_ns - before.elsewhere_ns};
    for (const GroupPlan &plan : plans_) {
        GroupReading &group = reading.groups.emplace_back(GroupReading{empty_row(plan, -1)});
        for (const int cpu : scope_.cpus) group.cpus.push_back(empty_row(plan, cpu));
    }
    std::size_t next = 0;
    for (std::size_t site = 0; next < after.counters.size(); ++site) {
        for (std::size_t g = 0; g < plans_.size(); ++g) {
            GroupReading &group = reading.groups[g];
            for (const EventSet &set : plans_[g].kernel_groups) {
                for (const std::size_t event : set) {
                    const auto from = before.counters.empty() ? Snapshot::Counter() : before.counters[next];
                    const auto &to = after.counters[next++];
                    const Count count = Count::of_counter(to.raw - from.raw, to.running_ns - from.running_ns,
                                                          to.missed_ns - from.missed_ns);
                    group.total.counts[event] += count;
                    if (!group.cpus.empty()) group.cpus[site % group.cpus.size()].counts[event] += count;
                }
            }
        }
    }
    return reading;
}

}  // namespace hwtally::daemon
