// The reports of documents that are no runs.
#pragma once

#include "client/cli/render/model/report.hpp"
#include "client/cli/result/json_value.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {

struct DocumentKind {
    std::string name, xml_root;
    void (*show)(Report &, const JsonValue &);
    Table (*csv)(const JsonValue &);
};
using DocumentKinds = std::vector<DocumentKind>;

// Each is in the file of its name.
DocumentKinds advice_views();
DocumentKinds bench_views();
DocumentKinds calibration_views();
DocumentKinds map_views();
DocumentKinds node_views();
DocumentKinds power_views();
DocumentKinds study_views();
DocumentKinds top_views();
DocumentKinds topology_views();
DocumentKinds tuning_views();

// Any other kind is set from its shape alone, and has no CSV.
DocumentKind find_kind(const std::string &name);
void show_document(Report &report, const JsonValue &document);

// For a terminal of that width.
void show_top(Report &report, const JsonValue &frame, std::size_t columns);
void show_leases(Report &report, const JsonValue &leases);
// Its warnings and notes.
void show_remarks(Report &report, const JsonValue &document);

// readable(), or "n/a".
std::string number_cell(const JsonValue &number, double factor = 1);
// Like "0-3,8".
std::string cpus_cell(const JsonValue &cpus);
// For CSV: all digits, and nothing for null.
std::string exact_cell(const JsonValue &value);
// A row for each object, with the keys above. Without keys, it takes those of the first.
Table exact_table(const std::vector<JsonValue> &objects, Cells keys = {});

inline std::string yes_or_no(const JsonValue &truth) {
    return truth.is_true() ? "yes" : "no";
}

}  // namespace hwtally::cli
