// The names that a just-in-time compiler has written to /tmp/perf-PID.map.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace hwtally::cli {

// Of those addresses that have one. Where code was replaced, it is the latest. Another user's file, or one
// that was last written before since, is some other process's.
void name_from_perf_map(pid_t pid, std::time_t since, std::map<std::uint64_t, std::string> &names);

}  // namespace hwtally::cli
