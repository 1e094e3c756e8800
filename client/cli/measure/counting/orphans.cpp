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
    std::ranges::copy(running_, std::back_inserter(orphans_left_over));
}

std::vector<pid_t> Orphans::adopted() const {
    auto children = our_children();
    std::erase_if(children, [&](pid_t pid) { return std::ranges::binary_search(own_children_, pid); });
    return children;
}

void Orphans::reap() {
    if (!has_zombie(P_ALL, 0)) return;
    std::erase_if(orphans_left_over, [](pid_t pid) { return waitpid(pid, nullptr, WNOHANG) != 0; });
    for (const pid_t pid : adopted()) {
        if (!has_zombie(P_PID, pid)) continue;
        ended_ += Usage::of_reaped([pid] {
            rusage usage{};
            wait4(pid, nullptr, 0, &usage);
            return usage;
        });
    }
}

Usage Orphans::usage() {
    reap();
    Usage sum = ended_;
    running_ = adopted();
    for (const pid_t pid : running_) sum += Usage::of_family(pid).value_or(Usage());
    return sum;
}

}  // namespace hwtally::cli
