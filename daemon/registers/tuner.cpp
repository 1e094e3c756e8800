#include "daemon/registers/tuner.hpp"

#include <algorithm>
#include <set>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/messages/encode.hpp"

namespace hwtally::daemon {
namespace {

bool is_frequency_change(const Change &change) {
    return std::ranges::count(frequency_changes, change.name) != 0;
}

// Features in capitals, and all else without.
std::vector<Change> normalized(const google::protobuf::RepeatedPtrField<v1::Change> &asked) {
    if (asked.empty() || asked.size() > Tuner::most_changes) {
        throw Error(Fault::invalid, formatted("a lease has {} changes", asked.size()),
                    formatted("give from 1 to {}", Tuner::most_changes));
    }
    std::set<std::string> seen;
    std::vector<Change> changes;
    for (const v1::Change &written : asked) {
        Change &change = changes.emplace_back(Change{lowercase(written.name()), lowercase(written.value())});
        for (char &letter : change.name) {
            if (letter >= 'a' && letter <= 'z' && !is_frequency_change(change)) letter -= 'a' - 'A';
        }
        if (!seen.insert(change.name).second)
            throw Error(Fault::invalid, in_quotes(change.name) + " is changed twice",
                        "name each setting once");
        if (const auto number = parse_unsigned(change.value)) change.value = std::to_string(*number);
    }
    return changes;
}

std::optional<Error> failure_of(const std::function<void()> &attempt) {
    try {
        attempt();
        return std::nullopt;
    } catch (const Error &error) {
        return error;
    }
}

std::vector<int> allowed_cpus_of(const std::optional<Process> &process) {
    const std::string status = process ? process->status() : "";
    return parse_range_list(proc_field(status, "Cpus_allowed_list")).value_or(std::vector<int>());
}

}  // namespace

Tuner::Tuner(Hardware &hardware, JobTable &jobs, const Quotas &quotas)
    : hardware_(hardware),
      access_(hardware.access),
      configuration_(hardware.configuration),
      jobs_(jobs),
      leases_(hardware.access, hardware.undo_log, quotas) {
    if (!configuration_.is_private) leases_.recover();
}

std::vector<int> Tuner::checked_cpus(const google::protobuf::RepeatedField<std::uint32_t> &asked) const {
    auto cpus = access_.node().checked_cpus({asked.begin(), asked.end()});
    std::ranges::sort(cpus);
    return cpus;
}

std::vector<ClockDomain> Tuner::uncore_clocks(const std::vector<int> &cpus) const {
    return daemon::uncore_clocks(access_, cpus, originals(), hardware_.obstacle_to_reading);
}

OriginalLookup Tuner::originals() const {
    return [this](const Knob &knob) { return leases_.original_of(knob); };
}

std::optional<Error> Tuner::obstacle_to_tuning(const Caller &caller) const {
    if (hardware_.obstacle_to_changing) return hardware_.obstacle_to_changing;
    return configuration_.policy.refusal(caller, Right::tune, "changing prefetchers and frequencies");
}

std::vector<Setting> Tuner::settings_for(const std::vector<int> &cpus,
                                         const std::vector<Change> &changes) const {
    std::map<Knob, Setting> by_knob;
    const auto add = [&](std::vector<Setting> settings) {
        for (Setting &setting : settings) {
            Setting &known = by_knob[setting.knob];
            if (known.wanted.empty() || !setting.wanted.empty()) known = std::move(setting);
        }
    };
    // A prefetcher's own name goes over "all".
    std::vector<Change> ordered = changes, of_frequency;
    std::ranges::stable_partition(ordered, [](const Change &change) { return change.name == "ALL"; });
    for (const Change &change : ordered) {
        if (is_frequency_change(change)) {
            of_frequency.push_back(change);
        } else {
            add(feature_settings(access_, cpus, change));
        }
    }
    add(frequency_settings(access_, cpus, of_frequency, originals()));

    std::vector<Setting> settings;
    for (auto &entry : by_knob) settings.push_back(std::move(entry.second));
    if (settings.empty())
        throw Error(Fault::unsupported, "these CPUs have no turbo to switch off", "leave it out");
    require_writable(access_, settings.front().knob);
    return settings;
}

void Tuner::set_term(Lease &lease, const v1::BeginLeaseRequest &request, const Caller &caller) const {
    using namespace std::chrono_literals;
    constexpr std::chrono::seconds longest_of_admin = 24h * 366;
    const auto duration = decode_duration(request.duration_ns());
    const bool is_usual = request.term() == v1::TERM_USUAL;
    if ((request.term() == v1::TERM_TIME) != (duration > 0ns))
        throw Error(Fault::invalid, "a lease for a time needs a duration, and no other has one",
                    "give both or neither");
    const auto job = jobs_.job_of(caller.pid);
    lease.term = !is_usual ? static_cast<Term>(request.term()) : job ? Term::job : Term::time;
    if (lease.term == Term::job) {
        if (!job) {
            throw Error(Fault::not_found, "this process is in no job that the daemon knows",
                        "give a program or a time; 'hwtally job list' shows the jobs");
        }
        lease.job = job->id;
        lease.job_started_ns = job->started_unix_ns;
    }
    if (lease.term == Term::lasting)
        configuration_.policy.require(caller, Right::administer, "a lasting change");
    if (lease.term != Term::time) return;
    const auto longest = configuration_.policy.allows(caller, Right::administer)
                             ? longest_of_admin
                             : configuration_.registers.longest_lease;
    if (duration > longest) {
        throw Error(Fault::denied, formatted("you may hold a lease for at most {} s", longest.count()),
                    "give a shorter time, or the program that needs the change");
    }
    const auto now = Lease::Clock::now();
    const auto usual = std::min<std::chrono::seconds>(configuration_.registers.usual_lease, longest);
    lease.deadline = now + (is_usual ? usual : duration);
    if (is_usual) lease.latest_deadline = now + longest;
}

std::optional<Error> Tuner::objection_to(const Lease &lease) const {
    const Caller holder = lease.holder();
    if (auto obstacle = obstacle_to_tuning(holder)) return obstacle;
    const std::vector<JobInfo> jobs = jobs_.running();
    if (lease.term == Term::job &&
        std::ranges::count(jobs, lease.job_started_ns, &JobInfo::started_unix_ns) == 0)
        return Error(Fault::wrong_state, "its job has ended", "give a program or a time");
    if (configuration_.policy.allows(holder, Right::administer)) return std::nullopt;
    const std::vector<int> cpus = lease.cpus();
    for (const JobInfo &job : jobs) {
        std::vector<int> taken;
        // Not just the held ones, or any job that overlaps it would take its protection away.
        std::ranges::set_intersection(cpus, job.cpus, std::back_inserter(taken));
        if (job.uid == lease.uid || !job.has_rights || taken.empty()) continue;
        return Error(
            Fault::denied,
            formatted("the change reaches {}, which another user's job holds", cpus_text(taken)),
            "choose CPUs that share no core, clock or socket with that job, or ask for the whole node");
    }
    return std::nullopt;
}

Lease Tuner::begin(const v1::BeginLeaseRequest &request, const Caller &caller, const void *connection) {
    if (!v1::Term_IsValid(request.term()))
        throw Error(Fault::invalid, "the lease's term is unknown", "choose one of the enum Term");
    if (const auto obstacle = obstacle_to_tuning(caller)) throw Error(*obstacle);
    Lease lease{{.uid = caller.uid, .changes = normalized(request.changes())}};
    lease.gid = caller.gid;
    lease.groups = caller.groups;
    lease.settings = settings_for(checked_cpus(request.cpus()), lease.changes);
    set_term(lease, request, caller);
    if (lease.term == Term::connection) lease.connection = connection;
    if (const auto objection = objection_to(lease)) throw Error(*objection);
    lease = leases_.begin(std::move(lease));
    // The right may have gone meanwhile.
    if (const auto objection = objection_to(lease)) {
        end_forbidden_leases();
        throw Error(*objection);
    }
    return lease;
}

void Tuner::end(std::uint64_t id, const Caller &caller) {
    const auto all = leases_.all();
    const auto lease = std::ranges::find(all, id, &Lease::id);
    if (lease == all.end()) throw no_such_lease(id);
    if (lease->uid != caller.uid)
        configuration_.policy.require(caller, Right::administer, "ending another user's lease");
    if (const auto trouble = leases_.end(id, formatted("uid {} has ended it", caller.uid))) {
        throw Error(
            Fault::system,
            formatted("lease {} is not yet restored, and the daemon keeps trying: {}", id, trouble->what()),
            trouble->remedy());
    }
}

// A lasting lease is the node's setting, and does not depend on who made it.
void Tuner::end_forbidden_leases() {
    for (const Lease &lease : leases_.all()) {
        if (lease.term == Term::lasting || lease.trouble) continue;
        if (const auto objection = objection_to(lease))
            failure_of([&] { leases_.end(lease.id, objection->what()); });
    }
}

std::vector<Ability> Tuner::abilities(const Caller &caller) const {
    const std::vector first{access_.node().online_cpus().front()};
    const auto obstacle_to = [&](const std::function<Knob()> &find) {
        const auto obstacle = obstacle_to_tuning(caller);
        return obstacle ? obstacle : failure_of([&] { require_writable(access_, find()); });
    };
    std::vector<Ability> abilities{
        {"prefetchers", obstacle_to([&] {
             return feature_settings(access_, first, {"ALL", "off"}).front().knob;
         })},
        {"core frequency", obstacle_to([&] { return core_clocks(access_, first).front().min_knob; })},
        {"uncore frequency", obstacle_to([&] { return uncore_clocks(first).front().min_knob; })}};
    for (const Lease &lease : leases_.all()) {
        if (lease.trouble) abilities.push_back({formatted("restoring lease {}", lease.id), lease.trouble});
    }
    return abilities;
}

std::vector<std::string> Tuner::notes_on(std::vector<int> cpus, pid_t pid, Lease::Clock::time_point since,
                                         const Caller &caller) const {
    if (!leases_.has_history()) return {};
    if (cpus.empty()) cpus = allowed_cpus_of(Process::find(pid));
    if (cpus.empty()) cpus = allowed_cpus_of(caller.process);  // which an ended command had inherited
    if (cpus.empty()) cpus = access_.node().online_cpus();
    return leases_.notes_since(since, cpus);
}

}  // namespace hwtally::daemon
