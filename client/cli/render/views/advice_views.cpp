// The reports that judge or plan: advise, calibrate's check and dry run, and validate.
#include <map>
#include <set>

#include "client/cli/render/views/document_view.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

void show_advice(Report &report, const JsonValue &advice) {
    std::vector<std::pair<Table, std::vector<std::string>>> tilings;  // each with the kinds that it is for
    std::set<std::string> omissions;
    const std::size_t threads = advice["threads"].whole();
    for (const JsonValue &placement : advice["placements"].items()) {
        report.section(formatted("{}{}{}", count_of(threads, placement["kind"].text() + " thread"),
                                 placement["expression"] ? ": -c " : "", placement["expression"].text()));
        // The reason ends with that, which is said once for all.
        const std::string reason = placement["reason"].text(), omission = placement["tiles_left_out"].text();
        const std::size_t own = reason.size() - (reason.ends_with(omission) ? omission.size() : 0);
        report.paragraph(std::string(trimmed(reason.substr(0, own))));
        if (!omission.empty()) omissions.insert(omission);
        Table table{
            {"Cache", "Size", "From", "Threads in it", "Tile of a thread", "Elements", "Square", "Cube"}};
        for (const JsonValue &tile : placement["tiles"].items()) {
            table.push_back({"L" + tile["level"].text(), binary_size(tile["cache_bytes"].whole()),
                             tile["cache_source"].text(), tile["threads"].text(),
                             binary_size(tile["bytes"].whole()), tile["elements"].text(),
                             tile["square_edge"].text() + "^2", tile["cube_edge"].text() + "^3"});
        }
        if (table.size() == 1) continue;
        auto same = std::ranges::find(tilings, table, [](const auto &tiling) { return tiling.first; });
        if (same == tilings.end()) same = tilings.insert(same, {table, {}});
        same->second.push_back(placement["kind"].text());
    }
    for (const auto &[table, kinds] : tilings) {
        report.section(tilings.size() == 1 ? "Tiles" : "Tiles for " + joined(kinds, " and ") + " threads");
        report.table(table, "lrlr");
    }
    for (const std::string &omission : omissions) report.paragraph(omission);
    if (tilings.empty()) return;
    report.paragraph(
        formatted("A tile holds {} of {}-byte elements, in three quarters of L1 or half of another cache.",
                  count_of(advice["arrays"].whole(), "array"), advice["element_bytes"].text()));
}

Table advice_csv(const JsonValue &advice) {
    return exact_table(advice["placements"].items(), {"kind", "expression", "cpus", "reason"});
}

void show_plan(Report &report, const JsonValue &plan) {
    Table table{{"Part", "Step", "Measurements", "Time [s]"}};
    for (const JsonValue &step : plan["steps"].items()) {
        table.push_back({step["part"].text(), step["step"].text(), step["measurements"].text(),
                         fixed_cell(step["predicted_s"].number(), 1)});
    }
    report.table(table, "llr");
    report.plain_section("In all");
    report.paragraph(formatted("About {:.0f} s for {}, if the node is idle and its topology is true.",
                               plan["predicted_s"].real(), count_of(plan["cpus"].items().size(), "CPU")));
}

void show_health(Report &report, const JsonValue &check) {
    Table table{{"Figure", "CPUs", "Reference", "Now", "Performance", ""}};
    for (const JsonValue &figure : check["figures"].items()) {
        table.push_back({with_unit(figure["name"].text(), figure["unit"].text()), cpus_cell(figure["cpus"]),
                         figure_text(figure["reference"].real()), figure_text(figure["measured"].real()),
                         fixed_cell(figure["performance"].number(), 0, 100) + "%", figure["state"].text()});
    }
    report.table(table, "llrrrl");
    report.plain_section("Verdict");
    // Before the verdict, which scripts take from the last line.
    for (const std::string &note : check["notes"].texts()) report.paragraph("Note: " + note);
    report.paragraph(formatted("Against the calibration of {} at {}: {}", check["reference_host"].text(),
                               check["reference_created"].text(), check["verdict"].text()));
}

Cells trial_cells(Report &report, const JsonValue &check) {
    const bool is_range = check["at_most"].number().has_value(), is_exact = check["expected"] && !is_range;
    const Value measured = check["measured"]
                               ? Value{check["measured"].number(), check["coverage"].number().value_or(1)}
                               : Value::missing(check["reason"].text());
    return {check["group"].text(),
            check["cpu"].text(),
            check["kernel"].text(),
            check["size_bytes"] ? decimal_size(check["size_bytes"].whole()) : "",
            with_unit(check["figure"].text(), check["unit"].text()),
            is_range   ? formatted("{:.4g} to {:.4g}", check["at_least"].real(), check["at_most"].real())
            : is_exact ? number_cell(check["expected"])
                       : "",
            report.cell(measured),
            is_exact && check["error"] ? formatted("{:+.2f}%", 100 * check["error"].real()) : "",
            is_exact ? formatted("{:g}%", 100 * check["tolerance"].real()) : "",
            check["verdict"].text() == "wrong" ? "WRONG" : check["verdict"].text()};
}

void show_validation(Report &report, const JsonValue &all) {
    Table table{{"Group", "CPU", "Kernel", "Size", "Figure", "Expected", "Measured", "Error", "Limit", ""}};
    std::map<std::string, std::string> left_out;  // groups, by reason
    for (const JsonValue &check : all["checks"].items()) {
        if (check["figure"]) table.push_back(trial_cells(report, check));
        if (!check["figure"]) left_out[check["reason"].text()] += " " + check["group"].text();
    }
    report.table(table, "lrlrlrrrrl");
    report.explain_marks();
    for (const auto &[reason, groups] : left_out) {
        report.paragraph("Not checked:" + groups);
        report.paragraph("  " + reason);
    }
    for (const auto &note : all["notes"].texts()) report.paragraph("Note on " + note);
    report.plain_section("In all");
    report.paragraph(formatted("On {}: {} right, {} wrong, {} not checked{}",
                               cpus_text(all["cpus"].indices()), all["right"].text(), all["wrong"].text(),
                               all["not_checked"].text(), all["partial"].is_true() ? ", PARTIAL" : ""));
    if (all["wrong"].real() > 0 && !all["bug_report"])
        report.paragraph("For a file to attach to a bug report, add --bug-report FILE.");
}

}  // namespace

DocumentKinds advice_views() {
    return {{"advice", "advice", show_advice, advice_csv},
            {"calibration_plan", "plan", show_plan,
             [](const JsonValue &all) { return exact_table(all["steps"].items()); }},
            {"health_check", "check", show_health,
             [](const JsonValue &all) { return exact_table(all["figures"].items()); }},
            {"validation", "validate", show_validation,
             [](const JsonValue &all) { return exact_table(all["checks"].items()); }}};
}

}  // namespace hwtally::cli
