// The JSON fields of values, rows, regions and groups. For result_json.cpp.
#pragma once

#include "client/cli/result/field_io.hpp"
#include "client/cli/result/rows.hpp"

namespace hwtally::cli {

void value_fields(FieldIo &io, Value &value, const std::string &unit);
void total_field(FieldIo &io, const std::vector<Figure> &figures, ResultRow &total);
void region_fields(FieldIo &io, const ResultGroup &group, ResultRegion &region);
void sample_fields(FieldIo &io, const std::vector<Figure> &figures, Sample &sample);

// While reading, the group must have its figures. With a number N, its samples are written as the array
// placeholder 2 N, and its regions as 2 N + 1.
void group_fields(FieldIo &io, ResultGroup &group, std::optional<std::size_t> number);

}  // namespace hwtally::cli
