#include "common/os/cpu_time.hpp"

#include <unistd.h>

#include <ctime>

#include "common/text/text.hpp"

namespace hwtally {

std::chrono::nanoseconds cpu_time_of_this_thread() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
}

std::optional<std::uint64_t> cpu_ns_of_process(pid_t pid) {
    clockid_t clock = 0;
    timespec used{};
    if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0) return std::nullopt;
    return used.tv_sec * std::uint64_t{1'000'000'000} + used.tv_nsec;
}

// proc(5) numbers the fields.
std::optional<ProcStat> ProcStat::parse(std::string_view stat) {
    const auto after_name = words(stat.substr(stat.rfind(')') + 1));
    if (after_name.size() < 15) return std::nullopt;
    const auto field = [&](std::size_t number) { return parse_unsigned(after_name[number - 3]).value_or(0); };
    const std::uint64_t tick_ns = 1'000'000'000 / sysconf(_SC_CLK_TCK);
    return ProcStat{(field(14) + field(15)) * tick_ns, (field(16) + field(17)) * tick_ns,
                    field(10) + field(11), field(12) + field(13), (field(15) + field(17)) * tick_ns};
}

bool counters_missed_cpu_time(std::uint64_t accounted_cpu_ns, std::uint64_t counted_cpu_ns) {
    constexpr std::uint64_t slack_ns = 50'000'000;
    return accounted_cpu_ns > counted_cpu_ns + counted_cpu_ns / 4 + slack_ns;
}

}  // namespace hwtally
