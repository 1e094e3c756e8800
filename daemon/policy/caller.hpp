#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "daemon/policy/process.hpp"

namespace hwtally::daemon {

// Who is at the other end of a connection, as the kernel tells it.
struct Caller {
    uid_t uid = -1;
    gid_t gid = -1;
    std::vector<gid_t> groups;
    pid_t pid = 0;                   // 0 if it is outside our PID namespace
    std::optional<Process> process;  // none if it has ended, or we can't see it
};

std::optional<Caller> caller_of(int socket);

}  // namespace hwtally::daemon
