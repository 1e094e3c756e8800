#include "daemon/counters/target_watch.hpp"

#include "common/cpu_time.hpp"
#include "common/error.hpp"
#include "common/excess.hpp"
#include "common/files.hpp"
#include "common/format.hpp"

namespace hwtally::daemon {
namespace {

std::string ids_in(std::string_view status) {
    return formatted("{} {}", proc_field(status, "Uid"), proc_field(status, "Gid"));
}

}  // namespace

std::optional<std::string> TargetWatch::Look::note(std::uint64_t counted_cpu_ns) const {
    if (has_other_privileges) {
        return "the process has changed its ids or is no longer dumpable; if it did so by running a program "
               "that is setuid, setgid or unreadable, the kernel stopped counting it then";
    }
    if (!is_much_unseen(cpu_ns, counted_cpu_ns)) return std::nullopt;
    return formatted(
        "the process and the children that it has waited for have used {:.2f} s more CPU time than was "
        "counted: a child is not counted if it is older than the session, or runs a program that is setuid, "
        "setgid or unreadable",
        static_cast<double>(cpu_ns - counted_cpu_ns) / 1e9);
}

TargetWatch::TargetWatch(Process process)
    : process_(std::move(process)), ids_(ids_in(process_.status())), owner_(process_.owner_of_files()) {}

std::optional<std::uint64_t> TargetWatch::cpu_ns() const {
    const auto accounts = ProcessAccounts::parse(process_.accounts());
    return accounts ? std::optional(accounts->own_cpu_ns + accounts->children_cpu_ns) : std::nullopt;
}

void TargetWatch::start() {
    first_cpu_ns_ = cpu_ns();
}

TargetWatch::Look TargetWatch::look() const {
    const auto now_ns = cpu_ns();
    if (!now_ns) return {};
    Look found{.cpu_ns = excess(*now_ns, first_cpu_ns_.value_or(*now_ns))};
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

}  // namespace hwtally::daemon
