#pragma once

#include "common/files.hpp"
#include "daemon/counters/perf_event.hpp"

namespace hwtally::daemon {

// All of hwtally-accessd, on the given kernel. Returns the exit status.
int run_daemon(int argc, char **argv, PerfEvent &perf, const FileRoots &roots);

}  // namespace hwtally::daemon
