#include "daemon/sources/shared_source.hpp"

#include <algorithm>
#include <thread>

#include "common/saturating.hpp"

namespace hwtally::daemon {
namespace {

// The kernel does not tell how many counters a unit has. Each has two, and as many as one group needs.
std::set<EventPart::Unit> find_crowded_units(const std::vector<SharedPart> &parts) {
    std::map<EventPart::Unit, std::set<Encoding>> wanted;
    std::map<EventPart::Unit, std::size_t> room;
    std::map<std::pair<EventPart::Unit, std::size_t>, std::size_t> needed;  // by each group
    for (const SharedPart &shared : parts) {
        if (shared.is_energy) continue;
        const EventPart::Unit unit = shared.part->unit();
        wanted[unit].insert(shared.part->encoding);
        room[unit] = std::max({room[unit], ++needed[{unit, shared.group}], std::size_t{2}});
    }
    std::set<EventPart::Unit> crowded;
    for (const auto &[unit, encodings] : wanted) {
        if (encodings.size() > room[unit]) crowded.insert(unit);
    }
    return crowded;
}

}  // namespace

SharedSource::SharedSource(const SourceContext &context, std::span<const GroupPlan> plans,
                           const std::vector<int> &cpus, Turns turns)
    : context_(context), turns_(turns) {
    const std::vector<SharedPart> parts = shared_parts(plans, cpus);
    for (const SharedPart &part : parts) uses_.push_back({part});
    if (turns == Turns::ignored) crowded_units_ = find_crowded_units(parts);
    if (!cpus.empty()) set_cpus(cpus);
}

void SharedSource::set_cpus(const std::vector<int> &cpus) {
    cpus_ = cpus;
    for (Use &use : uses_) {
        const auto first = std::ranges::find_if(cpus, [&](int cpu) { return use.part->sees(cpu); });
        use.cpu = first == cpus.end() ? -1 : *first;
    }
}

std::size_t SharedSource::descriptors() const {
    if (!room_) return uses_.size();
    return std::ranges::count_if(uses_, [this](const Use &use) {
        return use.cpu >= 0 && 2 * cpus_.size() >= use.part->cpus.size();  // or it is hardly held
    });
}

bool SharedSource::has_energy() const {
    return std::ranges::any_of(uses_, &Use::is_energy);
}

void SharedSource::open() {
    for (Use &use : uses_) use.counter = context_.shared.acquire(*use.part, use.is_energy);
}

void SharedSource::Use::begin() {
    if (is_energy) {
        watch = counter->watch();
    } else {
        turn_began = counter->read();
    }
}

void SharedSource::start() {
    if (has_energy()) {
        const auto same_tick = context_.shared.hold_ticks();
        for (Use &use : uses_) {
            if (use.is_energy) use.begin();
        }
    }
    for (Use &use : uses_) {
        if (!use.is_energy && turns_ == Turns::ignored) use.begin();
    }
}

void SharedSource::set_room(const std::vector<int> &cpus, const CounterRoom &room) {
    if (cpus != cpus_) set_cpus(cpus);
    room_ = room;
}

void SharedSource::fit_room(std::size_t group, const CounterRoom &room) {
    using State = CounterReading::State;
    is_yielding_ = false;
    // The last turn's counters make room first.
    for (Use &use : uses_) {
        const bool has_turn = use.group == group || !crowded_units_.contains(use.part->unit());
        use.state = use.cpu < 0                                             ? State::unused
                    : !context_.jobs.covers(room.held_cpus, use.part->cpus) ? State::withheld
                    : !has_turn || room.yields(*use.part)                   ? State::waiting
                                                                            : State::open;
        is_yielding_ |= use.state == State::waiting && has_turn;
        if (use.state != State::open) use = {SharedPart(use), use.cpu, use.state};
    }
    for (Use &use : uses_) {
        if (use.state != State::open || use.counter) continue;
        use.counter = context_.shared.acquire(*use.part, use.is_energy);
        use.begin();
    }
}

void SharedSource::begin_turn(std::size_t group) {
    if (room_) fit_room(group, *room_);
    for (Use &use : uses_) {
        if (turns_ == Turns::taken && use.group == group && !use.is_energy && use.counter) use.begin();
    }
}

void SharedSource::end_turn(std::size_t group) {
    for (Use &use : uses_) {
        if (turns_ == Turns::ignored || use.group != group || use.is_energy) continue;
        use.earlier_turns = use.sample();
        use.turn_began.reset();
    }
}

void SharedSource::estimate_overruns(std::span<const std::chrono::nanoseconds> overruns, Snapshot &last) {
    constexpr std::chrono::milliseconds window(20);
    std::map<std::size_t, SharedSample> firsts;
    for (std::size_t place = 0; place < uses_.size(); ++place) {
        const Use &use = uses_[place];
        if (!use.is_energy && overruns[use.group].count() > 0) firsts[place] = use.counter->read();
    }
    if (!firsts.empty()) std::this_thread::sleep_for(window);
    for (const auto &[place, first] : firsts) {
        const SharedSample background = uses_[place].counter->read() - first;
        Snapshot::Overrun &overrun = last.overruns[place];
        overrun.ns = overruns[uses_[place].group].count();
        if (background.running_ns == 0) continue;
        overrun.estimate = static_cast<double>(background.raw) * static_cast<double>(overrun.ns) /
                           static_cast<double>(background.running_ns);
    }
}

void SharedSource::release() {
    for (Use &use : uses_) use = {SharedPart(use), use.cpu, use.state};
}

SharedSample SharedSource::Use::sample() const {
    if (watch) return counter->seen_by(*watch);
    return turn_began ? earlier_turns + (counter->read() - *turn_began) : earlier_turns;
}

CounterReading SharedSource::Use::read() const {
    const SharedSample now = sample();
    return {.group = group,
            .event = event,
            .cpu = cpu,
            .state = state,
            .saturations = static_cast<std::uint32_t>(now.saturations),
            .raw = now.raw,
            .running_ns = now.running_ns,
            .missed_ns = saturating_sub(now.enabled_ns, now.running_ns)};
}

void SharedSource::plan_visits(std::size_t, CpuTasks &tasks) {
    for (Use &use : uses_) {
        if (use.counter && !use.is_energy)
            tasks[use.part->home_cpu].emplace_back([&use] { use.visited = use.read(); });
    }
}

Snapshot SharedSource::read(const ReadRequest &request) {
    Snapshot snapshot;
    snapshot.counters.reserve(uses_.size());
    if (!request.selects) {
        for (Use &use : uses_) {
            snapshot.counters.push_back(use.visited ? *use.visited : use.read());
            if (use.visited) use.visited.reset();
        }
        return snapshot;
    }
    const auto add_selected = [&](bool is_energy) {
        for (const Use &use : uses_) {
            if (use.is_energy == is_energy && request.selects(use.group, use.part->home_cpu))
                snapshot.counters.push_back(use.read());
        }
    };
    add_selected(false);
    if (!has_energy()) return snapshot;
    // A socket that was a tick ahead would weigh too much in the mean power.
    const auto same_tick = context_.shared.hold_ticks();
    add_selected(true);
    return snapshot;
}

}  // namespace hwtally::daemon
