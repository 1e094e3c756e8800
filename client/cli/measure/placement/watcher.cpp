#include "client/cli/measure/placement/watcher.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/pin/program_file.h"
#include "client/pin/variables.h"
#include "common/os/cpu_time.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Less than this is a wake-up, not work.
constexpr std::uint64_t least_work_ns = 1'000'000;

std::uint64_t number_at(const std::vector<std::string_view> &fields, std::size_t index) {
    return index < fields.size() ? parse_unsigned(fields[index]).value_or(0) : 0;
}

}  // namespace

PlacementWatcher::PlacementWatcher(const Placement &placement, pid_t process, std::string cpu_option)
    : placement_(placement), cpu_option_(std::move(cpu_option)), listed_(distinct(placement.cpus())) {
    tree_.add(process);
}

void PlacementWatcher::Tracked::advance(std::uint64_t cpu_ns, std::uint64_t total_waiting_ns) {
    new_cpu_ns += cpu_ns - std::min(cpu_ns, thread.cpu_ns);
    new_waiting_ns += total_waiting_ns - std::min(total_waiting_ns, waiting_ns);
    thread.cpu_ns = std::max(thread.cpu_ns, cpu_ns);
    waiting_ns = std::max(waiting_ns, total_waiting_ns);
}

void PlacementWatcher::Tracked::count_displacement(std::uint64_t cpu_ns) {
    if (!displaced_from_ns || cpu_ns < *displaced_from_ns) return;
    thread.unpinned_ns += cpu_ns - std::exchange(*displaced_from_ns, cpu_ns);
}

PlacementWatcher::Tracked &PlacementWatcher::track(pid_t process, pid_t thread) {
    Tracked &tracked = running_[thread];
    tracked.thread.process = process;
    tracked.thread.id = thread;
    tracked.last_sample = samples_;
    return tracked;
}

