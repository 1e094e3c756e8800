// Keeps one user from slowing the daemon for the others. Only what lies outside a measurement is ever
// delayed: a sample, a stop or a marker is served at once, or else refused.
#pragma once

#include <sys/types.h>

#include <list>
#include <memory>
#include <mutex>
#include <stop_token>

#include "daemon/policy/quotas.hpp"
#include "daemon/policy/rate_limiter.hpp"
#include "daemon/threads/cache.hpp"
#include "daemon/threads/condition.hpp"

namespace hwtally::daemon {

// One user's limits. Thread-safe.
class Throttle {
  public:
    using Clock = RateLimiter::Clock;
    enum class Socket { api, side };

    static constexpr std::size_t most_unread_bytes = 16 << 20;
    // A call that waits, for a disk or for a process's threads, holds up its user's next no longer.
    static constexpr std::chrono::milliseconds longest_call{250};

    // While it exists, its thread serves a call. What that costs is known only afterwards, so a user's calls
    // are served one at a time, in the order of their arrival.
    class Call {
      public:
        // Waits until the call may begin. Throws if too many are waiting, or too many answers stay unread.
        explicit Call(Throttle &throttle);
        Call(const Call &) = delete;
        ~Call();

      private:
        Throttle &throttle_;
        const std::uint64_t number_;
        const std::chrono::nanoseconds cpu_time_before_;
    };

    // Nothing waits any more once a stop is requested.
    Throttle(std::size_t cpus, const Quotas &quotas, std::stop_token stop);

    // How many calls the user may have in progress.
    std::uint64_t most_calls() const;
    // Of answers; negative once they are read. Gives how many were unread before.
    std::size_t add_unread(std::ptrdiff_t bytes);

    // These count what has arrived, and tell when to go on. A client that waits for its answers never reaches
    // the limit on frames, as its calls are throttled first.
    Clock::time_point charge_connection(Socket socket);
    Clock::time_point charge_frames(std::uint64_t calls, std::uint64_t other_frames);
    // For one that has shown its session: a marked program connects for each new thread, and must not wait.
    void refund_side_connection() { side_connections_.charge(-connection_interval_); }

    // Markers have a whole CPU, which is more than one process can use.
    void charge_markers(std::chrono::nanoseconds cpu_time) { markers_.charge(cpu_time); }
    bool admits_markers() const;

  private:
    std::uint64_t begin_call();
    void end_call(std::uint64_t number, std::chrono::nanoseconds cpu_time);

    const Quotas &quotas_;
    const std::stop_token stop_;
    const double cpu_share_;  // of one CPU
    const Clock::duration call_interval_;
    const Clock::duration connection_interval_ = 4 * call_interval_;
    RateLimiter calls_, frames_, connections_, side_connections_, markers_;

    std::mutex mutex_;
    std::list<Condition> waiting_;
    std::uint64_t latest_call_ = 0;
    Clock::time_point busy_until_;  // with that call
    std::size_t unread_bytes_ = 0;
};

// Thread-safe.
class Throttles {
  public:
    Throttles(std::size_t cpus, const Quotas &quotas) : cpus_(cpus), quotas_(quotas) {}

    // Null for a user who is_unthrottled().
    Throttle *of(uid_t uid) const;
    // Ends every wait, now and later.
    void end_waits() { stop_.request_stop(); }

  private:
    const std::size_t cpus_;
    const Quotas &quotas_;
    std::stop_source stop_;
    Cache<uid_t, std::unique_ptr<Throttle>> by_account_;
};

}  // namespace hwtally::daemon
