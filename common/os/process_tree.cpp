#include "common/os/process_tree.hpp"

#include <utility>
#include <vector>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {

std::optional<SchedulerTimes> SchedulerTimes::of(pid_t process, pid_t thread) {
    const std::string text = read_setting(formatted("/proc/{}/task/{}/schedstat", process, thread));
    const auto fields = words(text);
    if (fields.size() < 2) return std::nullopt;
    return SchedulerTimes{parse_unsigned(fields[0]).value_or(0), parse_unsigned(fields[1]).value_or(0)};
}

void ProcessTree::add(pid_t process) {
    if (processes_.insert(process).second) newest_pid_.clear();
}

// A thread has its number a moment before /proc lists it, hence a second search. The later ones are for
// containers whose loadavg is made up.
bool ProcessTree::needs_search() {
    const std::string load = read_setting("/proc/loadavg");
    const std::string newest = load.substr(load.rfind(' ') + 1);
    quiet_walks_ = std::exchange(newest_pid_, newest) == newest ? quiet_walks_ + 1 : 0;
    return !has_times_ || quiet_walks_ % 8 == 1 || quiet_walks_ == 0;
}

void ProcessTree::search(const Visitor &visit) {
    std::vector<pid_t> pending(processes_.begin(), processes_.end());
    processes_.clear();
    auto known = std::exchange(threads_, {});
    while (!pending.empty()) {
        const pid_t process = pending.back();
        pending.pop_back();
        if (processes_.contains(process)) continue;
        for (const std::string &name : names_in(formatted("/proc/{}/task", process))) {
            const auto id = static_cast<pid_t>(parse_unsigned(name).value_or(0));
            const auto times = SchedulerTimes::of(process, id);
            const std::uint64_t cpu_ns = times ? times->cpu_ns : 0;
            has_times_ = has_times_ || cpu_ns > 0;
            processes_.insert(process);
            threads_[id] = {process, cpu_ns};
            visit(process, id, times);
            if (cpu_ns > 0 && cpu_ns == known[id].cpu_ns) continue;  // so it has not forked
            const std::string children = read_setting(formatted("/proc/{}/task/{}/children", process, id));
            for (const auto child : words(children))
                pending.push_back(static_cast<pid_t>(parse_unsigned(child).value_or(0)));
        }
    }
}

void ProcessTree::walk(const Visitor &visit, const std::function<void()> &before_search) {
    if (needs_search()) {
        before_search();
        return search(visit);
    }
    for (const auto &[id, thread] : threads_) {
        if (const auto times = SchedulerTimes::of(thread.process, id)) visit(thread.process, id, times);
    }
}

}  // namespace hwtally
