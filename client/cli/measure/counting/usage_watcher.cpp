#include "client/cli/measure/counting/usage_watcher.hpp"

#include <unistd.h>

#include <algorithm>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/result/evaluate.hpp"
#include "common/os/cpu_time.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

using namespace std::chrono_literals;

UsageWatcher::UsageWatcher(const CountRequest &request) : target_(request.target), pid_(request.pid) {
    if (target_ == HWTALLY_TARGET_CPUS || request.is_pinned)
        cpus_.insert(request.cpus.begin(), request.cpus.end());
}

void UsageWatcher::start() {
    started_at_ = accounts_seen_at_ = io_seen_at_ = Clock::now();
    if (target_ == HWTALLY_TARGET_CPUS) return void(first_ticks_ = read_cpu_ticks());
    is_command_ ? look_at_first_thread() : look_at_threads();
    first_ = is_command_ ? Usage::of_process(pid_) : family_->usage();
    if (first_) used_ = first_->since(*first_);
    most_rss_bytes_ = used_.rss_bytes;
    looks_ = 1;
    next_due_ = started_at_ + 10ms;
}

void UsageWatcher::serve() {
    family_->reap_orphans();
    if (!gpus_ && Clock::now() >= gpus_due())
        gpus_.emplace(target_ == HWTALLY_TARGET_CPUS ? 0 : is_command_ ? getpid() : pid_, started_at_);
    if (Clock::now() < next_due_) return;
    const auto began = cpu_time_of_this_thread();
    look_at_threads();
    if (!is_command_) look_at_accounts();
    // A thread that ends takes a twentieth of the run with it. But a program that keeps all CPUs busy pays
    // for the looks, so beyond the first few they get 0.25% of a CPU, and never more than 1%.
    const auto now = Clock::now();
    const auto cost = cpu_time_of_this_thread() - began;
    cost_of_looks_ += cost;
    next_due_ = std::max({now + std::clamp<Clock::duration>((now - started_at_) / 20, 20ms, 250ms),
                          started_at_ + 400 * (cost_of_looks_ - 8ms), now + 100 * cost});
    if (first_ticks_.empty() && now > started_at_ + 50ms) first_ticks_ = read_cpu_ticks();
}

std::uint64_t UsageWatcher::add_times(pid_t id, const SchedulerTimes &now) {
    has_wait_times_ = has_wait_times_ || now.cpu_ns + now.wait_ns > 0;
    Thread &thread = threads_[id];
    if (now.cpu_ns < thread.latest.cpu_ns || now.wait_ns < thread.latest.wait_ns)
        thread = {};  // another has its id
    if (looks_ == 0) thread.first = thread.latest = now;
    const SchedulerTimes before = std::exchange(thread.latest, now);
    thread.last_look = looks_;
    seen_.cpu_ns += now.cpu_ns - before.cpu_ns;
    seen_.wait_ns += now.wait_ns - before.wait_ns;
    return now.cpu_ns - before.cpu_ns;
}

void UsageWatcher::look_at_first_thread() {
    if (const auto times = SchedulerTimes::of(pid_, pid_)) add_times(pid_, *times);
}

void UsageWatcher::look_at_thread(pid_t process, pid_t id, const SchedulerTimes &times) {
    const std::uint64_t ran_ns = add_times(id, times);
    Thread &thread = threads_[id];
    if (ran_ns > 0 || thread.program.empty()) cpu_ns_by_affinity_[affinity_of(id)] += ran_ns;
    // A runtime names its compilers and collectors, which share no work with the program's threads. The name
    // that counts is that under which a thread has run most.
    if (!thread.program.empty() && times.cpu_ns <= 2 * thread.named_at_cpu_ns) return;
    thread.named_at_cpu_ns = times.cpu_ns;
    thread.program = read_setting(formatted("/proc/{}/task/{}/comm", process, id));
    std::erase_if(thread.program, [](char letter) { return letter >= '0' && letter <= '9'; });
}

