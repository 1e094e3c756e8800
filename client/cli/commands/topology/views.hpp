// What other commands take from `hwtally topology`.
#pragma once

#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/result/document.hpp"

namespace hwtally::cli {

std::string terminal_drawing(const Topology &topology, std::size_t columns);
std::string svg_drawing(const Topology &topology);
// Each domain's name, with its allowed CPUs.
Document domains_document(const Topology &topology);

}  // namespace hwtally::cli
