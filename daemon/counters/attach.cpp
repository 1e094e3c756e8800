// A thread that starts while the counters are being opened may have inherited all, some or none of them, and
// the kernel does not tell which. So counters are opened only on threads that were listed before the first
// open, which can't have inherited any, and the attempt stands only once no other thread is left.
#include "daemon/counters/attach.hpp"

#include <algorithm>
#include <cerrno>
#include <set>
#include <thread>

#include "daemon/policy/ownership.hpp"

namespace hwtally::daemon {
namespace {

using namespace std::chrono_literals;
using Threads = std::set<pid_t>;

constexpr int quick_attempts = 10;
constexpr int patient_attempts = 8;
constexpr auto patience = 250ms;

// Returns the threads that have their counters, or none if a birth tore a group apart.
std::optional<Threads> open_on_threads(CounterSet &counters, const Process &process,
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
            counters.remove_last_target();
        }
    }
    return attached;
}

// A listing can skip a thread when another exits, and one that is being cloned is not yet in it; hence two.
Threads newcomers(const Process &process, const std::vector<pid_t> &listed) {
    Threads found;
    for (int pass = 0; pass < 2; ++pass) {
        for (const pid_t tid : process.thread_ids()) {
            if (!std::ranges::binary_search(listed, tid)) found.insert(tid);
        }
    }
    return found;
}

bool end_soon(const Process &process, Threads threads) {
    const auto deadline = std::chrono::steady_clock::now() + patience;
    for (; std::chrono::steady_clock::now() < deadline; std::this_thread::sleep_for(1ms)) {
        std::erase_if(threads, [&](pid_t tid) { return !process.thread(tid); });
        if (threads.empty()) return true;
    }
    return false;
}

// Fails for as long as a descendant has only a part of a group.
bool is_readable(CounterSet &counters) {
    try {
        counters.read();
        return true;
    } catch (const Error &) {
        return false;
    }
}

}  // namespace

Attachment attach(CounterSet &counters, const Process &process, const Caller &caller, Quotas &quotas) {
    for (int attempt = 1; attempt <= quick_attempts + patient_attempts; ++attempt) {
        counters.remove_all_targets();
        const auto listed = process.thread_ids();
        Attachment attachment{quotas.take(caller.uid, Resource::descriptors,
                                          listed.size() * counters.descriptors_per_target())};
        const auto attached =
            open_on_threads(counters, process, listed, caller, attempt == quick_attempts + patient_attempts);
        if (!attached) continue;
        const Threads uncertain = newcomers(process, listed);
        if (attached->empty() && uncertain.empty()) {
            throw Error(Fault::not_found, "the process has ended", "count one that is running");
        }
        if (!uncertain.empty()) {
            if (attempt <= quick_attempts || attached->empty() || !end_soon(process, uncertain)) continue;
            if (!newcomers(process, listed).empty()) {
                attachment.notes.emplace_back(
                    "threads kept starting while the counters were opened; those ended before counting "
                    "began, but "
                    "a thread that one of them started in turn may be missing from the counts");
            }
        }
        if (is_readable(counters)) return attachment;
    }
    throw Error(Fault::unavailable, "the process starts threads faster than counters can be opened on them",
                "try again, count fewer events or CPUs, or run the program under 'hwtally stat'");
}

}  // namespace hwtally::daemon
