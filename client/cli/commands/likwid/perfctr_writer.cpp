#include "client/cli/commands/likwid/perfctr_writer.hpp"

#include <algorithm>
#include <cstdio>

#include "client/cli/commands/likwid/count_blocks.hpp"
#include "client/cli/commands/likwid/documents.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli::likwid {
namespace {

// A group's metrics, or else its events.
std::vector<CountLine> timeline_lines(const ResultGroup &group) {
    CountBlock block = count_block(group, 0, cpu_columns(group.total), group.total);
    std::erase_if(block.events, [](const CountLine &line) { return line.counter == "TSC"; });
    return block.metrics.empty() ? block.events : block.metrics;
}

}  // namespace

void PerfctrWriter::begin() {
    if (!output_.is_file()) print_text(layout_.cpu.banner());
}

void PerfctrWriter::print_once(const std::string &kind, const std::string &text) {
    if (std::ranges::count(printed_, text) != 0) return;
    printed_.push_back(text);
    std::FILE *const stream = rows_go_to_standard_error() ? stdout : stderr;
    std::fprintf(stream, "%shwtally: %s: %s\n", stream == stdout ? "# " : "", kind.c_str(),
                 printable(text).c_str());
    std::fflush(stream);
}

void PerfctrWriter::note(const std::string &text) {
    print_once("note", text);
}

void PerfctrWriter::warn(const std::string &warning) {
    print_once("warning", warning);
}

void PerfctrWriter::write_timeline_heading(const std::vector<ResultGroup> &groups) {
    if (std::exchange(has_heading_, true)) return;
    std::string text = formatted("# HWThreads: {}\n", listed(layout_.cpus, "|"));
    for (std::size_t g = 0; g < groups.size(); ++g) {
        text += formatted("# GID|{}Count|CpuCount|Total runtime [s]",
                          groups[g].event_count() == groups[g].figures.size() ? "Event" : "Metrics");
        for (const CountLine &line : timeline_lines(groups[g])) text += "|" + printable(line.name);
        text += "\n";
    }
    output_.write(text);
    output_.flush_part();
}

void PerfctrWriter::add_sample(const std::vector<CountedGroup> &groups, const Reading &sample) {
    for (std::size_t g = 0; g < groups.size(); ++g) {
        if (g == sampled_.size()) sampled_.push_back(group_without_rows(groups[g]));
        // A line has no way to say "at least".
        GroupReading rows = sample.groups.at(g);
        for (std::size_t i = 0; i < rows.total.counts.size(); ++i) {
            if (!rows.total.counts[i].value().is_lower_bound) continue;
            rows.total.counts[i] = Count::missing("a part was not counted");
            for (Row &row : rows.cpus) row.counts[i] = rows.total.counts[i];
        }
        sampled_[g].total = evaluated(groups[g], rows);
    }
    try {
        write_timeline_heading(sampled_);
    } catch (const Error &error) {
        failure_ = error;
    }
    for (std::size_t g = 0; g < groups.size(); ++g) {
        if (sample.groups.at(g).total.time_ns == 0) continue;  // it was another group's turn
        const auto lines = timeline_lines(sampled_[g]);
        Cells row{std::to_string(g + 1), std::to_string(lines.size()),
                  std::to_string(std::max<std::size_t>(sample.groups[g].cpus.size(), 1)),
                  formatted("{:.6f}", static_cast<double>(sample.elapsed_ns) / 1e9)};
        for (const CountLine &line : lines) {
            for (const auto &value : line.values)
                row.push_back(value ? formatted("{}", *value) : layout_.style.cell(value));
        }
        pending_rows_ +=
            layout_.timeline_prefix + joined(row, layout_.format == Format::csv ? "," : " ") + "\n";
    }
}

void PerfctrWriter::flush() {
    const std::string rows = std::exchange(pending_rows_, {});
    if (rows.empty()) return;
    try {
        if (!rows_go_to_standard_error() && !failure_) {
            output_.write(rows);
            return output_.flush_part();
        }
    } catch (const Error &error) {
        failure_ = error;
    }
    std::fputs(rows.c_str(), stderr);
}

void PerfctrWriter::write_tables(const std::vector<CountBlock> &blocks) {
    const auto &[format, style, cpu, cpus, is_timeline, prefix] = layout_;
    if (format == Format::json) return write_counts_json(output_, cpu, cpus, blocks, style);
    if (format == Format::xml) return output_.write(counts_xml(cpu, blocks, style));
    if (!output_.is_file()) output_.write(rule());
    if (output_.is_file() && format == Format::text) output_.write(cpu.banner());
    for (const CountBlock &block : blocks) {
        Table rows{{"STRUCT", "Info", "3"}};
        for (const Table &part : {cpu.rows(), block_rows(block, style)})
            rows.insert(rows.end(), part.begin(), part.end());
        output_.write(format == Format::csv ? padded_csv(rows) : block_text(block, style));
    }
}

void PerfctrWriter::finish(Result result) {
    const auto blocks = blocks_of(result, layout_.cpus);
    flush();
    try {
        if (layout_.is_timeline) write_timeline_heading(result.groups);
        if (!layout_.is_timeline) write_tables(blocks);
        output_.flush();
    } catch (const Error &error) {
        failure_ = error;
        for (const CountBlock &block : blocks) {
            if (!output_.is_diverted()) std::fputs(block_text(block, layout_.style).c_str(), stderr);
        }
    }
    for (const std::string &text : remarks_on(result)) note(text);
    for (const Note &warning : result.warnings) warn(warning.text);
    if (failure_) throw Error(*failure_);
}

}  // namespace hwtally::cli::likwid
