// A thread that starts while the counters are being opened may have inherited all, some or none of them, and
// the kernel does not tell which. So counters are opened only on threads that were listed before the first
// open, which can't have inherited any, and the attempt stands only once no other thread is left.
// The same goes for children, so a process tree is taken process by process, parents first.
#include "daemon/sessions/attach.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>
#include <thread>

#include "common/text/format.hpp"
#include "daemon/policy/ownership.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;
using Threads = std::set<pid_t>;

constexpr int quick_attempts = 10;
constexpr int waiting_attempts = 8;
constexpr auto longest_attach_wait = 250ms;

// Returns the threads that have their counters, or none if a birth tore a group apart.
std::optional<Threads> open_on_threads(TargetSource &counters, const Process &process,
                                       const std::vector<pid_t> &tids, const Caller &caller,
                                       bool is_last_attempt) {
    Threads attached;
    for (const pid_t tid : tids) {
        const auto thread = process.thread(tid);
        if (!thread || !check_own(caller, *thread)) continue;
        try {
            counters.add_target(tid);
        } catch (const OpenFailure &failure) {
            if (failure.errno_value == ESRCH || !check_own(caller, *thread)) continue;
            // After a fork, the kernel may swap the contexts of parent and child.
            if (failure.errno_value == EINVAL && !is_last_attempt) return std::nullopt;
            throw;
        }
        // Again: its number may have been reused, or it may have run a setuid program, since the first look.
        if (check_own(caller, *thread)) {
            attached.insert(tid);
        } else {
            counters.keep_targets(counters.targets() - 1);
        }
    }
    return attached;
}

// A listing can skip a thread when another exits, and one that is being cloned is not yet in it; hence two.
Threads new_threads(const Process &process, const std::vector<pid_t> &listed) {
    Threads found;
    for (int pass = 0; pass < 2; ++pass) {
        for (const pid_t tid : process.thread_ids()) {
            if (!std::ranges::binary_search(listed, tid)) found.insert(tid);
        }
    }
    return found;
}

bool end_soon(const Process &process, Threads threads) {
    const auto deadline = std::chrono::steady_clock::now() + longest_attach_wait;
    for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
        std::erase_if(threads, [&](pid_t tid) { return !process.thread(tid); });
        if (threads.empty()) return true;
    }
    return false;
}

// One process that has its counters.
struct AttachedProcess {
    Quotas::Grant descriptors;
    std::vector<pid_t> older_children;  // which have inherited none
    bool has_ended = false;
    bool may_lack_threads = false;
    bool may_lack_children = false;
};

bool takes_children(const Scope &scope) {
    return scope.kind == TargetKind::process && !scope.leaves_out_children;
}

AttachedProcess attach_one(TargetSource &counters, const Process &process, const Caller &caller,
                           Quotas &quotas) {
    const std::size_t others = counters.targets();
    const auto children = [&] {
        return takes_children(counters.scope()) ? process.child_ids() : std::vector<pid_t>();
    };
    for (int attempt = 1; attempt <= quick_attempts + waiting_attempts; ++attempt) {
        counters.keep_targets(others);
        const auto listed = process.thread_ids();
        AttachedProcess one{
            quotas.take(caller.uid, Resource::descriptors, listed.size() * counters.descriptors_per_target()),
            children()};
        const auto attached =
            open_on_threads(counters, process, listed, caller, attempt == quick_attempts + waiting_attempts);
        if (!attached) continue;
        const Threads uncertain = new_threads(process, listed);
        if (attached->empty() && uncertain.empty()) return {.has_ended = true};
        one.may_lack_children = !std::ranges::includes(one.older_children, children());
        if (one.may_lack_children && attempt <= quick_attempts) continue;
        if (!uncertain.empty()) {
            if (attempt <= quick_attempts || attached->empty() || !end_soon(process, uncertain)) continue;
            one.may_lack_threads = !new_threads(process, listed).empty();
        }
        if (counters.is_readable_from(others)) return one;
    }
    throw Error(Fault::unavailable, "the process starts threads faster than counters can be opened on them",
                "try again, count fewer events or CPUs, or run the program under 'hwtally stat'");
}

// None if it is not the caller's own, or is out of an unprivileged daemon's reach.
std::optional<AttachedProcess> attach_if_own(TargetSource &counters, const Process &process,
                                             const Caller &caller, Quotas &quotas) {
    const std::size_t others = counters.targets();
    try {
        return attach_one(counters, process, caller, quotas);
    } catch (const Error &error) {
        if (error.fault() != Fault::denied) throw;
    } catch (const OpenFailure &failure) {
        if (failure.errno_value != EACCES) throw;
    }
    counters.keep_targets(others);
    return std::nullopt;
}

std::vector<std::string> notes_on_descendants(const std::vector<AttachedProcess> &processes,
                                              std::size_t foreign) {
    std::vector<std::string> notes;
    if (std::ranges::any_of(processes, &AttachedProcess::may_lack_threads)) {
        notes.emplace_back(
            "threads kept starting while the counters were opened; those ended before counting began, but a "
            "thread that one of them started in turn may be missing from the counts");
    }
    if (std::ranges::any_of(processes, &AttachedProcess::may_lack_children))
        notes.emplace_back(
            "children kept starting while the counters were opened, and one may not be counted");
    if (foreign > 0) {
        notes.push_back(
            formatted("descendants of the process that are not your own are not counted: {}", foreign));
    }
    return notes;
}

}  // namespace

Attachment attach(TargetSource &counters, const Process &process, const Caller &caller, Quotas &quotas) {
    std::vector<AttachedProcess> processes{attach_one(counters, process, caller, quotas)};
    if (processes[0].has_ended)
        throw Error(Fault::not_found, "the process has ended", "count one that is running");
    Attachment attachment{processes[0].descriptors};
    const auto parent_at = [&](std::size_t place) -> const Process & {
        return place == 0 ? process : attachment.descendants[place - 1];
    };
    std::size_t foreign = 0;
    for (std::size_t parent = 0; parent < processes.size() && counters.descriptors() > 0; ++parent) {
        for (const pid_t pid : std::exchange(processes[parent].older_children, {})) {
            // A private daemon is its client's child.
            auto child = pid == getpid() ? std::nullopt : parent_at(parent).child(pid);
            if (!child) continue;
            const auto one = attach_if_own(counters, *child, caller, quotas);
            if (!one) ++foreign;
            processes.push_back(one ? *one : AttachedProcess{.older_children = child->child_ids()});
            attachment.descriptors_of_descendants.push_back(processes.back().descriptors);
            attachment.descriptors_of_descendants.push_back(
                quotas.take(caller.uid, Resource::descriptors, 1));
            attachment.descendants.push_back(std::move(*child));
        }
    }
    attachment.notes = notes_on_descendants(processes, foreign);
    return attachment;
}

}  // namespace hwtally::daemon
