#include "common/os/process_tree.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "common/os/children.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {

std::optional<SchedulerTimes> SchedulerTimes::of(pid_t process, pid_t thread) {
    const std::string text = read_setting(formatted("/proc/{}/task/{}/schedstat", process, thread));
    const auto fields = words(text);
    if (fields.size() < 3) return std::nullopt;
    const auto field = [&](std::size_t i) { return parse_unsigned(fields[i]).value_or(0); };
    return SchedulerTimes{field(0), field(1), field(2)};
}

void ProcessTree::add(pid_t process) {
    if (std::ranges::find(processes_, process) != processes_.end()) return;
    processes_.push_back(process);
    newest_pid_.clear();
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
    static const bool has_lists = kernel_lists_children();
    auto pending = std::exchange(processes_, {});
    auto known = std::exchange(threads_, {});
    std::set<pid_t> searched;
    for (std::size_t i = 0; i < pending.size(); ++i) {
        const pid_t process = pending[i];
        if (!searched.insert(process).second) continue;
        const auto names = names_in(formatted("/proc/{}/task", process));
        if (!names.empty()) processes_.push_back(process);
        if (!has_lists) std::ranges::copy(children_of(process), std::back_inserter(pending));
        for (const std::string &name : names) {
            const auto id = static_cast<pid_t>(parse_unsigned(name).value_or(0));
            const auto times = SchedulerTimes::of(process, id);
            const std::uint64_t cpu_ns = times ? times->cpu_ns : 0;
            has_times_ = has_times_ || cpu_ns > 0;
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
