#include "daemon/policy/throttle.hpp"

#include "common/error.hpp"
#include "common/os/cpu_time.hpp"
#include "common/text/format.hpp"
#include "daemon/policy/accounts.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

constexpr auto burst_of_calls = 100ms;  // so a usual command never waits
constexpr auto burst_of_markers = 2s;
constexpr auto longest_wait_for_reader = 2s;

}  // namespace

Throttle::Call::Call(Throttle &throttle)
    : throttle_(throttle), number_(throttle.begin_call()), cpu_time_before_(cpu_time_of_this_thread()) {}

Throttle::Call::~Call() {
    throttle_.end_call(number_, cpu_time_of_this_thread() - cpu_time_before_);
}

// The service has two CPUs at most, and stops for everyone once they are used up.
Throttle::Throttle(std::size_t cpus, const Quotas &quotas, std::stop_token stop)
    : quotas_(quotas),
      stop_(std::move(stop)),
      cpu_share_(std::clamp(static_cast<double>(cpus) / 8, 0.25, 1.0)),
      call_interval_(Clock::duration(1s) / std::clamp<std::int64_t>(250 * std::int64_t(cpus), 500, 4000)) {}

// A call on each connection, a stream from each session, and some to spare.
std::uint64_t Throttle::most_calls() const {
    const QuotaLimits limits = quotas_.limits();
    return limits.of(Resource::connections) + limits.of(Resource::sessions) + 64;
}

std::uint64_t Throttle::begin_call() {
    const auto arrival = Clock::now();
    const std::uint64_t most = most_calls();
    std::unique_lock lock(mutex_);
    if (waiting_.size() >= most) {
        throw Error(Fault::exhausted, formatted("{} of your requests are waiting to be served", most),
                    "wait for answers before asking more");
    }
    const auto own = waiting_.emplace(waiting_.end());
    const auto due = [&] {
        return std::max({busy_until_, calls_.ready_at(burst_of_calls),
                         unread_bytes_ > most_unread_bytes ? arrival + longest_wait_for_reader : arrival});
    };
    {
        const std::stop_callback wake(stop_, [&] { own->notify(); });
        own->wait(lock, [&] { return own == waiting_.begin() || stop_.stop_requested(); });
        for (auto until = due(); until > Clock::now() && !stop_.stop_requested(); until = due())
            own->wait_until(lock, until, [&] { return due() < until || stop_.stop_requested(); });
    }
    waiting_.erase(own);
    if (!waiting_.empty()) waiting_.front().notify();
    if (unread_bytes_ > most_unread_bytes) {
        throw Error(
            Fault::exhausted,
            formatted("your programs have left over {} MiB of answers unread", most_unread_bytes >> 20),
            "let them read on, or end them");
    }
    busy_until_ = Clock::now() + longest_call;
    return ++latest_call_;
}

void Throttle::end_call(std::uint64_t number, std::chrono::nanoseconds cpu_time) {
    const auto cost = std::chrono::duration_cast<Clock::duration>(cpu_time / cpu_share_);
    calls_.charge(std::max(cost, call_interval_), Clock::now() - cpu_time);
    const std::lock_guard lock(mutex_);
    if (number == latest_call_) busy_until_ = {};
    if (!waiting_.empty()) waiting_.front().notify();
}

std::size_t Throttle::add_unread(std::ptrdiff_t bytes) {
    const std::lock_guard lock(mutex_);
    if (!waiting_.empty()) waiting_.front().notify();
    return std::exchange(unread_bytes_, unread_bytes_ + bytes);
}

// All of a user's marked processes may connect at once.
Throttle::Clock::time_point Throttle::charge_connection(Socket socket) {
    const bool is_side = socket == Socket::side;
    RateLimiter &limiter = is_side ? side_connections_ : connections_;
    const std::uint64_t burst = is_side ? quotas_.limits().of(Resource::connections) : 16;
    limiter.charge(connection_interval_);
    return limiter.ready_at(connection_interval_ * static_cast<std::int64_t>(burst));
}

// Twice as many calls as are served, where eight other frames count as one. The burst has room for every call
// in progress, and as many again.
Throttle::Clock::time_point Throttle::charge_frames(std::uint64_t calls, std::uint64_t other_frames) {
    const auto cost_of_call = call_interval_ / 2;
    frames_.charge(cost_of_call * static_cast<std::int64_t>(8 * calls + other_frames) / 8);
    return frames_.ready_at(cost_of_call * static_cast<std::int64_t>(2 * most_calls()));
}

bool Throttle::admits_markers() const {
    return markers_.ready_at(burst_of_markers) <= Clock::now();
}

Throttle *Throttles::of(uid_t uid) const {
    if (is_unthrottled(uid)) return nullptr;
    const auto make = [&] { return std::make_unique<Throttle>(cpus_, quotas_, stop_.get_token()); };
    return by_account_.get(account_of(uid), make).get();
}

}  // namespace hwtally::daemon
