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

    const std::vector<pid_t> &adopted();
    // Call it on SIGCHLD: as a zombie, an orphan would look alive to the program. Gives the usage of all that
    // have ended.
    const Usage &reap();

  private:
    const std::vector<pid_t> own_children_;
    std::vector<pid_t> adopted_;  // when last asked
    Usage ended_{.switches = 0, .io = Usage::Io()};
};

}  // namespace hwtally::cli