void UsageWatcher::look_at_threads() {
    for (const auto &[id, thread] : family_->threads()) look_at_thread(thread.process, id, thread.times);
    const auto is_alive = [&](const auto &entry) { return entry.second.last_look == looks_; };
    if (const std::size_t alive = std::ranges::count_if(threads_, is_alive); alive >= most_threads_) {
        most_threads_ = alive;
        for (auto &entry : threads_) entry.second.is_listed = is_alive(entry);
    }
    std::erase_if(threads_, [&](const auto &entry) { return !entry.second.is_listed && !is_alive(entry); });
    ++looks_;
}

// A process that is not our child takes its accounts with it when it ends.
void UsageWatcher::look_at_accounts() {
    const auto now = family_->usage();
    if (!now || !first_) return;
    accounts_seen_at_ = Clock::now();
    if (now->io) io_seen_at_ = accounts_seen_at_;
    most_rss_bytes_ = std::max(most_rss_bytes_, now->rss_bytes);
    const Usage before = std::exchange(used_, now->since(*first_));
    used_.peak_rss_bytes = std::max(used_.peak_rss_bytes, before.peak_rss_bytes);
    if (!used_.io) used_.io = before.io;
}

Usage UsageWatcher::reap(Child &child) {
    // A short command is spared the search for others.
    looks_ == 1 ? look_at_first_thread() : look_at_threads();
    Usage ended = Usage::of_reaped([&] { return child.wait().usage; });
    ended += family_->usage_of_orphans();
    return used_ = first_ ? ended.since(*first_) : ended;
}

std::map<int, UsageWatcher::CpuTicks> UsageWatcher::read_cpu_ticks() {
    std::map<int, CpuTicks> ticks;
    const std::string text = read_file("/proc/stat").value_or("");
    for (const auto line : split(text, '\n')) {
        if (!line.starts_with("cpu")) break;
        const auto fields = words(line);
        const auto cpu = parse_unsigned(fields[0].substr(3));
        if (!cpu || fields.size() < 9) continue;
        // user, nice, system, idle, iowait, irq, softirq, steal
        const auto at = [&](std::size_t i) { return parse_real(fields[i]).value_or(0); };
        const double user = at(1) + at(2), system = at(3) + at(6) + at(7), idle = at(4) + at(5);
        ticks[static_cast<int>(*cpu)] = {user, system, idle, user + system + idle + at(8)};
    }
    return ticks;
}

UsageWatcher::CpuTicks UsageWatcher::ticks_of_cpus() const {
    CpuTicks sum;
    if (first_ticks_.empty()) return sum;
    for (const auto &[cpu, now] : read_cpu_ticks()) {
        const auto first = first_ticks_.find(cpu);
        if (first == first_ticks_.end() || (!cpus_.empty() && !cpus_.contains(cpu))) continue;
        for (const auto field : {&CpuTicks::user, &CpuTicks::system, &CpuTicks::idle, &CpuTicks::all})
            sum.*field += now.*field - first->second.*field;
    }
    return sum;
}

// The coverage is the share of the CPU time that was seen in threads.
Value UsageWatcher::wait_for_cpus() const {
    if (!has_wait_times_) return Value::missing("this kernel has no times in /proc/PID/schedstat");
    const double wait_s = seconds_of(seen_.wait_ns), seen_s = seconds_of(seen_.cpu_ns),
                 all_s = seconds_of(used_.cpu_ns);
    if (seen_s >= 0.995 * all_s - 0.0005) return {wait_s, 1};
    const double coverage = seen_s / all_s;
    return coverage < 0.5 ? Value{wait_s, coverage, "", true} : Value{wait_s / coverage, coverage};
}

Value UsageWatcher::peak_memory() const {
    const std::uint64_t peak = used_.peak_rss_bytes, earlier = first_ ? first_->peak_rss_bytes : 0;
    // A running process's peak may be older than the run.
    if (!is_command_ && peak <= earlier) return {most_rss_bytes_, 1, "", most_rss_bytes_ < peak};
    // A command's includes the copy of hwtally that it began as. The kernel does not count so finely that a
    // small one would matter.
    constexpr std::uint64_t precision = 2 << 20;
    if (is_command_ && earlier > precision && peak < earlier + precision / 4)
        return Value::missing("it is no more than the " + decimal_size(peak) +
                              " of hwtally's own, before exec");
    return {peak, 1};
}

