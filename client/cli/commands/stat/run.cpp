#include "client/cli/commands/stat/run.hpp"

#include <poll.h>

#include <algorithm>
#include <cerrno>

#include "common/os/system_calls.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

constexpr auto never = Clock::time_point::max();

// Tells when a process that is not our child ends.
class ProcessEnd {
  public:
    explicit ProcessEnd(pid_t pid) : pid_(pid), handle_(pid > 0 ? open_process(pid) : -1) {}

    int descriptor() const { return handle_.get(); }
    // Kernels before 5.3 have no descriptor to wait on.
    Clock::time_point next_look() const { return pid_ > 0 && !handle_ ? Clock::now() + 20ms : never; }
    bool has_come() const {
        pollfd ended{handle_.get(), POLLIN, 0};
        return handle_ ? poll(&ended, 1, 0) == 1 : pid_ > 0 && kill(pid_, 0) != 0 && errno == ESRCH;
    }

  private:
    pid_t pid_;
    Descriptor handle_;
};

void wait_for(std::initializer_list<int> descriptors, Clock::time_point deadline) {
    std::vector<pollfd> watched;
    for (const int descriptor : descriptors) watched.push_back({descriptor, POLLIN, 0});
    const auto left = std::max<std::chrono::nanoseconds>(deadline - Clock::now(), 0ns);
    const timespec timeout{left / 1s, (left % 1s).count()};
    ppoll(watched.data(), watched.size(), deadline == never ? nullptr : &timeout, nullptr);
}

void take_signals(const RunParts &parts, RunOutcome &result) {
    while (const auto signal = parts.signals.take()) {
        if (parts.child != nullptr) parts.child->forward(*signal);
        if (!signal->asks_to_end()) continue;
        result.was_interrupted = true;
        result.exit_status = 128 + signal->number;
    }
}

}  // namespace

RunOutcome count_one_run(const RunParts &parts) {
    const auto &[options, signals, meter, usage, reporter, child, watcher] = parts;
    const SampleSink sink = [&](const Reading &sample) {
        parts.reporter.add_sample(parts.meter.account().groups, sample);
    };
    const ProcessEnd process_end(child == nullptr ? options.count.pid : 0);
    RunOutcome result;

    usage.start();
    meter.start();
    const auto began = Clock::now();
    if (const auto failure = child == nullptr ? std::nullopt : child->release()) {
        return {.exit_status = failure->status, .exec_failure = failure->error};
    }
    const auto deadline = options.duration ? began + *options.duration : never;
    auto next_look = watcher == nullptr ? never : began + watcher->period();
    const auto has_ended = [&] {
        if (parts.child != nullptr) return parts.child->has_ended();
        return result.was_interrupted || Clock::now() >= deadline || process_end.has_come();
    };
    while (!has_ended()) {
        meter.serve(sink);
        reporter.flush();
        usage.serve();
        if (watcher != nullptr && Clock::now() >= next_look) {
            watcher->sample();
            next_look = Clock::now() + watcher->period();
        }
        wait_for(
            {signals.descriptor(), meter.descriptor(), process_end.descriptor()},
            std::min({deadline, next_look, meter.next_due(), usage.next_due(), process_end.next_look()}));
        take_signals(parts, result);
    }
    const auto time = Clock::now() - began;
    take_signals(parts, result);

    if (watcher != nullptr) watcher->sample();
    std::optional<CommandEnd> end;
    if (child != nullptr && options.count.target == HWTALLY_TARGET_COMMAND) end = {time, usage.reap(*child)};
    if (child != nullptr) result.exit_status = child->wait().status;
    result.reading = meter.stop(end, sink);
    result.usage = usage.finish();
    if (options.count.target != HWTALLY_TARGET_CPUS)
        allow_for_unaccounted(result.usage, result.reading.on_cpu_ns);
    return result;
}

}  // namespace hwtally::cli