void PlacementWatcher::look_at(pid_t process, pid_t thread, const SchedulerTimes &times) {
    Tracked &tracked = track(process, thread);
    // A thread that has not run has not changed anything.
    if (times.cpu_ns == tracked.thread.cpu_ns && times.cpu_ns > 0) return;

    const std::string folder = formatted("/proc/{}/task/{}/", process, thread);
    const std::string status = read_setting(folder + "stat");
    const std::size_t name_start = status.find('(') + 1, name_end = status.rfind(')');
    if (name_end == std::string::npos) return;
    tracked.thread.name = status.substr(name_start, name_end - name_start);
    // Counted from the state, which proc(5) calls field 3.
    constexpr std::size_t user_time = 11, system_time = 12, processor = 36;
    const auto fields = words(std::string_view(status).substr(name_end + 1));
    tracked.last_cpu = static_cast<int>(number_at(fields, processor));
    if (auto cpus = affinity_of(thread); !cpus.empty()) tracked.thread.cpus = std::move(cpus);
    if (!fields.empty() && fields[0] == "Z") tracked.thread.is_final = true;

    // Without schedstat, time comes in ticks, and a thread is taken to have waited as long as it ran.
    const std::uint64_t ticks_ns = (number_at(fields, user_time) + number_at(fields, system_time)) *
                                   (1'000'000'000 / sysconf(_SC_CLK_TCK));
    times.cpu_ns > 0 ? tracked.advance(times.cpu_ns, times.wait_ns) : tracked.advance(ticks_ns, ticks_ns);

    // A static Go program reports nothing. Only with a second thread is it sure to have been exec'd.
    if (tracked.thread.role == ROLE_UNKNOWN) {
        if (thread != process && !is_go_.contains(process))
            is_go_[process] = inspect_program((folder + "exe").c_str(), false).is_go;
        if (is_go_.contains(process) && is_go_[process]) tracked.thread.role = ROLE_GO;
    }
}

void PlacementWatcher::read_reports() {
    const ledger *shared = placement_.shared_ledger();
    if (shared == nullptr) return;
    const auto written = [shared] { return __atomic_load_n(&shared->report_count, __ATOMIC_ACQUIRE); };
    for (const std::uint64_t end = written(); reports_read_ < end; ++reports_read_) {
        const thread_report report = shared->reports[reports_read_ % LEDGER_REPORTS];
        if (written() - reports_read_ >= LEDGER_REPORTS) {
            ++reports_lost_;
            continue;
        }
        Tracked &tracked = track(report.process, report.thread);
        ObservedThread &thread = tracked.thread;
        if (report.event == THREAD_LOSES_CPU || report.event == THREAD_REGAINS_CPU) {
            tracked.count_displacement(report.cpu_ns);
            tracked.displaced_from_ns =
                report.event == THREAD_LOSES_CPU ? std::optional(report.cpu_ns) : std::nullopt;
            tracked.was_displaced = thread.lost_cpu = true;
            continue;
        }
        thread.is_final = report.event == THREAD_ENDS;
        thread.ended = thread.is_final ? std::optional(reports_read_) : std::nullopt;
        if (report.event == THREAD_STARTS) {
            thread.began = thread.began.value_or(reports_read_);
            tree_.add(report.process);
            thread.role = report.role;
            thread.ordinal = report.ordinal;
            continue;
        }
        thread.name.assign(report.name, strnlen(report.name, sizeof report.name));
        if (report.has_whole_list) thread.cpus = listed_;
        if (report.only_cpu >= 0) thread.cpus = {report.only_cpu};
        tracked.advance(report.cpu_ns, report.waiting_ns);
    }
}

// Other people's programs turn running into waiting, and leave the sum as it is.
void PlacementWatcher::account_demand() {
    const auto now = std::chrono::steady_clock::now();
    const auto span_ns =
        static_cast<std::uint64_t>(std::chrono::nanoseconds(now - std::exchange(sampled_, now)).count());
    std::uint64_t longest_ns = 0, wanted_ns = 0;
    for (const auto &[id, tracked] : running_) longest_ns = std::max(longest_ns, tracked.new_cpu_ns);
    for (const auto &[id, tracked] : running_) {
        // Threads that compete get like shares. One that got far less has only woken up now and then.
        if (tracked.new_cpu_ns > std::max(least_work_ns, longest_ns / 4))
            wanted_ns += std::min(span_ns, tracked.new_cpu_ns + tracked.new_waiting_ns);
    }
    if (wanted_ns > 0) ended_.demand_ns[(wanted_ns + span_ns / 2) / span_ns] += span_ns;
}

void PlacementWatcher::account() {
    // Starting a program lends the whole list to the starter, and to the new program while it is loaded.
    // A sample in that moment says nothing about the time before it.
    constexpr std::uint64_t longest_start_ns = 1'000'000'000;
    std::map<int, std::vector<std::pair<const Tracked *, std::uint64_t>>> pinned_ns;
    for (const auto &[id, tracked] : running_) {
        if (tracked.thread.cpus.size() == 1 && tracked.new_cpu_ns > 0 && !tracked.was_displaced)
            pinned_ns[tracked.thread.cpus[0]].emplace_back(&tracked, tracked.new_cpu_ns);
    }
    for (auto &[id, tracked] : running_) {
        ObservedThread &thread = tracked.thread;
        const std::uint64_t ran_ns = std::exchange(tracked.new_cpu_ns, 0);
        const std::uint64_t waited_ns = std::exchange(tracked.new_waiting_ns, 0);
        // hwloc, and so MPI_Init, visits each CPU for a moment. A sample in that moment says nothing about
        // the time before it.
        const std::vector<int> before = std::exchange(tracked.previous_cpus, thread.cpus);
        const bool was_moved = before.size() == 1 && before != thread.cpus;
        if (std::ranges::includes(listed_, thread.cpus)) {
            thread.outside_ns -= std::exchange(tracked.leaving_ns, 0);
        } else {
            thread.outside_ns += ran_ns;
            if (std::ranges::includes(listed_, before)) tracked.leaving_ns = ran_ns;
        }
        // Its reports tell how long it was, which a sample of its affinity would not.
        if (std::exchange(tracked.was_displaced, tracked.displaced_from_ns.has_value())) {
            tracked.count_displacement(thread.cpu_ns);
            const int seen_on = thread.cpus.size() == 1 ? thread.cpus[0] : tracked.last_cpu;
            if (seen_on >= 0) ended_.used_ns[seen_on] += ran_ns;
            continue;
        }
        if (thread.cpus.size() != 1) {
            thread.unpinned_ns += ran_ns;
            tracked.unpinned_stretch_ns += ran_ns;
            if (tracked.last_cpu >= 0) ended_.used_ns[tracked.last_cpu] += ran_ns;
            continue;
        }
        const std::uint64_t stretch_ns = std::exchange(tracked.unpinned_stretch_ns, 0);
        if (stretch_ns < longest_start_ns) thread.unpinned_ns -= stretch_ns;
        const int cpu = thread.cpus[0];
        ended_.used_ns[cpu] += ran_ns;
        // Threads that take turns don't wait, and waiting for other people's programs is no fault of the
        // list.
        if (waited_ns == 0 || was_moved || thread.cpu_ns < least_work_ns) continue;
        std::uint64_t rivals_ns = 0;
        for (const auto &[other, other_ns] : pinned_ns[cpu]) {
            if (other != &tracked && !other->ended_before(tracked) && !tracked.ended_before(*other))
                rivals_ns += other_ns;
        }
        thread.hindered_ns[cpu] += std::min(waited_ns, rivals_ns);
    }
}

void PlacementWatcher::retire_ended_threads() {
    // A thread's last report may come a sample after it has left /proc.
    std::erase_if(running_, [this](const auto &entry) {
        if (entry.second.last_sample + 1 >= samples_) return false;
        ended_.threads.push_back(entry.second.thread);
        return true;
    });
    constexpr std::size_t kept = 2048;
    auto &threads = ended_.threads;
    if (threads.size() <= 2 * kept) return;
    std::nth_element(threads.begin(), threads.begin() + kept, threads.end(),
                     [](const auto &left, const auto &right) { return left.cpu_ns > right.cpu_ns; });
    for (; threads.size() > kept; threads.pop_back()) {
        ++ended_.omitted_threads;
        ended_.omitted_ns += threads.back().cpu_ns;
    }
}

void PlacementWatcher::sample() {
    using std::chrono::milliseconds;
    const auto start = cpu_time_of_this_thread();
    ++samples_;
    tree_.walk([this](pid_t process, pid_t thread, const std::optional<SchedulerTimes> &times) {
        look_at(process, thread, times.value_or(SchedulerTimes()));
    });
    read_reports();
    account_demand();
    account();
    retire_ended_threads();
    const auto cost = cpu_time_of_this_thread() - start;
    // Threads that don't report their end are known only as well as they are sampled.
    const bool all_report = std::none_of(running_.begin(), running_.end(), [](const auto &entry) {
        return entry.second.thread.role == ROLE_UNKNOWN;
    });
    const milliseconds wanted(all_report ? std::min<std::uint64_t>(10 * (samples_ + 1), 200) : 10);
    period_ = std::max(wanted, std::chrono::ceil<milliseconds>(100 * cost));
}

Observation PlacementWatcher::observation() const {
    Observation seen = ended_;
    for (const auto &[id, tracked] : running_) seen.threads.push_back(tracked.thread);
    // Starting the tracer takes a process for a moment, and one that was gone at the first look has no facts.
    std::erase_if(seen.threads, [](const auto &thread) {
        return thread.role == ROLE_UNKNOWN && (thread.name.empty() || thread.name == TRACER_NAME);
    });
    std::stable_sort(seen.threads.begin(), seen.threads.end(), [](const auto &left, const auto &right) {
        return std::tie(left.process, left.id) < std::tie(right.process, right.id);
    });
    return seen;
}

std::vector<std::string> PlacementWatcher::warnings() const {
    return placement_faults(observation(), placement_, cpu_option_);
}

}  // namespace hwtally::cli
