#include "daemon/jobs/running_jobs.hpp"

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/description.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

// Stored records have no other sign of these two ends, so their words never change.
constexpr const char *cgroup_was_removed = "its cgroup was removed";
constexpr const char *daemon_gave_up = "the daemon stopped, and could not store it";
constexpr std::uint64_t most_unnoted_cpu_time_ns = 500'000'000;  // a scheduler's own work takes less
// Bound the memory while the store fails, and the work of a restart.
constexpr std::size_t most_unstored_jobs = 1024;
constexpr std::uint64_t most_tick_bytes = 4 << 20;

void log_job(std::string_view event, const stored::Job &job, const std::string &what) {
    journal(Priority::info, event, formatted("job {} of uid {} {}", job.id(), job.uid(), what),
            {{"JOB", job.id()}, {"UID", std::to_string(job.uid())}, {"CGROUP", job.place().path()}});
}

// What fails there is left to the job's own calls, which then fail too, and record it.
void visit_cpus(const CpuTasks &tasks, CpuVisitors &visitors) {
    CpuVisitors::Work work;
    for (const auto &of_cpu : tasks) {
        work[of_cpu.first] = [&of_cpu] {
            for (const auto &task : of_cpu.second) {
                try {
                    task();
                } catch (...) {  // NOLINT(bugprone-empty-catch): see above
                }
            }
        };
    }
    visitors.visit(work);
}

}  // namespace

std::optional<JobInfos> RunningJobs::take_changed_infos() {
    if (!std::exchange(infos_differ_, false)) return std::nullopt;
    JobInfos infos;
    infos.reserve(infos_.size());
    for (const auto &[start, info] : infos_) infos.push_back(info);
    return infos;
}

void RunningJobs::admit(Registration made, bool is_resumed) {
    const std::uint64_t start = made.record.job.started_unix_ns();
    auto files = context_.quotas.take_for_daemon(made.cgroup.descriptors());
    auto job = std::make_unique<RunningJob>(context_, std::move(made.record), std::move(made.cgroup),
                                            std::move(made.plans));
    if (is_resumed) job->record_restart();
    watch_.add(start, job->cgroup());
    starts_[job->record().job.id()] = start;
    count_cpus(start, job->cpuset(), true);
    jobs_[start] = {std::move(files), std::move(job)};
    changed_.insert(start);
}

// Slurm's extern step comes first, and knows neither the job's nodes nor its user's options.
void RunningJobs::amend(RunningJob &job, const Registration &again) {
    if (job.record().job.nodes().empty() && !again.record.job.nodes().empty()) {
        job.set_nodes(again.record.job.nodes());
        changed_.insert(job.record().job.started_unix_ns());
    }
    if (job.record().job.attempt().empty() && job.record().job.later_attempt().empty() &&
        !again.record.job.attempt().empty()) {
        job.set_later_attempt(again.record.job.attempt());
        changed_.insert(job.record().job.started_unix_ns());
    }
    if (job.describe(merged_descriptions(description_of(again.record.job), description_of(job.record().job))))
        changed_.insert(job.record().job.started_unix_ns());
    if (again.declines_counting) set_paused(job, true);
}

