#include "client/cli/render/forms.hpp"

#include <nlohmann/json.hpp>

#include "client/cli/render/views/document_view.hpp"
#include "client/cli/render/writers/csv.hpp"
#include "client/cli/render/writers/document.hpp"
#include "client/cli/render/writers/html.hpp"

namespace hwtally::cli {

void write_report(Output &output, const Forms &forms) {
    const LineSink write_line = [&](const Cells &cells) { output.write(csv_line(cells)); };
    const View page_of_document = [&](Report &report) {
        const Document document = forms.document();
        show_document(report, kind_of(document), JsonValue(document));
    };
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
            output.write(forms.drawing());
            break;
    }
    output.flush();
}

}  // namespace hwtally::cli
