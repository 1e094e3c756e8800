#include "daemon/jobs/running_job.hpp"

#include <cerrno>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/description.hpp"
#include "daemon/sources/refusals.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

void extend(stored::Span &span, std::uint64_t time_ns, std::uint64_t cpu_time_ns) {
    span.set_end_ns(span.end_ns() + time_ns);
    span.set_time_ns(span.time_ns() + time_ns);
    span.set_cpu_time_ns(span.cpu_time_ns() + cpu_time_ns);
}

void add_unwatched(stored::Span &span, std::uint64_t time_ns, std::uint64_t cpu_time_ns) {
    span.set_unwatched_ns(span.unwatched_ns() + time_ns);
    span.set_unwatched_cpu_time_ns(span.unwatched_cpu_time_ns() + cpu_time_ns);
}

}  // namespace

std::vector<GpuSum> gpu_sums_in(const stored::Accounts &accounts) {
    std::vector<GpuSum> gpus;
    for (const auto &kept : accounts.gpus()) {
        GpuSum &gpu = gpus.emplace_back(GpuSum{kept.index(), kept.uuid(), kept.name(), kept.is_named()});
        std::copy_n(kept.sums().begin(), std::min<int>(kept.sums_size(), GpuSum::parts), gpu.sums.begin());
    }
    return gpus;
}

RunningJob::RunningJob(const JobContext &context, JobRecord record, Cgroup cgroup,
                       std::vector<GroupPlan> plans)
    : context_(context),
      record_(std::move(record)),
      cgroup_(std::move(cgroup)),
      plans_(std::move(plans)),
      latest_(record_.job.totals_size()) {
    gpus_.gpus = gpu_sums_in(record_.job.accounts());
    gpus_.watched_s = record_.job.accounts().gpus_watched_s();
    begin_turn(0);
    look_at_cpuset();
}

void RunningJob::begin_turn(std::uint32_t group) {
    turn_.Clear();
    turn_.set_job(record_.job.started_unix_ns());
    turn_.set_number(record_.job.turns() + 1);
    *turn_.mutable_usage() = record_.job.usage();
    stored::Span &span = *turn_.mutable_span();
    span.set_group(group % record_.job.totals_size());
    span.set_end_ns(record_.job.elapsed_ns());
    span.set_turns(1);
    for (std::uint32_t other = 0; std::cmp_less(other, record_.job.groups_size()); ++other) {
        if (other != span.group()) turn_.add_off_turn()->set_group(other);
    }
}

stored::Turn RunningJob::close_turn() {
    const std::uint32_t group = turn_.span().group();
    record_.add_turn(turn_, context_.settings.samples);
    latest_.at(group) = turn_.span();
    stored::Turn closed = std::move(turn_);
    begin_turn(group + 1);
    return closed;
}

void RunningJob::attempt(const std::function<void()> &work) {
    std::optional<Error> failure;
    try {
        return work();
    } catch (const OpenFailure &refused) {
        // The events themselves have been tried before.
        failure =
            refused.errno_value == ENOENT
                ? Error(Fault::unsupported, "its cgroup lacks the controller perf_event",
                        "Linux adds that once any controller is enabled in the root's cgroup.subtree_control")
                : explain_refusal(refused.errno_value, Reach::whole_cpus, context_.node);
    } catch (const Error &error) {
        failure = error;
    }
    counters_.reset();
    descriptors_.reset();
    if (!cgroup_.cpu_time_ns()) return;  // nothing is lost
    const int notes = record_.job.notes_size();
    record_.note(
        {"counters_failed", formatted("its counters failed: {}; {}", failure->what(), failure->remedy())});
    if (record_.job.notes_size() == notes) return;
    journal(Priority::warning, "job-uncounted", failure->at("job " + record_.job.id()),
            {{"JOB", record_.job.id()}});
}

// The turn takes them to the store only if they have changed.
stored::Accounts &RunningJob::accounts() {
    if (!turn_.has_accounts()) *turn_.mutable_accounts() = record_.job.accounts();
    return *turn_.mutable_accounts();
}