void RunningJobs::add(Registration made, bool if_absent, std::optional<JobRecord> earlier) {
    stored::Job &job = made.record.job;
    if (RunningJob *other = find(job.id(), std::nullopt)) {
        const stored::Job &running = other->record().job;
        if (if_absent && running.uid() == job.uid() && running.place().inode() == job.place().inode())
            return amend(*other, made);
        throw Error(Fault::wrong_state,
                    formatted("job {} is running already, in {}", in_quotes(job.id()),
                              printable(running.place().path())),
                    "stop it first, or give another id");
    }
    if (jobs_.size() >= most_running) {
        throw Error(Fault::exhausted, formatted("{} jobs are running, which is the most", jobs_.size()),
                    "stop some, or remove their cgroups");
    }
    const auto cpu_time_ns = made.cgroup.cpu_time_ns();
    if (!cpu_time_ns)
        throw Error(Fault::not_found, "the cgroup has been removed", "register a job while it runs");
    const bool may_go_on =
        earlier && (earlier->job.ended_with_step() || earlier->job.end_cause() == cgroup_was_removed);
    const std::uint64_t counted_ns = may_go_on && earlier->job.place().inode() == job.place().inode()
                                         ? earlier->job.usage().cpu_time_ns()
                                         : 0;
    const bool goes_on = may_go_on && made.go_on_with(*earlier);
    if (goes_on) {
        std::erase_if(ended_,
                      [&](const JobRecord &r) { return r.job.started_unix_ns() == job.started_unix_ns(); });
        ended_in_writing_.erase(job.started_unix_ns());
    } else {
        job.set_started_unix_ns(unix_time_ns());
        while (jobs_.contains(job.started_unix_ns())) job.set_started_unix_ns(job.started_unix_ns() + 1);
        job.set_started_boot_ns(boot_time_ns());
    }
    job.mutable_usage()->set_cpu_time_ns(*cpu_time_ns);
    job.mutable_usage()->set_is_final(made.cgroup.is_known_empty());
    if (own_starts_) own_starts_->insert(job.started_unix_ns());
    if (*cpu_time_ns > most_unnoted_cpu_time_ns + (goes_on ? counted_ns : 0)) {
        made.record.note(
            {"late_registration",
             formatted("it had used {:.1f} s of CPU time before it was registered, which is not counted",
                       static_cast<double>(*cpu_time_ns) / 1e9)});
    }
    const std::uint64_t start = job.started_unix_ns();
    context_.online_cpus = context_.node.online_cpus();
    admit(std::move(made), false);
    RunningJob &admitted = *jobs_.at(start).second;
    if (goes_on) admitted.record_absence();
    share_out(admitted.cpuset());
    give_room(admitted);
    const stored::Job &started = admitted.record().job;
    log_job("job-started", started, (goes_on ? "goes on in " : "has started in ") + started.place().path());
}

void RunningJobs::pick_up(JobRecord record) {
    const std::string id = record.job.id();
    try {
        auto made = Registration::of_stored(record, context_);
        if (made && find(id, std::nullopt) != nullptr) {
            record = std::move(made->record);
            record.job.set_end_cause("it was registered anew");
            made.reset();
        }
        if (!made) return retire(std::move(record));
        log_job("job-resumed", made->record.job, "is picked up again");
        admit(std::move(*made), true);
    } catch (const Error &error) {
        journal(Priority::error, "job-lost", error.at("job " + id), {{"JOB", id}});
    }
}

void RunningJobs::resume(std::vector<JobRecord> records) {
    context_.online_cpus = context_.node.online_cpus();
    for (JobRecord &record : records) {
        if (own_starts_ && own_starts_->contains(record.job.started_unix_ns()))
            continue;  // the store was repaired since
        pick_up(std::move(record));
    }
    own_starts_.reset();
    must_write_all_ |= !records.empty();
    share_out();
}

void RunningJobs::recover(SpareRecord spare) {
    stored::Job &job = spare.record.job;
    const std::uint64_t start = job.started_unix_ns();
    const auto is_same_run = [&](const JobRecord &r) { return r.job.started_unix_ns() == start; };
    const auto ended = std::ranges::find_if(ended_, is_same_run);
    const bool is_running = jobs_.contains(start);
    const std::optional<stored::Job> known = is_running              ? jobs_.at(start).second->record().job
                                             : ended != ended_.end() ? ended->job
                                                                     : spare.in_store;
    if (known && !knows_less(*known, job)) return;
    log_job("job-recovered", job, "is taken from the spool, which knows more of it than the store");
    std::erase_if(ended_, is_same_run);
    if (is_running) forget(start);
    must_write_all_ = true;
    if (job.end_cause() != daemon_gave_up || (known && !is_running)) return retire(std::move(spare.record));

    job.clear_end_cause();
    job.clear_end_was_missed();
    if (!job.note_codes().empty() && *job.note_codes().rbegin() == "end_missed") {
        job.mutable_notes()->RemoveLast();
        job.mutable_note_codes()->RemoveLast();
    }
    // Other nodes can write to the spool, so rights come from the store alone.
    const bool is_vouched_for = known && known->uid() == job.uid() &&
                                known->place().inode() == job.place().inode() &&
                                std::ranges::equal(known->registered_cpus(), job.registered_cpus());
    job.set_without_rights(!is_vouched_for || known->without_rights());
    pick_up(std::move(spare.record));
}

