// The kernel's accounts of CPU time.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

namespace hwtally {

std::chrono::nanoseconds cpu_time_of_this_thread();
// Of its own threads; none once it has been reaped.
std::optional<std::uint64_t> cpu_ns_of_process(pid_t pid);

// What /proc/PID/stat tells of a process, and of the children that it has waited for.
struct ProcStat {
    std::uint64_t own_cpu_ns = 0;  // in whole clock ticks, as is the next
    std::uint64_t children_cpu_ns = 0;
    std::uint64_t minor_faults = 0;  // of both, as is the next
    std::uint64_t major_faults = 0;
    std::uint64_t system_ns = 0;  // the part of both CPU times

    static std::optional<ProcStat> parse(std::string_view stat);
};

// The kernel accounts all of a context switch to the thread, while its counters stop and start within it.
// Waking an idle virtual CPU alone takes 10 microseconds of that.
inline constexpr std::uint64_t most_uncounted_ns_of_switch = 30'000;

// Whether counters have missed more than the last moments of processes, which are accounted but never
// counted.
bool counters_missed_cpu_time(std::uint64_t accounted_cpu_ns, std::uint64_t counted_cpu_ns);

}  // namespace hwtally
