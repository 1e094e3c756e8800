#include "daemon/sessions/session.hpp"

#include <algorithm>
#include <thread>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/row_time.hpp"
#include "groups/run_sum.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;

// Bounds the memory of a session whose stream nobody reads.
constexpr std::size_t most_queued_counts = 1 << 15;

std::size_t counts_in(const Reading &reading) {
    std::size_t counts = 0;
    for (const auto &group : reading.groups)
        counts += (group.total.counts.size() + 4) * (group.cpus.size() + 1);
    return counts;
}

// Intel keeps its top-down metrics as 8-bit shares of the slots since the last read.
std::chrono::nanoseconds refresh_period(const std::vector<GroupPlan> &plans) {
    return std::ranges::any_of(plans, &GroupPlan::has_slot_metrics) ? 2s : 0s;
}

bool delay_matters(std::chrono::nanoseconds delay, std::chrono::nanoseconds elapsed) {
    return delay > 20ms && delay > elapsed / 50;
}

}  // namespace

Session::Session(CounterSet counters, Periods periods, Facts facts, Claims::Hold claim,
                 std::optional<TargetWatch> watch)
    : facts_(std::move(facts)),
      claim_(std::move(claim)),
      counters_(std::move(counters)),
      periods_(std::move(periods)),
      selected_(plans().size()),
      watch_(std::move(watch)) {}

void Session::abandon() {
    const std::lock_guard lock(mutex_);
    abandoned_ = true;
    changed_.notify();
}

void Session::start() {
    const std::lock_guard lock(mutex_);
    if (failure_) throw Error(*failure_);
    if (state_ != State::open) {
        throw Error(Fault::wrong_state, "the session has been started before", "open a new one");
    }
    if (scope().kind == TargetKind::command) {
        awaits_exec_ = counters_.target().awaits_exec();
        if (!awaits_exec_ && counters_.target().descriptors() > 0) {
            throw Error(Fault::wrong_state, "the command has called exec before the session was started",
                        "hold it until the session has started");
        }
        if (facts_.sampler) facts_.sampler->start();
        counters_.sources().start();
        counters_.sources().begin_turn(0);
        turn_began_at_ = Clock::now();
    } else {
        counters_.sources().start();
        begin_turn(0);
    }
    if (watch_) watch_->start();
    started_at_ = turn_began_at_.value_or(Clock::now());
    set_timer(started_at_);
    state_ = State::running;
}

// Each time is taken before the calls, which go over the counters in the same order both ways.
void Session::begin_turn(std::size_t group) {
    group_ = group;
    turn_began_at_ = Clock::now();
    counters_.sources().begin_turn(group_);
}

void Session::end_turn(Clock::time_point now) {
    if (!turn_began_at_) return;
    constexpr std::size_t most_latest_turns = 1024;
    selected_[group_] += latest_turns_.emplace_back(group_, now - *turn_began_at_).second;
    if (latest_turns_.size() > most_latest_turns) latest_turns_.pop_front();
    turn_began_at_.reset();
    counters_.sources().end_turn(group_);
}

Session::Mark Session::mark_now(Lock &lock) {
    auto now = Clock::now();
    auto snapshot = counters_.read([&] {
        lock.unlock();
        std::this_thread::sleep_for(10us);
        lock.lock();
        now = Clock::now();  // or it could be before the present turn's start
    });
    Mark mark{std::move(snapshot), now - started_at_, selected_};
    if (turn_began_at_) mark.selected[group_] += now - *turn_began_at_;
    if (yielding_) mark.yielded = yielding_->steps();
    return mark;
}

Reading Session::between(const Mark &before, const Mark &after) const {
    std::vector<std::uint64_t> times;
    for (std::size_t g = 0; g < plans().size(); ++g) {
        times.push_back((after.selected[g] - (before.selected.empty() ? 0ns : before.selected[g])).count());
    }
    Reading reading = counters_.between(before.snapshot, after.snapshot, times);
    reading.elapsed_ns = after.elapsed.count();
    Yielding::withhold(before.yielded, after.yielded, reading.groups.front());
    for (GroupReading &group : reading.groups) {
        if (group.total.time_ns != 0) continue;
        std::ranges::fill(group.total.counts, count_without_turn("; shorten -T"));
        for (Row &row : group.cpus) row.counts = group.total.counts;
    }
    return reading;
}

Reading Session::since_start(const Mark &mark) const {
    Reading reading = between({}, mark);
    if (watch_) reading.unseen_ns = watch_->unseen_ns();
    return reading;
}

Reading Session::as_wanted(Reading reading) const {
    for (std::size_t g = 0; g < reading.groups.size() && !facts_.delivery.is_unscaled; ++g) {
        allow_for_unseen(reading, g, plans()[g].counted);
        reading.groups[g] = reading.groups[g].scaled_to(reading.elapsed_ns);
    }
    return reading;
}

void Session::queue_sample(const Mark &mark) {
    samples_.push_back(between(sampled_, mark));
    sampled_ = mark;
    changed_.notify();
}