void RunningJob::read_accounts(std::uint64_t now_ns, bool only_marks) {
    const bool holds_node = context_.engine.jobs().covers(room_.held_cpus, context_.online_cpus);
    account_reader_.read(cgroup_, context_.node.roots(), holds_node, now_ns, accounts(), only_marks);
    accounts_read_at_ns_ = now_ns;
}

void RunningJob::add_gpu_look(const GpuLook &look) {
    const v1::JobDescription description = description_of(record_.job);
    const auto is_own = [&](pid_t pid) {
        return look.job_starts.contains(pid) && look.job_starts.at(pid) == record_.job.started_unix_ns();
    };
    if (look.boot_ns < record_.job.started_boot_ns()) return;
    if (look.obstacle.empty())
        gpus_.add_look(look.gpus, static_cast<double>(look.boot_ns) / 1e9,
                       {description.gpus().begin(), description.gpus().end()}, is_own);
    if (gpus_.gpus.empty() && description.gpus().empty()) return;
    stored::Accounts &kept = accounts();
    kept.set_gpu_obstacle(valid_utf8(look.obstacle));
    kept.set_gpus_watched_s(gpus_.watched_s);
    kept.clear_gpus();
    for (const GpuSum &gpu : gpus_.gpus) {
        stored::Accounts::Gpu &added = *kept.add_gpus();
        added.set_index(gpu.index);
        added.set_uuid(gpu.uuid);
        added.set_name(gpu.name);
        added.set_is_named(gpu.is_named);
        added.mutable_sums()->Assign(gpu.sums.begin(), gpu.sums.end());
    }
}

void RunningJob::look_at_memory() {
    const auto now = cgroup_.memory(memory_);
    if (!now) return;
    stored::Usage &usage = *turn_.mutable_usage();
    // A job that 0.1.0 has begun has only the peak with the cache.
    if (!usage.has_memory()) usage.set_has_used(true);
    usage.set_has_memory(true);
    usage.set_peak_is_sampled(!now->peak_bytes);
    usage.set_peak_memory_bytes(
        std::max(usage.peak_memory_bytes(), now->peak_bytes.value_or(now->used_bytes + now->cache_bytes)));
    usage.set_peak_used_bytes(std::max(usage.peak_used_bytes(), most_used_between(memory_, *now)));
    memory_ = *now;
}

// Gives the CPU time since the last look.
std::optional<std::uint64_t> RunningJob::read_usage(std::uint64_t now_ns) {
    const auto cpu_time_ns = cgroup_.cpu_time_ns();
    is_removed_ = !cpu_time_ns;
    look_at_memory();
    stored::Usage &usage = *turn_.mutable_usage();
    if (!cpu_time_ns) return std::nullopt;
    const std::uint64_t added_ns = *cpu_time_ns - std::min(*cpu_time_ns, usage.cpu_time_ns());
    usage.set_cpu_time_ns(usage.cpu_time_ns() + added_ns);
    usage.set_seen_at_ns(now_ns);
    return added_ns;
}

void RunningJob::collect(bool with_accounts) {
    stored::Span &span = *turn_.mutable_span();
    const std::uint64_t before_ns = span.end_ns(), now_ns = elapsed_ns(), time_ns = now_ns - before_ns;
    std::uint64_t busy_ns = 0;
    if (with_accounts) read_accounts(now_ns);
    const auto accounted_ns = read_usage(now_ns);
    if (counters_) attempt([&] { busy_ns = counters_->collect(turn_, time_ns, accounted_ns); });
    // Counters outlast their cgroup, but its accounts don't.
    const std::uint64_t cpu_time_ns = accounted_ns.value_or(busy_ns);
    extend(span, time_ns, cpu_time_ns);
    is_in_gap_ = !counters_;
    if (is_in_gap_) add_unwatched(span, time_ns, cpu_time_ns);
    if (!is_counted() || (counters_ && !counters_->is_yielding())) return;
    add_gap(*turn_.mutable_gaps(),
            counters_                 ? "yielded"
            : record_.job.is_paused() ? "paused"
                                      : "failed",
            before_ns, now_ns);
}

