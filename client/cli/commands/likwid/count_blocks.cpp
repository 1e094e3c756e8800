#include "client/cli/commands/likwid/count_blocks.hpp"

#include <algorithm>

#include "client/cli/measure/counting/usage.hpp"
#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/result_output.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::cli::likwid {
namespace {

bool is_event_string(const ResultGroup &group) {
    return group.file.empty();
}

// The daemon may be another installation than this.
bool is_shipped(const ResultGroup &group) {
    return contains(group.file, "share/hwtally/groups/");
}

// The event and the counter of each of its lines. A file's counter has the options that the name has too.
std::vector<std::pair<std::string, std::string>> event_lines(const ResultGroup &group, const Figure &event) {
    std::size_t colon = event.name.find(':');
    const auto starts_counter = [&](std::size_t at) {
        return LikwidCounter::parse(split(std::string_view(event.name).substr(at + 1), ':').front())
            .has_value();
    };
    while (colon != std::string::npos && !starts_counter(colon)) colon = event.name.find(':', colon + 1);
    if (event.variables.empty())
        return {{event.name.substr(0, colon),
                 colon == std::string::npos ? event.name : event.name.substr(colon + 1)}};
    if (is_shipped(group)) return {{event_label(event.name), event.variables.front()}};
    std::vector<std::pair<std::string, std::string>> lines;
    for (const std::string &variable : event.variables) {
        const std::size_t options = variable.size() - std::min(variable.find(':'), variable.size());
        lines.emplace_back(event.name.substr(0, std::min(colon, event.name.size() - options)), variable);
    }
    return lines;
}

void add_remark(std::vector<std::pair<std::string, std::vector<std::string>>> &remarks,
                const std::string &text, const std::string &name) {
    auto same = std::ranges::find(remarks, text, [](const auto &remark) { return remark.first; });
    if (same == remarks.end()) same = remarks.insert(same, {text, {}});
    if (std::ranges::count(same->second, name) == 0) same->second.push_back(name);
}

// One for each CPU that threads were pinned to, in the order of cpus, and one for each other thread.
std::vector<CountColumn> thread_columns(const ResultGroup &group, const ResultRow &total,
                                        const std::vector<int> &cpus) {
    std::vector<CountColumn> columns;
    for (const ResultRow &thread : in_order_of(total.rows(Scope::thread), cpus)) {
        const std::string title = thread.id.tid < 0    ? formatted("Process {}", thread.id.pid)
                                  : thread.id.cpu >= 0 ? formatted("HWThread {}", thread.id.cpu)
                                                       : formatted("Thread {}", thread.id.tid);
        const auto same = std::ranges::find(columns, title, &CountColumn::title);
        if (same == columns.end()) {
            columns.push_back({title, thread});
        } else {
            same->add(group, thread, total);
        }
    }
    return columns;
}

}  // namespace

void CountColumn::add(const ResultGroup &group, const ResultRow &thread, const ResultRow &whole) {
    Row sum = raw_row_of(row);
    sum.add_consecutive(raw_row_of(thread));
    sum.time_ns = std::min(sum.time_ns, nanoseconds_of(whole.time_s.value_or(0)));
    sum.is_one_of_several_threads = true;
    const std::uint64_t calls = row.calls + thread.calls;
    row = evaluated(counted_group_of(group), sum);
    row.calls = calls;
}

CountBlock count_block(const ResultGroup &group, std::size_t number, std::vector<CountColumn> columns,
                       const ResultRow &total) {
    if (columns.empty()) columns.push_back({"Total"});
    CountBlock block{number, is_event_string(group) ? "Custom" : group.name};
    for (const CountColumn &column : columns) block.columns.push_back(column.title);
    const auto line = [&](const std::string &name, const std::string &counter, const auto &value_in) {
        CountLine result{name, counter, {}, value_in(total)};
        // The total also has the metrics that relate a CPU's counts to its socket's.
        for (const CountColumn &column : columns)
            result.values.push_back(value_in(columns.size() == 1 ? total : column.row));
        return result;
    };
    if (is_event_string(group)) {
        block.events.push_back(line("Runtime (RDTSC) [s]", "TSC", [](const ResultRow &row) {
            return row.time_s > 0 ? row.time_s : std::nullopt;
        }));
    }
    for (std::size_t i = 0; i < group.figures.size(); ++i) {
        const Figure &figure = group.figures[i];
        const MetricLabel label = !figure.is_event && is_shipped(group) ? metric_label(label_of(figure))
                                                                        : MetricLabel{label_of(figure)};
        const auto value_in = [&](const ResultRow &row) {
            const auto value = row.values[i].number;
            return value ? std::optional(*value * label.factor) : std::nullopt;
        };
        if (!figure.is_event) {
            block.metrics.push_back(line(label.text, "", value_in));
            continue;
        }
        for (const auto &[name, counter] : event_lines(group, figure))
            block.events.push_back(line(name, counter, value_in));
    }
    return block;
}

