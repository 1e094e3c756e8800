#include "client/cli/report/report.hpp"

#include <nlohmann/json.hpp>

#include "common/text.hpp"

namespace hwtally::cli {
namespace {

void write_page(Output &output, const Report &report) {
    output.write(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"color-scheme\" content=\"light dark\">\n<title>hwtally " +
        report.name + "</title>\n<pre>\n");
    const std::string text = report.text();
    for (const auto line : split(text, '\n')) output.write(markup_escaped(line) + "\n");
    output.write("</pre>\n</html>\n");
}

}  // namespace

void write_report(Output &output, const Report &report) {
    switch (output.format()) {
        case Format::text:
            output.write(report.text());
            break;
        case Format::json:
            write_json(output, report.document(), report.array_source);
            break;
        case Format::xml:
            write_xml(output, report.name, report.document(), report.array_source);
            break;
        case Format::csv:
            for (const auto &row : report.table()) output.write(csv_line(row));
            break;
        case Format::html:
            write_page(output, report);
            break;
        case Format::svg:
            output.write(report.drawing());
            break;
    }
    output.flush();
}

}  // namespace hwtally::cli
