#include "daemon/jobs/job_writer.hpp"

#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/job_message.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

namespace {

// For the spool, where the task may hang for ever. when_done may be called after the writer has gone.
template <typename Task>
auto future_of(
    Task task, std::function<void()> when_done = [] {}) {
    const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    auto future = packaged->get_future();
    run_in_background([packaged, done = std::move(when_done)] {
        (*packaged)();
        done();
    });
    return future;
}

bool is_ready(const auto &future, Timer::Clock::time_point wait_until = {}) {
    return future.valid() && future.wait_until(wait_until) == std::future_status::ready;
}

}  // namespace

void JobWriter::note_failure(const Error &error) {
    next_try_ = next_on_grid(Clock::now(), context_.settings.period);
    store_failure_.set(error);
    if (!store_fails_.exchange(true)) journal(Priority::error, "job-store-failed", error);
}

std::optional<Error> JobWriter::spool_failure() const {
    constexpr std::chrono::seconds longest_write(30);
    if (Clock::now() - longest_write < spooling_since_.load()) return *spool_failure_.get();
    return Error(Fault::unavailable, formatted("a write to {} hangs", in_quotes(context_.settings.spool)),
                 "check its file server");
}

std::uint64_t JobWriter::spool_backlog() {
    std::uint64_t unstored = 0;
    thread_.call([&] { unstored = jobs_.ended().size(); });
    try {
        return count_jobs_for_spool(store_) + saturating_sub(unstored, spooled_unstored_count_);
    } catch (const Error &) {
        return saturating_sub(unstored, spooled_unstored_count_);
    }
}

std::optional<std::vector<JobRecord>> JobWriter::load() {
    try {
        auto records = load_running_jobs(store_, context_.settings.samples);
        store_fails_ = false;
        return records;
    } catch (const Error &error) {
        note_failure(error);
        return std::nullopt;
    }
}

// Removes those that the store has caught up with.
std::vector<SpareRecord> JobWriter::beside_stored(std::vector<JobRecord> records) {
    std::vector<SpareRecord> spares;
    for (JobRecord &record : records) {
        const stored::Job &job = record.job;
        const std::uint64_t start = job.started_unix_ns();
        const auto rows = list_ended_jobs(store_, std::nullopt, start + 1, 1);
        std::optional<stored::Job> in_store;
        if (!rows.empty() && rows[0].started_ns == start && !rows[0].is_damaged)
            in_store = record_of(rows[0]).job;
        if (in_store && !knows_less(*in_store, job)) {
            run_in_background(
                [spool = context_.settings.spool, kept = *in_store] { update_spare(spool, kept, ""); });
        } else {
            spares.push_back({std::move(record), std::move(in_store)});
        }
    }
    return spares;
}

void JobWriter::take_spares(std::chrono::seconds patience,
                            const std::function<void(std::vector<SpareRecord>)> &take) {
    if (awaits_spares_ && !spares_.valid()) {
        spares_ = future_of(
            [spool = context_.settings.spool, store = store_.path(), host = node_name_in(context_.settings)] {
                return check_spool_is_mounted(spool, store) ? std::nullopt : read_spares(spool, host);
            });
    }
    const bool has_answer = is_ready(spares_, Clock::now() + patience);
    const std::lock_guard lock(mutex_);
    std::vector<SpareRecord> spares;
    try {
        if (auto records = has_answer ? spares_.get() : std::nullopt) {
            spares = beside_stored(std::move(*records));
            awaits_spares_ = false;
        }
    } catch (const Error &error) {
        note_failure(error);
    }
    thread_.call([&] { take(std::move(spares)); });
}

void JobWriter::write_now() {
    write();
    write_soon();  // for the spool, or another try
}

void JobWriter::write(std::vector<JobLifetime> spooled, bool expires) {
    const std::lock_guard lock(mutex_);
    const bool is_renewed = store_.take_renewal();
    if (is_renewed) spool_may_lack_ = true;
    JobWrites writes;
    thread_.call([&] {
        if (is_renewed) jobs_.write_all_again();
        writes = jobs_.take_writes();
    });
    writes.spooled = std::move(spooled);
    writes.expires = expires && access(store_.path().c_str(), F_OK) == 0;
    if (writes.rows.empty() && writes.tick.empty() && writes.spooled.empty() && !writes.expires) return;
    bool is_stored = true;
    try {
        if (!archive_clock_) archive_clock_.emplace(store_, context_.node.boot_id());
        for (JobRow &row : writes.rows) {
            if (row.ended_ns) row.ended_ns = archive_clock_->now_ns();
        }
        // A job is old only if both clocks say so.
        const JobRetention &retention = context_.settings.retention;
        const auto expired =
            write_jobs(store_, writes, retention, std::min(archive_clock_->now_ns(), unix_time_ns()));
        if (expired > 0) {
            journal(Priority::info, "job-expired",
                    formatted("erased {} of the stored jobs, for having ended over {} days ago", expired,
                              retention.days));
        }
        if (store_fails_ || std::ranges::any_of(writes.rows, &JobRow::awaits_spool)) spool_may_lack_ = true;
        store_fails_ = false;
    } catch (const Error &error) {
        is_stored = false;
        note_failure(error);
    }
    thread_.call([&] { jobs_.confirm_writes(is_stored); });
}