void RunningJob::arrange() {
    is_arranged_ = true;
    if (plans_.empty() || record_.job.is_paused()) {
        counters_.reset();
        descriptors_.reset();
        return;
    }
    attempt([&] {
        std::vector<int> cpus;
        std::ranges::set_intersection(std::vector<int>(record_.job.cpus().begin(), record_.job.cpus().end()),
                                      context_.online_cpus, std::back_inserter(cpus));
        const bool opens = !counters_;
        if (opens) counters_.emplace(context_.engine.sources(), plans_, cgroup_);
        counters_->set_room(cpus, room_);
        if (opens || cpus != budgeted_cpus_) {
            descriptors_.reset();
            descriptors_ = context_.quotas.take_for_jobs(counters_->sources().descriptors(),
                                                         context_.settings.descriptors);
            budgeted_cpus_ = cpus;
        }
        counters_->sources().begin_turn(turn_.span().group());
        if (opens) pass_over_opening();
    });
}

// Linux may take 20 ms to open a counter. The job's record begins, or its gap ends, when all are open.
void RunningJob::pass_over_opening() {
    stored::Span &span = *turn_.mutable_span();
    if (span.end_ns() > 0 && !is_in_gap_) return;  // it goes on after an absence
    stored::Turn discarded = turn_;
    counters_->collect(discarded, 0);
    if (!is_in_gap_) record_.job.set_started_boot_ns(boot_time_ns());
    const std::uint64_t now_ns = elapsed_ns(), time_ns = now_ns - span.end_ns();
    const std::uint64_t cpu_time_ns = read_usage(now_ns).value_or(0);
    if (!is_in_gap_) return;
    extend(span, time_ns, cpu_time_ns);
    add_unwatched(span, time_ns, cpu_time_ns);
}

bool RunningJob::look_at_cpuset() {
    stored::Job &job = record_.job;
    const auto online_among = [&](const auto &cpus) {
        std::vector<int> online;
        std::ranges::copy_if(cpus, std::back_inserter(online),
                             [&](int cpu) { return std::ranges::binary_search(context_.online_cpus, cpu); });
        return online;
    };
    auto confined = cgroup_.cpuset();
    if (confined && online_among(*confined) == context_.online_cpus) confined.reset();  // as the root's is
    std::vector<int> cpuset = confined                ? online_among(*confined)
                              : job.cpus_were_named() ? online_among(job.registered_cpus())
                                                      : context_.online_cpus;
    // A job that is being taken apart loses its cpuset first, which must not cost the others their CPUs.
    const bool has_lost_cpuset = is_arranged_ && is_confined_ && !confined;
    if (has_lost_cpuset && cpuset.size() > cpuset_.size() && !cgroup_.has_processes()) return false;
    // Cpusets lag behind a CPU that returns. An idle job must not stay without it for that.
    is_confined_ = confined && (!is_arranged_ || is_confined_ || cgroup_.has_processes());
    if (cpuset == cpuset_) return false;
    if (is_arranged_) collect();
    cpuset_ = std::move(cpuset);
    const std::vector<int> counted = job.cpus_were_named() ? online_among(job.registered_cpus()) : cpuset_;
    job.mutable_cpus()->Assign(counted.begin(), counted.end());
    if (job.registered_cpus().empty()) *job.mutable_registered_cpus() = job.cpus();
    if (is_arranged_) arrange();
    return true;
}

void RunningJob::look_at_cgroup() {
    const bool is_empty = cgroup_.is_known_empty();
    collect();
    if (is_removed_) return;
    turn_.mutable_usage()->set_is_final(is_empty);
    cgroup_.reopen_files();
}

void RunningJob::set_room(CounterRoom room) {
    if (is_arranged_ && room == room_) return;
    if (is_arranged_) collect();
    const bool was_arranged = is_arranged_, gains_cpus = room.held_cpus.size() > room_.held_cpus.size();
    room_ = std::move(room);
    arrange();
    // What is first read now, counts from now on.
    if (!was_arranged || gains_cpus) read_accounts(elapsed_ns(), !was_arranged && !is_resumed_);
}

bool RunningJob::describe(const v1::JobDescription &description) {
    return set_description(record_.job, description);
}

