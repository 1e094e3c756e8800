// The parts of a report for people. A view names them in order, and a writer sets them as text or as a page.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/model/charts.hpp"
#include "client/cli/render/model/table.hpp"

namespace hwtally::cli {

// Adds parts to the report. It is called only if they will be shown.
using Content = std::function<void()>;

struct TreeRow {
    Cells cells;
    std::size_t depth = 0;
    double seconds = 0, own_seconds = 0;  // with and without the rows below it
    std::string heading = {};
    Content content = {};  // what the row opens to, if anything
};

// Things that took time, each below the one that it was part of.
struct Tree {
    std::string title;
    Cells columns;  // a name, figures, and last a column of remarks
    std::vector<TreeRow> rows = {};
    std::vector<std::string> remarks = {};
};

// Everything that is passed in is plain text, and may be a user's. The writer escapes it.
class Report {
  public:
    virtual ~Report() = default;

    // Only a page has all charts.
    virtual bool is_page() const = 0;
    // Whether folds are shown: on a page, and in text with --detail.
    virtual bool has_detail() const = 0;

    virtual void title(const std::string &kind, const std::string &subject) = 0;
    void section(const std::string &heading, const std::string &summary = "") {
        open_section(heading, summary);
    }
    // A section that text sets off with a blank line alone.
    virtual void plain_section(const std::string &heading) { section(heading); }
    virtual void heading(const std::string &text) = 0;
    virtual void paragraph(const std::string &text) = 0;
    // Lines that are laid out already.
    virtual void preformatted(const std::string &lines) = 0;
    // A name and a value in each row. Rows without a value are left out.
    void facts(Table rows);
    // The first row names the columns, as does each after an empty one. alignment is that of aligned().
    void table(const Table &rows, std::string_view alignment = "lr");
    virtual void tree(const Tree &tree) = 0;
    virtual void chart(const Chart &chart) = 0;
    // Closed at first on a page. In text, a fold without a summary has no heading.
    virtual void fold(const std::string &summary, const Content &content) = 0;

    // About the whole report. A page has them where they are given, and text at its end.
    virtual void note(const std::string &text) = 0;
    virtual void warning(const std::string &text) = 0;

    // Marks such as [1] are counted through the whole report, so that none has two meanings.
    std::string cell(const Value &value) { return footnotes_.cell(value); }
    std::string footnote(const std::string &text, const std::string &remedy = "") {
        return footnotes_.mark(text, remedy);
    }
    // Of those so far. A page does that at the end of each section, and text at its own.
    void explain_marks();

  protected:
    virtual void open_section(const std::string &heading, const std::string &summary) = 0;
    virtual void write_facts(const Table &rows) = 0;
    virtual void write_table(const Table &rows, std::string_view alignment) = 0;

    Footnotes footnotes_;
};

using View = std::function<void(Report &)>;

inline void Report::facts(Table rows) {
    std::erase_if(rows, [](const Cells &row) { return row[1].empty(); });
    if (!rows.empty()) write_facts(rows);
}

inline void Report::explain_marks() {
    for (const std::string &line : footnotes_.take_lines()) paragraph(line);
}

inline void Report::table(const Table &rows, std::string_view alignment) {
    if (rows.size() > 1) write_table(rows, alignment);
}

}  // namespace hwtally::cli
