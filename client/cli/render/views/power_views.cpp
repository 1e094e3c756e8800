#include "client/cli/render/views/document_view.hpp"
#include "client/cli/result/result_json.hpp"

namespace hwtally::cli {
namespace {

void show_energy(Report &report, const JsonValue &power) {
    if (!power["elapsed_s"]) return;
    Table table{{"Socket", "Domain", "Energy [J]", "Power [W]"}};
    const auto add = [&](const std::string &place, const std::string &name, const JsonValue &domain) {
        table.push_back({place, name, report.cell(read_value(domain["energy"])),
                         report.cell(read_value(domain["power"]))});
    };
    for (const JsonValue &socket : power["sockets"].items()) {
        for (const auto &[name, domain] : socket["domains"].members())
            add(socket["socket"].text(), name, domain);
    }
    for (const auto &[name, domain] : power["total"].members()) {
        if (power["sockets"].items().size() > 1 || name == "platform") add("all", name, domain);
    }
    const bool has_command = !power["command"].items().empty();
    if (has_command) report.preformatted("");  // text then begins with a blank line, after the program's
    report.section(formatted("Energy of whole sockets, with whatever ran there, in {} s{}{}",
                             number_cell(power["elapsed_s"]),
                             has_command ? ", exit status " + power["exit_status"].text() : "",
                             power["partial"].is_true() ? ", PARTIAL" : ""));
    report.table(table, "llr");
}

void show_limits(Report &report, const JsonValue &sockets) {
    Table table{{"Socket", "Domain", "Limit", "Power [W]", "Window [s]"}};
    for (const JsonValue &socket : sockets.items()) {
        for (const JsonValue &limit : socket["limits"].items()) {
            table.push_back({socket["socket"].text(), limit["domain"].text(), limit["name"].text(),
                             number_cell(limit["watts"]),
                             limit["window_s"] ? number_cell(limit["window_s"]) : "",
                             limit["enabled"].is_true() ? "" : "not in force"});
        }
    }
    report.section(table.size() == 1 ? "The kernel tells no power limits here." : "Power limits");
    report.table(table, "lllrrl");
}

// Of the cores' sensors, which can be hundreds, only the hottest.
void show_temperatures(Report &report, const JsonValue &sockets) {
    Table table{{"Socket", "Sensor", "Now [°C]", "Critical [°C]"}};
    for (const JsonValue &socket : sockets.items()) {
        const auto add = [&](const JsonValue &read, const char *remark) {
            table.push_back({socket["socket"].text(), read["sensor"].text() + remark,
                             number_cell(read["celsius"]),
                             read["critical_celsius"] ? number_cell(read["critical_celsius"]) : ""});
            if (read["source"].text() == "msr") table.back().emplace_back("read from the MSR");
        };
        JsonValue hottest;
        for (const JsonValue &read : socket["temperatures"].items()) {
            if (!read["sensor"].text().starts_with("Core ")) {
                add(read, "");
            } else if (!hottest || read["celsius"].real() > hottest["celsius"].real()) {
                hottest = read;
            }
        }
        if (hottest) add(hottest, ", the hottest");
    }
    report.section(table.size() == 1 ? "The kernel tells no CPU temperatures here." : "Temperatures");
    report.table(table, "llrrl");
}

void show_power(Report &report, const JsonValue &power) {
    show_remarks(report, power);
    show_energy(report, power);
    show_limits(report, power["sockets"]);
    show_temperatures(report, power["sockets"]);
}

Table power_csv(const JsonValue &power) {
    Table table{{"socket", "kind", "name", "value", "unit", "coverage", "reason"}};
    const auto add_domains = [&](const std::string &socket, const JsonValue &domains) {
        for (const auto &[name, domain] : domains.members()) {
            for (const auto &[kind, value] : domain.members()) {
                table.push_back({socket, kind, name, value["value"].text(), value["unit"].text(),
                                 value["value"] ? value["coverage"].text() : "", value["reason"].text()});
            }
        }
    };
    if (power["elapsed_s"]) table.push_back({"", "time", "elapsed", power["elapsed_s"].text(), "s", "1", ""});
    add_domains("", power["total"]);
    for (const JsonValue &socket : power["sockets"].items()) {
        const std::string id = socket["socket"].text();
        add_domains(id, socket["domains"]);
        for (const JsonValue &limit : socket["limits"].items()) {
            table.push_back({id, limit["enabled"].is_true() ? "limit" : "disabled limit",
                             limit["domain"].text() + " " + limit["name"].text(), limit["watts"].text(), "W",
                             "1", ""});
        }
        for (const JsonValue &read : socket["temperatures"].items())
            table.push_back(
                {id, "temperature", read["sensor"].text(), read["celsius"].text(), "°C", "1", ""});
    }
    return table;
}

}  // namespace

DocumentKinds power_views() {
    return {{"power", "power", show_power, power_csv}};
}

}  // namespace hwtally::cli