CountBlock region_block(const ResultGroup &group, std::size_t number, const ResultRegion &region,
                        const std::vector<CountColumn> &columns) {
    CountBlock block = count_block(group, number, columns, region.total);
    block.region = region.name;
    block.region_info = {{"RDTSC Runtime [s]"}, {"call count"}};
    for (const CountColumn &column : columns) {
        block.region_info[0].values.emplace_back(column.row.time_s.value_or(0));
        block.region_info[1].values.emplace_back(static_cast<double>(column.row.calls));
    }
    return block;
}

std::vector<CountColumn> cpu_columns(const ResultRow &total) {
    std::vector<CountColumn> columns;
    for (const ResultRow &row : total.rows(Scope::cpu))
        columns.push_back({formatted("HWThread {}", row.id.cpu), row});
    return columns;
}

std::vector<ResultRow> in_order_of(std::span<const ResultRow> threads, const std::vector<int> &cpus) {
    std::vector<ResultRow> ordered(threads.begin(), threads.end());
    std::ranges::stable_sort(ordered, {},
                             [&](const ResultRow &thread) { return std::ranges::find(cpus, thread.id.cpu); });
    return ordered;
}

std::vector<CountBlock> blocks_of(const Result &result, const std::vector<int> &cpus) {
    std::vector<CountBlock> blocks;
    for (std::size_t g = 0; g < result.groups.size(); ++g) {
        const ResultGroup &group = result.groups[g];
        if (!group.markers)
            blocks.push_back(count_block(group, g + 1, cpu_columns(group.total), group.total));
        for (const ResultRegion &region : group.regions)
            blocks.push_back(region_block(group, g + 1, region, thread_columns(group, region.total, cpus)));
    }
    return blocks;
}

std::vector<std::string> remarks_on(const Result &result) {
    const std::string too_short = "TOO SHORT to trust, as a call takes less than 20 pairs of markers";
    std::vector<std::pair<std::string, std::vector<std::string>>> names_by_remark;
    const auto remark_on_values = [&](const ResultGroup &group, const ResultRow &total) {
        for (std::size_t i = 0; i < group.figures.size(); ++i) {
            const Value &value = total.values[i];
            const std::string &name = group.figures[i].name;
            if (!value.number) add_remark(names_by_remark, "no value, as " + value.reason, name);
            if (value.number && group.figures[i].mode == "user" && account_of(name) != MARKER_UNACCOUNTED)
                add_remark(names_by_remark, "in user mode only, without those in system calls", name);
            if (!value.number || value.coverage >= 1 || !group.figures[i].is_event) continue;
            add_remark(names_by_remark,
                       value.is_lower_bound ? "at least this much, as a part of the run was not counted"
                                            : "estimated, as they were counted for only a part of the time",
                       name);
        }
    };
    for (const ResultGroup &group : result.groups) {
        if (!group.markers) remark_on_values(group, group.total);
        for (const ResultRegion &region : group.regions) {
            if (region.total.is_too_short) add_remark(names_by_remark, too_short, region.name);
        }
        for (const ResultRegion &region : group.regions) remark_on_values(group, region.total);
    }
    std::vector<std::string> remarks;
    for (auto &[remark, names] : names_by_remark) {
        constexpr std::size_t most_names = 4;
        const std::string more =
            names.size() > most_names ? formatted(" and {} more", names.size() - most_names) : "";
        names.resize(std::min(names.size(), most_names));
        remarks.push_back(formatted("{}{}: {}", joined(names, ", "), more, remark));
    }
    for (const Note &note : result.notes) remarks.push_back(note.text);
    return remarks;
}

}  // namespace hwtally::cli::likwid
