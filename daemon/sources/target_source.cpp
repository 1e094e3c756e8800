#include "daemon/sources/target_source.hpp"

#include <algorithm>
#include <set>

#include "common/saturating.hpp"
#include "daemon/threads/yield.hpp"

namespace hwtally::daemon {
namespace {

// Two events on one thread are switched in and out one after the other, so their times differ a little
// even when neither ever waited.
std::uint64_t lag_beyond_skew(std::uint64_t reference_ns, std::uint64_t ns) {
    return saturating_sub(reference_ns, ns) > reference_ns / 1000 ? reference_ns - ns : 0;
}

// When a CPU goes offline, the kernel drops the counters of that whole CPU for good. A lone event then just
// stands still; only a group of several shows it, by falling apart.
bool needs_offline_detector(std::span<const GroupPlan> plans, const Scope &scope, int cpu) {
    std::size_t largest = 0;
    for (const GroupPlan &plan : plans) {
        for (const PackedGroup &packed : plan.kernel_groups) {
            if (packed.runs_on(cpu)) largest = std::max(largest, packed.events.size());
        }
    }
    return scope.kind == TargetKind::cpus && largest == 1;
}

constexpr std::array offline_detector{dummy_event, dummy_event};

constexpr std::array growing_fields{&CounterReading::raw, &CounterReading::running_ns,
                                    &CounterReading::missed_ns, &CounterReading::unseen_ns};

}  // namespace

TargetSource::TargetSource(PerfEvent &perf, std::span<const GroupPlan> plans, Scope scope)
    : perf_(perf), plans_(plans), scope_(std::move(scope)), is_armed_(scope_.kind == TargetKind::command) {}

// A session of TIME alone opens nothing, and so works without perf_event.
bool TargetSource::has_clocks() const {
    return scope_.kind != TargetKind::cpus &&
           std::ranges::any_of(plans_, [](const GroupPlan &plan) { return !plan.kernel_groups.empty(); });
}

std::vector<int> TargetSource::reference_cpus(const GroupPlan &plan, int open_cpu) const {
    if (std::ranges::none_of(plan.kernel_groups, &PackedGroup::is_multiplexed)) return {};
    std::set<int> of_kinds;
    for (const PackedGroup &packed : plan.kernel_groups) {
        of_kinds.insert(packed.cpus.begin(), packed.cpus.end());
        for (const std::size_t event : packed.events) {
            of_kinds.insert(plan.events[event].blind_cpus.begin(), plan.events[event].blind_cpus.end());
        }
    }
    if (open_cpu < 0) return {of_kinds.begin(), of_kinds.end()};
    return has_cpu_clocks() || !of_kinds.empty() ? std::vector{open_cpu} : std::vector<int>();
}

std::size_t TargetSource::descriptors_per_target() const {
    std::size_t descriptors = has_clocks() ? 1 : 0;
    for (const int cpu : open_cpus()) {
        descriptors += has_cpu_clocks() ? 1 : 0;
        descriptors += needs_offline_detector(plans_, scope_, cpu) ? offline_detector.size() : 0;
        for (const GroupPlan &plan : plans_) {
            descriptors += reference_cpus(plan, cpu).size();
            for (const PackedGroup &packed : plan.kernel_groups) {
                if (cpu < 0 || packed.runs_on(cpu)) descriptors += packed.events.size();
            }
        }
    }
    return descriptors;
}

TargetSource::PerCpu TargetSource::open_on_cpu(KernelGroup::Place place) {
    auto start = scope_.kind == TargetKind::command ? KernelGroup::Start::on_exec : KernelGroup::Start::later;
    PerCpu on_cpu{place.cpu};
    if (has_cpu_clocks()) on_cpu.clock.emplace(perf_, std::span(&dummy_event, 1), place, start);
    // A clock that never runs.
    if (needs_offline_detector(plans_, scope_, place.cpu))
        on_cpu.clock.emplace(perf_, offline_detector, place, start);
    for (const GroupPlan &plan : plans_) {
        if (place.cpu < 0 && scope_.kind == TargetKind::command) yield_in_large_request(on_cpu.groups.size());
        OpenGroup &group = on_cpu.groups.emplace_back();
        for (const int cpu : reference_cpus(plan, place.cpu)) {
            group.references.push_back(
                {cpu, KernelGroup(perf_, std::span(&dummy_event, 1),
                                  {place.tid, cpu, place.inherit, place.leaves_out_children}, start)});
        }
        for (const PackedGroup &packed : plan.kernel_groups) {
            auto &kernel_group = group.kernel_groups.emplace_back();
            if (place.cpu < 0 || packed.runs_on(place.cpu))
                kernel_group.emplace(perf_, packed.encodings, place, start);
        }
        start = KernelGroup::Start::later;
    }
    return on_cpu;
}

void TargetSource::add_target(pid_t tid) {
    const bool inherit = scope_.kind != TargetKind::cpus;
    Target target;
    if (has_clocks()) {
        target.clock.emplace(
            perf_, std::span(&dummy_event, 1),
            KernelGroup::Place{tid, -1, inherit, scope_.leaves_out_children},
            scope_.kind == TargetKind::command ? KernelGroup::Start::on_exec : KernelGroup::Start::later);
    }
    for (const int cpu : open_cpus()) {
        target.per_cpu.push_back(
            open_on_cpu({tid, cpu, inherit, scope_.leaves_out_children, -1, scope_.sampling_hz}));
    }
    targets_.push_back(std::move(target));
}

void TargetSource::keep_targets(std::size_t count) {
    while (targets_.size() > count) targets_.pop_back();
}

bool TargetSource::is_readable_from(std::size_t first) const {
    try {
        Readings unused;
        for (const Target &target : std::span(targets_).subspan(first)) {
            for (const PerCpu &on_cpu : target.per_cpu) read_on_cpu(on_cpu, unused, {});
        }
        return true;
    } catch (const Error &) {
        return false;
    }
}

// What is compared with others is switched on after them, and off and read before them. Its time is then
// never the longer one merely because of the order of the calls.
void TargetSource::set_clocks_enabled(bool enabled) {
    for (Target &target : targets_) {
        if (target.clock && !enabled) target.clock->set_enabled(false);
        for (PerCpu &on_cpu : target.per_cpu) {
            if (on_cpu.clock && target.clock) on_cpu.clock->set_enabled(enabled);
        }
        if (target.clock && enabled) target.clock->set_enabled(true);
    }
}

void TargetSource::switch_on_cpu(PerCpu &on_cpu, std::size_t index, bool enabled) const {
    OpenGroup &group = on_cpu.groups.at(index);
    const auto switch_references = [&] {
        for (Reference &reference : group.references) reference.clock.set_enabled(enabled);
    };
    if (!enabled) switch_references();
    for (std::size_t k = 0; k < group.kernel_groups.size(); ++k) {
        const bool yields = plans_[index].kernel_groups[k].is_multiplexed && room_.yields(on_cpu.cpu);
        if (auto &kernel_group = group.kernel_groups[k]) kernel_group->set_enabled(enabled && !yields);
    }
    if (enabled) switch_references();
}

void TargetSource::set_group_enabled(std::size_t group, bool enabled) {
    enabled_group_ = enabled ? std::optional(group) : std::nullopt;
    for (Target &target : targets_) {
        for (PerCpu &on_cpu : target.per_cpu) {
            if (!on_cpu.groups.empty()) switch_on_cpu(on_cpu, group, enabled);
        }
    }
}

void TargetSource::set_room(const std::vector<int> & /*cpus*/, const CounterRoom &room) {
    room_ = room;
    if (enabled_group_) set_group_enabled(*enabled_group_, true);
}

void TargetSource::start() {
    if (!is_armed_) set_clocks_enabled(true);
}

void TargetSource::begin_turn(std::size_t group) {
    if (!std::exchange(is_armed_, false)) set_group_enabled(group, true);
}

bool TargetSource::awaits_exec() const {
    return scope_.kind == TargetKind::command && std::ranges::all_of(targets_, [](const Target &target) {
               return target.clock && target.clock->read().running_ns == 0;
           });
}

std::vector<std::pair<std::size_t, int>> TargetSource::sampling_events(int cpu) const {
    std::vector<std::pair<std::size_t, int>> events;
    const std::vector<PerCpu> &per_cpu = targets_.front().per_cpu;
    const auto on_cpu = std::ranges::find(per_cpu, cpu, &PerCpu::cpu);
    for (std::size_t k = 0; on_cpu != per_cpu.end() && k < plans_[0].kernel_groups.size(); ++k) {
        const auto &kernel_group = on_cpu->groups[0].kernel_groups[k];
        if (!kernel_group) continue;
        for (const auto &[position, event] : kernel_group->sampling_events())
            events.emplace_back(plans_[0].kernel_groups[k].events[position], event);
    }
    return events;
}

void TargetSource::read_group(const PerCpu &on_cpu, std::uint32_t index, Readings &readings,
                              const RetryPause &pause) const {
    const GroupPlan &plan = plans_[index];
    const OpenGroup &group = on_cpu.groups[index];
    std::vector<std::uint64_t> reference_ns;
    reference_ns.reserve(group.references.size());
    for (const Reference &reference : group.references)
        reference_ns.push_back(reference.clock.read(pause).running_ns);
    const auto time_where = [&](const auto &is_included) {
        std::uint64_t ns = 0;
        for (std::size_t r = 0; r < reference_ns.size(); ++r)
            ns += is_included(group.references[r].cpu) ? reference_ns[r] : 0;
        return ns;
    };
    for (std::size_t k = 0; k < group.kernel_groups.size(); ++k) {
        const PackedGroup &packed = plan.kernel_groups[k];
        const auto &kernel_group = group.kernel_groups[k];
        const auto values = kernel_group
                                ? kernel_group->read(pause)
                                : KernelGroup::Values{0, 0, std::vector<std::uint64_t>(packed.events.size())};
        std::uint64_t missed_ns =
            packed.is_multiplexed ? saturating_sub(values.enabled_ns, values.running_ns) : 0;
        if (!reference_ns.empty()) {
            const std::uint64_t could_run_ns = time_where([&](int cpu) { return packed.runs_on(cpu); });
            missed_ns = std::min(missed_ns, lag_beyond_skew(could_run_ns, values.running_ns));
        }
        for (std::size_t i = 0; i < packed.events.size(); ++i) {
            const auto &blind = plan.events[packed.events[i]].blind_cpus;
            readings.push_back(
                {.group = index,
                 .event = static_cast<std::uint32_t>(packed.events[i]),
                 .cpu = on_cpu.cpu,
                 .raw = values.counts[i],
                 .running_ns = values.running_ns,
                 .missed_ns = missed_ns,
                 .unseen_ns = time_where([&](int cpu) { return std::ranges::binary_search(blind, cpu); })});
        }
    }
}

std::uint64_t TargetSource::read_on_cpu(const PerCpu &on_cpu, Readings &readings,
                                        const RetryPause &pause) const {
    const std::uint64_t clock_ns = on_cpu.clock ? on_cpu.clock->read(pause).running_ns : 0;
    for (std::uint32_t g = 0; g < plans_.size(); ++g) read_group(on_cpu, g, readings, pause);
    return clock_ns;
}

void TargetSource::reopen_whole_cpu(PerCpu &on_cpu) {
    on_cpu.clock.reset();
    on_cpu.groups.clear();
    try {
        PerCpu fresh = open_on_cpu({-1, on_cpu.cpu});
        if (enabled_group_) switch_on_cpu(fresh, *enabled_group_, true);
        if (fresh.clock) on_cpu.clock.emplace(std::move(*fresh.clock));
        on_cpu.groups = std::move(fresh.groups);
    } catch (const OpenFailure &) {
        return;  // it is still offline
    }
}

// first is the place of that CPU's counters in a snapshot.
void TargetSource::note_outage(PerCpu &on_cpu, std::size_t first) const {
    ++on_cpu.outages;
    on_cpu.earlier.clear();
    for (std::uint32_t g = 0; g < plans_.size(); ++g) {
        for (const PackedGroup &packed : plans_[g].kernel_groups) {
            for (const std::size_t event : packed.events) {
                CounterReading last{g, static_cast<std::uint32_t>(event), on_cpu.cpu};
                if (!latest_.counters.empty()) last = latest_.counters[first + on_cpu.earlier.size()];
                last.outages = packed.runs_on(on_cpu.cpu) ? on_cpu.outages : 0;
                on_cpu.earlier.push_back(last);
            }
        }
    }
}

void TargetSource::read_whole_cpu(PerCpu &on_cpu, Readings &readings) {
    const std::size_t first = readings.size();
    bool is_intact = !on_cpu.groups.empty();
    try {
        if (is_intact) read_on_cpu(on_cpu, readings, {});
    } catch (const Error &error) {
        if (error.fault() != Fault::wrong_state) throw;
        is_intact = false;
    }
    if (!is_intact) {
        note_outage(on_cpu, first);
        readings.resize(first);
        readings.insert(readings.end(), on_cpu.earlier.begin(), on_cpu.earlier.end());
        return reopen_whole_cpu(on_cpu);
    }
    for (std::size_t i = 0; i < on_cpu.earlier.size(); ++i) {
        readings[first + i].outages = on_cpu.earlier[i].outages;
        for (const auto field : growing_fields) readings[first + i].*field += on_cpu.earlier[i].*field;
    }
}

std::vector<int> TargetSource::cpus_with_outages() const {
    std::vector<int> cpus;
    if (scope_.kind != TargetKind::cpus) return cpus;
    for (const PerCpu &on_cpu : targets_.front().per_cpu) {
        if (on_cpu.outages > 0) cpus.push_back(on_cpu.cpu);
    }
    std::ranges::sort(cpus);
    return cpus;
}

Snapshot TargetSource::read(const ReadRequest &request) {
    Snapshot snapshot;
    snapshot.counters.reserve(latest_.counters.size());
    std::uint64_t on_listed_cpus_ns = 0;
    for (Target &target : targets_) {
        if (target.clock) snapshot.on_cpu_ns += target.clock->read(request.pause).running_ns;
        for (PerCpu &on_cpu : target.per_cpu) {
            if (scope_.kind == TargetKind::cpus) {
                read_whole_cpu(on_cpu, snapshot.counters);
            } else {
                on_listed_cpus_ns += read_on_cpu(on_cpu, snapshot.counters, request.pause);
            }
        }
    }
    if (has_cpu_clocks()) snapshot.elsewhere_ns = lag_beyond_skew(snapshot.on_cpu_ns, on_listed_cpus_ns);

    // Nothing may run backwards, or a difference would be counted twice.
    snapshot.on_cpu_ns = std::max(snapshot.on_cpu_ns, latest_.on_cpu_ns);
    snapshot.elsewhere_ns = std::max(snapshot.elsewhere_ns, latest_.elsewhere_ns);
    for (std::size_t i = 0; i < latest_.counters.size(); ++i) {
        CounterReading &now = snapshot.counters.at(i);
        for (const auto field : growing_fields) now.*field = std::max(now.*field, latest_.counters[i].*field);
    }
    return latest_ = snapshot;
}

}  // namespace hwtally::daemon
