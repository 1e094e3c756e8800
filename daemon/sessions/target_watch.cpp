#include "daemon/sessions/target_watch.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/os/cpu_time.hpp"
#include "common/os/files.hpp"
#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

std::string ids_in(std::string_view status) {
    return formatted("{} {}", proc_field(status, "Uid"), proc_field(status, "Gid"));
}

}  // namespace

TargetWatch::TargetWatch(Process process, std::vector<Process> older_descendants)
    : process_(std::move(process)),
      older_descendants_(std::move(older_descendants)),
      ids_(ids_in(process_.status())),
      owner_(process_.owner_of_files()) {}

// A child that is reaped meanwhile is missed once, rather than added twice.
std::optional<TargetWatch::Look> TargetWatch::accounts() const {
    Look sum;
    const auto add = [&](const Process &process) {
        const auto found = ProcStat::parse(process.accounts());
        if (found) sum.cpu_ns += found->own_cpu_ns + found->children_cpu_ns;
        if (found) sum.system_ns += found->system_ns;
        return found.has_value();
    };
    if (!add(process_)) return std::nullopt;
    std::ranges::for_each(older_descendants_, add);
    return sum;
}

// Since the threads began, which spares every session a look at each of them as it starts.
std::uint64_t TargetWatch::most_ns_in_switches() const {
    std::uint64_t switches = 0;
    const auto add = [&](const Process &process) {
        for (const pid_t id : process.thread_ids()) {
            const auto thread = process.thread(id);
            const std::string status = thread ? thread->status() : "";
            for (const char *kind : {"voluntary_ctxt_switches", "nonvoluntary_ctxt_switches"})
                switches += parse_unsigned(proc_field(status, kind)).value_or(0);
        }
    };
    try {
        add(process_);
        std::ranges::for_each(older_descendants_, add);
    } catch (const Error &) {
        return 0;  // without descriptors, a lower bound is the safe answer
    }
    return switches * most_uncounted_ns_of_switch;
}

void TargetWatch::start() {
    first_ = accounts();
}

TargetWatch::Look TargetWatch::look() const {
    const auto now = accounts();
    if (!now) return {};
    const Look first = first_.value_or(*now);
    Look found{.cpu_ns = saturating_sub(now->cpu_ns, first.cpu_ns),
               .system_ns = saturating_sub(now->system_ns, first.system_ns)};
    try {
        // The owner first: the files of a process that has exited are root's too.
        const auto owner = process_.owner_of_files();
        const std::string status = process_.status();
        const bool is_hidden = owner != owner_ && !proc_field(status, "VmSize").empty();
        found.has_other_privileges = is_hidden || (!status.empty() && ids_in(status) != ids_);
    } catch (const Error &) {
        return found;  // a lack of descriptors must not cost the counts
    }
    return found;
}

void TargetWatch::judge(const Look &look, std::uint64_t counted_cpu_ns) {
    had_other_privileges_ = had_other_privileges_ || look.has_other_privileges;
    const auto is_missed_beyond = [&](std::uint64_t switching_ns) {
        return counters_missed_cpu_time(saturating_sub(look.cpu_ns, switching_ns), counted_cpu_ns);
    };
    if (unseen_ns_ > 0 ||
        (is_missed_beyond(0) && is_missed_beyond(std::min(look.system_ns, most_ns_in_switches()))))
        unseen_ns_ = std::max(unseen_ns_, saturating_sub(look.cpu_ns, counted_cpu_ns));
}

std::optional<Note> TargetWatch::note() const {
    if (had_other_privileges_) {
        return Note{"changed_ids",
                    "the process has changed its ids or is no longer dumpable; if it did so by running a "
                    "program that is setuid, setgid or unreadable, the kernel stopped counting it then"};
    }
    if (unseen_ns_ == 0) return std::nullopt;
    return Note{"unseen_time",
                formatted("the process and its children have used {:.2f} s more CPU time than was counted: a "
                          "child is not counted if it is not your own, or runs a program that is setuid, "
                          "setgid or unreadable",
                          static_cast<double>(unseen_ns_) / 1e9)};
}

}  // namespace hwtally::daemon
