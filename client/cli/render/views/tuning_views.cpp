// The CPU's features and clocks, and the leases that change them.
#include <algorithm>

#include "client/cli/render/views/document_view.hpp"

namespace hwtally::cli {
namespace {

// Empty if it is not known.
std::string feature_state(const JsonValue &feature, bool is_on, bool is_off) {
    if (!is_on && !is_off) return "";
    if (feature["tells_support"].is_true()) return is_on ? "supported" : "unsupported";
    return is_on ? "enabled" : "disabled";
}

// "enabled", or "enabled on 0-1, disabled on 2".
std::string states_text(const JsonValue &feature, const std::vector<int> &cpus) {
    const std::vector<int> on = feature["on"].indices(), off = feature["off"].indices();
    std::vector<int> unknown = cpus;
    std::erase_if(unknown,
                  [&](int cpu) { return std::ranges::count(on, cpu) + std::ranges::count(off, cpu) > 0; });
    std::vector<std::string> parts;
    const auto add = [&](const std::vector<int> &some, const std::string &state, const std::string &end) {
        if (!some.empty()) parts.push_back(state + (some == cpus ? "" : " on " + range_list(some)) + end);
    };
    add(on, feature_state(feature, true, false), "");
    add(off, feature_state(feature, false, true), "");
    add(unknown, "n/a", " (" + feature["reason"].text() + ")");
    return joined(parts, ", ");
}

void show_features(Report &report, const JsonValue &all) {
    Table table{{"Feature", "Name", "Switchable", "State"}};
    for (const JsonValue &feature : all["features"].items()) {
        table.push_back({feature["title"].text(), feature["name"].text(), yes_or_no(feature["switchable"]),
                         states_text(feature, all["cpus"].indices())});
    }
    for (Cells &row : table) row.resize(all["names_only"].is_true() ? 3 : 4);
    report.paragraph(all["cpu_name"].text() + ", " + cpus_text(all["cpus"].indices()));
    report.table(table, "l");
    show_leases(report, all["leases"]);
}

Table features_csv(const JsonValue &all) {
    Table table{{"cpu", "name", "title", "switchable", "state", "reason"}};
    for (const int cpu : all["cpus"].indices()) {
        for (const JsonValue &feature : all["features"].items()) {
            const auto is_among = [&](const char *key) {
                return std::ranges::count(feature[key].indices(), cpu) > 0;
            };
            const std::string state = feature_state(feature, is_among("on"), is_among("off"));
            table.push_back({std::to_string(cpu), feature["name"].text(), feature["title"].text(),
                             yes_or_no(feature["switchable"]), state,
                             state.empty() ? feature["reason"].text() : ""});
        }
    }
    return table;
}

std::string ghz_text(const JsonValue &khz) {
    return fixed_cell(khz.number(), 2, 1e-6);
}

std::string ghz_span(const JsonValue &low, const JsonValue &high) {
    return ghz_text(low) == ghz_text(high) ? ghz_text(low) : ghz_text(low) + "-" + ghz_text(high);
}

std::string turbo_word(const JsonValue &turbo, const char *if_none) {
    return !turbo ? if_none : turbo.is_true() ? "on" : "off";
}

// Policies with the same settings share a row.
void show_core_clocks(Report &report, const JsonValue &cores) {
    struct Alike {
        Cells settings;
        std::vector<int> cpus;
        std::vector<JsonValue> clocks;
    };
    std::vector<Alike> rows;
    Table choices;
    for (const JsonValue &domain : cores.items()) {
        const Cells settings{domain["driver"].text(),
                             domain["governor"].text(),
                             turbo_word(domain["turbo"], "none"),
                             ghz_text(domain["min_khz"]),
                             ghz_text(domain["max_khz"]),
                             ghz_span(domain["lowest_khz"], domain["highest_khz"])};
        auto row = std::ranges::find(rows, settings, &Alike::settings);
        if (row == rows.end()) row = rows.insert(row, {settings});
        std::ranges::copy(domain["cpus"].indices(), std::back_inserter(row->cpus));
        row->clocks.push_back(domain["current_khz"]);
        std::vector<std::string> steps;
        std::ranges::transform(domain["steps_khz"].items(), std::back_inserter(steps), ghz_text);
        for (const Cells &line : {Cells{"Governors:", joined(domain["governors"].texts(), " ")},
                                  Cells{"Steps [GHz]:", joined(steps, " ")}}) {
            if (std::ranges::count(choices, line) == 0) choices.push_back(line);
        }
    }
    Table table{
        {"CPUs", "Driver", "Governor", "Turbo", "Min [GHz]", "Max [GHz]", "Range [GHz]", "Now [GHz]"}};
    for (auto &[settings, cpus, clocks] : rows) {
        std::ranges::sort(cpus);
        const auto [slowest, fastest] = std::ranges::minmax(clocks, {}, &JsonValue::real);
        settings.insert(settings.begin(), range_list(cpus));
        table.emplace_back(settings).push_back(ghz_span(slowest, fastest));
    }
    report.table(table, "l");
    report.facts(choices);
}

void show_frequencies(Report &report, const JsonValue &all) {
    report.plain_section("Cores");
    if (all["cores_reason"]) report.paragraph("Cores: n/a (" + all["cores_reason"].text() + ")");
    show_core_clocks(report, all["cores"]);
    report.plain_section("Uncore");
    if (all["uncores_reason"]) report.paragraph("Uncore: n/a (" + all["uncores_reason"].text() + ")");
    Table table{{"Uncore", "CPUs", "Driver", "Min [GHz]", "Max [GHz]", "Range [GHz]", "Now [GHz]"}};
    for (const JsonValue &domain : all["uncores"].items()) {
        table.push_back({domain["name"].text(), cpus_cell(domain["cpus"]), domain["driver"].text(),
                         ghz_text(domain["min_khz"]), ghz_text(domain["max_khz"]),
                         ghz_span(domain["lowest_khz"], domain["highest_khz"]),
                         ghz_text(domain["current_khz"])});
    }
    report.table(table, "l");
    show_leases(report, all["leases"]);
}

Table frequencies_csv(const JsonValue &all) {
    Table table{{"part", "name", "cpus", "driver", "governor", "turbo", "min_khz", "max_khz", "current_khz",
                 "lowest_khz", "highest_khz"}};
    for (const auto &[part, key] : {std::pair{"cores", "cores"}, {"uncore", "uncores"}}) {
        for (const JsonValue &domain : all[key].items()) {
            Cells row{part,
                      domain["name"].text(),
                      cpus_cell(domain["cpus"]),
                      domain["driver"].text(),
                      domain["governor"].text(),
                      turbo_word(domain["turbo"], "")};
            while (row.size() < table[0].size()) row.push_back(domain[table[0][row.size()]].text());
            table.push_back(row);
        }
    }
    return table;
}

std::string until_text(const JsonValue &lease) {
    const std::string term = lease["term"].text();
    if (lease["trouble"]) return "ended, but not yet restored: " + lease["trouble"].text();
    if (term == "time") return formatted("for another {:.0f} s", lease["remaining_s"].real());
    if (term == "lasting") return "until it is undone";
    if (term == "command") return "while its command runs";
    return lease["job"] ? "until job " + lease["job"].text() + " ends" : "until its job ends";
}

}  // namespace

void show_leases(Report &report, const JsonValue &leases) {
    Table table{{"Lease", "uid", "CPUs", "Changes", "Holds"}};
    for (const JsonValue &lease : leases.items()) {
        std::vector<std::string> changes;
        for (const JsonValue &change : lease["changes"].items())
            changes.push_back(change["name"].text() + "=" + change["value"].text());
        table.push_back({lease["id"].text(), lease["uid"].text(), cpus_cell(lease["cpus"]),
                         joined(changes, " "), until_text(lease)});
    }
    if (table.size() > 1) report.plain_section("Leases");
    report.table(table, "l");
}

DocumentKinds tuning_views() {
    return {{"features", "features", show_features, features_csv},
            {"frequencies", "frequency", show_frequencies, frequencies_csv}};
}

}  // namespace hwtally::cli
