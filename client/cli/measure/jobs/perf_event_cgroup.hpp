// On cgroup v1, the kernel counts only cgroups of the controller perf_event, and schedulers make none.
#pragma once

#include "common/os/cgroups.hpp"

namespace hwtally::cli {

// Puts the job's processes into one, for all that they start to inherit, and removes those of jobs that have
// ended. The daemon can't, as only root moves others' processes. Without the right, or a process, this does
// nothing, and the daemon then says what it can't count.
void gather_for_counting(const CgroupPath &job);

}  // namespace hwtally::cli
