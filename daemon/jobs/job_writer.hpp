// Brings the running jobs' changes to the store, and ended jobs to the spool. The jobs' thread never waits
// for it.
#pragma once

#include <future>

#include "daemon/jobs/running_jobs.hpp"
#include "daemon/jobs/spool.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

// Thread-safe. Only write_soon() is for the jobs' thread, which the other calls wait for.
class JobWriter {
  public:
    JobWriter(const JobContext &context, RunningJobs &jobs, Store &store)
        : context_(context), jobs_(jobs), store_(store) {}

    bool store_fails() const { return store_fails_; }
    // The latest, while it lasts.
    std::optional<Error> store_failure() const { return store_fails_ ? *store_failure_.get() : std::nullopt; }
    std::optional<Error> spool_failure() const;
    // The ended jobs that have yet to reach the spool.
    std::uint64_t spool_backlog();
    std::chrono::nanoseconds busy_for() const { return timer_.busy_for(); }

    // The jobs that were running when the last daemon ended; none if the store fails.
    std::optional<std::vector<JobRecord>> load();
    // Until take_spares() has had the spool's answer.
    bool awaits_spares() const { return awaits_spares_; }
    // Calls take on the jobs' thread, between two writes; with none if the spool needs longer. One at a time.
    void take_spares(std::chrono::seconds patience,
                     const std::function<void(std::vector<SpareRecord>)> &take);
    void write_soon() { timer_.run_soon(); }
    // Returns once all changes are stored, or the store has failed.
    void write_now();
    // The last write, at the daemon's end.
    void finish();

  private:
    using Clock = Timer::Clock;

    void on_timer();
    void write(std::vector<JobLifetime> spooled = {}, bool expires = false);
    void note_failure(const Error &error);
    std::vector<SpareRecord> beside_stored(std::vector<JobRecord> records);
    void feed_spool();
    void start_spooling(std::vector<SpoolFile> files);
    std::vector<SpoolFile> files_for_spool(bool asks_store);

    const JobContext &context_;
    TaskThread &thread_ = context_.engine.jobs_thread();
    RunningJobs &jobs_;  // on that thread
    Store &store_;

    std::mutex mutex_;                           // for one write at a time
    std::optional<ArchiveClock> archive_clock_;  // under that lock
    std::atomic<bool> store_fails_ = false;
    std::atomic<Clock::time_point> next_try_{};  // while it does
    Published<std::optional<Error>> store_failure_, spool_failure_;
    std::atomic<Clock::time_point> spooling_since_{Clock::time_point::max()};
    std::atomic<std::size_t> spooled_unstored_count_ = 0;
    std::atomic<bool> spool_may_lack_ = true;
    std::atomic<bool> awaits_spares_ = !context_.settings.spool.empty();
    std::future<std::optional<std::vector<JobRecord>>> spares_;

    // The timer's own.
    Clock::time_point next_expiry_ = Clock::now() + std::chrono::minutes(1);
    Clock::time_point next_spooling_;
    std::chrono::seconds spool_backoff_{1};
    bool spool_works_ = false;                // until it does, it is tried even without records
    std::set<JobLifetime> spooled_unstored_;  // written while the store fails
    std::future<SpoolOutcome> spooling_;
    Timer timer_{[this] { on_timer(); }};
};

}  // namespace hwtally::daemon
