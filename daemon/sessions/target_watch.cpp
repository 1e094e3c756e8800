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

// The kernel accounts all of a switch to the thread, while its counters stop and start within it.
std::uint64_t most_ns_in_switches(std::string_view status) {
    return 10'000 * (parse_unsigned(proc_field(status, "voluntary_ctxt_switches")).value_or(0) +
                     parse_unsigned(proc_field(status, "nonvoluntary_ctxt_switches")).value_or(0));
}

std::optional<std::uint64_t> accounted_ns(const Process &process) {
    const auto accounts = ProcStat::parse(process.accounts());
    return accounts ? std::optional(accounts->own_cpu_ns + accounts->children_cpu_ns) : std::nullopt;
}

}  // namespace

TargetWatch::TargetWatch(Process process, std::vector<Process> older_descendants)
    : process_(std::move(process)),
      older_descendants_(std::move(older_descendants)),
      ids_(ids_in(process_.status())),
      owner_(process_.owner_of_files()),
      first_switching_ns_(most_ns_in_switches(process_.status())) {}

// A child that is reaped meanwhile is missed once, rather than added twice.
std::optional<std::uint64_t> TargetWatch::cpu_ns() const {
    auto sum = accounted_ns(process_);
    if (!sum) return sum;
    for (const Process &descendant : older_descendants_) *sum += accounted_ns(descendant).value_or(0);
    return sum;
}

void TargetWatch::start() {
    first_cpu_ns_ = cpu_ns();
}

TargetWatch::Look TargetWatch::look() const {
    const auto now_ns = cpu_ns();
    if (!now_ns) return {};
    Look found{.cpu_ns = saturating_sub(*now_ns, first_cpu_ns_.value_or(*now_ns))};
    try {
        // The owner first: the files of a process that has exited are root's too.
        const auto owner = process_.owner_of_files();
        const std::string status = process_.status();
        found.switching_ns = saturating_sub(most_ns_in_switches(status), first_switching_ns_);
        const bool is_hidden = owner != owner_ && !proc_field(status, "VmSize").empty();
        found.has_other_privileges = is_hidden || (!status.empty() && ids_in(status) != ids_);
    } catch (const Error &) {
        return found;  // a lack of descriptors must not cost the counts
    }
    return found;
}

void TargetWatch::judge(const Look &look, std::uint64_t counted_cpu_ns) {
    had_other_privileges_ = had_other_privileges_ || look.has_other_privileges;
    if (unseen_ns_ > 0 ||
        counters_missed_cpu_time(saturating_sub(look.cpu_ns, look.switching_ns), counted_cpu_ns))
        unseen_ns_ = std::max(unseen_ns_, saturating_sub(look.cpu_ns, counted_cpu_ns));
}

std::optional<std::string> TargetWatch::note() const {
    if (had_other_privileges_) {
        return "the process has changed its ids or is no longer dumpable; if it did so by running a program "
               "that is setuid, setgid or unreadable, the kernel stopped counting it then";
    }
    if (unseen_ns_ == 0) return std::nullopt;
    return formatted(
        "the process and its children have used {:.2f} s more CPU time than was counted: a child is not "
        "counted if it is not your own, or runs a program that is setuid, setgid or unreadable",
        static_cast<double>(unseen_ns_) / 1e9);
}

}  // namespace hwtally::daemon
