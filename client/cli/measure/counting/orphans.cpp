#include "client/cli/measure/counting/orphans.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "common/os/children.hpp"

namespace hwtally::cli {
namespace {

// Those of earlier runs, which are still our children.
std::vector<pid_t> orphans_left_over;

bool has_zombie(idtype_t kind, pid_t pid) {
    siginfo_t state{};
    return waitid(kind, pid, &state, WEXITED | WNOHANG | WNOWAIT) == 0 && state.si_pid != 0;
}

// Asking is far quicker than reading /proc, and a short command mostly leaves none.
std::vector<pid_t> our_children() {
    siginfo_t state{};
    if (waitid(P_ALL, 0, &state, WEXITED | WNOHANG | WNOWAIT) != 0) return {};
    return children_of(getpid());
}

}  // namespace

Orphans::Orphans() : own_children_(our_children()) {
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

Orphans::~Orphans() {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    std::ranges::copy(adopted_, std::back_inserter(orphans_left_over));
}

const std::vector<pid_t> &Orphans::adopted() {
    adopted_ = our_children();
    std::erase_if(adopted_, [&](pid_t pid) { return std::ranges::binary_search(own_children_, pid); });
    return adopted_;
}

const Usage &Orphans::reap() {
    if (!has_zombie(P_ALL, 0)) return ended_;
    std::erase_if(orphans_left_over, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    adopted();
    std::erase_if(adopted_, [this](pid_t pid) {
        if (!has_zombie(P_PID, pid)) return false;
        ended_ += Usage::of_reaped([pid] {
            rusage usage{};
            wait4(pid, nullptr, 0, &usage);
            return usage;
        });
        return true;
    });
    return ended_;
}

}  // namespace hwtally::cli
