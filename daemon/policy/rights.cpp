#include "daemon/policy/rights.hpp"

#include <grp.h>

#include <algorithm>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/accounts.hpp"

namespace hwtally::daemon {
namespace {

std::optional<gid_t> gid_named(const std::string &name) {
    if (const auto number = parse_unsigned(name); number && *number < 0xffffffff) return *number;
    const group *found = getgrnam(name.c_str());
    return found != nullptr ? std::optional(found->gr_gid) : std::nullopt;
}

bool users_have_perf_event() {
    return parse_real(read_setting("/proc/sys/kernel/perf_event_paranoid")).value_or(3) <= 2;
}

}  // namespace

Holders Holders::default_group(const std::string &name) {
    Holders holders;
    if (const auto gid = gid_named(name)) holders.groups.insert(*gid);
    holders.names.push_back("group:" + name);
    return holders;
}

void Holders::add(const std::string &entry) {
    const std::string kind = lowercase(entry.substr(0, entry.find(':') + 1));
    if (equal_ignoring_case(entry, "everyone")) {
        everyone = true;
    } else if (kind == "user:" || kind == "group:") {
        const auto id = (kind == "user:" ? uid_named : gid_named)(entry.substr(kind.size()));
        if (!id)
            throw Error(Fault::invalid, "there is no " + in_quotes(entry), "create it, or give its number");
        (kind == "user:" ? users : groups).insert(*id);
    } else {
        throw Error(Fault::invalid, in_quotes(entry) + " names nobody",
                    R"(write "everyone", "user:NAME" or "group:NAME")");
    }
    names.push_back(entry);
}

bool Holders::include(const Caller &caller) const {
    return everyone || (everyone_with_perf_event && users_have_perf_event()) || users.contains(caller.uid) ||
           groups.contains(caller.gid) ||
           std::any_of(caller.groups.begin(), caller.groups.end(),
                       [&](gid_t g) { return groups.contains(g); });
}

Policy Policy::of_system() {
    Policy policy;
    policy.set(Right::count_own, {.everyone = true});
    policy.set(Right::count_kernel_mode, Holders::default_group("hwtally"));
    policy.set(Right::count_whole_cpus, Holders::default_group("hwtally"));
    policy.set(Right::administer, Holders::default_group("hwtally-admin"));
    policy.set(Right::monitor, Holders::default_group("hwtally-monitor"));
    Holders samplers = Holders::default_group("hwtally");
    samplers.everyone_with_perf_event = true;
    policy.set(Right::sample_own, samplers);
    return policy;
}

Policy Policy::of_private() {
    Policy policy;
    for (const Right right :
         {Right::count_own, Right::sample_own, Right::count_kernel_mode, Right::count_whole_cpus}) {
        policy.set(right, {.users = {geteuid()}});
    }
    return policy;
}

void Policy::set(Right right, Holders holders) {
    auto all = *holders_.get();
    all.at(static_cast<std::size_t>(right)) = std::move(holders);
    holders_.set(std::move(all));
}

bool Policy::allows(const Caller &caller, Right right) const {
    const auto all = holders_.get();
    const Holders &holders = all->at(static_cast<std::size_t>(right));
    // Tuning is off, for root too, until the configuration names someone.
    if (caller.uid == 0) return right != Right::tune || !holders.names.empty();
    return holders.include(caller) || (right == Right::monitor && allows(caller, Right::administer));
}

std::optional<Error> Policy::refusal(const Caller &caller, Right right, std::string_view action) const {
    if (allows(caller, right)) return std::nullopt;
    const auto index = static_cast<std::size_t>(right);
    const auto names = holders_.get()->at(index).names;
    return Error(Fault::denied,
                 formatted("{} needs the right {}, which the daemon's policy does not give uid {}", action,
                           right_names.at(index), caller.uid),
                 formatted("ask an admin for it; in accessd.toml it is held by root{}{}",
                           names.empty() ? " alone" : " and ", joined(names, ", ")));
}

}  // namespace hwtally::daemon
