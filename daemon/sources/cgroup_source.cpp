#include "daemon/sources/cgroup_source.hpp"

#include "common/saturating.hpp"

namespace hwtally::daemon {
namespace {

// A pair, which falls apart when the kernel drops the counters of a CPU that goes offline. One event would
// just stand still.
constexpr std::array job_clock{dummy_event, dummy_event};

}  // namespace

CgroupSource::CgroupSource(PerfEvent &perf, std::span<const GroupPlan> plans, int cgroup)
    : perf_(perf), plans_(plans), cgroup_(cgroup) {
    for (const GroupPlan &plan : plans) events_ += plan.events.size();
}

void CgroupSource::set_room(const std::vector<int> &cpus, const CounterRoom &room) {
    cpus_ = cpus;
    room_ = room;
}

std::size_t CgroupSource::descriptors() const {
    std::size_t descriptors = job_clock.size() * cpus_.size();
    for (const GroupPlan &plan : plans_) {
        for (const PackedGroup &packed : plan.kernel_groups) {
            descriptors += packed.events.size() *
                           std::ranges::count_if(cpus_, [&](int cpu) { return packed.runs_on(cpu); });
        }
    }
    return descriptors;
}

std::span<CounterReading> CgroupSource::totals_of(int cpu) {
    return std::span(totals_.counters).subspan(first_places_.at(cpu), events_);
}

CgroupSource::PerCpu CgroupSource::open_on_cpu(int cpu) {
    using State = CounterReading::State;
    const KernelGroup::Place place{.cpu = cpu, .cgroup = cgroup_};
    if (first_places_.try_emplace(cpu, totals_.counters.size()).second)
        totals_.counters.resize(totals_.counters.size() + events_);
    totals_.busy_ns[cpu] = 0;
    auto total = totals_of(cpu).begin();
    std::vector<std::vector<Packed>> groups;
    for (std::uint32_t g = 0; g < plans_.size(); ++g) {
        for (std::uint32_t e = 0; e < plans_[g].events.size(); ++e)
            *total++ = {g, e, cpu, plans_[g].events[e].is_shared() ? State::unused : State::open};
        auto &group = groups.emplace_back();
        for (const PackedGroup &packed : plans_[g].kernel_groups) {
            if (!packed.runs_on(cpu)) continue;
            group.push_back({packed,
                             KernelGroup(perf_, packed.encodings, place, KernelGroup::Start::later),
                             {0, 0, std::vector<std::uint64_t>(packed.events.size())}});
        }
    }
    return {KernelGroup(perf_, job_clock, place, KernelGroup::Start::later), std::move(groups)};
}

// If the job was on the CPU when its counters were opened, Linux 6.12 lets its times stand still until it has
// left once, and a busy job may never. They do move on whenever an event is added there.
void CgroupSource::catch_up(int cpu, PerCpu &on_cpu) const {
    if (on_cpu.has_live_clock) return;
    const std::uint64_t before_ns = on_cpu.clock.read().running_ns;
    const KernelGroup added(perf_, {&dummy_event, 1}, {.cpu = cpu, .cgroup = cgroup_},
                            KernelGroup::Start::now);
    const std::uint64_t after_ns = on_cpu.clock.read().running_ns;
    on_cpu.has_live_clock = after_ns == before_ns || on_cpu.clock.read().running_ns > after_ns;
}

// Before Linux 6.2, hardware and software events leave a CPU apart when the cgroup does, and the kind that
// began last leaves first. Its enabled time runs on meanwhile, as if it were multiplexed. So software begins
// last.
void CgroupSource::arrange_on_cpu(PerCpu &on_cpu, std::size_t group, bool is_yielded) {
    on_cpu.is_yielding = false;
    const auto set = [&](bool hardware, bool is_wanted) {
        for (std::size_t g = 0; g < on_cpu.groups.size(); ++g) {
            for (Packed &packed : on_cpu.groups[g]) {
                if (packed.plan.is_multiplexed != hardware) continue;
                const bool is_on = is_wanted && (!hardware || g == group);
                packed.is_waiting = hardware && !is_on;
                on_cpu.is_yielding |= packed.is_waiting && g == group;
                if (std::exchange(packed.is_on, is_on) != is_on) packed.counters.set_enabled(is_on);
            }
        }
    };
    set(true, !is_yielded);
    const auto uses_hardware = [](const Packed &packed) {
        return packed.plan.is_multiplexed && packed.is_on;
    };
    if (std::ranges::any_of(on_cpu.groups[group], uses_hardware)) {
        set(false, false);
        on_cpu.clock.set_enabled(false);
    }
    on_cpu.clock.set_enabled(true);
    set(false, true);
}

void CgroupSource::end_turn_on_cpu(int cpu, PerCpu &on_cpu, std::size_t group) const {
    catch_up(cpu, on_cpu);
    for (Packed &packed : on_cpu.groups[group]) {
        if (packed.plan.is_multiplexed && std::exchange(packed.is_on, false))
            packed.counters.set_enabled(false);
    }
}

void CgroupSource::end_turn(std::size_t group) {
    for (auto &[cpu, on_cpu] : per_cpu_) {
        if (!on_cpu.has_next_turn) end_turn_on_cpu(cpu, on_cpu, group);
    }
}

void CgroupSource::plan_visits(std::size_t next, CpuTasks &tasks) {
    for (auto &entry : per_cpu_) {
        tasks[entry.first].emplace_back([this, next, &entry] {
            auto &[cpu, on_cpu] = entry;
            next == group_ ? catch_up(cpu, on_cpu) : end_turn_on_cpu(cpu, on_cpu, group_);
            read_cpu(cpu, on_cpu, on_cpu.clock.read().running_ns);
            on_cpu.is_read = true;
            if (next == group_) return;
            arrange_on_cpu(on_cpu, next, room_.yields(cpu));
            on_cpu.has_next_turn = true;
        });
    }
}

void CgroupSource::begin_turn(std::size_t group) {
    if (group != group_) end_turn(group_);
    group_ = group;
    is_yielding_ = false;
    std::erase_if(per_cpu_, [this](const auto &on_cpu) {
        if (std::ranges::binary_search(cpus_, on_cpu.first)) return false;
        std::ranges::fill(totals_of(on_cpu.first), CounterReading{.state = CounterReading::State::unused});
        totals_.busy_ns.erase(on_cpu.first);
        return true;
    });
    for (const int cpu : cpus_) {
        if (!per_cpu_.contains(cpu)) per_cpu_.emplace(cpu, open_on_cpu(cpu));
        PerCpu &on_cpu = per_cpu_.at(cpu);
        on_cpu.is_held = std::ranges::binary_search(room_.held_cpus, cpu);
        if (!std::exchange(on_cpu.has_next_turn, false)) arrange_on_cpu(on_cpu, group, room_.yields(cpu));
        is_yielding_ |= on_cpu.is_yielding;
    }
}

// A cgroup's event is enabled only while the cgroup is on its CPU, so its times tell the multiplexing.
void CgroupSource::read_group(PerCpu &on_cpu, std::size_t group, std::uint64_t busy_ns,
                              std::span<CounterReading> totals) const {
    for (Packed &packed : on_cpu.groups[group]) {
        KernelGroup::Values now = packed.is_waiting ? packed.last : packed.counters.read();
        const std::uint64_t running_ns = saturating_sub(now.running_ns, packed.last.running_ns);
        const std::uint64_t lag_ns =
            saturating_sub(saturating_sub(now.enabled_ns, packed.last.enabled_ns), running_ns);
        // Another job's events on the CPU can undo the order that arrange_on_cpu() sets.
        const bool has_waited =
            packed.plan.is_multiplexed && lag_ns > (on_cpu.is_held ? 0 : running_ns / 500);
        const std::uint64_t missed_ns = packed.is_waiting ? busy_ns : has_waited ? lag_ns : 0;
        for (std::size_t i = 0; i < now.counts.size(); ++i) {
            CounterReading &total = totals[packed.plan.events[i]];
            total.raw += saturating_sub(now.counts[i], packed.last.counts[i]);
            total.running_ns += running_ns;
            total.missed_ns += missed_ns;
        }
        packed.last = std::move(now);
    }
    const std::vector<Event> &events = plans_[group].events;
    for (std::size_t e = 0; e < events.size(); ++e) {
        if (std::ranges::binary_search(events[e].blind_cpus, totals[e].cpu)) totals[e].unseen_ns += busy_ns;
    }
}

void CgroupSource::read_cpu(int cpu, PerCpu &on_cpu, std::uint64_t clock_ns) {
    std::uint64_t &all_busy_ns = totals_.busy_ns.at(cpu);
    const std::uint64_t busy_ns = saturating_sub(clock_ns, all_busy_ns);
    all_busy_ns += busy_ns;
    std::span<CounterReading> totals = totals_of(cpu);
    for (std::size_t g = 0; g < plans_.size() && busy_ns > 0; ++g) {
        read_group(on_cpu, g, busy_ns, totals);
        totals = totals.subspan(plans_[g].events.size());
    }
}

Snapshot CgroupSource::read(const ReadRequest &) {
    std::vector<std::pair<int, std::uint64_t>> clocks_ns;
    for (auto &[cpu, on_cpu] : per_cpu_) {
        if (std::exchange(on_cpu.is_read, false)) continue;
        catch_up(cpu, on_cpu);
        clocks_ns.emplace_back(cpu, on_cpu.clock.read().running_ns);
    }
    for (const auto &[cpu, clock_ns] : clocks_ns) read_cpu(cpu, per_cpu_.at(cpu), clock_ns);
    return totals_;
}

}  // namespace hwtally::daemon