bool RunningJob::has_failed_counters() const {
    return is_counted() && !record_.job.is_paused() && !counters_;
}

void RunningJob::plan_visits(CpuTasks &tasks) {
    if (counters_) counters_->sources().plan_visits((turn_.span().group() + 1) % plans_.size(), tasks);
}

void RunningJob::set_paused(bool is_paused) {
    collect();
    record_.job.set_is_paused(is_paused);
    arrange();
}

stored::Turn RunningJob::rotate() {
    if (counters_ && plans_.size() > 1) attempt([&] { counters_->sources().end_turn(turn_.span().group()); });
    // They are sums that the kernel keeps, so only a crash or an unseen end loses what was not read.
    constexpr std::uint64_t accounts_period_ns = 60'000'000'000;
    collect(elapsed_ns() - accounts_read_at_ns_ >= accounts_period_ns);
    stored::Turn closed = close_turn();
    if (!counters_ || plans_.size() > 1) arrange();
    return closed;
}

// Nobody knows whose turn it would have been, so the groups share the gap.
void RunningJob::record_restart() {
    const std::uint64_t start_ns = record_.job.elapsed_ns(), now_ns = elapsed_ns();
    is_resumed_ = true;
    // Or the kernel's old peak would be held against the present cache.
    memory_.peak_bytes = record_.job.usage().peak_memory_bytes();
    const std::uint64_t cpu_time_ns = read_usage(now_ns).value_or(0), groups = record_.job.totals_size();
    add_gap(*turn_.mutable_gaps(), "restart", start_ns, now_ns);
    for (std::uint64_t g = 0; g < groups; ++g) {
        const auto part_of = [&](std::uint64_t whole) {
            return whole * (g + 1) / groups - whole * g / groups;
        };
        stored::Span &span = *turn_.mutable_span();
        extend(span, part_of(now_ns - start_ns), part_of(cpu_time_ns));
        add_unwatched(span, span.time_ns(), span.cpu_time_ns());
        close_turn();
    }
    is_in_gap_ = true;
    std::ranges::fill(latest_, stored::Span());
}

// The groups share it as they have shared the work, so that one without a turn still has no figure.
void RunningJob::record_absence() {
    add_absence(*record_.job.mutable_accounts(), elapsed_ns());
    std::vector<std::uint64_t> times_ns;
    for (const stored::Span &total : record_.job.totals()) times_ns.push_back(total.time_ns());
    const double stretch = static_cast<double>(turn_age_ns()) / static_cast<double>(record_.job.elapsed_ns());
    for (std::uint32_t g = 0; g < times_ns.size(); ++g) {
        if (times_ns[g] == 0) continue;
        begin_turn(g);
        stored::Span &span = *turn_.mutable_span();
        span.set_time_ns(static_cast<std::uint64_t>(static_cast<double>(times_ns[g]) * stretch));
        span.set_end_ns(span.end_ns() + span.time_ns());
        // Nor does one that was never watched gain a figure.
        const bool was_watched = record_.job.totals(static_cast<int>(g)).unwatched_ns() < times_ns[g];
        if (!was_watched || record_.job.is_paused()) span.set_unwatched_ns(span.time_ns());
        close_turn();
    }
    std::ranges::fill(latest_, stored::Span());
    begin_turn(static_cast<std::uint32_t>(std::ranges::min_element(times_ns) - times_ns.begin()));
}

JobRecord RunningJob::finish(const std::string &cause) {
    collect();
    if (!is_removed_ && !cause.empty()) turn_.mutable_usage()->set_is_final(true);
    close_turn();
    counters_.reset();
    record_.job.set_end_cause(valid_utf8(cause));
    return record_;
}

JobReport RunningJob::report(bool with_series) const {
    JobReport report{
        {record_.job, with_series ? record_.series : stored::Series()}, latest_, room_.held_cpus};
    report.add_to_totals(turn_);
    report.counting = !is_counted()              ? "off"
                      : record_.job.is_paused()  ? "paused"
                      : has_failed_counters()    ? "failed"
                      : counters_->is_yielding() ? "yielding"
                                                 : "on";
    return report;
}

}  // namespace hwtally::daemon
