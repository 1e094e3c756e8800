// A condition variable on the monotonic clock. Built for glibc before 2.30, std::condition_variable goes by
// the time of day, which can leap, and a wait without end overflows and spins.
#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <mutex>

namespace hwtally::daemon {

class Condition {
  public:
    using Clock = std::chrono::steady_clock;

    void notify() {
        ++notifications_;
        if (waiters_ > 0) syscall(SYS_futex, &notifications_, FUTEX_WAKE_PRIVATE, INT_MAX);
    }

    void wait(std::unique_lock<std::mutex> &lock, const auto &holds) {
        wait_until(lock, Clock::time_point::max(), holds);
    }

    // Gives whether it holds.
    bool wait_until(auto &lock, Clock::time_point end, const auto &holds) {
        using namespace std::chrono_literals;
        const timespec deadline{end.time_since_epoch() / 1s, (end.time_since_epoch() % 1s).count()};
        for (;;) {
            const std::uint32_t seen = notifications_;
            if (holds()) return true;
            if (Clock::now() >= end) return false;
            ++waiters_;
            lock.unlock();
            syscall(SYS_futex, &notifications_, FUTEX_WAIT_BITSET_PRIVATE, seen,
                    end == Clock::time_point::max() ? nullptr : &deadline, nullptr, FUTEX_BITSET_MATCH_ANY);
            lock.lock();
            --waiters_;
        }
    }

    // For a condition of atomics alone.
    bool wait_until(Clock::time_point end, const auto &holds) {
        struct {
            void lock() {}
            void unlock() {}
        } none;
        return wait_until(none, end, holds);
    }

    // Until the next notification.
    void wait_until(std::unique_lock<std::mutex> &lock, Clock::time_point end) {
        wait_until(lock, end, [this, seen = notifications_.load()] { return notifications_ != seen; });
    }

  private:
    std::atomic<std::uint32_t> notifications_ = 0, waiters_ = 0;
};

}  // namespace hwtally::daemon
