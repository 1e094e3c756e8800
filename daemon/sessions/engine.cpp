#include "daemon/sessions/engine.hpp"

#include <algorithm>
#include <random>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/planning/free_counters.hpp"
#include "daemon/planning/planner.hpp"
#include "daemon/policy/ownership.hpp"
#include "daemon/sources/refusals.hpp"
#include "daemon/threads/yield.hpp"

namespace hwtally::daemon {

namespace {

// The groups' limits on this CPU, and how to get the shared counts that are missing.
Notes notes_on(const std::vector<GroupPlan> &plans) {
    Notes notes;
    const auto add = [&](const Note &note) { add_notes(notes, {note}); };
    for (const GroupPlan &plan : plans) {
        add_notes(notes, notes_with("group_limit", plan.counted.group.notes));
        for (const Event &event : plan.events) {
            if (event.is_shared() && !event.obstacle) {
                add({"shared_counts",
                     formatted("shared counts are those of a whole {}, with whatever else ran there",
                               event.shared_by)});
            }
            if (!event.source.empty() && !event.obstacle)
                add({"direct_counters",
                     formatted("{} is read directly from {}, as the kernel has no driver for it", event.pmu,
                               event.source)});
            if (!event.obstacle || !event.is_beyond_cores()) continue;
            add({"missing_shared_counts",
                 formatted("for the rest of {}: {}", plan.counted.group.name, event.obstacle->remedy())});
        }
    }
    return notes;
}

std::string shortage_note(const std::vector<Competitor> &competitors, const Node &node) {
    return formatted("the cores' counters ran out: some are held by {}",
                     holders_of_counters(competitors, node));
}

// Kernel groups that are only multiplexed with each other fill the time between them.
bool was_starved(const GroupPlan &plan, const Row &total) {
    constexpr double least_filled = 0.95;
    std::map<std::vector<int>, double> filled;  // by kind of core
    for (const PackedGroup &packed : plan.kernel_groups) {
        const Count &count = total.counts[packed.events.front()];
        if (packed.is_multiplexed) filled[packed.cpus] += count.missed_ns == 0 ? 1 : count.value().coverage;
    }
    return std::ranges::any_of(filled, [](const auto &kind) { return kind.second < least_filled; });
}

// For which sessions compete, unlike software events and energy.
bool takes_hardware_counters(const GroupPlan &plan) {
    return std::ranges::any_of(plan.events, [](const Event &event) {
        return !event.obstacle && (event.is_shared() ? !event.is_energy() : event.is_multiplexed());
    });
}

// Gives a note if the periods had to be lengthened.
std::optional<std::string> fit_to_quota(Periods &periods, const CounterSet &counters, uid_t uid,
                                        Quotas &quotas) {
    constexpr auto none = std::chrono::nanoseconds::max();
    const auto asked = std::min(counters.plans().size() > 1 ? periods.rotation : none,
                                periods.sample.count() > 0 ? periods.sample : none);
    auto granted = asked;
    periods.grant = quotas.take_for_timer(uid, counters.descriptors(), granted);
    if (granted == asked) return std::nullopt;
    periods.rotation = std::max(periods.rotation, granted);
    if (periods.sample.count() > 0) periods.sample = std::max(periods.sample, granted);
    return formatted(
        "the period is {} us, not {} us: the daemon reads only so many counters a second for one user",
        granted.count() / 1000, asked.count() / 1000);
}

// All of a group's hardware events together interrupt about twice as often as the clock.
std::uint32_t sampling_hz(const GroupPlan &plan, const ProfileRequest &profile, const Node &node) {
    const auto events = std::ranges::count_if(
        plan.events, [](const Event &event) { return !event.obstacle && event.is_multiplexed(); });
    if (events == 0) return 0;
    const auto most =
        parse_unsigned(read_setting(node.roots().proc + "/sys/kernel/perf_event_max_sample_rate"));
    const std::uint64_t hz = 2 * (std::chrono::seconds(1) / profile.period) / std::max<long>(events, 2);
    return std::clamp<std::uint64_t>(hz, 1, std::max<std::uint64_t>(most.value_or(hz), 1));
}

}  // namespace

using namespace std::chrono_literals;

Engine::Engine(PerfEvent &perf, const Node &node, const Configuration &configuration, Quotas &quotas)
    : perf_(perf),
      node_(node),
      configuration_(configuration),
      quotas_(quotas),
      probe_(perf),
      shared_(perf, configuration.energy_period),
      jobs_(configuration.jobs.system_cpus),
      cpus_(node, configuration.site_groups),
      planner_(cpus_.here(), configuration.policy, jobs_, probe_),
      catalog_(planner_, configuration.site_groups) {}

Catalog Engine::catalog_of(const std::string &arch) const {
    if (arch.empty()) return catalog_;
    return {Planner(cpus_.hypothetical(arch), configuration_.policy, jobs_, probe_),
            configuration_.site_groups};
}

Periods Engine::checked_periods(Periods periods) const {
    const auto by_default = std::max<std::chrono::nanoseconds>(100ms, configuration_.shortest_period);
    if (periods.rotation == 0ns) periods.rotation = periods.sample != 0ns ? periods.sample : by_default;
    for (const auto period : {periods.rotation, periods.sample}) {
        if (period != 0ns && (period < configuration_.shortest_period || period > 24h)) {
            throw Error(Fault::invalid, "the period is out of the daemon's range",
                        formatted("give one from {}us to 24h", configuration_.shortest_period.count()));
        }
    }
    return periods;
}

ProfileRequest Engine::checked_profile(const SessionRequest &request, const Caller &caller) const {
    if (auto refusal = refusal_to_sample(caller)) throw Error(*refusal);
    if (request.scope.kind != TargetKind::command || request.serves_markers || request.groups.size() > 1) {
        throw Error(Fault::invalid, "a profile is of a command, with one group and without markers",
                    "measure the rest in another run");
    }
    ProfileRequest profile = request.profile.value_or(ProfileRequest());
    if (profile.period < 100us || profile.stack_period < 1ms ||
        std::max(profile.period, profile.stack_period) > 10s) {
        throw Error(Fault::invalid, "the profile's periods are out of the daemon's range",
                    "sample every 100us to 10s, and stacks every 1ms to 10s");
    }
    profile.cpus = node_.checked_cpus(request.scope.cpus.empty() ? profile.cpus : request.scope.cpus);
    return profile;
}

std::vector<GroupPlan> Engine::plan_groups(const std::vector<GroupRequest> &groups, const Caller &caller,
                                           const Purpose &purpose, pid_t pid) const {
    if (groups.size() > most_groups) {
        throw Error(Fault::invalid, formatted("a session has more than {} groups", most_groups),
                    "count in several runs");
    }
    Catalog catalog = catalog_;
    catalog.set_purpose(purpose);
    const std::vector<int> &cpus = purpose.cpus;
    std::vector<GroupPlan> plans;
    plans.reserve(groups.size());
    for (const GroupRequest &group : groups) {
        yield_in_large_request(plans.size());
        plans.push_back(catalog.examine(group, caller));
    }
    if (plans.empty()) plans.push_back(catalog.overview(caller));
    const auto job = pid == 0 ? std::nullopt : jobs_.job_of(pid);
    for (GroupPlan &plan : plans) planner_.confine(plan, caller, cpus, job ? job->cpus : std::vector<int>());
    for (const GroupPlan &plan : plans) catalog_.require_countable(plan, caller);
    check_reading_size(plans, cpus.size());
    for (GroupPlan &plan : plans) catalog.planner().pack(plan);
    return plans;
}

GroupPlan Engine::plan_again(const GroupPlan &earlier) const {
    Group group = earlier.counted.group;
    for (GroupEvent &event : group.events) event.is_from_recipe = true;
    GroupPlan plan = planner_.examine_group(std::move(group), Caller{.uid = 0, .gid = 0});
    for (std::size_t i = 0; i < earlier.events.size(); ++i) {
        if (earlier.events[i].obstacle) plan.events[i].obstacle = earlier.events[i].obstacle;
    }
    planner_.pack(plan);
    return plan;
}

std::shared_ptr<const MarkerPlans> Engine::plan_markers(std::vector<GroupPlan> plans, const Scope &scope,
                                                        const Caller &caller) const {
    auto markers = std::make_shared<MarkerPlans>(std::move(plans));
    if (shared_parts(markers->plans, scope.cpus).empty()) return markers;
    try {
        markers->sockets = std::make_unique<SocketLocks>(
            sources(), markers->plans, scope.cpus, node_, [&](std::size_t descriptors) {
                return quotas_.take(caller.uid, Resource::descriptors, descriptors);
            });
    } catch (const OpenFailure &failure) {
        throw explain_refusal(failure.errno_value, Reach::whole_cpus, node_);
    }
    return markers;
}

std::optional<std::string> Engine::note_on_shortage(const Session &session, const Reading &reading) const {
    const Session::Facts &facts = session.facts();
    bool is_short = false;
    for (std::size_t g = 0; g < session.plans().size(); ++g)
        is_short |= was_starved(session.plans()[g], reading.groups[g].total);
    if (!is_short || !facts.competitors) return std::nullopt;
    const std::string note = shortage_note(claims_.competitors_met(*facts.competitors), node_);
    return std::ranges::count(facts.notes, note, &Note::text) == 0 ? std::optional(note) : std::nullopt;
}

std::optional<Error> Engine::objection_to(const Session &session, const Caller &caller) const {
    const Policy &policy = configuration_.policy;
    auto refusal = session.scope().kind == TargetKind::cpus
                       ? planner_.refusal_of_whole_cpus(caller, session.scope().cpus)
                       : policy.refusal(caller, Right::count_own, "counting a process");
    if (!refusal && session.facts().sampler) refusal = refusal_to_sample(caller);
    const auto &markers = session.facts().markers;
    for (const GroupPlan &plan : markers ? markers->plans : session.plans()) {
        for (const Event &event : plan.events) {
            if (!refusal && !event.obstacle)
                refusal = planner_.obstacle_in_policy(event, caller, &session.scope().cpus);
        }
    }
    return refusal;
}

std::shared_ptr<Session> Engine::open_session(const SessionRequest &request, const Caller &caller) const {
    const bool whole_cpus = request.scope.kind == TargetKind::cpus;
    Scope scope = request.scope;
    if (whole_cpus || !scope.cpus.empty()) scope.cpus = node_.checked_cpus(scope.cpus);
    const auto refusal = whole_cpus
                             ? planner_.obstacle_to_whole_cpus(caller, scope.cpus)
                             : configuration_.policy.refusal(caller, Right::count_own, "counting a process");
    if (refusal) throw Error(*refusal);
    Periods periods = checked_periods(request.periods);
    const auto profile = request.profile ? std::optional(checked_profile(request, caller)) : std::nullopt;
    Session::Facts facts{.delivery = request.delivery,
                         .grants = {quotas_.take(caller.uid, Resource::sessions, 1)}};

    std::optional<Process> process;
    if (!whole_cpus) {
        process = find_target(caller, request.pid);
        check_own(caller, *process);
        facts.target_pid = process->pid();
    }
    Purpose purpose{whole_cpus, request.serves_markers, scope.cpus};
    if (!request.yields) {
        purpose.competitors = claims_.competitors_of(facts.target_pid, scope.cpus);
        purpose.meets_collectors = claims_.has_collectors();
    }
    std::vector<GroupPlan> plans = plan_groups(request.groups, caller, purpose, facts.target_pid);
    facts.notes = notes_on(plans);
    // One may have come during the planning.
    if (std::ranges::any_of(plans, &GroupPlan::loses_to_others))
        facts.notes.push_back(
            {"counter_shortage", shortage_note(claims_.competitors_of(facts.target_pid, scope.cpus), node_)});
    const bool yields = request.yields && takes_hardware_counters(plans.front());
    Claims::Hold claim = yields ? nullptr : claims_.add(plans, facts.target_pid, scope.cpus);
    if (claim) facts.competitors = claim->met;
    if (request.serves_markers) {
        facts.markers = plan_markers(std::move(plans), scope, caller);
        plans = facts.markers->plans_of_session();
    }
    if (profile || request.serves_markers) {
        std::random_device chance;
        facts.token = std::uniform_int_distribution<std::uint64_t>(1)(chance);
    }
    if (profile) {
        // An event that threads inherit can write to a ring only if it is on one CPU.
        scope.sampling_hz = sampling_hz(plans[0], *profile, node_);
        if (scope.sampling_hz > 0) scope.cpus = profile->cpus;
        facts.grants.push_back(
            quotas_.take(caller.uid, Resource::descriptors, Sampler::descriptors(*profile, plans[0])));
    }
    CounterSet counters(sources(), std::move(plans), scope);
    facts.grants.push_back(quotas_.take(caller.uid, Resource::descriptors, counters.descriptors()));
    try {
        if (!yields) counters.sources().open();
    } catch (const OpenFailure &failure) {
        throw explain_refusal(failure.errno_value, Reach::whole_cpus, node_);
    }
    std::optional<TargetWatch> watch;
    try {
        if (process) {
            Attachment attachment = attach(counters.target(), *process, caller, quotas_);
            facts.grants.push_back(attachment.descriptors);
            std::ranges::move(attachment.descriptors_of_descendants, std::back_inserter(facts.grants));
            add_notes(facts.notes, notes_with("missed_threads", attachment.notes));
            if (profile) {
                facts.sampler = std::make_shared<Sampler>(perf_, *profile, process->pid(),
                                                          counters.plans()[0], counters.target());
                // Again: its number may have been reused, or it may have run a setuid program.
                if (!check_own(caller, *process)) throw OpenFailure{ESRCH};
            }
            if (counters.target().descriptors() > 0)
                watch.emplace(std::move(*process), std::move(attachment.descendants));
        } else {
            facts.grants.push_back(
                quotas_.take(caller.uid, Resource::descriptors, counters.target().descriptors_per_target()));
            counters.target().add_target(-1);
        }
    } catch (const OpenFailure &failure) {
        if (failure.errno_value == EACCES && process) {
            // The same events opened on the daemon's own thread, so it is the target that is out of reach.
            throw Error(Fault::denied, "the kernel does not let the daemon count this process",
                        "use a daemon that root runs, or one of the process's own user");
        }
        throw explain_refusal(failure.errno_value, whole_cpus ? Reach::whole_cpus : Reach::user_mode, node_);
    }
    if (auto note = fit_to_quota(periods, counters, caller.uid, quotas_))
        facts.notes.push_back({"longer_period", std::move(*note)});
    auto session = std::make_shared<Session>(std::move(counters), std::move(periods), std::move(facts),
                                             std::move(claim), std::move(watch));
    if (!yields) return session;
    try {
        claims_.add_collector(session, [collector = session.get()](const std::list<Claim> &claims) {
            collector->set_room(room_for_collectors(claims));
        });
    } catch (const OpenFailure &failure) {
        throw explain_refusal(failure.errno_value, Reach::whole_cpus, node_);
    }
    return session;
}

}  // namespace hwtally::daemon
