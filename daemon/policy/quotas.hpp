#pragma once

#include <sys/types.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "daemon/policy/rate_limiter.hpp"

namespace hwtally::daemon {

enum class Resource { connections, sessions, descriptors };

// As in the configuration, in the order of Resource.
inline constexpr std::array<std::string_view, 3> resource_names{"connections", "sessions", "descriptors"};

using Amounts = std::array<std::uint64_t, resource_names.size()>;

// For each user.
struct QuotaLimits {
    Amounts most{};
    std::uint64_t requests_per_second = 0;
    std::uint64_t counter_reads_per_second = 0;  // for samples and turns

    std::uint64_t of(Resource resource) const { return most.at(static_cast<std::size_t>(resource)); }
    // Room for one session on each CPU at once, and as much again.
    static QuotaLimits defaults(std::size_t cpus);
};

// Keeps account of what each user holds. Thread-safe.
class Quotas {
  public:
    // Gives its amount back when its last copy goes.
    using Grant = std::shared_ptr<void>;

    // The client's socket, the relay's pair, and the caller's folder in /proc.
    static constexpr std::uint64_t descriptors_per_connection = 4;

    // file_limit is how many files the daemon may have open.
    Quotas(QuotaLimits limits, std::uint64_t file_limit) : file_limit_(file_limit), limits_(limits) {}

    // Both throw if the quota is used up.
    Grant take(uid_t uid, Resource resource, std::uint64_t amount);
    void admit_request(uid_t uid);

    // Descriptors that are no user's. The counters of all jobs have at most the budget, and at most half of
    // the limit on files, so that there is room for users. Both throw.
    Grant take_for_daemon(std::uint64_t descriptors);
    Grant take_for_jobs(std::uint64_t descriptors, std::uint64_t budget);

    // Timers are never held back, so their work is bounded when a session opens: a user's sessions together
    // read only so many counters a second. Lengthens a period that does not fit, up to 100 ms.
    Grant take_for_timer(uid_t uid, std::uint64_t counters, std::chrono::nanoseconds &period);

    Amounts used_by(uid_t uid) const;
    QuotaLimits limits() const;
    // What is held already stays.
    void set_limits(const QuotaLimits &limits);

  private:
    // The caller of these holds the lock.
    void check_file_limit(std::uint64_t more_files) const;
    // Takes the files. At the grant's end they are given back, and give_back is called under the lock.
    Grant grant(std::uint64_t files, std::function<void()> give_back);

    const std::uint64_t file_limit_;
    mutable std::mutex mutex_;
    QuotaLimits limits_;
    std::map<uid_t, Amounts> used_;
    std::uint64_t files_used_ = 0;
    std::uint64_t files_of_jobs_ = 0;
    std::map<uid_t, RateLimiter> requests_;
    std::map<uid_t, double> counter_reads_;  // a second
};

}  // namespace hwtally::daemon
