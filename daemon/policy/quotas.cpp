#include "daemon/policy/quotas.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "daemon/policy/accounts.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

std::uint64_t files_of(Resource resource, std::uint64_t amount) {
    // A session holds its target's folder in /proc.
    return resource == Resource::connections ? amount * Quotas::descriptors_per_connection : amount;
}

// Its streams, sockets and gRPC's own; then a share for files being read, trials and refused connections.
std::uint64_t with_daemons_own(std::uint64_t files) {
    return files + 24 + std::min<std::uint64_t>(files / 16, 512);
}

}  // namespace

QuotaLimits QuotaLimits::defaults(std::size_t cpus) {
    const std::uint64_t sessions = std::max<std::uint64_t>(128, 2 * cpus);
    return {{sessions, sessions, std::max<std::uint64_t>(8192, 128 * cpus)},
            100 * sessions,
            50'000 * std::clamp<std::uint64_t>(cpus, 2, 8)};
}

void Quotas::check_file_limit(std::uint64_t more_files) const {
    const std::uint64_t files = with_daemons_own(files_used_ + more_files);
    if (files > file_limit_) {
        throw Error(Fault::exhausted,
                    formatted("this needs {} file descriptors, so the daemon would need {} in all, but its "
                              "limit is {}",
                              more_files, files, file_limit_),
                    formatted("count fewer events, threads or CPUs, or raise the limit: ulimit -n {} (for "
                              "a service, LimitNOFILE)",
                              files));
    }
}

Quotas::Grant Quotas::grant(std::uint64_t files, std::function<void()> give_back) {
    files_used_ += files;
    return {this, [this, files, undo = std::move(give_back)](void *) {
                const std::lock_guard lock(mutex_);
                files_used_ -= files;
                undo();
            }};
}

Quotas::Grant Quotas::take(uid_t uid, Resource resource, std::uint64_t amount) {
    uid = account_of(uid);
    const auto index = static_cast<std::size_t>(resource);
    const std::lock_guard lock(mutex_);
    const auto account = used_.find(uid);
    const std::uint64_t used = account == used_.end() ? 0 : account->second.at(index);
    check_file_limit(files_of(resource, amount));
    if (used + amount > limits_.most.at(index)) {
        throw Error(Fault::exhausted,
                    formatted("uid {} holds {} {} and needs {} more, but its quota is {}", uid, used,
                              resource_names.at(index), amount, limits_.most.at(index)),
                    formatted("end other measurements (see 'hwtally status'), or ask an admin to raise "
                              "quotas.{} in accessd.toml",
                              resource_names.at(index)));
    }
    used_[uid].at(index) += amount;
    return grant(files_of(resource, amount), [this, uid, index, amount] {
        used_[uid].at(index) -= amount;
        if (used_[uid] == Amounts{}) used_.erase(uid);
    });
}

Quotas::Grant Quotas::take_for_daemon(std::uint64_t descriptors) {
    const std::lock_guard lock(mutex_);
    check_file_limit(descriptors);
    return grant(descriptors, [] {});
}

Quotas::Grant Quotas::take_for_jobs(std::uint64_t descriptors, std::uint64_t budget) {
    const std::lock_guard lock(mutex_);
    if (const std::uint64_t most = std::min(budget, file_limit_ / 2); files_of_jobs_ + descriptors > most) {
        throw Error(Fault::exhausted,
                    formatted("the job needs {} descriptors, but all jobs together may have only {}",
                              descriptors, most),
                    most == budget ? "count fewer groups, or raise jobs.descriptors in accessd.toml"
                                   : "count fewer groups, or raise the daemon's limit on open files "
                                     "(LimitNOFILE), of which jobs get half");
    }
    check_file_limit(descriptors);
    files_of_jobs_ += descriptors;
    return grant(descriptors, [this, descriptors] { files_of_jobs_ -= descriptors; });
}

Quotas::Grant Quotas::take_for_timer(uid_t uid, std::uint64_t counters, std::chrono::nanoseconds &period) {
    using Seconds = std::chrono::duration<double>;
    constexpr std::chrono::nanoseconds always_granted = 100ms;
    if (is_unthrottled(uid) || period >= always_granted) return nullptr;
    uid = account_of(uid);
    const auto reads = static_cast<double>(std::max<std::uint64_t>(counters, 32));  // waking costs as much
    const std::lock_guard lock(mutex_);
    const auto most_reads = static_cast<double>(limits_.counter_reads_per_second);
    const Seconds shortest(reads / std::max(most_reads - counter_reads_[uid], 1.0));
    if (shortest > period)
        period = std::min<std::chrono::nanoseconds>(std::chrono::ceil<std::chrono::microseconds>(shortest),
                                                    always_granted);
    const double rate = reads / Seconds(period).count();
    counter_reads_[uid] += rate;
    return grant(0, [this, uid, rate] { counter_reads_[uid] -= rate; });
}

void Quotas::admit_request(uid_t uid) {
    uid = account_of(uid);
    const std::lock_guard lock(mutex_);
    const auto cost = std::chrono::nanoseconds(1'000'000'000 / limits_.requests_per_second);
    if (!requests_[uid].try_charge(cost, 2s)) {
        throw Error(
            Fault::exhausted,
            formatted("uid {} makes more than {} requests a second", uid, limits_.requests_per_second),
            "ask less often, or take samples from a stream; an admin can raise "
            "quotas.requests_per_second");
    }
}

QuotaLimits Quotas::limits() const {
    const std::lock_guard lock(mutex_);
    return limits_;
}

void Quotas::set_limits(const QuotaLimits &limits) {
    const std::lock_guard lock(mutex_);
    limits_ = limits;
}

Amounts Quotas::used_by(uid_t uid) const {
    uid = account_of(uid);
    const std::lock_guard lock(mutex_);
    const auto account = used_.find(uid);
    return account == used_.end() ? Amounts{} : account->second;
}

}  // namespace hwtally::daemon
