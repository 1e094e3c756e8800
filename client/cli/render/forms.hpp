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
    std::function<Table()> table;               // for CSV; the first row names the columns
    std::function<std::string()> drawing = {};  // SVG
    ArraySource array_source = {};
    std::function<void(const LineSink &)> lines = {};  // in place of a table that could outgrow memory
    View page = {};  // without one, the page is that of the document, as `hwtally report` would show it
    std::function<std::string()> stacks = {};  // folded
};

void write_report(Output &output, const Forms &forms);

}  // namespace hwtally::cli