void Session::tick(Lock &lock, bool rotation_is_due, bool sample_is_due) {
    // Before exec, the kernel has yet to switch the first group on, and would do so out of turn.
    awaits_exec_ = awaits_exec_ && counters_.target().awaits_exec();
    const bool rotates = rotation_is_due && !awaits_exec_;
    const bool has_room =
        samples_.size() < 2 || samples_.size() * counts_in(samples_.back()) < most_queued_counts;
    if (rotates) end_turn(Clock::now());
    try {
        if (sample_is_due && has_room) {
            const Mark mark = mark_for_sample(lock);
            if (is_counting()) queue_sample(mark);
        }
        if (!sample_is_due && !rotation_is_due) mark_now(lock);  // a refresh
    } catch (const Error &error) {
        if (error.fault() != Fault::unavailable) throw;  // else the next sample covers this one's time too
    }
    if (rotates && is_counting()) begin_turn((group_ + 1) % plans().size());
}

// On a grid from the start, so that periods neither drift nor bunch up after a delay.
void Session::set_timer(Clock::time_point now) {
    const auto next = [&](std::chrono::nanoseconds period) {
        return period == 0ns ? Clock::time_point::max() : next_on_grid(now, period, started_at_);
    };
    next_rotation_ = next(plans().size() > 1 ? periods_.rotation : 0ns);
    next_sample_ = next(periods_.sample);
    timer_.run_at(std::min({next_rotation_, next_sample_, next(refresh_period(plans()))}));
}

void Session::on_timer() {
    Lock lock(mutex_);
    if (!is_counting()) return;
    const auto now = Clock::now();
    try {
        tick(lock, now >= next_rotation_, now >= next_sample_);
        set_timer(Clock::now());
    } catch (const Error &error) {
        if (is_counting()) fail(error);
    }
}

Session::Lock Session::lock_settled() {
    Lock lock(mutex_);
    changed_.wait(lock, [this] { return is_settled(); });
    return lock;
}

void Session::fail(const Error &cause) {
    failure_ = cause;
    claim_.reset();
    periods_.grant.reset();
    changed_.notify();
}

void Session::require_started() const {
    if (failure_) throw Error(*failure_);
    if (state_ == State::open)
        throw Error(Fault::wrong_state, "the session has not been started", "start it first");
}

void Session::judge_target(const TargetWatch::Look &look, const Mark &mark) {
    if (watch_) watch_->judge(look, CounterSet::on_cpu_ns(mark.snapshot));
}

Session::Mark Session::mark_and_judge(Lock &lock) {
    const auto look = look_at_target();
    Mark mark = mark_now(lock);
    judge_target(look, mark);
    return mark;
}

// A look costs more than a sample, so fast timelines take fewer.
Session::Mark Session::mark_for_sample(Lock &lock) {
    if (Clock::now() < next_look_for_samples_) return mark_now(lock);
    next_look_for_samples_ = Clock::now() + 100ms;
    return mark_and_judge(lock);
}

Session::Mark Session::latest_mark(Lock &lock) {
    require_started();
    if (final_) return *final_;
    const Mark mark = mark_and_judge(lock);
    // A stop that came meanwhile has the last word.
    changed_.wait(lock, [this] { return is_settled(); });
    return final_.value_or(mark);
}

Reading Session::read() {
    Lock lock = lock_settled();
    return since_start(latest_mark(lock));
}

std::pair<Reading, std::optional<Reading>> Session::read_with_interval() {
    Lock lock = lock_settled();
    const Mark mark = latest_mark(lock);
    const auto before = facts_.delivery.has_intervals ? std::exchange(interval_start_, mark) : std::nullopt;
    if (!before || before->elapsed > mark.elapsed) return {since_start(mark), std::nullopt};
    return {since_start(mark), between(*before, mark)};
}

void Session::set_room(CounterRoom room) {
    const std::lock_guard lock(mutex_);
    if (state_ == State::stopped || failure_) return;
    if (!yielding_) return yielding_.emplace().set_room(counters_, std::move(room), false);
    try {
        yielding_->set_room(counters_, std::move(room), state_ == State::running);
    } catch (const Error &error) {
        fail(error);
    } catch (const OpenFailure &failure) {
        fail({Fault::unavailable, "can't open the counters again: " + errno_text(failure.errno_value),
              "open a new session"});
    }
}

// The groups have gone on taking turns after the command's end.
void Session::take_off_end(Mark &mark, std::chrono::nanoseconds command_time) {
    const auto delay = std::exchange(mark.elapsed, command_time) - command_time;
    std::vector<std::chrono::nanoseconds> overruns(plans().size());
    for (auto left = delay; left > 0ns && !latest_turns_.empty(); latest_turns_.pop_back()) {
        const auto [group, length] = latest_turns_.back();
        const auto cut = std::min({left, length, mark.selected[group]});
        mark.selected[group] -= cut;
        overruns[group] += cut;
        left -= cut;
    }
    if (plans().size() == 1) mark.selected[0] = command_time;
    if (!delay_matters(delay, command_time)) return;
    stop_delay_ = delay;
    counters_.estimate_overruns(overruns, mark.snapshot);
}

