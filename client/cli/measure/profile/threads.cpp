#include "client/cli/measure/profile/threads.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/result/evaluate.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

constexpr std::size_t most_listed_threads = 1024;

TimeSplit user_time_of(const SampledThreads::Times &thread, double period_s) {
    TimeSplit split = thread.samples, callers = thread.callers;
    if (callers.total() == 0) callers[Category::program] = 1;
    for (const Category category : all_categories)
        split[category] =
            period_s * (split[category] + thread.samples_for_callers * callers[category] / callers.total());
    return split;
}

// Of the CPU time without samples. That is all the kernel's, unless samples were lost, or threads ended
// before their first. The kernel's own account tells, though only by its ticks.
double kernel_part_of(double unsampled_s, std::optional<double> system_s, bool has_lost) {
    constexpr double tick_s = 0.004;
    if (!system_s) return has_lost ? 0 : unsampled_s;
    const double doubt_s = has_lost ? 0 : 2 * std::sqrt(*system_s * tick_s) + 2 * tick_s;
    return unsampled_s <= *system_s + doubt_s ? unsampled_s : *system_s;
}

}  // namespace

SampledThreads::Thread &SampledThreads::of(const Record &record) {
    const auto [entry, is_new] = living_.try_emplace(record.tid);
    Thread &thread = entry->second;
    if (!is_new) return thread;
    thread.id = {.pid = record.pid, .tid = record.tid};
    const auto parent =
        living_.find(record.kind == Record::Kind::fork ? static_cast<pid_t>(record.amount) : record.pid);
    if (parent == living_.end() || parent->first == record.tid) {
        thread.space = std::make_shared<AddressSpace>();
    } else {
        thread.id.name = parent->second.id.name;
        thread.space = parent->second.space;
        if (record.pid != parent->second.id.pid) {
            thread.space = std::make_shared<AddressSpace>(*thread.space);
            thread.space->compiled = nullptr;
        }
    }
    return thread;
}

void SampledThreads::retire(pid_t tid) {
    if (auto entry = living_.extract(tid)) ended_.push_back(std::move(entry.mapped()));
    if (ended_.size() >= 2 * most_listed_threads) keep_busiest(most_listed_threads);
}

void SampledThreads::keep_busiest(std::size_t count) {
    std::ranges::stable_sort(ended_, std::greater(), &Times::cpu_ns);
    for (; ended_.size() > count; ended_.pop_back()) {
        others_.cpu_ns += ended_.back().cpu_ns;
        others_.samples += ended_.back().samples;
        others_.samples_for_callers += ended_.back().samples_for_callers;
        others_.callers += ended_.back().callers;
    }
}

// Each program gets a line, unless the one before it was no more than a shell's fork.
void SampledThreads::start_program(const Record &record) {
    if (of(record).all_samples() > 1) retire(record.tid);
    of(record).space = std::make_shared<AddressSpace>();
}

void SampledThreads::follow(const Record &record) {
    using enum Record::Kind;
    if (record.ring >= running_.size()) running_.resize(record.ring + 1);
    Running &running = running_[record.ring];
    if (record.kind == lost) running = {};
    // A thread that has exited may still leave its CPU.
    if (record.kind == lost || record.kind == throttle || record.tid <= 0 ||
        ((record.kind == switch_out || record.kind == exit) && !living_.contains(record.tid)))
        return;
    if (record.kind == fork) retire(record.tid);
    if (record.kind == exec) start_program(record);
    Thread &thread = of(record);
    if (record.kind == name || record.kind == exec) thread.id.name = valid_utf8(record.bytes);
    if (record.kind == fork || record.kind == name) return;  // another thread may have written it
    if (running.tid == record.tid && record.kind != switch_in && record.time_ns > running.since_ns)
        thread.cpu_ns += record.time_ns - running.since_ns;
    running =
        record.kind == switch_out || record.kind == exit ? Running() : Running{record.tid, record.time_ns};
    if (record.kind == exit) retire(record.tid);
}

void SampledThreads::finish(Profile &profile, double cpu_s, std::optional<double> system_s) {
    using enum Category;
    while (!living_.empty()) retire(living_.begin()->first);
    keep_busiest(most_listed_threads);
    if (others_.cpu_ns > 0 || others_.all_samples() > 0) ended_.push_back(others_);
    double followed_s = 0, sum_of_rests_s = 0;
    for (const Times &thread : ended_) {
        TimeSplit split = user_time_of(thread, profile.period_s);
        profile.split += split;
        followed_s += seconds_of(thread.cpu_ns);
        sum_of_rests_s += split[kernel] = std::max(seconds_of(thread.cpu_ns) - split.total(), 0.0);
        profile.threads.push_back({thread.id, split});
    }
    const double rest_s = std::max(std::min(followed_s, cpu_s) - profile.split.total(), 0.0);
    const double kernel_s = profile.split[kernel] =
        kernel_part_of(rest_s, system_s, profile.lost_records + profile.throttles > 0);
    // A little is always missing, such as the time after each thread's last sample.
    const bool is_whole = profile.split.total() > 0.97 * cpu_s;
    if (!is_whole) profile.split[unsampled] = cpu_s - profile.split.total();
    for (TimedPart &thread : profile.threads) {
        const double share = sum_of_rests_s > 0 ? thread.split[kernel] / sum_of_rests_s : 0;
        thread.split[kernel] = share * kernel_s;
        thread.split[unsampled] = is_whole ? 0 : share * (rest_s - kernel_s);
    }
}

}  // namespace hwtally::cli
