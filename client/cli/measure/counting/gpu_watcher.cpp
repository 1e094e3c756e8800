#include "client/cli/measure/counting/gpu_watcher.hpp"

#include <atomic>
#include <csignal>
#include <mutex>
#include <set>
#include <thread>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

struct GpuWatcher::Shared {
    const pid_t ancestor;
    const Clock::time_point began;
    std::atomic<bool> has_ended = false;
    std::mutex mutex = {};
    GpuTally tally = {};       // under that
    std::set<pid_t> own = {};  // the driver lists a process for a moment after its end

    double now_s() const { return std::chrono::duration<double>(Clock::now() - began).count(); }

    bool is_own(pid_t pid) {
        for (pid_t next = pid; next > 0 && !own.contains(pid);) {
            if (next == ancestor) own.insert(pid);
            const std::string status = read_file(formatted("/proc/{}/status", next)).value_or("");
            next = static_cast<pid_t>(parse_unsigned(proc_field(status, "PPid")).value_or(0));
        }
        return ancestor == 0 || own.contains(pid);
    }

    // A short run gets many looks, and a long one few.
    void run() {
        for (bool is_first = true; !has_ended; is_first = false) {
            const std::vector<GpuState> states = read_gpus();
            std::vector<std::string> all;
            for (const GpuState &state : ancestor == 0 ? states : std::vector<GpuState>())
                all.push_back(state.uuid);
            const double at_s = now_s();
            {
                const std::lock_guard lock(mutex);
                tally.add_look(states, at_s, all, [this](pid_t pid) { return is_own(pid); });
                // Nothing is missed if the program has yet to touch a GPU.
                if (is_first && tally.gpus.empty()) tally.watched_s = at_s;
            }
            std::this_thread::sleep_for(std::chrono::duration<double>(std::clamp(at_s / 200, 0.05, 1.0)));
        }
    }
};

GpuWatcher::GpuWatcher(pid_t ancestor, Clock::time_point run_began)
    : shared_(new Shared{ancestor, run_began}) {
    if (!has_nvml()) return;
    // It inherits the mask, and so leaves all signals to the main thread.
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
        std::thread([shared = shared_] {
            try {
                shared->run();
            } catch (const Error &) {  // NOLINT(bugprone-empty-catch): the program can't use the GPUs either
            }
        }).detach();
    } catch (const std::system_error &) {  // NOLINT(bugprone-empty-catch): the run matters more
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
}

GpuWatcher::~GpuWatcher() {
    shared_->has_ended = true;
}

std::vector<GpuUsage> GpuWatcher::finish() {
    shared_->has_ended = true;
    const std::lock_guard lock(shared_->mutex);
    std::vector<GpuUsage> gpus;
    for (const GpuSum &gpu : shared_->tally.gpus)
        gpus.push_back(gpu.usage(shared_->tally.watched_s, shared_->now_s()));
    return gpus;
}

}  // namespace hwtally::cli
