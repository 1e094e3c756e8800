#include "client/cli/measure/counting/usage.hpp"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "common/os/cpu_time.hpp"
#include "common/os/files.hpp"
#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"

namespace hwtally::cli {
namespace {

constexpr std::uint64_t billion = 1'000'000'000;

std::uint64_t nanoseconds(const timeval &time) {
    return time.tv_sec * billion + time.tv_usec * 1000;
}

std::uint64_t number_in(std::string_view text, std::string_view key) {
    const std::string_view field = proc_field(text, key);
    return parse_unsigned(field.substr(0, field.find(' '))).value_or(0);
}

std::optional<Usage::Io> io_in(const std::optional<std::string> &text) {
    if (!text) return std::nullopt;
    return Usage::Io{number_in(*text, "rchar"), number_in(*text, "wchar"),
                     number_in(*text, "syscr") + number_in(*text, "syscw")};
}

// Applies the operation to each account that adds up.
template <typename Operation>
void combine(Usage &left, const Usage &right, const Operation &operation) {
    for (const auto field : {&Usage::cpu_ns, &Usage::system_ns, &Usage::minor_faults, &Usage::major_faults,
                             &Usage::least_switches})
        left.*field = operation(left.*field, right.*field);
    left.switches = left.switches && right.switches
                        ? std::optional(operation(*left.switches, *right.switches))
                        : std::nullopt;
    if (!left.io || !right.io) return left.io.reset();
    for (const auto field : {&Usage::Io::read_bytes, &Usage::Io::written_bytes, &Usage::Io::calls})
        (*left.io).*field = operation((*left.io).*field, (*right.io).*field);
}

}  // namespace

marker_account account_of(std::string_view event) {
    const std::string name = lowercase(split_label(event).event);
    if (name == "task-clock" || name == "cpu-clock") return MARKER_CPU_NS;
    if (name == "page-faults" || name == "faults") return MARKER_FAULTS;
    if (name == "minor-faults") return MARKER_MINOR_FAULTS;
    if (name == "major-faults") return MARKER_MAJOR_FAULTS;
    return name == "context-switches" || name == "cs" ? MARKER_SWITCHES : MARKER_UNACCOUNTED;
}

Usage Usage::of_ended(const rusage &usage) {
    const auto switches = static_cast<std::uint64_t>(usage.ru_nvcsw + usage.ru_nivcsw);
    return {nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
            static_cast<std::uint64_t>(usage.ru_minflt),
            static_cast<std::uint64_t>(usage.ru_majflt),
            switches,
            nanoseconds(usage.ru_stime),
            std::nullopt,
            0,
            static_cast<std::uint64_t>(usage.ru_maxrss) * 1024,
            switches};
}

// wait4 does not tell the bytes, and only root may open a zombie's file. But they are added to the parent's.
Usage Usage::of_reaped(const std::function<rusage()> &reap) {
    const auto text = read_file("/proc/self/io");
    Usage usage = of_ended(reap()), before{.switches = 0, .io = io_in(text)};
    if (text && before.io) before.io->read_bytes += text->size();
    usage.io = io_in(read_file("/proc/self/io"));
    return usage.since(before);
}

std::optional<Usage> Usage::of_process(pid_t pid) {
    const auto accounts = ProcStat::parse(read_file(formatted("/proc/{}/stat", pid)).value_or(""));
    if (!accounts) return std::nullopt;
    const std::string status = read_file(formatted("/proc/{}/status", pid)).value_or("");
    const std::uint64_t switches =
        number_in(status, "voluntary_ctxt_switches") + number_in(status, "nonvoluntary_ctxt_switches");
    return Usage{cpu_ns_of_process(pid).value_or(accounts->own_cpu_ns) + accounts->children_cpu_ns,
                 accounts->minor_faults,
                 accounts->major_faults,
                 switches,
                 accounts->system_ns,
                 io_in(read_file(formatted("/proc/{}/io", pid))),
                 1024 * number_in(status, "VmRSS"),
                 1024 * number_in(status, "VmHWM"),
                 switches};
}

Usage Usage::since(const Usage &before) const {
    Usage difference = *this;
    combine(difference, before, saturating_sub);
    return difference;
}

Usage &Usage::operator+=(const Usage &other) {
    combine(*this, other, std::plus());
    rss_bytes = std::max(rss_bytes, other.rss_bytes);
    peak_rss_bytes = std::max(peak_rss_bytes, other.peak_rss_bytes);
    return *this;
}

std::optional<Count> Usage::count_of(std::string_view event, std::uint64_t time_ns) const {
    const marker_account account = account_of(event);
    const auto counted = [&](std::uint64_t number) { return Count::of_counter(number, time_ns, 0); };
    if (account == MARKER_UNACCOUNTED) return std::nullopt;
    if (account == MARKER_CPU_NS) return counted(cpu_ns);
    if (account == MARKER_FAULTS) return counted(minor_faults + major_faults);
    if (account == MARKER_MINOR_FAULTS) return counted(minor_faults);
    if (account == MARKER_MAJOR_FAULTS) return counted(major_faults);
    return switches
               ? counted(*switches)
               : Count::missing(
                     "without perf_event, it is known only once all of a command's processes have ended");
}

}  // namespace hwtally::cli
