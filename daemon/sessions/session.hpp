#pragma once

#include <atomic>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>

#include "daemon/sessions/attach.hpp"
#include "daemon/sessions/claims.hpp"
#include "daemon/sessions/marker_plans.hpp"
#include "daemon/sessions/target_watch.hpp"
#include "daemon/sessions/yielding.hpp"
#include "daemon/sources/counter_set.hpp"
#include "daemon/sources/sampler.hpp"
#include "daemon/threads/condition.hpp"
#include "daemon/threads/scheduler.hpp"
#include "groups/note.hpp"

namespace hwtally::daemon {

struct Periods {
    std::chrono::nanoseconds rotation{};
    std::chrono::nanoseconds sample{};  // 0 for no samples
    Quotas::Grant grant;                // for the timer's work
};

// How a caller wants its readings.
struct Delivery {
    bool is_unscaled = false;
    bool has_checkpoints = false;
    bool has_intervals = false;
};

// Open counters over time: start, rotation, samples, stop. Thread-safe.
class Session {
  public:
    using Clock = std::chrono::steady_clock;
    enum class State { open, running, stopped };

    // What does not change.
    struct Facts {
        pid_t target_pid = 0;
        Delivery delivery;
        Notes notes;
        std::vector<Quotas::Grant> grants;
        std::shared_ptr<const std::vector<Competitor>> competitors;  // for when it has stopped; may be null
        std::shared_ptr<const MarkerPlans> markers;  // null unless its program's markers are served
        std::shared_ptr<Sampler> sampler;            // null without a profile
        std::uint64_t token = 0;                     // with either, its name on the side socket
        Clock::time_point opened_at = Clock::now();
    };

    Session(CounterSet counters, Periods periods, Facts facts, Claims::Hold claim,
            std::optional<TargetWatch> watch);
    Session(const Session &) = delete;

    const Facts &facts() const { return facts_; }
    const std::vector<GroupPlan> &plans() const { return counters_.plans(); }
    const Scope &scope() const { return counters_.scope(); }
    std::size_t descriptors() const { return counters_.descriptors(); }
    State state() const { return state_; }

    void start();
    // Of each group's turns alone. After stop(), it is final.
    Reading read();
    // The same and, if it has intervals, what was counted since the previous such call, if there was one.
    std::pair<Reading, std::optional<Reading>> read_with_interval();
    // For a collector. Only before the start does it throw; later, the session fails.
    void set_room(CounterRoom room);
    // command_time is how long the command ran, if the client knows; else 0.
    void stop(std::chrono::nanoseconds command_time = {});
    // Such a reading as the caller wants it: by default, an estimate for the session's whole time.
    Reading as_wanted(Reading reading) const;
    // What limits trust in the latest reading.
    Notes notes() const;
    // What it has lost.
    std::vector<std::string> gaps() const;
    // Passes each sample and checkpoint to deliver, until the session stops or either function says to end.
    void stream(const std::function<bool(const Reading &, bool is_checkpoint)> &deliver,
                const std::function<bool()> &is_wanted);
    bool has_stream() const { return has_stream_; }
    // Stops it against the caller's will. A stream gets the last counts; then it fails, as do later calls.
    void end(const Error &cause);
    // Ends the timer and any stream, ahead of the destructor.
    void abandon();

  private:
    // The counters and the wall times at one moment.
    struct Mark {
        CounterSet::Snapshots snapshot;
        std::chrono::nanoseconds elapsed{};
        std::vector<std::chrono::nanoseconds> selected;  // for each group
        Yielding::Steps yielded;
    };

    using Lock = std::unique_lock<std::mutex>;

    bool is_counting() const { return state_ == State::running && !failure_ && !abandoned_; }
    // False while a stop is in progress.
    bool is_settled() const { return state_ != State::stopped || final_ || failure_; }
    Lock lock_settled();
    void set_timer(Clock::time_point now);
    void on_timer();
    void end_turn(Clock::time_point now);
    void begin_turn(std::size_t group);
    void take_off_end(Mark &mark, std::chrono::nanoseconds command_time);
    void fail(const Error &cause);
    Clock::time_point checkpoint_after(Clock::time_point time) const;
    Reading since_start(const Mark &mark) const;
    TargetWatch::Look look_at_target() const { return watch_ ? watch_->look() : TargetWatch::Look(); }
    void judge_target(const TargetWatch::Look &look, const Mark &mark);
    Reading between(const Mark &before, const Mark &after) const;
    void queue_sample(const Mark &mark);
    void require_started() const;

    // These read the counters, and release the lock while a read waits to be retried. The session may have
    // stopped or changed turns when they return.
    void tick(Lock &lock, bool rotation_is_due, bool sample_is_due);
    void finish(Lock &lock, std::chrono::nanoseconds command_time);
    std::optional<Reading> checkpoint(Lock &lock);
    Mark mark_now(Lock &lock);
    Mark mark_and_judge(Lock &lock);
    Mark latest_mark(Lock &lock);
    Mark mark_for_sample(Lock &lock);

    const Facts facts_;  // first, so that its grants outlast the counters
    Claims::Hold claim_;
    CounterSet counters_;
    Periods periods_;

    mutable std::mutex mutex_;
    Condition changed_;  // there is a sample, or it has ended
    std::atomic<State> state_ = State::open;
    bool abandoned_ = false;
    std::optional<Error> failure_;
    std::atomic<bool> has_stream_ = false;
    bool awaits_exec_ = false;
    Clock::time_point started_at_;
    std::size_t group_ = 0;
    std::optional<Clock::time_point> turn_began_at_;
    std::vector<std::chrono::nanoseconds> selected_;                             // in turns that have ended
    std::deque<std::pair<std::size_t, std::chrono::nanoseconds>> latest_turns_;  // group and length
    std::chrono::nanoseconds stop_delay_{};                                      // if it matters
    std::optional<TargetWatch> watch_;  // of a process that has counters
    Clock::time_point next_look_for_samples_;
    Mark sampled_;
    std::optional<Mark> interval_start_;
    std::optional<Yielding> yielding_;  // of a collector
    std::optional<Mark> final_;
    std::deque<Reading> samples_;
    Clock::time_point next_rotation_;
    Clock::time_point next_sample_;
    Timer timer_{[this] { on_timer(); }};
};

}  // namespace hwtally::daemon
