// All of job monitoring, for the RPC layer and for whatever follows a scheduler. It asks for no rights: that
// is for its callers. Who runs where is in engine.jobs(), a JobTable.
#pragma once

#include <atomic>
#include <functional>

#include "daemon/jobs/gpu_watch.hpp"
#include "daemon/jobs/job_writer.hpp"
#include "daemon/jobs/running_jobs.hpp"

namespace hwtally::daemon {

// Thread-safe. The calls throw Error. Those that change a job return once that is stored; a store that fails
// is logged and tried again, and fails no such call.
class Jobs {
  public:
    // Picks up the jobs that were running when the last daemon ended.
    // check_rights is called after the table has changed, and before a call that has seen the change returns.
    // It may run on several threads at once, and must not throw or call this object.
    Jobs(const Engine &engine, Store &store, std::function<void()> check_rights);
    Jobs(const Jobs &) = delete;
    ~Jobs();

    // Its pid is of our PID namespace. source is a label that outlasts a restart, such as the job's unit.
    void start(const v1::StartJobRequest &request, const std::string &source = "");
    // cause is for the record. It does nothing unless such a job is running.
    void stop(const std::string &id, const std::string &cause);
    // As a scheduler asks for it.
    void stop(const v1::StopJobRequest &request);
    // With a uid, these two know only that user's jobs.
    void set_paused(const std::string &id, std::optional<uid_t> uid, bool is_paused);
    JobReport report(const std::string &id, std::optional<uid_t> uid, bool with_series);
    std::vector<JobReport> list(const JobQuery &query);
    // The running jobs whose counters can't be opened.
    std::uint32_t count_failed();
    JobWriter &writer() { return writer_; }
    // For how long the present tick or write to the store has taken; 0 between them.
    std::chrono::nanoseconds busy_for() const { return std::max(tick_timer_.busy_for(), writer_.busy_for()); }

  private:
    using Work = std::function<void(RunningJobs &)>;

    // Returns once the table and the rights have followed the work. What it has changed is stored soon.
    void call(const Work &work);
    // These three run on the jobs' thread.
    void apply(const Work &work);
    void apply_unasked(const Work &work);
    void publish();

    void check_rights();
    void load();
    void tick();
    void set_tick_timer();
    void look_at_young_jobs();
    bool add_gpu_look(const GpuLook &look);

    JobContext context_;
    Store &store_;
    const std::function<void()> check_rights_;
    TaskThread &thread_ = context_.engine.jobs_thread();
    RunningJobs jobs_{context_};  // on that thread
    JobWriter writer_{context_, jobs_, store_};
    bool is_loaded_ = false;  // the tick's own
    std::atomic<std::uint64_t> table_version_ = 0;
    std::atomic<std::uint64_t> checked_version_ = 0;

    Timer rights_timer_{[this] { check_rights(); }};
    Timer tick_timer_{[this] { tick(); }};
    Timer young_timer_{[this] { look_at_young_jobs(); }};
    GpuWatch gpu_watch_{
        context_.engine.jobs(),
        std::min<std::chrono::milliseconds>(context_.settings.period, std::chrono::seconds(1)),
        [this](const GpuLook &look) { return add_gpu_look(look); }};
};

}  // namespace hwtally::daemon
