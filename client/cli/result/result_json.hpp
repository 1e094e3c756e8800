// A result as a document, and back. One list of fields serves both directions.
#pragma once

#include "client/cli/result/json_value.hpp"
#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// Its regions and samples are placeholders, which long_arrays() fills. The result must outlive that.
Document result_document(const Result &result);
ArraySource long_arrays(const Result &result);
// Without placeholders, and without samples.
Document whole_document(const Result &result);

// Parts, for the documents of other kinds.
Document groups_document(const std::vector<ResultGroup> &groups);  // without placeholders
Document sample_document(const std::vector<Figure> &figures, const Sample &sample);
Document value_document(const Value &value, const std::string &unit);
Document daemon_document(const std::optional<DaemonFacts> &daemon);
Document placement_document(const PlacementFacts &placement);
Document usage_document(std::optional<RunUsage> usage);

// These throw for a field of the wrong type, and for a group without a name or a total. Any other field may
// be absent. The document's samples are added to those that the timeline has.
Result read_result(const JsonValue &document, const std::shared_ptr<Timeline> &timeline = {});
// may_sort puts the figures into the order of the group's definition.
ResultGroup read_group(const JsonValue &saved, bool may_sort = true);
std::vector<Figure> read_figures(const JsonValue &row);
Sample read_sample(const JsonValue &sample, std::size_t group, const std::vector<Figure> &figures);
Value read_value(const JsonValue &value);
PlacementFacts read_placement(const JsonValue &placement);
std::optional<RunUsage> read_usage(const JsonValue &document);
std::vector<CpuPlace> read_places(const JsonValue &places);

}  // namespace hwtally::cli
