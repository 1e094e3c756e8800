#include "daemon/threads/scheduler.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/threads/condition.hpp"

namespace hwtally::daemon {
namespace {

using TimePoint = Timer::Clock::time_point;
using TimerPointer = std::shared_ptr<Timer::State>;
constexpr TimePoint never = TimePoint::max();

}  // namespace

// All but the task is under the scheduler's lock. It is queued while it is due and not running.
struct Timer::State {
    std::function<void()> task;
    TimePoint due = never;
    std::optional<TimePoint> running_since;
    bool is_stopped = false;
};

namespace {

// A free thread sleeps until the first timer that no other sleeps for, and runs it itself. So a periodic
// timer costs one wake-up a period.
class Scheduler {
  public:
    // Never destroyed: a task may hang on a file server while the daemon exits.
    static Scheduler &instance() {
        static Scheduler &only = *new Scheduler;
        return only;
    }

    void set(const TimerPointer &timer, TimePoint due) {
        const std::lock_guard lock(mutex_);
        if (timer->is_stopped || timer->due <= due) return;
        if (threads_ == 0) start_thread();
        dequeue(timer);
        timer->due = due;
        if (timer->running_since) return;
        queue_.emplace(due, timer);
        ensure_thread_for_first();
    }

    void stop(const TimerPointer &timer) {
        std::unique_lock lock(mutex_);
        timer->is_stopped = true;
        dequeue(timer);
        timer->due = never;
        run_has_ended_.wait(lock, [&] { return !timer->running_since; });
    }

    Timer::Clock::duration busy_for(const Timer::State &timer) {
        const std::lock_guard lock(mutex_);
        return timer.running_since ? Timer::Clock::now() - *timer.running_since : Timer::Clock::duration();
    }

  private:
    using Sleepers = std::map<TimePoint, Condition *>;

    void dequeue(const TimerPointer &timer) {
        const auto [first, last] = queue_.equal_range(timer->due);
        const auto entry = std::find_if(first, last, [&](const auto &e) { return e.second == timer; });
        if (entry == last) return;
        queue_.erase(entry);
        if (const auto sleeper = sleepers_.find(timer->due); sleeper != sleepers_.end()) wake(sleeper);
    }

    void wake(Sleepers::iterator sleeper) {
        sleeper->second->notify();
        sleepers_.erase(sleeper);
        ++arriving_;
    }

    void start_thread() {
        std::thread(&Scheduler::work, this).detach();
        ++threads_;
        ++arriving_;
    }

    void ensure_thread_for_first() {
        if (queue_.empty() || arriving_ > 0) return;
        if (!sleepers_.empty()) {
            if (sleepers_.begin()->first > queue_.begin()->first) wake(std::prev(sleepers_.end()));
            return;
        }
        try {
            start_thread();
        } catch (const std::system_error &) {
            return;  // it runs when a thread has finished its task
        }
    }

    void run_first(std::unique_lock<std::mutex> &lock) {
        const TimerPointer timer = std::move(queue_.extract(queue_.begin()).mapped());
        timer->due = never;
        timer->running_since = Timer::Clock::now();
        ensure_thread_for_first();
        lock.unlock();
        timer->task();
        lock.lock();
        timer->running_since.reset();
        if (timer->is_stopped) run_has_ended_.notify();
        if (timer->due != never) queue_.emplace(timer->due, timer);
    }

    // False if the thread is needless: it has no timer to sleep for, and another is spare already.
    bool sleep(std::unique_lock<std::mutex> &lock, Condition &wakeup) {
        const auto unwatched =
            std::ranges::find_if(queue_, [&](const auto &entry) { return !sleepers_.contains(entry.first); });
        const TimePoint until = unwatched == queue_.end() ? never : unwatched->first;
        if (!sleepers_.emplace(until, &wakeup).second) return false;
        const auto was_woken = [&] {
            const auto entry = sleepers_.find(until);
            return entry == sleepers_.end() || entry->second != &wakeup;
        };
        if (wakeup.wait_until(lock, until, was_woken)) {
            --arriving_;
        } else {
            sleepers_.erase(until);
        }
        return true;
    }

    void work() {
        Condition wakeup;
        std::unique_lock lock(mutex_);
        --arriving_;
        do {
            while (!queue_.empty() && queue_.begin()->first <= Timer::Clock::now()) run_first(lock);
        } while (sleep(lock, wakeup));
        --threads_;
    }

    std::mutex mutex_;
    Condition run_has_ended_;
    std::multimap<TimePoint, TimerPointer> queue_;
    Sleepers sleepers_;  // by when they wake
    int threads_ = 0;
    int arriving_ = 0;  // threads that were started or woken, and have yet to look at the queue
};

}  // namespace

Timer::Timer(std::function<void()> task) : state_(std::make_shared<State>(State{std::move(task)})) {}

void Timer::run_at(Clock::time_point due) {
    Scheduler::instance().set(state_, due);
}

std::function<void()> Timer::waker() const {
    return [state = state_] { Scheduler::instance().set(state, Clock::now()); };
}

void Timer::stop() {
    Scheduler::instance().stop(state_);
}

Timer::Clock::duration Timer::busy_for() const {
    return Scheduler::instance().busy_for(*state_);
}

void run_in_background(std::function<void()> task) {
    Scheduler::instance().set(std::make_shared<Timer::State>(Timer::State{std::move(task)}),
                              Timer::Clock::now());
}

}  // namespace hwtally::daemon
