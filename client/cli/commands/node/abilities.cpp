// What can be counted here, and why the rest can't: hwtally doctor, events and groups.
#include <algorithm>
#include <cerrno>

#include "client/cli/commands/node/kernel_gaps.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/daemon/group_choice.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/render/forms.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/search_path.hpp"

namespace hwtally::cli {
namespace {

std::optional<Error> error_of(const hwtally_error *obstacle) {
    if (obstacle == nullptr) return std::nullopt;
    return Error(obstacle->code == -EPERM ? Fault::perf_denied : Fault::unsupported, obstacle->cause,
                 obstacle->remedy);
}

// Adds whether the thing works, and what is in its way.
Document with_verdict(Document thing, const std::optional<Error> &obstacle = {}, bool works_in_part = false) {
    thing["works"] = !obstacle || works_in_part;
    thing["obstacle"] =
        obstacle ? Document{{"cause", obstacle->what()}, {"remedy", obstacle->remedy()}} : Document();
    return thing;
}

Document event_document(const hwtally_event *event) {
    return with_verdict({{"name", event->name},
                         {"pmu", event->pmu},
                         {"config", formatted("{:#x}", event->config)},
                         {"config1", formatted("{:#x}", event->config1)},
                         {"variables", strings(event->variables)},
                         {"unit", event->unit},
                         {"scale", event->scale},
                         {"mode", event->mode},
                         {"source", event->source},
                         {"shared_by", or_null(event->shared_by)},
                         {"description", event->description}},
                        error_of(event->obstacle));
}

Document listed_group(const hwtally_group &group, const Document &more = Document::object()) {
    Document entry{{"name", group.name}, {"summary", group.summary}};
    entry.update(more);
    std::optional<Error> obstacle = error_of(group.obstacle);
    // stat has SW from wait4 and /proc.
    const bool works = !obstacle || (obstacle->fault() == Fault::perf_denied && entry["name"] == "SW");
    for (const hwtally_event *event : items(group.events)) {
        if (!obstacle) obstacle = error_of(event->obstacle);
    }
    return with_verdict(entry, obstacle, works);
}

Document group_document(const hwtally_group &group) {
    Document document = new_document("group", listed_group(group, {{"description", group.description},
                                                                   {"origin", group.origin},
                                                                   {"notes", strings(group.notes)}}));
    document["events"] = array_of(items(group.events), event_document);
    document["metrics"] =
        array_of(std::span(group.metrics, group.metric_count), [](const auto *metric) -> Document {
            return {{"name", metric->name}, {"unit", metric->unit}, {"formula", metric->formula}};
        });
    return document;
}

Document group_list(DaemonLink &link) {
    std::vector<Document> listed;
    const SearchPath own = SearchPath::of_user();
    for (const auto &[name, path] : own.list()) {
        try {
            listed.push_back(listed_group(*GroupChoice::of(path).resolve(link)));
        } catch (const Error &error) {
            if (error.fault() == Fault::unavailable) throw;
            listed.push_back(with_verdict({{"name", name}, {"summary", ""}}, error));
        }
    }
    const auto groups = link.ask<hwtally_groups>(hwtally_list_groups);
    for (const hwtally_group *group : items(*groups)) {
        if (!own.find(group->name)) listed.push_back(listed_group(*group));
    }
    std::ranges::sort(listed, {}, [](const Document &group) { return group["name"].get<std::string>(); });
    return new_document("groups", {{"groups", listed}});
}

Document doctors_check(const char *name, const std::string &detail,
                       const std::optional<Error> &obstacle = {}) {
    return with_verdict({{"name", name}, {"detail", detail}}, obstacle);
}

Document system_daemon_check(const DaemonLink &link, const hwtally_node &node) {
    if (!link.is_private()) {
        return doctors_check(
            "system daemon",
            formatted("{}, version {}; your rights: {}", link.socket_path(), node.daemon_version,
                      node.caller_rights.count == 0 ? "none" : joined(strings(node.caller_rights), ", ")));
    }
    return doctors_check(
        "system daemon", "each command starts a private one, with your own rights",
        Error(Fault::unavailable, formatted("no daemon listens at {}", hwtally_default_socket()),
              formatted("if users need more than their own rights, start one: 'sudo {}'",
                        installed_path("sbin/hwtally-accessd"))));
}

void examine(Document &checks) {
    DaemonLink link;
    const auto node = link.ask<hwtally_node>(hwtally_get_node);
    checks.push_back(
        doctors_check("node", formatted("{} ({}, {}), Linux {}; PMUs: {}", node->cpu_name, node->cpu_id,
                                        node->arch, node->kernel, joined(strings(node->pmus), " "))));
    checks.push_back(system_daemon_check(link, *node));
    const auto health = link.health();
    for (const hwtally_ability *part : items(health ? health->parts : hwtally_abilities()))
        checks.push_back(doctors_check(part->name, "", error_of(part->obstacle)));
    const auto abilities = link.ask<hwtally_abilities>(hwtally_diagnose);
    for (const hwtally_ability *ability : items(*abilities)) {
        const auto obstacle = error_of(ability->obstacle);
        const bool has_fallback =
            obstacle && obstacle->fault() == Fault::perf_denied && ability == abilities->items[0];
        checks.push_back(doctors_check(
            ability->name, has_fallback ? "stat takes SW from wait4 and /proc instead" : "", obstacle));
    }
    for (const auto &[feature, obstacle] : kernel_gaps())
        checks.push_back(doctors_check(feature, "", obstacle));
    std::vector<std::string> usable;
    const auto groups = link.ask<hwtally_groups>(hwtally_list_groups);
    for (const hwtally_group *group : items(*groups)) {
        if (const Document entry = listed_group(*group); entry["works"] == true)
            usable.push_back(formatted("{}{}", group->name, entry["obstacle"].is_null() ? "" : " (partly)"));
    }
    checks.push_back(doctors_check("groups", joined(usable, ", ")));
}

}  // namespace

int run_doctor(const Arguments &arguments) {
    CommandLine line("doctor",
                     "Tells what can be counted here, why the rest can't, and what to do about it. Fails "
                     "only if no daemon answers.",
                     "  hwtally doctor");
    OutputOptions destination;
    destination.add_to(line);
    line.parse(arguments);

    Output output(destination, STDOUT_FILENO);
    Document checks = Document::array();
    bool was_answered = true;
    try {
        examine(checks);
    } catch (const Error &error) {
        was_answered = error.fault() == Fault::perf_denied;
        checks.push_back(doctors_check(was_answered ? "software events" : "daemon", "", error));
    }
    write_document(output, new_document("checks", {{"checks", checks}}));
    return was_answered ? 0 : 1;
}

int run_events(const Arguments &arguments) {
    CommandLine line("events",
                     "Lists the events that have a name on this node. -g also takes pmu/term=value/ and raw "
                     "codes such as r00c0.",
                     "  hwtally events\n"
                     "  hwtally events 'L1*miss'");
    std::optional<std::string> pattern;
    std::optional<std::string> arch;
    OutputOptions destination;
    line.positional("PATTERN", pattern, "A part of the name, in any case; * and ? are wildcards");
    line.option("--arch", "TYPE", arch, "Answer for this type of CPU, such as zen4, in place of the node's");
    destination.add_to(line);
    line.parse(arguments);

    Output output(destination, STDOUT_FILENO);
    DaemonLink link;
    if (arch) link.check(hwtally_client_set_arch(link.client(), arch->c_str()));
    const auto events = link.ask<hwtally_events>(hwtally_list_events, pattern ? pattern->c_str() : nullptr);
    write_document(output, new_document("events", {{"events", array_of(items(*events), event_document)},
                                                   {"pattern", pattern}}));
    return 0;
}

int run_groups(const Arguments &arguments) {
    CommandLine line("groups", "Lists the performance groups, or shows the events and formulas of one.",
                     "  hwtally groups\n"
                     "  hwtally groups show BRANCH\n"
                     "  hwtally groups show MEM_DP --arch sapphirerapids\n"
                     "  hwtally groups show ./MINE.txt --json");
    std::optional<std::string> action;
    std::optional<std::string> name;
    std::optional<std::string> arch;
    OutputOptions destination;
    line.positional("show", action, "The word show, to show one group");
    line.positional("GROUP", name, "A group's name or file, or events with commas");
    line.option("--arch", "TYPE", arch, "Answer for this type of CPU, such as zen4, in place of the node's");
    destination.add_to(line);
    line.parse(arguments);
    refuse_if(action && (*action != "show" || !name), "groups takes nothing, or 'show GROUP'",
              "write, for example, 'hwtally groups show CPI'");

    Output output(destination, STDOUT_FILENO);
    const auto choice = name ? std::optional(GroupChoice::of(*name)) : std::nullopt;
    DaemonLink link;
    if (arch) link.check(hwtally_client_set_arch(link.client(), arch->c_str()));
    write_document(output, choice ? group_document(*choice->resolve(link)) : group_list(link));
    return 0;
}

}  // namespace hwtally::cli
