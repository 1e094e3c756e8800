// The pieces of LIKWID's output that all its tools share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/model/table.hpp"
#include "groups/likwid_cpus.hpp"

namespace hwtally::cli::likwid {

// The lines about the CPU that head the output.
struct CpuFacts {
    std::string name;
    std::string id;
    double clock_mhz = 0;  // 0 if unknown

    // As /proc/cpuinfo has them.
    static CpuFacts of_this_machine(const Topology &topology);

    const LikwidCpu &type() const { return likwid_cpu_with_id(id); }
    // Part 1 of the id is the family, 2 the model and 3 the stepping; in decimal.
    std::string id_number(std::size_t part) const;
    std::string clock_ghz() const;
    // Name, type and clock.
    Table rows() const;
    std::string banner() const;
};

// Stands where there is no value.
inline constexpr std::string_view no_value = "-";

// A line of 80 such letters.
std::string rule(char letter = '-');
// The label, as many tabs as lead to that tab stop, and the value.
std::string labelled(std::string_view label, std::string_view value, std::size_t tab_stop = 3);
std::string listed(const std::vector<int> &numbers, std::string_view separator);

// A frame around centred cells, with a line under the first row.
std::string boxed(const Table &table);
// Every row is as wide as the widest. A cell is quoted only where it could not be read back otherwise.
std::string padded_csv(const Table &table);

// Those that LIKWID has too.
std::vector<const hwtally_domain *> known_domains(const Topology &topology);

// To standard output, at once. Throws if that fails, and else returns the exit status 0.
int print_text(std::string_view text);

}  // namespace hwtally::cli::likwid
