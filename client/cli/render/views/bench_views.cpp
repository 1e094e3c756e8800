// A benchmark, what bench tells without running one, and a sweep.
#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/views/parts.hpp"
#include "client/cli/render/views/result_view.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/sizes.hpp"

namespace hwtally::cli {
namespace {

struct LabelledField {
    const char *key, *label;
    const char *only_with = nullptr;  // a field that must not be null
};

// In the words of likwid-bench, where it has the figure.
constexpr LabelledField benchmark_lines[] = {{"mbyte_per_s", "MByte/s"},
                                             {"mflop_per_s", "MFlops/s"},
                                             {"mlup_per_s", "MLUP/s", "mlup_per_s"},
                                             {"latency_ns", "Latency (ns)", "latency_ns"},
                                             {"latency_cycles", "Latency (core cycles)", "latency_ns"},
                                             {"time_s", "Time (s)"},
                                             {"tsc_hz", "Cycle Clock (TSC, Hz)"},
                                             {"tsc_cycles", "Cycles"},
                                             {"tsc_cycles_per_update", "Cycles per update"},
                                             {"tsc_cycles_per_cacheline", "Cycles per cacheline"},
                                             {"core_hz", "CPU Clock (measured, Hz)"},
                                             {"core_cycles", "Core cycles"},
                                             {"core_cycles_per_update", "Core cycles per update"},
                                             {"core_cycles_per_cacheline", "Core cycles per cacheline"},
                                             {"iterations", "Iterations"},
                                             {"iterations_per_thread", "Iterations per thread"},
                                             {"inner_loop_executions", "Inner loop executions"},
                                             {"size_bytes", "Size (Byte)"},
                                             {"size_per_thread_bytes", "Size per thread"},
                                             {"updates", "Updates"},
                                             {"flops", "Number of Flops"},
                                             {"data_volume_bytes", "Data volume (Byte)"},
                                             {"loads_per_update", "Loads per update"},
                                             {"stores_per_update", "Stores per update"},
                                             {"load_bytes_per_update", "Load bytes per element"},
                                             {"store_bytes_per_update", "Store bytes per element"},
                                             {"load_store_ratio", "Load/store ratio"},
                                             {"instructions", "Instructions"},
                                             {"micro_ops", "UOPs"}};

constexpr LabelledField kernel_lines[] = {{"kernel", "Name"},
                                          {"description", "Description"},
                                          {"streams", "Number of streams"},
                                          {"stride", "Loop stride"},
                                          {"granule", "Length is a multiple of"},
                                          {"type", "Data type"},
                                          {"flops_per_update", "Flops per element"},
                                          {"bytes_per_update", "Bytes per element"},
                                          {"loads_per_update", "Loads per element"},
                                          {"stores_per_update", "Stores per element"},
                                          {"loop_instructions", "Loop instructions"},
                                          {"loop_micro_ops", "Loop micro-ops"},
                                          {"obstacle", "Can't run", "obstacle"}};

void show_labelled(Report &report, const JsonValue &document, std::span<const LabelledField> lines) {
    Table table;
    for (const auto &[key, label, only_with] : lines) {
        const JsonValue value = document[key];
        if (only_with != nullptr && !document[only_with]) continue;
        table.push_back({formatted("{}:", label), !value ? "n/a"
                                                  : value.type() == JsonValue::Type::real
                                                      ? figure_text(value.real())
                                                      : value.text()});
    }
    report.facts(table);
}

void show_workgroup(Report &report, const JsonValue &group, bool is_alone) {
    const auto grid = group["grid"].texts();
    report.paragraph(formatted(
        "Workgroup {}: {} on {}, {}{}{}", group["workgroup"].text(),
        count_of(group["cpus"].items().size(), "thread"), cpus_text(group["cpus"].indices()),
        grid.empty() ? group["elements_per_thread"].text() + " elements per thread and stream"
                     : joined(grid, " x ") + " points",
        group["time_steps"].real() > 1 ? ", " + group["time_steps"].text() + " time steps per iteration" : "",
        is_alone ? "" : ", " + figure_text(group["mbyte_per_s"].real()) + " MByte/s"));
    for (std::size_t index = 0; const JsonValue &stream : group["streams"].items()) {
        report.paragraph(formatted(
            "  Stream {}: {}{}", index++,
            stream["nodes"] ? "found on NUMA node " + cpus_cell(stream["nodes"])
                            : "placement not checked: " + stream["reason"].text(),
            stream["offset_bytes"].real() > 0 ? ", offset " + stream["offset_bytes"].text() + " B" : ""));
    }
}

std::string repetitions_text(const JsonValue &result) {
    const auto samples = result["samples"].items();
    if (samples.size() == 1) return "One repetition";
    std::string median =
        formatted("Median of {} {}repetitions; spread {}", result["repetitions"].text(),
                  result["repetitions"].real() < static_cast<double>(samples.size()) ? "uninterrupted " : "",
                  percent_cell(result["spread"].number()));
    if (result["mbyte_per_s"].real() <= 0) return median;
    const auto change = [&](const char *key) {
        return 100 * (result[key].real() / result["mbyte_per_s"].real() - 1);
    };
    return formatted("{}, slowest {:+.1f}%, fastest {:+.1f}%", median, change("lowest_mbyte_per_s"),
                     change("highest_mbyte_per_s"));
}

void show_benchmark(Report &report, const JsonValue &result) {
    report.paragraph("Kernel " + result["kernel"].text() + (result["description"] ? ": " : "") +
                     result["description"].text());
    const auto workgroups = result["workgroups"].items();
    for (const JsonValue &group : workgroups) show_workgroup(report, group, workgroups.size() == 1);
    if (const double share = result["huge_page_share"].real(); share > 0)
        report.paragraph(formatted("Huge pages hold {:.0f}% of the data", 100 * share));
    report.plain_section("Figures");
    report.paragraph(repetitions_text(result) + (result["partial"].is_true() ? ", PARTIAL" : ""));
    show_labelled(report, result, benchmark_lines);
    show_groups(report, read_result(result));
    if (result["groups"]) report.note("the counts are of all repetitions together");
    show_remarks(report, result);
}

// Each total of a counter, and its coverage, are further columns.
Table benchmark_csv(const JsonValue &result) {
    Cells keys;
    for (const auto &[key, value] : result.members()) {
        if (key == "workgroups") break;
        if (key != "schema" && key != "kind") keys.push_back(key);
    }
    Table table = exact_table({result}, keys);
    for (const JsonValue &saved : result["groups"].items()) {
        const ResultGroup group = read_group(saved);
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            const Value &value = group.total.values[f];
            const std::string label = group.name + ": " + label_of(group.figures[f]);
            table[0].insert(table[0].end(), {label, label + " coverage"});
            table[1].insert(table[1].end(), {exact(value.number), exact(value.coverage)});
        }
    }
    return table;
}

void show_kernel_list(Report &report, const JsonValue &all) {
    Table table;
    for (const JsonValue &kernel : all["kernels"].items())
        table.push_back(
            {kernel["name"].text(), with_unit(kernel["description"].text(), kernel["obstacle"].text())});
    report.facts(table);
}

void show_thread_domains(Report &report, const JsonValue &all) {
    Table table;
    for (const JsonValue &domain : all["thread_domains"].items())
        table.push_back({domain["name"].text() + ":",
                         domain["cpus"].items().empty() ? "none" : exact_cell(domain["cpus"])});
    report.facts(table);
}

void show_sweep(Report &report, const JsonValue &sweep) {
    for (const JsonValue &swept : sweep["nodes"].items()) {
        const auto size = [&](const char *key) { return decimal_size(swept[key].whole()); };
        if (!sweep["caches_only"].is_true()) {
            report.paragraph(formatted(
                "NUMA node {}: page cache from {} to {}, by filling {}{}", swept["node"].text(),
                size("page_cache_before_bytes"), size("page_cache_after_bytes"), size("filled_bytes"),
                swept["stopped_by"] ? "; stopped by " + swept["stopped_by"].text() : ""));
        }
        if (!swept["cpus"].items().empty())
            report.paragraph(formatted("Caches of {}: swept by reading {}",
                                       cpus_text(swept["cpus"].indices()), size("read_bytes")));
    }
    show_remarks(report, sweep);
}

}  // namespace

DocumentKinds bench_views() {
    return {{"benchmark", "bench", show_benchmark, benchmark_csv},
            {"kernel", "bench",
             [](Report &report, const JsonValue &kernel) { show_labelled(report, kernel, kernel_lines); },
             benchmark_csv},
            {"kernels", "bench", show_kernel_list,
             [](const JsonValue &all) { return exact_table(all["kernels"].items()); }},
            {"thread_domains", "bench", show_thread_domains,
             [](const JsonValue &all) { return exact_table(all["thread_domains"].items()); }},
            {"sweep", "sweep", show_sweep,
             [](const JsonValue &all) { return exact_table(all["nodes"].items()); }}};
}

}  // namespace hwtally::cli
