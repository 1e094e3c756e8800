#include "client/cli/render/writers/html.hpp"

#include <algorithm>
#include <utility>

#include "client/cli/render/writers/document.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

std::string tree_line(const Cells &cells, std::size_t depth, const std::string &bar) {
    constexpr std::size_t deepest_indent = 12;
    std::string html = element("span", cells[0],
                               formatted(" style=\"padding-left:{}rem\"", std::min(depth, deepest_indent)));
    html += bar;
    for (std::size_t i = 1; i < cells.size(); ++i) html += element("span", cells[i]);
    return html;
}

std::string time_bar(const TreeRow &row, double longest) {
    const auto percent = [&](double seconds) {
        return longest > 0 ? std::clamp(100 * (seconds / longest), 0.0, 100.0) : 0;
    };
    const double whole = percent(row.seconds), own = std::min(percent(row.own_seconds), whole);
    return formatted(R"(<span class=bar><i style="width:{:.1f}%"></i><i style="width:{:.1f}%"></i></span>)",
                     own, whole - own);
}

class HtmlReport final : public Report {
  public:
    bool is_page() const override { return true; }
    bool has_detail() const override { return true; }

    void title(const std::string &kind, const std::string &subject) override {
        title_ = subject.empty() ? kind : kind + ": " + subject;
        head_ = element("p", subject.empty() ? "hwtally" : "hwtally · " + kind, " class=kind") +
                element("h1", subject.empty() ? kind : subject);
    }

    void heading(const std::string &text) override { body_ += element("h3", text) + "\n"; }
    void paragraph(const std::string &text) override { body_ += element("p", text, " class=note") + "\n"; }
    void preformatted(const std::string &lines) override {
        if (!lines.empty()) body_ += element("pre", lines) + "\n";
    }
    void note(const std::string &text) override { paragraph("Note: " + text); }
    void warning(const std::string &text) override { body_ += element("p", text, " class=warning") + "\n"; }

    void chart(const Chart &chart) override {
        constexpr std::string_view grid_end = "</div>";
        const std::string markup = chart_markup(chart, ++charts_);
        const Plot *plot = std::get_if<Plot>(&chart);
        if (plot == nullptr || plot->size == Plot::Size::large) return void(body_ += markup);
        if (plots_end_ == body_.size()) {
            body_.resize(body_.size() - grid_end.size());
        } else {
            body_ += plot->size == Plot::Size::small ? "<div class=plots>" : R"(<div class="plots pairs">)";
        }
        plots_end_ = body_.append(markup).append(grid_end).size();
    }

    void fold(const std::string &summary, const Content &content) override {
        body_ += "<details>" + element("summary", summary.empty() ? "In detail" : summary);
        content();
        body_ += "</details>\n";
    }

    void tree(const Tree &tree) override {
        constexpr std::size_t most_opened = 500;  // more would make the page slow
        if (tree.rows.empty()) return;
        std::vector<const TreeRow *> by_time;
        by_time.reserve(tree.rows.size());
        for (const TreeRow &row : tree.rows) by_time.push_back(&row);
        std::ranges::stable_sort(by_time, std::greater(), &TreeRow::seconds);
        std::vector<bool> opens(tree.rows.size());
        for (std::size_t i = 0; i < std::min(by_time.size(), most_opened); ++i)
            opens[by_time[i] - tree.rows.data()] = by_time[i]->content != nullptr;

        section(tree.title,
                "The pale part of a bar is time in the regions within it. Click a row for its figures.");
        body_ += formatted("<div class=tree style=\"--figures:{}\"><div class=\"row head\">{}</div>\n",
                           tree.columns.size() - 2, tree_line(tree.columns, 0, "<span></span>"));
        for (std::size_t i = 0; i < tree.rows.size(); ++i) {
            const TreeRow &row = tree.rows[i];
            const std::string line = tree_line(row.cells, row.depth, time_bar(row, by_time.front()->seconds));
            body_ +=
                opens[i] ? "<details><summary class=row>" + line + "</summary>" : "<div class=row>" + line;
            if (opens[i]) row.content();
            body_ += opens[i] ? "</details>\n" : "</div>\n";
        }
        body_ += "</div>\n";
        if (tree.rows.size() > most_opened) {
            paragraph(formatted("Of {} rows, the longest {} open. The JSON has all figures.",
                                tree.rows.size(), most_opened));
        }
        for (const std::string &remark : tree.remarks) paragraph(remark);
    }

    std::string finish() {
        explain_marks();
        std::string links;
        for (std::size_t i = 0; i < sections_.size() && sections_.size() > 2; ++i)
            links += element("a", sections_[i], formatted(" href=\"#s{}\"", i + 1));
        return formatted(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
{}
<style>{}</style>
<header><label class=theme><input type=checkbox id=other-theme>light / dark</label>{}<nav>{}</nav></header>
<main><section>
{}</section></main>
</html>
)",
                         element("title", title_ + " · hwtally"), stylesheet(), head_, links, body_);
    }

  private:
    void open_section(const std::string &heading, const std::string &summary) override {
        if (heading.empty()) return;
        explain_marks();
        sections_.push_back(heading);
        body_ += formatted("</section>\n<section id=s{}>{}\n", sections_.size(), element("h2", heading));
        if (!summary.empty()) paragraph(summary);
    }

    void write_facts(const Table &rows) override {
        constexpr std::size_t fits_a_column = 60;
        body_ += "<dl>";
        for (const Cells &row : rows) {
            body_ += (row[1].size() > fits_a_column ? "<div class=wide>" : "<div>") + element("dt", row[0]) +
                     element("dd", row[1]) + "</div>";
        }
        body_ += "</dl>\n";
    }

    void write_table(const Table &rows, std::string_view alignment) override {
        body_ += "<div class=scroll><table>";
        bool names_columns = true;
        for (const Cells &row : rows) {
            const char *tag = std::exchange(names_columns, row.empty()) ? "th" : "td";
            if (row.empty()) continue;
            body_ += "<tr>";
            for (std::size_t i = 0; i < row.size(); ++i) {
                const bool is_left = alignment[std::min(i, alignment.size() - 1)] == 'l';
                const bool is_missing = row[i].starts_with("n/a");
                body_ += element(tag, row[i], is_left ? " class=l" : is_missing ? " class=na" : "");
            }
            body_ += "\n";
        }
        body_ += "</table></div>\n";
    }

    std::string title_, head_, body_;
    std::vector<std::string> sections_;
    std::size_t charts_ = 0;
    std::size_t plots_end_ = std::string::npos;  // of the latest grid of plots
};

}  // namespace

std::string element(std::string_view tag, std::string_view text, std::string_view attributes) {
    return formatted("<{0}{1}>{2}</{0}>", tag, attributes, markup_escaped(text));
}

std::string as_page(const View &view) {
    HtmlReport report;
    view(report);
    return report.finish();
}

}  // namespace hwtally::cli
