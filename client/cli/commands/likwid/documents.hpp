// JSON and XML in the shapes that LIKWID's filters make of its CSV.
#pragma once

#include "client/cli/commands/likwid/count_tables.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/render/output/output.hpp"

namespace hwtally::cli::likwid {

// A block of likwid-topology's CSV. A table's first row names its columns; other rows start with their key.
struct Section {
    std::string title;
    Table rows;
    bool is_table = false;
};

void write_sections_json(Output &output, const std::vector<Section> &sections);
std::string sections_xml(const std::vector<Section> &sections);

void write_counts_json(Output &output, const CpuFacts &cpu, const std::vector<int> &cpus,
                       const std::vector<CountBlock> &blocks, const CountStyle &style);
std::string counts_xml(const CpuFacts &cpu, const std::vector<CountBlock> &blocks, const CountStyle &style);

}  // namespace hwtally::cli::likwid
