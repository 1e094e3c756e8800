// The JSON fields of a profile. For result_json.cpp.
#pragma once

#include "client/cli/result/field_io.hpp"
#include "client/cli/result/result.hpp"

namespace hwtally::cli {

// Only a result with a profile has them. While reading, it must have its groups.
void profile_fields(FieldIo &io, Result &result);

}  // namespace hwtally::cli
