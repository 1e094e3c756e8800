#include <cmath>

#include "client/cli/commands/likwid/documents.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/render/writers/document.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli::likwid {
namespace {

Document json_of_cell(const std::string &cell) {
    if (const auto number = parse_unsigned(cell)) return *number;
    return cell == no_value ? Document() : Document(cell);
}

Document json_of_value(const std::optional<double> &value, const CountStyle &style) {
    if (!value) return style.zero_for_missing ? Document(0) : Document();
    const bool is_count = *value >= 0 && *value < 1e19 && *value == std::floor(*value);
    return is_count ? Document(static_cast<std::uint64_t>(*value)) : Document(*value);
}

// An event stands under its counter, and a metric under its name.
Document json_of_lines(const std::vector<CountLine> &lines, const CountStyle &style, bool as_statistics) {
    Document result = Document::object();
    for (const CountLine &line : lines) {
        Document &entry = result[line.counter.empty() ? line.name : line.counter];
        if (!line.counter.empty()) entry["Event"] = line.name;
        if (as_statistics) {
            const auto figures = statistics_of(line);
            for (std::size_t i = 0; const char *key : {"Sum", "Min", "Max", "Avg"})
                entry[key] = json_of_value(figures[i++], style);
        } else {
            for (const auto &value : line.values) entry["Values"].push_back(json_of_value(value, style));
        }
    }
    return result;
}

}  // namespace

void write_sections_json(Output &output, const std::vector<Section> &sections) {
    Document result = Document::object();
    for (const auto &[title, rows, is_table] : sections) {
        if (title.empty()) continue;
        std::string key = title;
        while (result.contains(key)) key += "+";  // a hybrid CPU has several caches on one level
        Document &entry = result[key];
        for (std::size_t r = is_table ? 1 : 0; r < rows.size(); ++r) {
            Document values = is_table ? Document::object() : Document::array();
            for (std::size_t i = is_table ? 0 : 1; i < rows[r].size(); ++i)
                (is_table ? values[rows[0][i]] : values.emplace_back()) = json_of_cell(rows[r][i]);
            (is_table ? entry.emplace_back() : entry[rows[r][0]]) = values.size() == 1 ? values[0] : values;
        }
    }
    write_json(output, result);
}

void write_counts_json(Output &output, const CpuFacts &cpu, const std::vector<int> &cpus,
                       const std::vector<CountBlock> &blocks, const CountStyle &style) {
    Document result = Document::object();
    for (const CountBlock &block : blocks) {
        const std::string inner = block.region.value_or(block.group);
        const bool is_repeated = result.contains(block.group) && result[block.group].contains(inner);
        Document &tables = result[block.group + (is_repeated ? std::to_string(block.number) : "")][inner];
        tables["Columns"] = block.columns;
        if (block.region) tables["Region Info"] = json_of_lines(block.region_info, style, false);
        for (const bool as_statistics : {false, true}) {
            if (as_statistics && !style.has_stats(block)) break;
            const std::string suffix = as_statistics ? " STAT" : "";
            tables["Raw" + suffix] = json_of_lines(block.events, style, as_statistics);
            if (!block.metrics.empty())
                tables["Metric" + suffix] = json_of_lines(block.metrics, style, as_statistics);
        }
    }
    for (const Cells &row : cpu.rows()) result["Info"][row[0]] = row[1];
    result["Info"]["CPU list"] = cpus;
    write_json(output, result);
}

}  // namespace hwtally::cli::likwid
