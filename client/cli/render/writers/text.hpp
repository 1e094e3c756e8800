// A report for the terminal.
#pragma once

#include "client/cli/render/model/report.hpp"

namespace hwtally::cli {

class TextReport : public Report {
  public:
    // Takes the finished sections of a long report, which then is never held as a whole.
    using Sink = std::function<void(std::string_view)>;

    explicit TextReport(bool has_detail = false, Sink sink = {})
        : has_detail_(has_detail), sink_(std::move(sink)) {}

    bool is_page() const override { return false; }
    bool has_detail() const override { return has_detail_; }
    void title(const std::string &kind, const std::string &subject) override;
    void plain_section(const std::string &heading) override;
    void heading(const std::string &text) override;
    void paragraph(const std::string &text) override;
    void preformatted(const std::string &lines) override;
    void tree(const Tree &tree) override;
    void chart(const Chart &chart) override;
    void fold(const std::string &summary, const Content &content) override;
    void note(const std::string &text) override { notes_.push_back(text); }
    void warning(const std::string &text) override { warnings_.push_back(text); }

    // What has been set since the last call, for a report that grows while people watch it.
    std::string take();
    // For warnings that have been shown in another way.
    void drop_warnings() { warnings_.clear(); }
    // The rest, then footnotes, notes and warnings.
    std::string finish();

  private:
    void open_section(const std::string &heading, const std::string &summary) override;
    void write_facts(const Table &rows) override;
    void write_table(const Table &rows, std::string_view alignment) override;
    void add_heading(const std::string &lines);

    bool has_detail_;
    Sink sink_;
    std::string text_;
    std::string_view indent_;
    bool needs_gap_ = false;  // before a table
    std::vector<std::string> notes_, warnings_;
};

// With a sink, what that has not taken.
std::string as_text(const View &view, bool has_detail = false, TextReport::Sink sink = {});
// A line for each text, such as "Note: TEXT".
std::string remark_lines(std::string_view kind, const std::vector<std::string> &texts);

}  // namespace hwtally::cli
