// LIKWID's names for events and units, where no rule leads from them to a name of hwtally's. They are read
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
};

struct LikwidUnit {
    std::string pmu;
    std::string prefix;
    std::vector<unsigned> boxes;
};

// key is the name, or "UNIT.NAME", in any case.
const LikwidSpelling *find_likwid_spelling(const CpuType &type, std::string_view key);
const LikwidUnit *find_likwid_unit(const CpuType &type, std::string_view unit);
// All keys for that type, in capitals.
std::vector<std::string> likwid_spelling_keys(const CpuType &type);

}  // namespace hwtally::daemon
