#include "daemon/jobs/job_counters.hpp"

#include "common/saturating.hpp"
#include "daemon/sources/cgroup_source.hpp"

namespace hwtally::daemon {
namespace {

// A shared counter is wanted all the time, and not only while the job runs.
void add_to_cell(const CounterReading &added, const Event &event, bool is_new, std::uint64_t time_ns,
                 std::span<std::uint64_t> cell) {
    using State = CounterReading::State;
    if (added.state != State::open) {
        cell[added.state == State::withheld ? cell_withheld_ns : cell_missed_ns] += time_ns;
        return;
    }
    std::uint64_t missed_ns = added.missed_ns;
    // Opening can take 20 ms, in which a new counter is not yet enabled.
    if (is_new && event.is_shared())
        missed_ns = std::max(missed_ns, saturating_sub(time_ns, added.running_ns));
    cell[cell_raw] += added.raw;
    cell[cell_running_ns] += added.running_ns;
    cell[cell_missed_ns] += event.is_energy() ? time_ns : missed_ns;
    cell[cell_withheld_ns] += added.unseen_ns;
}

// Before Linux 6.2, a cgroup's clock jumps ahead at each switch to a thread that has counters of its own, as
// under a session. The cgroup's accounts lag by a tick, so they correct it only where it is far off.
double clock_correction(const Snapshot &now, Snapshot &before, std::uint64_t cpu_time_ns) {
    std::uint64_t busy_ns = 0;
    for (const auto &[cpu, ns] : now.busy_ns) busy_ns += ns - before.busy_ns[cpu];
    const bool is_far_off = busy_ns > cpu_time_ns + cpu_time_ns / 50 + 10'000'000;
    return is_far_off ? static_cast<double>(cpu_time_ns) / static_cast<double>(busy_ns) : 1;
}

}  // namespace

CounterRoom room_beside(const std::list<Claim> &claims, const CgroupPath &cgroup,
                        std::vector<int> held_cpus) {
    CounterRoom room{std::move(held_cpus)};
    for (const Claim &claim : claims) {
        if (!room.held_cpus.empty())
            room.claimed.insert(room.claimed.end(), claim.shared.begin(), claim.shared.end());
        if (claim.core_groups.empty() || (claim.pid != 0 && !claim.cgroups.lies_in(cgroup))) continue;
        room.yields_all_cpus |= claim.cpus.empty();
        room.yielded_cpus.insert(room.yielded_cpus.end(), claim.cpus.begin(), claim.cpus.end());
    }
    std::ranges::sort(room.yielded_cpus);
    return room;
}

JobCounters::JobCounters(const SourceContext &context, std::span<const GroupPlan> plans, const Cgroup &cgroup)
    : cgroup_(cgroup),
      accounted_ns_(cgroup.busy_ns()),
      plans_(plans),
      has_kernels_clock_(context.perf.gives_descriptors()),
      sources_(has_only_accounts(cgroup.place())
                   ? nullptr
                   : std::make_unique<CgroupSource>(context.perf, plans, cgroup.counted_folder()),
               context, plans, {}, Turns::ignored),
      collected_(sources_.all().size()) {}

void JobCounters::set_room(const std::vector<int> &cpus, const CounterRoom &room) {
    cpus_ = cpus;
    sources_.set_room(cpus, room);
}

// On v1, a process can join the job and not its cgroup of perf_event, as an adopted ssh session does. Its
// time is booked as missed. The accounts lag by a tick and have the interrupts' time, so a little is let
// pass.
std::uint64_t JobCounters::add_outsiders(std::span<stored::Span *const> spans,
                                         const std::map<int, std::uint64_t> &counted_ns) {
    const bool is_uncounted = has_only_accounts(cgroup_.place());
    std::uint64_t all_ns = 0;
    for (const auto &[cpu, now_ns] : cgroup_.busy_ns()) {
        const std::uint64_t inside_ns = counted_ns.contains(cpu) ? counted_ns.at(cpu) : 0;
        std::uint64_t &collected_ns = accounted_ns_[cpu];
        const std::uint64_t outside_ns = saturating_sub(now_ns, collected_ns + inside_ns);
        const bool is_little = !is_uncounted && outside_ns < inside_ns / 20 + 20'000'000;
        // Short looks keep what they have let pass, so that it adds up.
        collected_ns =
            is_little && inside_ns < 400'000'000 ? std::min(collected_ns + inside_ns, now_ns) : now_ns;
        if (is_little || !std::ranges::binary_search(cpus_, cpu)) continue;
        all_ns += outside_ns;
        for (std::size_t g = 0; g < plans_.size(); ++g) {
            const std::vector<Event> &events = plans_[g].events;
            const auto width = static_cast<int>(events.size() * cell_parts);
            const int row = row_for(*spans[g], cpu, width);
            spans[g]->mutable_busy_ns()->at(row) += outside_ns;
            for (int e = 0; std::cmp_less(e, events.size()); ++e) {
                if (!events[e].is_shared())
                    spans[g]->mutable_cells()->at(row * width + e * cell_parts + cell_missed_ns) +=
                        outside_ns;
            }
        }
    }
    return all_ns;
}

std::uint64_t JobCounters::collect(stored::Turn &turn, std::uint64_t time_ns,
                                   std::optional<std::uint64_t> cpu_time_ns) {
    // All reads first: if one fails, the time is a gap, and nothing of it may have been added.
    std::vector<Snapshot> snapshots;
    snapshots.reserve(collected_.size());
    for (const auto &source : sources_.all()) snapshots.push_back(source->read({}));

    std::vector<stored::Span *> spans(plans_.size(), turn.mutable_span());
    for (stored::Span &span : *turn.mutable_off_turn()) spans.at(span.group()) = &span;
    const auto width_of = [&](std::size_t group) {
        return static_cast<int>(plans_[group].events.size() * cell_parts);
    };
    std::uint64_t all_busy_ns = 0;
    std::map<int, std::uint64_t> counted_ns;
    for (std::size_t s = 0; s < snapshots.size(); ++s) {
        Snapshot &before = collected_[s];
        const Snapshot &now = snapshots[s];
        const double factor = cpu_time_ns && has_kernels_clock_ && is_yielding()
                                  ? clock_correction(now, before, *cpu_time_ns)
                                  : 1;
        const auto corrected = [factor](std::uint64_t ns) {
            return factor == 1 ? ns : static_cast<std::uint64_t>(factor * static_cast<double>(ns));
        };
        for (const auto &[cpu, ns] : now.busy_ns) {
            const std::uint64_t busy_ns = corrected(ns - before.busy_ns[cpu]);
            all_busy_ns += busy_ns;
            if (cgroup_.place().is_v1()) counted_ns[cpu] = busy_ns;
            for (std::size_t g = 0; g < plans_.size(); ++g) {
                const int row = row_for(*spans[g], cpu, width_of(g));
                spans[g]->mutable_busy_ns()->at(row) += busy_ns;
            }
        }
        for (std::size_t place = 0; place < now.counters.size(); ++place) {
            CounterReading added = now.since(before, place);
            added.missed_ns = corrected(added.missed_ns);
            if (added.state == CounterReading::State::unused) continue;
            stored::Span &span = *spans[added.group];
            const int first = row_for(span, added.cpu, width_of(added.group)) * width_of(added.group) +
                              static_cast<int>(added.event * cell_parts);
            add_to_cell(added, plans_[added.group].events[added.event], !before.is_open(place), time_ns,
                        {&span.mutable_cells()->at(first), cell_parts});
        }
    }
    collected_ = std::move(snapshots);
    return all_busy_ns + add_outsiders(spans, counted_ns);
}

}  // namespace hwtally::daemon
