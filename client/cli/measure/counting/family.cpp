#include "client/cli/measure/counting/family.hpp"

#include <algorithm>
#include <utility>

#include "common/os/cpu_time.hpp"

namespace hwtally::cli {

Family::Family(pid_t first, bool adopts_orphans) : first_(first) {
    if (adopts_orphans) orphans_.emplace();
    tree_.add(first);
}

void Family::reap_orphans() {
    if (orphans_) orphans_->reap();
}

const std::map<pid_t, Family::Thread> &Family::threads() {
    // A look that has only just ended is as good as a new one, but a command's last must come after its end.
    if (!orphans_ && std::chrono::steady_clock::now() < fresh_until_) return threads_;
    const auto began = cpu_time_of_this_thread();
    auto before = std::exchange(threads_, {});
    tree_.walk(
        [&](pid_t process, pid_t id, const std::optional<SchedulerTimes> &times) {
            if (!times) return;
            const std::uint64_t known = before[id].times.switches;
            switches_ += times->switches - (times->switches < known ? 0 : known);  // another may have its id
            threads_[id] = {process, *times};
        },
        [this] {
            for (const pid_t orphan : orphans_ ? orphans_->adopted() : std::vector<pid_t>())
                tree_.add(orphan);
        });
    fresh_until_ = std::chrono::steady_clock::now() + 2 * (cpu_time_of_this_thread() - began);
    return threads_;
}

// Parents first: a child that is reaped meanwhile is then missed once, rather than counted twice.
void Family::add_descendants(Usage &sum) {
    if (orphans_) sum += orphans_->reap();
    for (const pid_t process : tree_.processes()) {
        const auto usage = process == first_ ? std::nullopt : Usage::of_process(process);
        if (!usage) continue;
        sum += *usage;
        sum.switches.reset();
    }
}

std::optional<Usage> Family::usage() {
    threads();
    auto sum = Usage::of_process(first_);
    if (!sum) return sum;
    add_descendants(*sum);
    sum->switches.reset();
    sum->least_switches = std::max(sum->least_switches, switches_);
    return sum;
}

Usage Family::usage_of_orphans() {
    Usage sum{.switches = 0, .io = Usage::Io()};
    // Most commands leave none, and are spared the search.
    if (orphans_ && orphans_->adopted().empty()) return orphans_->reap();
    threads();
    add_descendants(sum);
    return sum;
}

}  // namespace hwtally::cli
