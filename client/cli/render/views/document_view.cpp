#include "client/cli/render/views/document_view.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "client/cli/render/views/job_lists.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

using Type = JsonValue::Type;

bool is_saved_value(const JsonValue &node) {
    return node.has("value") && node.has("coverage");
}

bool is_list_of_objects(const JsonValue &node) {
    if (node.type() != Type::list) return false;
    const auto items = node.items();
    return !items.empty() &&
           std::ranges::all_of(items, [](const JsonValue &item) { return item.type() == Type::object; });
}

bool needs_heading(const JsonValue &node) {
    return is_list_of_objects(node) || (node.type() == Type::object && !is_saved_value(node));
}

std::string field_text(Report &report, std::string_view key, const JsonValue &node);

std::string list_text(Report &report, std::string_view key, const JsonValue &list) {
    const auto items = list.items();
    if (items.empty()) return "none";
    const auto is_index = [](const JsonValue &item) {
        return item.type() == Type::whole && item.number() >= 0 && item.number() < 0x1p30;
    };
    if (key != "distances" && std::ranges::all_of(items, is_index)) {
        const std::vector<int> numbers = list.indices();
        if (std::ranges::adjacent_find(numbers, std::greater_equal()) == numbers.end())
            return range_list(numbers);
    }
    std::vector<std::string> parts;
    for (const JsonValue &item : items) {
        const bool is_nested = item.type() == Type::list || item.type() == Type::object;
        const std::string text = field_text(report, "", item);
        parts.push_back(is_nested ? "{" + text + "}" : text);
    }
    return joined(parts, key == "command" || items.front().type() == Type::list ? " " : ", ");
}

// "time_s" becomes "Time [s]".
std::string field_label(std::string_view key) {
    constexpr std::array<std::pair<std::string_view, const char *>, 9> units{{{"mbyte_per_s", "MB/s"},
                                                                              {"mflop_per_s", "MFLOP/s"},
                                                                              {"mlup_per_s", "MLUP/s"},
                                                                              {"_s", "s"},
                                                                              {"_ns", "ns"},
                                                                              {"_mhz", "MHz"},
                                                                              {"_hz", "Hz"},
                                                                              {"_bytes", ""},
                                                                              {"", ""}}};
    if (key.empty() || key.find_first_not_of("abcdefghijklmnopqrstuvwxyz_") != std::string_view::npos)
        return std::string(key);
    const auto &[suffix, unit] =
        *std::ranges::find_if(units, [&](const auto &known) { return key.ends_with(known.first); });
    std::vector<std::string> parts;
    for (const auto word : split(key.substr(0, key.size() - suffix.size()), '_')) {
        if (word.empty()) continue;
        parts.emplace_back(word);
        if (!contains(" cpu cpus numa pid tid uid tsc pmu gpus ", " " + parts.back() + " ")) continue;
        for (char &letter : parts.back())
            letter = letter == 's' && word != "tsc" ? letter : static_cast<char>(std::toupper(letter));
    }
    std::string label = joined(parts, " ");
    if (label.empty()) return *unit == '\0' ? std::string(key) : unit;
    label[0] = static_cast<char>(std::toupper(label[0]));
    return *unit == '\0' ? label : formatted("{} [{}]", label, unit);
}

std::string field_text(Report &report, std::string_view key, const JsonValue &node) {
    switch (node.type()) {
        case Type::null:
            return key == "reason" || key == "obstacle" ? "" : "n/a";
        case Type::flag:
            return node.is_true() ? "yes" : "no";
        case Type::text:
            return node.text();
        case Type::list:
            return list_text(report, key, node);
        case Type::whole:
        case Type::real: {
            const double number = node.number().value_or(0);
            if (key.ends_with("_bytes") && number >= 0 && number < 0x1p63)
                return binary_size(static_cast<std::uint64_t>(number));
            return node.type() == Type::whole && (key.ends_with("id") || number < 1e5) ? node.text()
                                                                                       : readable(number);
        }
        case Type::object:
            break;
    }
    if (is_saved_value(node) && node["value"] && node["unit"].text() == "B" && node["coverage"].number() == 1)
        return field_text(report, "size_bytes", node["value"]);
    if (is_saved_value(node))
        return report.cell(read_value(node)) + (node["value"] ? " " + node["unit"].text() : "");
    std::vector<std::string> parts;
    for (const auto &[name, member] : node.members())
        parts.push_back(field_label(name) + ": " + field_text(report, name, member));
    return joined(parts, "; ");
}

