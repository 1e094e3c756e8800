#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "common/os/descriptor.hpp"

namespace hwtally::daemon {

// epoll, level-triggered, for one thread. A handler may watch and forget any descriptor, its own too.
class EventLoop {
  public:
    using Clock = std::chrono::steady_clock;
    using Handler = std::function<void(std::uint32_t events)>;

    EventLoop();

    void watch(int descriptor, std::uint32_t events, Handler handler);
    void change(int descriptor, std::uint32_t events);
    void forget(int descriptor);
    // Runs it once.
    void at(Clock::time_point time, std::function<void()> action) {
        alarms_.emplace(time, std::move(action));
    }
    // Until a handler calls stop().
    void run();
    void stop() { stopped_ = true; }

  private:
    struct Watch {
        std::uint32_t serial;  // tells a descriptor from a later one with the same number
        std::uint32_t events;
        std::shared_ptr<Handler> handler;
    };
    void tell_kernel(int operation, int descriptor, const Watch &watch) const;
    // Gives the time until the next, if there is one.
    std::optional<Clock::duration> run_due_alarms();

    Descriptor epoll_;
    std::map<int, Watch> watches_;
    std::multimap<Clock::time_point, std::function<void()>> alarms_;
    std::uint32_t latest_serial_ = 0;
    bool stopped_ = false;
};

}  // namespace hwtally::daemon
