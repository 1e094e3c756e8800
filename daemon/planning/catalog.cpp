#include "daemon/planning/catalog.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <thread>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/event_names.hpp"
#include "daemon/events/event_syntax.hpp"
#include "daemon/planning/free_counters.hpp"
#include "groups/event_list.hpp"
#include "groups/group_file.hpp"

namespace hwtally::daemon {
namespace {

bool counts_hardware(const GroupPlan &plan) {
    return std::ranges::any_of(plan.events, [](const Event &e) { return e.is_hardware() && !e.obstacle; });
}

bool is_of_use(const GroupPlan &plan) {
    return !plan.obstacle &&
           (counts_hardware(plan) || std::ranges::none_of(plan.events, &Event::is_hardware));
}

SearchPath group_path(const Processor &processor, const std::string &site_folder) {
    // A file is written for one kind of core.
    return SearchPath::of_node(site_folder,
                               processor.is_hybrid() ? "" : processor.kinds.front()->site_folder());
}

}  // namespace

Catalog::Catalog(const Planner &planner, const std::string &site_folder)
    : planner_(planner), processor_(planner.processor()), path_(group_path(processor_, site_folder)) {}

GroupPlan Catalog::load(const std::string &path, const Caller &caller) const {
    return planner_.examine_file(path, read_group_file(path), caller);
}

std::string Catalog::working_groups(const Caller &caller) const {
    std::vector<std::string> names;
    for (const GroupPlan &plan : groups(caller)) {
        const bool is_accounted = plan.counted.group.name == "SW";  // clients have it from wait4, if need be
        if (is_of_use(plan) || is_accounted) names.push_back(plan.counted.group.name);
    }
    return "groups that work here: " + joined(names, ", ");
}

GroupPlan Catalog::find(const std::string &name, const Caller &caller) const {
    if (const auto path = path_.find(name)) return load(*path, caller);
    try {
        return planner_.examine_group(group_of_events(name), caller);
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found || name.find_first_of(",/:{") != std::string::npos) throw;
        std::string cause = formatted("there is no group or event {} for this CPU", in_quotes(name));
        const auto *unknown = dynamic_cast<const UnknownEvent *>(&error);
        const bool has_guess = unknown != nullptr && unknown->has_suggestion;
        std::vector<std::string> names;
        for (const auto &[known, path] : path_.list()) names.push_back(known);
        const auto nearest = nearest_names(name, names);
        const std::string guess = !nearest.empty() ? formatted("did you mean {}? ", nearest.front())
                                  : has_guess      ? error.remedy() + " "
                                                   : "";
        if (guess.empty() && processor_.pmus.cores().empty())
            cause += formatted(", and {}", no_core_pmu(processor_.node).what());
        throw Error(Fault::not_found, cause, guess + working_groups(caller));
    }
}

GroupPlan Catalog::examine(const GroupRequest &request, const Caller &caller) const {
    constexpr std::size_t longest_path = 4096;
    if (request.text && request.name.size() > longest_path) {
        throw Error(Fault::invalid, formatted("a group file's path is longer than {} bytes", longest_path),
                    "give a shorter one; it serves only as a name");
    }
    return request.text ? planner_.examine_file(request.name, *request.text, caller)
                        : find(request.name, caller);
}

GroupPlan Catalog::overview(const Caller &caller) const {
    if (!processor_.pmus.cores().empty()) {
        GroupPlan plan = find("OVERVIEW", caller);
        if (counts_hardware(plan)) return plan;
    }
    return find("SW", caller);
}

void Catalog::require_countable(const GroupPlan &plan, const Caller &caller) const {
    if (!plan.obstacle) return;
    const Error &obstacle = *plan.obstacle;
    if (obstacle.fault() == Fault::perf_denied) throw Error(obstacle);
    throw Error(obstacle.fault(),
                formatted("can't count {}: {}", in_quotes(plan.counted.group.name), obstacle.what()),
                obstacle.remedy() + "; " + working_groups(caller));
}

std::vector<GroupPlan> Catalog::groups(const Caller &caller) const {
    std::vector<GroupPlan> plans;
    for (const auto &[name, path] : path_.list()) {
        try {
            plans.push_back(load(path, caller));
        } catch (const Error &error) {
            plans.push_back({.counted = {{.name = name, .origin = path}}, .obstacle = error});
        }
    }
    return plans;
}

std::vector<Event> Catalog::events(const std::string &pattern, const Caller &caller) const {
    if (pattern.size() > 256)
        throw Error(Fault::invalid, "the pattern is longer than 256 bytes", "shorten it");
    const std::string glob = "*" + pattern + "*";
    std::vector<Event> found;
    for (Event &named : named_events(processor_)) {
        if (fnmatch(glob.c_str(), named.name.c_str(), FNM_CASEFOLD) != 0) continue;
        // This takes milliseconds, for which another user's short call on this CPU should not wait.
        if (found.size() % 16 == 15) std::this_thread::yield();
        try {
            found.push_back(planner_.examine_event(named.name, caller));
            found.back().description = named.description;
        } catch (const Error &error) {  // it needs a further unit mask or a parameter
            named.obstacle = error;
            found.push_back(std::move(named));
        }
    }
    return found;
}

std::optional<Error> Catalog::cost_of_watchdog(const Caller &caller) const {
    if (processor_.node.watchdog_cpus().empty()) return std::nullopt;
    std::vector<std::string> names;
    for (GroupPlan &plan : groups(caller)) {
        if (!plan.obstacle) planner_.pack(plan);
        if (plan.loses_to_watchdog) names.push_back(plan.counted.group.name);
    }
    if (names.empty()) return std::nullopt;
    return Error(
        Fault::exhausted,
        "the NMI watchdog holds a counter, which costs these groups coverage, or their Clock or CPI: " +
            joined(names, ", "),
        watchdog_remedy);
}

std::vector<Ability> Catalog::abilities(const Caller &caller) const {
    const auto obstacle_to = [&](const std::string &event) {
        return planner_.examine_event(event, caller).obstacle;
    };
    const auto obstacle_to_group = [&](const std::string &name) {
        const GroupPlan plan = find(name, caller);
        const auto hindered = std::ranges::find_if(
            plan.events, [](const Event &event) { return event.obstacle && event.is_beyond_cores(); });
        return hindered == plan.events.end() ? plan.obstacle : hindered->obstacle;
    };
    std::vector<Ability> abilities{{"software events", obstacle_to("task-clock")},
                                   {"scheduler events", obstacle_to("context-switches")},
                                   {"hardware events", obstacle_to("cycles")},
                                   {"kernel mode", obstacle_to("cycles:k")},
                                   {"whole CPUs", planner_.obstacle_to_whole_cpus(caller)},
                                   {"memory traffic", obstacle_to_group("MEM")},
                                   {"energy", obstacle_to_group("ENERGY")}};
    if (!processor_.pmus.cores().empty()) abilities.push_back({"enough counters", cost_of_watchdog(caller)});
    return abilities;
}

}  // namespace hwtally::daemon
