#include "daemon/registers/direct_counters.hpp"

#include <algorithm>
#include <array>
#include <climits>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/registers/direct_pmu.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

bool leads_to_registers(const std::string &link) {
    std::array<char, PATH_MAX> buffer;
    const std::string_view target(buffer.data(),
                                  std::max<ssize_t>(readlink(link.c_str(), buffer.data(), buffer.size()), 0));
    return (target.starts_with("/dev/cpu/") && contains(target, "/msr")) || target == "/dev/mem" ||
           target.starts_with("/proc/bus/pci/") ||
           (target.starts_with("/sys/devices/pci") && target.ends_with("/config"));
}

// Hardware does not tell who has programmed it. These are the processes that could have.
std::vector<std::string> holders_of_registers(const FileRoots &roots) {
    std::vector<std::string> holders;
    for (const std::string &pid : names_in(roots.proc)) {
        if (!parse_unsigned(pid) || pid == std::to_string(getpid())) continue;
        const std::string folder = formatted("{}/{}", roots.proc, pid);
        const auto is_register = [&](const std::string &fd) {
            return leads_to_registers(formatted("{}/fd/{}", folder, fd));
        };
        if (std::ranges::any_of(names_in(folder + "/fd"), is_register))
            holders.push_back(formatted("{} (pid {})", printable(read_setting(folder + "/comm")), pid));
    }
    return holders;
}

}  // namespace

DirectCounters::DirectCounters(Hardware &hardware, PerfEvent &kernel)
    : hardware_(hardware),
      perf_(kernel, hardware.access.files(), find_pmus()),
      node_(hardware.access.node()) {
    for (const Pmu &pmu : perf_.pmus()) node_.add_pmu(pmu);
}

void DirectCounters::release_leftovers() {
    UndoLog &undo_log = hardware_.undo_log;
    try {
        if (!undo_log.exists()) return;
        const auto claims = counter_claims_of_boot(undo_log.store(), undo_log.boot_id());
        if (claims.empty() || !hardware_.access.table().counters) return;
        UncoreCounters(hardware_.access, undo_log).release(claims);
        journal(Priority::notice, "counters-released",
                "released the counters that the last daemon left running");
    } catch (const Error &error) {
        journal(Priority::warning, "counter-trouble", error.at("can't look for counters to release"));
    }
}

std::vector<DirectPmu> DirectCounters::find_pmus() {
    if (!hardware_.configuration.is_private) release_leftovers();
    obstacle_ = hardware_.obstacle_to_changing;
    if (obstacle_) return {};

    const RegisterAccess &access = hardware_.access;
    std::vector<DirectPmu> pmus;
    const auto add = [&](const std::function<std::vector<DirectPmu>()> &find) {
        try {
            std::ranges::move(find(), std::back_inserter(pmus));
        } catch (const Error &error) {
            obstacle_ = Error(error.fault(), error.what(), error.remedy() + "; then restart the daemon");
            journal(Priority::warning, "counter-trouble", error.at("can't count through registers"));
        }
    };
    add([&] { return direct_energy_pmus(access); });
    add([&] {
        const auto &kind = access.table().counters;
        if (!kind || !access.node().pmus().instances(kind->pmu.name).empty()) return std::vector<DirectPmu>();
        if (const auto obstacle = access.obstacle_to_writes(kind->is_pci())) throw Error(*obstacle);
        uncore_.emplace(access, hardware_.undo_log).foreign_counters();  // proves that they can be read
        return uncore_->pmus();
    });
    return pmus;
}

std::optional<Error> DirectCounters::competition(bool with_processes) {
    const std::vector<std::string> counters = uncore_->foreign_counters();
    if (counters.empty()) return std::nullopt;
    const FileRoots &roots = node_.roots();
    std::vector<std::string> suspects =
        with_processes ? holders_of_registers(roots) : std::vector<std::string>();
    if (!Pmus(roots).instances(hardware_.access.table().counters->pmu.name).empty())
        suspects.emplace_back("the kernel's driver, which was loaded after the daemon started");
    return Error(
        Fault::unavailable,
        formatted("something else has enabled {}{}{}", counters.front(),
                  counters.size() == 1 ? "" : formatted(" and {} more", counters.size() - 1),
                  suspects.empty() ? "" : "; the registers are in the hands of " + joined(suspects, ", ")),
        "hwtally leaves those counters alone; end that tool, or have it reset them");
}

std::vector<Ability> DirectCounters::abilities(bool with_processes) {
    std::vector<Ability> abilities{{"direct counters", obstacle_}};
    if (!uncore_) return abilities;
    try {
        abilities.push_back({"sole use of the uncore", competition(with_processes)});
    } catch (const Error &error) {
        abilities.front().obstacle = error;
    }
    return abilities;
}

}  // namespace hwtally::daemon