void show_list(Report &report, const JsonValue &list) {
    constexpr std::size_t most_columns = 100;
    std::vector<std::string> keys;
    std::string alignment;
    for (const JsonValue &item : list.items()) {
        for (const auto &[key, member] : item.members()) {
            const auto place = static_cast<std::size_t>(std::ranges::find(keys, key) - keys.begin());
            if (place == most_columns) list.refuse(formatted("has over {} columns", most_columns));
            if (place == keys.size()) keys.push_back(key);
            alignment.resize(keys.size(), 'l');
            if (member.type() == Type::whole || member.type() == Type::real) alignment[place] = 'r';
        }
    }
    if (keys.empty()) return;
    Table table(1);
    for (const auto &key : keys) table[0].push_back(field_label(key));
    for (const JsonValue &item : list.items()) {
        table.emplace_back();
        for (const auto &key : keys)
            table.back().push_back(item.has(key) ? field_text(report, key, item[key]) : "");
    }
    report.table(table, alignment);
}

void show_members(Report &report, const JsonValue &object, std::initializer_list<std::string_view> shown,
                  const std::string &path, bool makes_sections) {
    auto members = object.members();
    std::erase_if(members, [&](const auto &member) { return std::ranges::count(shown, member.first) != 0; });
    Table facts;
    for (const auto &[key, member] : members) {
        if (!needs_heading(member)) facts.push_back({field_label(key), field_text(report, key, member)});
    }
    if (!path.empty() && !facts.empty()) report.heading(path);
    report.facts(facts);
    for (const auto &[key, member] : members) {
        if (!needs_heading(member)) continue;
        const std::string inner = makes_sections ? "" : (path.empty() ? "" : path + ": ") + field_label(key);
        if (makes_sections) report.section(field_label(key));
        if (member.type() == Type::object) {
            show_members(report, member, {}, inner, false);
            continue;
        }
        if (!inner.empty()) report.heading(inner);
        show_list(report, member);
    }
}

void show_shape(Report &report, const JsonValue &document) {
    if (document["partial"].is_true()) report.warning("the result is partial");
    show_remarks(report, document);
    show_members(report, document,
                 {"schema", "kind", "warnings", "notes", "warning_codes", "note_codes", "partial"}, "", true);
}

}  // namespace

std::string number_cell(const JsonValue &number, double factor) {
    const auto value = number.number();
    return value ? readable(*value * factor) : "n/a";
}

void show_remarks(Report &report, const JsonValue &document) {
    for (const auto &text : document["warnings"].texts()) report.warning(text);
    for (const auto &text : document["notes"].texts()) report.note(text);
}

std::string cpus_cell(const JsonValue &cpus) {
    return range_list(cpus.indices());
}

std::string exact_cell(const JsonValue &value) {
    if (value.type() != Type::list) return value.text();
    const auto items = value.items();
    std::vector<std::string> parts(items.size());
    std::ranges::transform(items, parts.begin(), exact_cell);
    const Type inner = items.empty() ? Type::null : items.front().type();
    return joined(parts, inner == Type::list ? ";" : inner == Type::text ? "; " : " ");
}

Table exact_table(const std::vector<JsonValue> &objects, Cells keys) {
    if (keys.empty() && !objects.empty()) {
        for (const auto &member : objects.front().members()) keys.push_back(member.first);
    }
    Table table{keys};
    for (const JsonValue &object : objects) {
        table.emplace_back();
        for (const std::string &key : keys) table.back().push_back(exact_cell(object[key]));
    }
    return table;
}

DocumentKind find_kind(const std::string &name) {
    for (const auto views : {advice_views, bench_views, calibration_views, job_list_views, map_views,
                             node_views, power_views, study_views, top_views, topology_views, tuning_views}) {
        for (const DocumentKind &kind : views()) {
            if (kind.name == name) return kind;
        }
    }
    return {name, name, show_shape, nullptr};
}

void show_document(Report &report, const JsonValue &document) {
    const DocumentKind kind = find_kind(kind_of(document.document()));
    std::string subject;
    for (const char *key : {"cpu_name", "host", "name", kind.name == "benchmark" ? "kernel" : "name"}) {
        if (document[key].type() == Type::text) subject = document[key].text();
    }
    if (report.is_page() || kind.show == show_shape)
        report.title(kind.name.empty() ? "Result" : field_label(kind.name), subject);
    kind.show(report, document);
}

}  // namespace hwtally::cli
