// Holds threads back, but not past the daemon's stop.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace hwtally::daemon {

// Thread-safe.
class Delays {
  public:
    void wait_until(std::chrono::steady_clock::time_point due) const {
        if (due <= std::chrono::steady_clock::now()) return;
        std::unique_lock lock(mutex_);
        ended_.wait_until(lock, due, [this] { return are_over_; });
    }

    // Ends every wait, now and later.
    void end() {
        const std::lock_guard lock(mutex_);
        are_over_ = true;
        ended_.notify_all();
    }

  private:
    mutable std::mutex mutex_;
    mutable std::condition_variable ended_;
    bool are_over_ = false;
};

}  // namespace hwtally::daemon
