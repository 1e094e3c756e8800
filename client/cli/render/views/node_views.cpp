// What the daemon tells of the node: its checks, groups and events, its status and its jobs.
#include <algorithm>

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/views/job_lists.hpp"
#include "client/cli/result/job_fields.hpp"

namespace hwtally::cli {
namespace {

const char *verdict_word(const JsonValue &thing) {
    return !thing["obstacle"] ? "yes" : thing["works"].is_true() ? "partly" : "no";
}

// With the obstacle as a footnote.
std::string verdict_cell(Report &report, const JsonValue &thing) {
    const JsonValue obstacle = thing["obstacle"];
    return verdict_word(thing) +
           (obstacle ? " " + report.footnote(obstacle["cause"].text(), obstacle["remedy"].text()) : "");
}

void show_verdicts(Report &report, const JsonValue &things, const char *detail, const Cells &heading) {
    Table table{heading};
    for (const JsonValue &thing : things.items())
        table.push_back({thing["name"].text(), verdict_cell(report, thing), thing[detail].text()});
    report.table(table, "l");
}

Table verdicts_csv(const JsonValue &things, const char *detail) {
    Table table{{"name", "works", "detail", "cause", "remedy"}};
    for (const JsonValue &thing : things.items()) {
        table.push_back({thing["name"].text(), verdict_word(thing), thing[detail].text(),
                         thing["obstacle"]["cause"].text(), thing["obstacle"]["remedy"].text()});
    }
    return table;
}

void show_doctors_checks(Report &report, const JsonValue &document) {
    show_verdicts(report, document["checks"], "detail", {"Check", "Works", ""});
}

void show_group_list(Report &report, const JsonValue &document) {
    show_verdicts(report, document["groups"], "summary", {"Group", "Works", "What it tells"});
}

void show_event_list(Report &report, const JsonValue &document) {
    if (document["events"].items().empty())
        report.paragraph("No event's name has " + in_quotes(document["pattern"].text()) + " in it.");
    show_verdicts(report, document["events"], "description", {"Event", "Works", "What it counts"});
}

void show_definition(Report &report, const JsonValue &group) {
    const std::string summary = group["summary"].text(), description = group["description"].text();
    report.paragraph(group["name"].text() + (summary.empty() ? "" : ": " + summary));
    if (!group["origin"].text().empty()) report.paragraph("Defined in " + group["origin"].text());
    if (!group["works"].is_true()) report.paragraph("Works here: " + verdict_cell(report, group));
    Table events{{"Variable", "Event", "PMU", "Config", "Mode", "Works"}};
    for (const JsonValue &event : group["events"].items()) {
        events.push_back({joined(event["variables"].texts(), ", "), event["name"].text(), event["pmu"].text(),
                          event["config"].text(),
                          event["shared_by"] ? "whole " + event["shared_by"].text() : event["mode"].text(),
                          verdict_cell(report, event)});
    }
    Table metrics = exact_table(group["metrics"].items(), {"name", "unit", "formula"});
    metrics.front() = {"Metric", "Unit", "Formula"};
    report.section("");
    report.table(events, "l");
    report.table(metrics, "l");
    if (!description.empty()) report.preformatted(formatted("\n{}\n", trimmed(description)));
    show_remarks(report, group);
}

Table definition_csv(const JsonValue &group) {
    Table table{{"kind", "name", "unit", "pmu", "config", "variables", "formula"}};
    for (const std::string kind : {"event", "metric"}) {
        for (const JsonValue &each : group[kind + "s"].items()) {
            table.push_back({kind, each["name"].text(), each["unit"].text(), each["pmu"].text(),
                             each["config"].text(), joined(each["variables"].texts(), " "),
                             each["formula"].text()});
        }
    }
    return table;
}

Table session_table(const JsonValue &status) {
    Table table{{"session", "uid", "client_pid", "target", "target_pid", "cpus", "groups", "state",
                 "descriptors", "age_s"}};
    for (const JsonValue &session : status["sessions"].items()) {
        std::vector<int> cpus = session["cpus"].indices();
        std::ranges::sort(cpus);
        table.push_back({session["id"].text(), session["uid"].text(), session["client_pid"].text(),
                         session["target"].text(),
                         session["target_pid"].real() == 0 ? "" : session["target_pid"].text(),
                         range_list(cpus), joined(session["groups"].texts(), " "), session["state"].text(),
                         session["descriptors"].text(), fixed_cell(session["age_s"].number(), 1)});
    }
    return table;
}

void show_status(Report &report, const JsonValue &status) {
    const JsonValue daemon = status["daemon"];
    if (daemon["kind"].text() == "private") {
        return report.paragraph(
            "No system daemon is running, so each command starts a private one and no session outlasts it.");
    }
    std::vector<std::string> quotas, rights = status["rights"].texts();
    for (const JsonValue &quota : status["quotas"].items())
        quotas.push_back(
            formatted("{} of {} {}", quota["used"].text(), quota["limit"].text(), quota["name"].text()));
    report.facts(
        {{"Daemon", formatted("{}, pid {}, version {}, up for {:.0f} s", daemon["socket"].text(),
                              daemon["pid"].text(), daemon["version"].text(), daemon["uptime_s"].real())},
         {"Your rights", rights.empty() ? "none" : joined(rights, ", ")},
         {"You hold", joined(quotas, ", ")}});
    for (const JsonValue &part : status["health"].items()) {
        if (const JsonValue trouble = part["obstacle"]) {
            report.facts({{"TROUBLE", formatted("{}: {}; {}", part["name"].text(), trouble["cause"].text(),
                                                trouble["remedy"].text())}});
        }
    }
    report.plain_section("Sessions");
    if (status["sessions"].items().empty()) report.paragraph("No session that you may see is open.");
    report.table(session_table(status), "l");
    if (const auto jobs = read_jobs(status["jobs"]); !jobs.empty()) {
        report.plain_section("Jobs");
        show_jobs(report, jobs);
    }
    show_leases(report, status["leases"]);
}

}  // namespace

DocumentKinds node_views() {
    return {{"checks", "doctor", show_doctors_checks,
             [](const JsonValue &all) { return verdicts_csv(all["checks"], "detail"); }},
            {"groups", "groups", show_group_list,
             [](const JsonValue &all) { return verdicts_csv(all["groups"], "summary"); }},
            {"events", "events", show_event_list,
             [](const JsonValue &all) { return verdicts_csv(all["events"], "description"); }},
            {"group", "group", show_definition, definition_csv},
            {"status", "status", show_status, session_table}};
}

}  // namespace hwtally::cli