// The store is the queue, so that no record is lost to a restart. What it could not take comes from memory.
std::vector<SpoolFile> JobWriter::files_for_spool(bool asks_store) {
    constexpr std::uint64_t batch = 64;
    std::map<std::string, JobRow> newest;
    try {
        if (asks_store) {
            for (JobRow &row : list_jobs_for_spool(store_, batch)) newest[row.id] = std::move(row);
        }
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): writing to it tells of that
    }
    std::set<std::string> unstored;
    if (store_fails_) {
        thread_.call([&] {
            for (const JobRecord &record : jobs_.ended()) {
                newest[record.job.id()] = row_of(record, true);
                unstored.insert(record.job.id());
            }
        });
    }
    std::vector<SpoolFile> files;
    for (const auto &[id, row] : newest) {
        const JobLifetime lifetime{row.started_ns, row.ended_ns.value_or(0)};
        if (row.is_damaged || spooled_unstored_.contains(lifetime)) continue;
        const JobReport report = JobReport::of_ended(record_of(row));
        const stored::Job &job = report.job;
        constexpr std::uint64_t moment_ns = 10'000'000'000;
        const bool has_just_ended =
            !job.end_was_missed() && boot_time_ns() - job.started_boot_ns() - job.elapsed_ns() < moment_ns;
        v1::Job message;
        encode(report, {.counts = true}, context_.node, store_, message);
        files.push_back({lifetime, id, job.host(), row.uid, message.SerializeAsString(), has_just_ended, job,
                         unstored.contains(id) ? spare_bytes_of(row) : ""});
    }
    return files;
}

void JobWriter::start_spooling(std::vector<SpoolFile> files) {
    spooling_since_ = Clock::now();
    spooling_ = future_of(
        [spool = context_.settings.spool, store = store_.path(), batch = std::move(files)] {
            if (auto absence = check_spool_is_mounted(spool, store))
                return SpoolOutcome{{}, std::move(absence)};
            SpoolOutcome outcome = write_to_spool(spool, batch);
            if (!outcome.written.empty()) check_spool_is_mounted(spool, store);  // it may be the first log
            return outcome;
        },
        timer_.waker());
}

void JobWriter::feed_spool() {
    if (is_ready(spooling_)) {
        SpoolOutcome outcome = spooling_.get();
        spooling_since_ = Clock::time_point::max();
        spool_failure_.set(outcome.failure);
        spooled_unstored_.insert(outcome.written.begin(), outcome.written.end());
        write(std::move(outcome.written));
        const bool has_failed = outcome.failure.has_value();
        spool_works_ = !has_failed;
        if (outcome.failure && spool_backoff_.count() == 1)
            journal(Priority::warning, "job-spool-failed", *outcome.failure);
        next_spooling_ = Clock::now() + (has_failed ? spool_backoff_ : std::chrono::seconds(0));
        spool_backoff_ =
            std::chrono::seconds(has_failed ? std::min<long>(2 * spool_backoff_.count(), 60) : 1);
        spool_may_lack_ = true;
    }
    if (!store_fails_) spooled_unstored_.clear();
    spooled_unstored_count_ = spooled_unstored_.size();
    if (context_.settings.spool.empty() || spooling_.valid() || Clock::now() < next_spooling_) return;
    std::vector<SpoolFile> files = files_for_spool(spool_may_lack_.exchange(false));
    if (!files.empty() || !spool_works_) start_spooling(std::move(files));
}

void JobWriter::on_timer() {
    const auto now = Clock::now();
    const bool expiry_is_due = now >= next_expiry_;
    if (expiry_is_due) next_expiry_ = now + std::chrono::hours(1);
    try {
        if (!store_fails_ || now >= next_try_.load()) {
            next_try_ = next_on_grid(now, context_.settings.period);
            write({}, expiry_is_due);
        }
        feed_spool();
    } catch (const std::exception &error) {
        journal(Priority::error, "job-monitor-failed", error.what());
    }
    timer_.run_at(next_expiry_);
    if (store_fails_) timer_.run_at(next_try_);
    if (next_spooling_ > now && !spooling_.valid() && spool_backoff_.count() > 1)
        timer_.run_at(next_spooling_);
}

// What the store could not take goes to the spool. One that hangs must not keep the daemon for long.
void JobWriter::finish() {
    timer_.stop();
    write();
    if (!store_fails_ || context_.settings.spool.empty()) return;
    const auto deadline = Clock::now() + std::chrono::seconds(3);
    if (spooling_.valid() && !is_ready(spooling_, deadline)) return;
    thread_.call([this] { jobs_.give_up_handed_over(); });
    try {
        start_spooling(files_for_spool(false));
        spooling_.wait_until(deadline);
    } catch (const std::exception &error) {
        journal(Priority::error, "job-spool-failed", error.what());
    }
}

}  // namespace hwtally::daemon
