#include "daemon/jobs/gpu_watch.hpp"

#include <csignal>

#include "common/text/format.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

void GpuWatch::on_timer() {
    constexpr std::chrono::minutes pause_after_failure(1);
    if (!has_nvml() || (pending_ && !pending_->is_done)) return;
    try {
        if (!pending_) {
            const auto pending = std::make_shared<Pending>();
            run_in_background([pending, wake = timer_.waker()] {
                try {
                    pending->look.gpus = read_gpus();
                } catch (const Error &error) {
                    pending->look.obstacle = formatted("{}; {}", error.what(), error.remedy());
                }
                pending->look.boot_ns = boot_time_ns();
                pending->is_done = true;
                wake();
            });
            pending_ = pending;
            return;
        }
        GpuLook look = std::move(std::exchange(pending_, nullptr)->look);
        for (const GpuState &gpu : look.gpus) {
            if (!gpu.processes) continue;
            for (const auto &[pid, bytes] : *gpu.processes) {
                // One that has just ended is still listed.
                if (const auto job = jobs_.job_of(pid)) {
                    look.job_starts[pid] = job->started_unix_ns;
                } else if (kill(pid, 0) != 0 && errno == ESRCH && job_starts_.contains(pid)) {
                    look.job_starts[pid] = job_starts_.at(pid);
                }
            }
        }
        job_starts_ = look.job_starts;
        if (deliver_(look))
            timer_.run_at(
                next_on_grid(Timer::Clock::now(), look.obstacle.empty() ? period_ : pause_after_failure));
    } catch (const std::exception &error) {
        journal(Priority::error, "job-monitor-failed", error.what());
    }
}

}  // namespace hwtally::daemon