void RunningJobs::recover(std::vector<SpareRecord> spares) {
    for (SpareRecord &spare : spares) recover(std::move(spare));
    if (!spares.empty()) share_out();
}

RunningJob *RunningJobs::find(const std::string &id, std::optional<uid_t> uid) {
    const auto start = starts_.find(id);
    if (start == starts_.end()) return nullptr;
    RunningJob &job = *jobs_.at(start->second).second;
    if (uid && job.record().job.uid() != *uid) return nullptr;
    job.collect();
    if (!job.is_removed()) return &job;
    end(job, cgroup_was_removed);
    return nullptr;
}

void RunningJobs::retire(JobRecord record) {
    log_job("job-ended", record.job, "has ended: " + record.job.end_cause());
    ended_.push_back(std::move(record));
    if (ended_.size() <= most_unstored_jobs) return;
    log_job("job-lost", ended_.front().job, "could not be stored, and is forgotten");
    ended_.pop_front();
}

void RunningJobs::end(RunningJob &job, const std::string &cause) {
    const std::uint64_t start = job.record().job.started_unix_ns();
    const std::vector<int> cpus = job.cpuset();
    retire(job.finish(cause));
    forget(start);
    share_out(cpus);
}

// A step that begins has its cgroup before it registers the job, and so is either seen here, or goes on.
void RunningJobs::end_with_step(RunningJob &job) {
    const auto is_step = [](const std::string &name) { return name.starts_with("step_"); };
    if (std::ranges::count_if(names_in(job.cgroup().folder_name()), is_step) > 1) return;
    end(job, "its last step has ended");
    ended_.back().job.set_ended_with_step(true);
}

void RunningJobs::describe(RunningJob &job, const v1::JobDescription &description) {
    if (job.describe(merged_descriptions(description_of(job.record().job), description)))
        changed_.insert(job.record().job.started_unix_ns());
}

void RunningJobs::describe_ended(JobRecord stored, const v1::JobDescription &description) {
    const std::uint64_t start = stored.job.started_unix_ns();
    if (jobs_.contains(start)) return;  // it has gone on meanwhile
    const auto kept =
        std::ranges::find(ended_, start, [](const JobRecord &r) { return r.job.started_unix_ns(); });
    stored::Job &job = kept != ended_.end() ? kept->job : stored.job;
    if (!set_description(job, merged_descriptions(description_of(job), description))) return;
    ended_in_writing_.erase(start);
    if (kept == ended_.end()) ended_.push_back(std::move(stored));
}

void RunningJobs::forget(std::uint64_t start) {
    count_cpus(start, jobs_.at(start).second->cpuset(), false);
    starts_.erase(jobs_.at(start).second->record().job.id());
    infos_differ_ |= infos_.erase(start) > 0;
    watch_.remove(start);
    jobs_.erase(start);
    changed_.erase(start);
}

void RunningJobs::end_removed() {
    for (auto next = jobs_.begin(); next != jobs_.end();) {
        RunningJob &job = *(next++)->second.second;
        if (job.is_removed()) end(job, cgroup_was_removed);
    }
}