std::vector<ThreadTime> UsageWatcher::busiest_programs_threads() const {
    std::vector<ThreadTime> times;
    const auto busiest =
        std::ranges::max_element(threads_, {}, [](const auto &entry) { return entry.second.used().cpu_ns; });
    for (const auto &[id, thread] : threads_) {
        if (thread.is_listed && thread.program == busiest->second.program)
            times.push_back({seconds_of(thread.used().cpu_ns), seconds_of(thread.used().wait_ns)});
    }
    std::ranges::sort(times, std::greater(), &ThreadTime::cpu_s);
    return times;
}

// Launchers and helpers may have other CPUs than the workers, and so may a program before it pins itself.
void UsageWatcher::add_cpus_of_busy_threads() {
    std::uint64_t most_ns = 1;
    for (const auto &[cpus, ns] : cpu_ns_by_affinity_) most_ns = std::max(most_ns, ns);
    for (const auto &[cpus, ns] : cpu_ns_by_affinity_) {
        if (10 * ns >= most_ns) cpus_.insert(cpus.begin(), cpus.end());
    }
}

RunUsage UsageWatcher::finish() {
    RunUsage usage;
    if (gpus_) usage.gpus = gpus_->finish();
    add_cpus_of_busy_threads();
    const CpuTicks ticks = ticks_of_cpus();
    const bool is_of_cpus = target_ == HWTALLY_TARGET_CPUS;
    for (const UsageFigure &figure : usage_figures) {
        usage.*figure.value = Value::missing(is_of_cpus ? "the kernel does not account it to CPUs"
                                                        : "/proc does not show it for all of the processes");
    }
    if (is_of_cpus && !first_ticks_.empty()) {
        const auto ticks_per_s = static_cast<double>(sysconf(_SC_CLK_TCK));
        usage.user_s = {ticks.user / ticks_per_s, 1};
        usage.system_s = {ticks.system / ticks_per_s, 1};
    }
    if (is_of_cpus || (!is_command_ && !first_)) return usage;

    const auto end = Clock::now();
    if (!is_command_) look_at_threads();
    if (!is_command_) look_at_accounts();
    const auto share_until = [&](Clock::time_point seen_at) {
        return is_command_ || seen_at >= end
                   ? 1
                   : std::chrono::duration<double>(seen_at - started_at_) / (end - started_at_);
    };
    const std::uint64_t system_ns = std::min(used_.system_ns, used_.cpu_ns);
    usage.user_s = {seconds_of(used_.cpu_ns - system_ns), 1};
    usage.system_s = {seconds_of(system_ns), 1};
    usage.cpu_wait_s = wait_for_cpus();
    usage.peak_rss_bytes = peak_memory();
    if (const double share = share_until(io_seen_at_); used_.io) {
        usage.read_bytes = {used_.io->read_bytes, share, "", share < 1};
        usage.written_bytes = {used_.io->written_bytes, share, "", share < 1};
        usage.io_calls = static_cast<double>(used_.io->calls);
    }
    usage.page_faults = static_cast<double>(used_.minor_faults + used_.major_faults);
    usage.cpus.assign(cpus_.begin(), cpus_.end());
    if (ticks.all > 0) usage.cpu_load = 1 - ticks.idle / ticks.all;
    usage.threads = busiest_programs_threads();
    if (const double share = share_until(accounts_seen_at_); share < 1) usage.cover_only(share);
    allow_for_unaccounted(usage, seen_.cpu_ns);
    return usage;
}

void allow_for_unaccounted(RunUsage &usage, std::uint64_t counted_cpu_ns) {
    const double accounted_s = usage.user_s.number.value_or(0) + usage.system_s.number.value_or(0);
    if (counters_missed_cpu_time(counted_cpu_ns, nanoseconds_of(accounted_s)))
        usage.cover_only(accounted_s / seconds_of(counted_cpu_ns));
}

}  // namespace hwtally::cli
