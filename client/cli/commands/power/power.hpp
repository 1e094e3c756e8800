#pragma once

#include "client/cli/commands/options/command_line.hpp"
#include "client/cli/render/output/output.hpp"
#include "client/cli/result/document.hpp"

namespace hwtally::cli {

// hwtally power, with another writer for its document.
int measure_power(const Arguments &arguments, const std::function<void(Output &, const Document &)> &write);

}  // namespace hwtally::cli
