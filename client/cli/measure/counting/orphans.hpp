// A command's descendants that outlive their parents. No wait4 of the command's would tell of them.
#pragma once

#include <vector>

#include "client/cli/measure/counting/usage.hpp"

namespace hwtally::cli {

// While it exists, they become this process's children.
class Orphans {
  public:
    // Make it while the command is held before exec.
    Orphans();
    Orphans(const Orphans &) = delete;
    ~Orphans();

    std::vector<pid_t> adopted() const;
    // Call it on SIGCHLD: as a zombie, an orphan would look alive to the program.
    void reap();
    // Of those that have ended, and of the others so far.
    Usage usage();

  private:
    const std::vector<pid_t> own_children_;
    std::vector<pid_t> running_;  // at the latest usage()
    Usage ended_{.switches = 0, .io = Usage::Io()};
};

}  // namespace hwtally::cli
