// System calls that the headers of Enterprise Linux 8 lack. They have one number on every architecture.
#pragma once

#include <sys/types.h>
#include <unistd.h>

namespace hwtally {

// pidfd_open, of Linux 5.3.
inline int open_process(pid_t pid) {
    return static_cast<int>(syscall(434, pid, 0));
}

// close_range, of Linux 5.9.
inline bool close_descriptors_from(int first) {
    return syscall(436, first, ~0U, 0) == 0;
}

}  // namespace hwtally
