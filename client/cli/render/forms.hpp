// Writes what a command has to report, in the format of its output.
#pragma once

#include "client/cli/render/model/report.hpp"
#include "client/cli/render/output/output.hpp"
#include "client/cli/result/document.hpp"

namespace hwtally::cli {

// A command's result in each of its forms. Only the one asked for is made.
struct Forms {
    std::string name;  // the root element in XML
    std::function<std::string()> text;
    std::function<Document()> document;
    std::function<Table()> table;  // for CSV; the first row names the columns
    ArraySource array_source = {};
    std::function<void(const LineSink &)> lines = {};  // in place of a table that could outgrow memory
    View page = {};  // without one, the page is that of the document, as `hwtally report` would show it
    std::function<std::string()> stacks = {};  // folded
};

void write_report(Output &output, const Forms &forms);

// Draws any document but a run's by the views of its kind, whether it was just made or read from a file.
void write_document(Output &output, const Document &document, bool detail = false,
                    const std::string *file = nullptr);
// The same, with its warnings on standard error. Text has them only in a file.
void write_measurement(Output &output, const Document &document);

}  // namespace hwtally::cli
