// LIKWID's names for events, units and options, where no rule leads from them to hwtally's. They are read
// from share/hwtally/groups/likwid/events.toml on first use; its head describes the fields.
#pragma once

#include <string>
#include <vector>

#include "daemon/events/cpu_type.hpp"

namespace hwtally::daemon {

struct LikwidSpelling {
    std::string event;  // as -g takes it; empty if it can't be counted
    std::string note;   // its limits, or why it can't be counted
    std::string in_formulas;
    std::string needs;  // options, with blanks between them
};

struct LikwidUnit {
    std::string pmu;
    std::string prefix;
    std::vector<unsigned> boxes;
};

struct LikwidOption {
    PmuField bits;
    std::uint64_t with = 0;
    std::vector<unsigned> codes;
    std::string elsewhere;
};

// key is the name, or "UNIT.NAME", in any case.
const LikwidSpelling *find_likwid_spelling(const CpuType &type, std::string_view key);
const LikwidUnit *find_likwid_unit(const CpuType &type, std::string_view unit);
// key is "PMU:OPTION".
const LikwidOption *find_likwid_option(const CpuType &type, std::string_view key);
// All keys for that type, in capitals.
std::vector<std::string> likwid_spelling_keys(const CpuType &type);

}  // namespace hwtally::daemon
