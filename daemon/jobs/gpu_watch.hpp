// Looks at the node's GPUs while jobs run. The driver can hang, so that is done in the background, and nobody
// waits for it.
#pragma once

#include "daemon/jobs/running_job.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

// Thread-safe.
class GpuWatch {
  public:
    // deliver gets each look, on a timer's thread, and gives whether any job is left.
    GpuWatch(const JobTable &jobs, std::chrono::milliseconds period,
             std::function<bool(const GpuLook &)> deliver)
        : jobs_(jobs), period_(period), deliver_(std::move(deliver)) {}

    // For a new job. Where NVML is not installed, nothing follows.
    void wake() { timer_.run_soon(); }
    void stop() { timer_.stop(); }

  private:
    struct Pending {
        GpuLook look;
        std::atomic<bool> is_done = false;
    };

    void on_timer();

    const JobTable &jobs_;
    const std::chrono::milliseconds period_;
    const std::function<bool(const GpuLook &)> deliver_;
    // The timer's own.
    std::shared_ptr<Pending> pending_;
    std::map<pid_t, std::uint64_t> job_starts_;  // at the last look
    Timer timer_{[this] { on_timer(); }};
};

}  // namespace hwtally::daemon
