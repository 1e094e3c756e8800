// The kernel lets a privileged daemon count anyone, so the daemon applies ptrace's rule itself.
#pragma once

#include "daemon/policy/caller.hpp"

namespace hwtally::daemon {

// The process that the caller means by this number; 0 is the caller itself. Throws if there is none.
Process find_target(const Caller &caller, pid_t pid);

// Throws unless the thread is the caller's own, or the caller is root. Returns false if it has ended.
bool check_own(const Caller &caller, const Process &thread);

}  // namespace hwtally::daemon