void RunningJobs::set_paused(RunningJob &job, bool is_paused) {
    const stored::Job &facts = job.record().job;
    if (facts.groups().empty() && !is_paused) {
        throw Error(Fault::wrong_state,
                    formatted("job {} was registered without counting", in_quotes(facts.id())),
                    "measure with 'hwtally stat' instead");
    }
    if (facts.groups().empty() || facts.is_paused() == is_paused) return;
    job.set_paused(is_paused);
    changed_.insert(facts.started_unix_ns());
    log_job(is_paused ? "job-paused" : "job-unpaused", facts, is_paused ? "is paused" : "is counted again");
}

std::vector<JobReport> RunningJobs::reports(const JobQuery &query) {
    const auto is_wanted = [&](const RunningJob &job) {
        const stored::Job &facts = job.record().job;
        return (!query.uid || facts.uid() == *query.uid) && (!query.id || facts.id() == *query.id);
    };
    for (const auto &[start, entry] : jobs_) {
        if (is_wanted(*entry.second)) entry.second->collect();
    }
    end_removed();
    std::vector<JobReport> reports;
    for (auto entry = jobs_.rbegin(); entry != jobs_.rend(); ++entry) {
        if (is_wanted(*entry->second.second)) reports.push_back(entry->second.second->report(false));
    }
    return reports;
}

void RunningJobs::count_cpus(std::uint64_t start, const std::vector<int> &cpus, bool is_added) {
    for (const int cpu : cpus)
        is_added ? void(jobs_on_[cpu].insert(start)) : void(jobs_on_[cpu].erase(start));
}

void RunningJobs::give_room(RunningJob &running) {
    const stored::Job &job = running.record().job;
    std::vector<int> held;
    std::ranges::copy_if(running.cpuset(), std::back_inserter(held), [&](int cpu) {
        return !job.without_rights() && jobs_on_[cpu].size() == 1 &&
               std::ranges::binary_search(job.registered_cpus(), static_cast<std::uint32_t>(cpu)) &&
               !std::ranges::binary_search(context_.engine.jobs().system_cpus(), cpu);
    });
    running.set_room(room_beside(claims_, path_of(job.place()), std::move(held)));
    JobInfo info{job.id(),     job.uid(),        job.started_unix_ns(), path_of(job.place()),
                 job.source(), running.cpuset(), running.held_cpus(),   !job.without_rights()};
    auto &known = infos_[job.started_unix_ns()];
    if (known && *known == info) return;
    known = std::make_shared<const JobInfo>(std::move(info));
    infos_differ_ = true;
}

void RunningJobs::share_out() {
    for (const auto &[start, entry] : jobs_) give_room(*entry.second);
}

// One job more or less changes who holds a CPU only where it has two at most.
void RunningJobs::share_out(const std::vector<int> &changed_cpus) {
    std::set<std::uint64_t> starts;
    for (const int cpu : changed_cpus) {
        if (const auto &on_cpu = jobs_on_[cpu]; on_cpu.size() <= 2)
            starts.insert(on_cpu.begin(), on_cpu.end());
    }
    for (const std::uint64_t start : starts) give_room(*jobs_.at(start).second);
}

void RunningJobs::set_claims(const std::list<Claim> &claims) {
    if (claims.empty() && claims_.empty()) return;
    claims_ = claims;
    share_out();
}

bool RunningJobs::follow_cpuset(std::uint64_t start, RunningJob &job) {
    const std::vector<int> before = job.cpuset();
    if (job.is_removed() || !job.look_at_cpuset()) return false;
    count_cpus(start, before, false);
    count_cpus(start, job.cpuset(), true);
    changed_.insert(start);
    return true;
}

void RunningJobs::handle_cgroup_events() {
    bool cpusets_differ = false;
    for (const std::uint64_t start : watch_.take_changed_jobs()) {
        RunningJob &job = *jobs_.at(start).second;
        job.look_at_cgroup();
        cpusets_differ |= follow_cpuset(start, job);
    }
    end_removed();
    if (cpusets_differ) share_out();
}

