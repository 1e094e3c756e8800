// What the kernel accounts to processes without perf_event: wait4 and /proc.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "groups/counts.hpp"
#include "proto/marker_memory.h"

namespace hwtally::cli {

// Which account one of perf's software events can be taken from.
marker_account account_of(std::string_view event);

struct Usage {
    // By read, write and their kin.
    struct Io {
        std::uint64_t read_bytes = 0, written_bytes = 0, calls = 0;
    };

    std::uint64_t cpu_ns = 0;
    std::uint64_t minor_faults = 0;
    std::uint64_t major_faults = 0;
    std::optional<std::uint64_t> switches;  // /proc forgets those of threads and children that have ended
    std::uint64_t system_ns = 0;            // a part of cpu_ns
    std::optional<Io> io;                   // /proc hides that of zombies and of setuid programs
    std::uint64_t rss_bytes = 0, peak_rss_bytes = 0;  // of the largest process
    std::uint64_t least_switches = 0;                 // all, or those that /proc has shown

    static Usage of_ended(const rusage &usage);
    // Of the child that the function waits for.
    static Usage of_reaped(const std::function<rusage()> &reap);
    // With the children that it has waited for, but with the switches of its first thread alone. None if it
    // can't be read.
    static std::optional<Usage> of_process(pid_t pid);

    // No field is negative. The sizes stay.
    Usage since(const Usage &before) const;
    Usage &operator+=(const Usage &other);
    // The count of one of perf's software events; none for an event that is not accounted.
    std::optional<Count> count_of(std::string_view event, std::uint64_t time_ns) const;
};

}  // namespace hwtally::cli