Notes Session::notes() const {
    const std::lock_guard lock(mutex_);
    const auto runs_on = [](const GroupPlan &plan) {
        return std::ranges::any_of(plan.events, [](const Event &event) {
            return event.is_shared() && !event.is_energy() && !event.obstacle;
        });
    };
    Notes notes;
    if (auto note = watch_ ? watch_->note() : std::nullopt) notes.push_back(std::move(*note));
    if (stop_delay_ > 0ns && std::ranges::any_of(plans(), runs_on)) {
        notes.push_back(
            {"late_stop",
             formatted("the counters ran {} ms longer than the command; shared counts are estimates, "
                       "from which what others did in that time is taken off",
                       stop_delay_ / 1ms)});
    }
    return notes;
}

std::vector<std::string> Session::gaps() const {
    const std::lock_guard lock(mutex_);
    const auto cpus = counters_.target().cpus_with_outages();
    if (cpus.empty()) return {};
    return {formatted("the counts have a gap where a CPU went offline: {}", range_list(cpus))};
}

void Session::finish(Lock &lock, std::chrono::nanoseconds command_time) {
    state_ = State::stopped;
    const auto look = look_at_target();
    const auto stopped_at = Clock::now();
    end_turn(stopped_at);
    counters_.sources().stop();
    if (facts_.sampler) facts_.sampler->stop();
    Mark mark = mark_now(lock);
    judge_target(look, mark);
    mark.elapsed = stopped_at - started_at_;
    if (plans().size() == 1) mark.selected[0] = mark.elapsed;

    const bool has_samples = !sampled_.selected.empty();
    if (scope().kind == TargetKind::command && !has_samples && command_time > 0ns &&
        command_time < mark.elapsed)
        take_off_end(mark, command_time);
    if (periods_.sample > 0ns) queue_sample(mark);
    final_ = mark;
    counters_.sources().release();
    claim_.reset();
    periods_.grant.reset();
    changed_.notify();
}

void Session::stop(std::chrono::nanoseconds command_time) {
    Lock lock = lock_settled();
    require_started();
    try {
        if (!final_) finish(lock, command_time);
    } catch (const Error &error) {
        // Or a stream would wait for ever, and a second stop would take the time since for counted.
        fail(error);
        throw;
    }
}

void Session::end(const Error &cause) {
    Lock lock = lock_settled();
    try {
        if (state_ == State::running && !failure_) finish(lock, {});
    } catch (const Error &) {
        return fail(cause);  // the latest checkpoint has to do
    }
    fail(cause);
}

Session::Clock::time_point Session::checkpoint_after(Clock::time_point time) const {
    if (!facts_.delivery.has_checkpoints) return Clock::time_point::max();
    const Clock::duration elapsed = state_ == State::open ? Clock::duration() : time - started_at_;
    return time + std::max<Clock::duration>(750ms, elapsed / 16);
}

std::optional<Reading> Session::checkpoint(Lock &lock) {
    try {
        if (state_ != State::running) return std::nullopt;
        const Mark mark = mark_and_judge(lock);
        return state_ == State::running ? std::optional(since_start(mark)) : std::nullopt;
    } catch (const Error &) {
        return std::nullopt;  // the next one covers this time too
    }
}

void Session::stream(const std::function<bool(const Reading &, bool)> &deliver,
                     const std::function<bool()> &is_wanted) {
    std::unique_lock lock(mutex_);
    const bool takes_samples = periods_.sample > 0ns;
    if (!takes_samples && !facts_.delivery.has_checkpoints) {
        throw Error(Fault::wrong_state, "the session takes no samples",
                    "give it a sample period when opening it");
    }
    if (has_stream_.exchange(true)) {
        throw Error(Fault::wrong_state, "the session has a stream already", "read that one");
    }
    const auto is_over = [this] { return abandoned_ || ((final_ || failure_) && samples_.empty()); };
    auto next_checkpoint = checkpoint_after(Clock::now());
    bool goes_on = true;
    while (goes_on && !is_over()) {
        // gRPC can't wake a blocked handler when its call is cancelled.
        const auto until = std::min(next_checkpoint, Clock::now() + (takes_samples ? 200ms : 5000ms));
        if (samples_.empty()) changed_.wait_until(lock, until);
        const bool is_checkpoint = samples_.empty() && Clock::now() >= next_checkpoint;
        std::optional<Reading> reading = is_checkpoint ? checkpoint(lock) : std::nullopt;
        if (!is_checkpoint && !samples_.empty()) {
            reading = std::move(samples_.front());
            samples_.pop_front();
        }
        if (reading || is_checkpoint) next_checkpoint = checkpoint_after(Clock::now());
        lock.unlock();
        goes_on = reading ? deliver(*reading, is_checkpoint) : is_wanted();
        lock.lock();
    }
    if (goes_on && !abandoned_ && failure_ && final_ && facts_.delivery.has_checkpoints) {
        const Reading last = since_start(*final_);
        lock.unlock();
        deliver(last, true);
        lock.lock();
    }
    has_stream_ = false;
    if (failure_) throw Error(*failure_);
}

}  // namespace hwtally::daemon