void RunningJobs::tick() {
    const auto half_period_ns =
        static_cast<std::uint64_t>(std::chrono::nanoseconds(context_.settings.period).count() / 2);
    context_.online_cpus = context_.node.online_cpus();
    std::vector<RunningJob *> due;
    CpuTasks tasks;
    for (const auto &[start, entry] : jobs_) {
        // A new job's first turn is never a moment.
        if (entry.second->turn_age_ns() >= half_period_ns)
            due.emplace_back(entry.second.get())->plan_visits(tasks);
    }
    visit_cpus(tasks, visitors_);
    for (RunningJob *job : due) *tick_.add_turns() = job->rotate();
    bool cpusets_differ = false;
    for (const auto &[start, entry] : jobs_) cpusets_differ |= follow_cpuset(start, *entry.second);
    end_removed();
    if (cpusets_differ) share_out();
}

bool RunningJobs::look_at_young_jobs() {
    const auto period_ns =
        static_cast<std::uint64_t>(std::chrono::nanoseconds(context_.settings.period).count());
    bool has_any = false;
    for (auto entry = jobs_.rbegin(); entry != jobs_.rend(); ++entry) {
        RunningJob &job = *entry->second.second;
        if (job.elapsed_ns() > period_ns) break;
        has_any |= job.cgroup().has_memory();
        job.look_at_memory();
    }
    return has_any;
}

void RunningJobs::add_gpu_look(const GpuLook &look) {
    for (const auto &[start, entry] : jobs_) entry.second->add_gpu_look(look);
}

std::uint32_t RunningJobs::count_failed() const {
    return std::ranges::count_if(
        jobs_, [](const auto &entry) { return entry.second.second->has_failed_counters(); });
}

void RunningJobs::hand_over() {
    for (const auto &[start, entry] : jobs_) entry.second->collect();
    end_removed();
    for (const auto &[start, entry] : jobs_) handed_over_.push_back(entry.second->finish(""));
    must_write_all_ |= !jobs_.empty();
    jobs_.clear();
    starts_.clear();
    jobs_on_.clear();
    changed_.clear();
}

void RunningJobs::give_up_handed_over() {
    for (JobRecord &record : std::exchange(handed_over_, {})) {
        record.job.set_end_cause(daemon_gave_up);
        record.job.set_end_was_missed(true);
        record.note({"end_missed", "its real end is not known: times and counts stop with the daemon"});
        ended_.push_back(std::move(record));
    }
}

JobWrites RunningJobs::take_writes() {
    JobWrites writes{.tick = tick_.SerializeAsString()};
    tick_.Clear();
    stored_tick_bytes_ += writes.tick.size();
    writes.forgets_ticks =
        must_write_all_ || stored_tick_bytes_ > most_tick_bytes || (jobs_.empty() && stored_tick_bytes_ > 0);
    if (writes.forgets_ticks) {
        for (const auto &[start, entry] : jobs_) changed_.insert(start);
        stored_tick_bytes_ = 0;
        must_write_all_ = false;
    }
    const auto add = [&](const JobRecord &record) {
        writes.rows.push_back(row_of(record, !context_.settings.spool.empty()));
    };
    for (const std::uint64_t start : std::exchange(changed_, {})) add(jobs_.at(start).second->record());
    std::ranges::for_each(handed_over_, add);
    for (const JobRecord &record : ended_) {
        add(record);
        ended_in_writing_.insert(record.job.started_unix_ns());
    }
    return writes;
}

void RunningJobs::confirm_writes(bool are_stored) {
    const auto written = std::exchange(ended_in_writing_, {});
    must_write_all_ |= !are_stored;
    if (are_stored)
        std::erase_if(ended_, [&](const JobRecord &r) { return written.contains(r.job.started_unix_ns()); });
}

}  // namespace hwtally::daemon
