#include "client/cli/render/writers/text.hpp"

#include <algorithm>
#include <utility>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

void TextReport::add_heading(const std::string &lines) {
    text_ += lines;
    indent_ = "  ";
    needs_gap_ = false;
}

void TextReport::title(const std::string &kind, const std::string &subject) {
    add_heading(printable(subject.empty() ? kind : kind + ": " + subject) + "\n");
}

void TextReport::open_section(const std::string &heading, const std::string &summary) {
    const bool follows_text = needs_gap_ || !text_.empty();
    if (sink_ && text_.size() >= 1 << 16) sink_(take());
    if (follows_text) text_ += "\n";
    heading.empty() ? add_heading("") : title(heading, summary);
}

void TextReport::plain_section(const std::string & /*heading*/) {
    if (std::exchange(needs_gap_, false)) text_ += "\n";
    indent_ = "";
}

void TextReport::heading(const std::string &text) {
    add_heading("\n  " + printable(text) + "\n");
}

void TextReport::paragraph(const std::string &text) {
    preformatted(formatted("{}{}\n", indent_, printable(text)));
}

void TextReport::preformatted(const std::string &lines) {
    text_ += printable(lines, "\t\n");
    needs_gap_ = true;
}

void TextReport::write_facts(const Table &rows) {
    text_ += aligned(rows, "l", indent_);
    needs_gap_ = true;
}

void TextReport::write_table(const Table &rows, std::string_view alignment) {
    if (std::exchange(needs_gap_, true)) text_ += "\n";
    text_ += aligned(rows, alignment, indent_);
}

void TextReport::tree(const Tree &tree) {
    constexpr std::size_t deepest_indent = 20;
    Table rows{tree.columns};
    for (const TreeRow &row : tree.rows)
        rows.emplace_back(row.cells).front().insert(0, 2 * std::min(row.depth, deepest_indent), ' ');
    needs_gap_ = true;
    table(rows, "l" + std::string(tree.columns.size() - 2, 'r') + "l");
    for (const std::string &remark : tree.remarks) paragraph(remark);
    for (const TreeRow &row : tree.rows) {
        if (!row.content) continue;
        section(row.heading);
        row.content();
    }
}

void TextReport::fold(const std::string &summary, const Content &content) {
    if (!has_detail_) return;
    if (!summary.empty()) heading(summary);
    content();
}

std::string TextReport::take() {
    return std::exchange(text_, {});
}

std::string TextReport::finish() {
    std::string below;
    for (const std::string &line : footnotes_.take_lines()) below += printable(line) + "\n";
    below += remark_lines("Note", notes_) + remark_lines("Warning", warnings_);
    return take() + (below.empty() ? "" : "\n" + below);
}

std::string remark_lines(std::string_view kind, const std::vector<std::string> &texts) {
    std::string lines;
    for (const std::string &text : texts) lines += formatted("{}: {}\n", kind, printable(text));
    return lines;
}

std::string as_text(const View &view, bool has_detail, TextReport::Sink sink) {
    TextReport report(has_detail, std::move(sink));
    view(report);
    return report.finish();
}

}  // namespace hwtally::cli
