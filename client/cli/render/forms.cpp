#include "client/cli/render/forms.hpp"

#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/writers/csv.hpp"
#include "client/cli/render/writers/document.hpp"
#include "client/cli/render/writers/html.hpp"
#include "client/cli/render/writers/text.hpp"

namespace hwtally::cli {

void write_report(Output &output, const Forms &forms) {
    const LineSink write_line = [&](const Cells &cells) { output.write(csv_line(cells)); };
    const View page_of_document = [&](Report &report) { show_document(report, JsonValue(forms.document())); };
    switch (output.format()) {
        case Format::text:
            output.write(forms.text());
            break;
        case Format::json:
            write_json(output, forms.document(), forms.array_source);
            break;
        case Format::xml:
            write_xml(output, forms.name, forms.document(), forms.array_source);
            break;
        case Format::csv:
            if (forms.lines) forms.lines(write_line);
            for (const Cells &cells : forms.table ? forms.table() : Table()) write_line(cells);
            break;
        case Format::html:
            output.write(as_page(forms.page ? forms.page : page_of_document));
            break;
        case Format::folded:
            if (!forms.stacks)
                throw Error(Fault::usage, "only one profile has stacks to fold",
                            "make one with 'hwtally profile'");
            output.write(forms.stacks());
            break;
        case Format::svg:
            output.write(as_image(forms.page));
            break;
    }
    output.flush();
}

void write_document(Output &output, const Document &document, bool detail, const std::string *file) {
    const JsonValue root(document, file);
    const DocumentKind kind = find_kind(kind_of(document));
    if (kind.csv == nullptr && (output.format() == Format::csv || output.format() == Format::xml)) {
        throw Error(Fault::usage, "a result of this kind can't be turned into CSV or XML",
                    "give --csv or --xml to the command that made it");
    }
    const View view = [&](Report &report) { show_document(report, root); };
    write_report(output, {.name = kind.xml_root,
                          .text = [&] { return as_text(view, detail); },
                          .document = [&] { return document; },
                          .table = [&] { return kind.csv(root); },
                          .page = view});
}

void write_measurement(Output &output, const Document &document) {
    Document shown = document;
    if (output.format() == Format::text && !output.is_file()) shown.erase("warnings");
    write_document(output, shown, true);
    for (const std::string &warning : JsonValue(document)["warnings"].texts()) print_warning(warning);
}

}  // namespace hwtally::cli
