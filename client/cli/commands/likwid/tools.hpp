// LIKWID's commands. Each is a link to hwtally, which tells them apart by the name that it was started under.
#pragma once

#include <string_view>

#include "client/cli/commands/commands.hpp"

namespace hwtally::cli::likwid {

// Null if the file of that path has none of LIKWID's names.
const Command *find_tool(std::string_view path);

int run_bench(const Arguments &arguments);
int run_features(const Arguments &arguments);
int run_gen_topo_cfg(const Arguments &arguments);
int run_memsweeper(const Arguments &arguments);
int run_perfctr(const Arguments &arguments);
int run_mpirun(const Arguments &arguments);
int run_pin(const Arguments &arguments);
int run_powermeter(const Arguments &arguments);
int run_set_frequencies(const Arguments &arguments);
int run_topology(const Arguments &arguments);

}  // namespace hwtally::cli::likwid
