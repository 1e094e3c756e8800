#include "daemon/rpc/event_loop.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <array>
#include <cerrno>

#include "common/error.hpp"

namespace hwtally::daemon {
namespace {

Error epoll_failure() {
    return {Fault::system, "epoll failed: " + errno_text(errno), "check the limits on open files and memory"};
}

}  // namespace

EventLoop::EventLoop() : epoll_(epoll_create1(EPOLL_CLOEXEC)) {
    if (!epoll_) throw epoll_failure();
}

void EventLoop::tell_kernel(int operation, int descriptor, const Watch &watch) const {
    epoll_event event{watch.events,
                      {.u64 = std::uint64_t{watch.serial} << 32 | static_cast<unsigned>(descriptor)}};
    if (epoll_ctl(epoll_.get(), operation, descriptor, &event) != 0) throw epoll_failure();
}

void EventLoop::watch(int descriptor, std::uint32_t events, Handler handler) {
    const Watch added{++latest_serial_, events, std::make_shared<Handler>(std::move(handler))};
    tell_kernel(EPOLL_CTL_ADD, descriptor, added);
    watches_[descriptor] = added;
}

void EventLoop::change(int descriptor, std::uint32_t events) {
    Watch &changed = watches_.at(descriptor);
    if (std::exchange(changed.events, events) != events) tell_kernel(EPOLL_CTL_MOD, descriptor, changed);
}

void EventLoop::forget(int descriptor) {
    if (watches_.erase(descriptor) != 0) epoll_ctl(epoll_.get(), EPOLL_CTL_DEL, descriptor, nullptr);
}

std::optional<EventLoop::Clock::duration> EventLoop::run_due_alarms() {
    for (const auto now = Clock::now(); !alarms_.empty() && alarms_.begin()->first <= now;)
        alarms_.extract(alarms_.begin()).mapped()();
    if (alarms_.empty()) return std::nullopt;
    return std::max(alarms_.begin()->first - Clock::now(), Clock::duration::zero());
}

void EventLoop::run() {
    std::array<epoll_event, 64> ready{};
    for (stopped_ = false; !stopped_;) {
        const auto left = run_due_alarms();
        if (stopped_) return;
        if (left) {  // epoll_wait knows only milliseconds
            const long ns = std::chrono::nanoseconds(*left).count();
            const timespec timeout{ns / 1'000'000'000, ns % 1'000'000'000};
            pollfd any{epoll_.get(), POLLIN, 0};
            ppoll(&any, 1, &timeout, nullptr);
        }
        const int count = epoll_wait(epoll_.get(), ready.data(), ready.size(), left ? 0 : -1);
        if (count < 0 && errno != EINTR) throw epoll_failure();
        for (int i = 0; i < count; ++i) {
            const std::uint64_t key = ready.at(i).data.u64;
            const auto found = watches_.find(static_cast<int>(key & 0xffffffff));
            if (found == watches_.end() || found->second.serial != key >> 32) continue;
            const auto handler = found->second.handler;  // outlasts a forget()
            (*handler)(ready.at(i).events);
        }
    }
}

}  // namespace hwtally::daemon
