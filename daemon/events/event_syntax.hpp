// The pieces of an event's name: modifiers after colons, and a PMU's terms between slashes.
#pragma once

#include "daemon/events/event.hpp"
#include "daemon/events/pmu.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::daemon {

// What follows the name proper.
struct Modifiers {
    bool user = false;
    bool kernel = false;
    std::vector<std::string> terms;  // for the PMU's format fields
    std::optional<LikwidCounter> counter;
    std::map<std::string, std::uint64_t> options;  // those of likwid_options.hpp, in capitals
};

// Returns the name without them. Throws for an option of LIKWID's that has no sure meaning here.
std::string_view strip_modifiers(std::string_view name, Modifiers &modifiers);

// Its remedy suggests the nearest names, if there are any, and is else the hint.
struct UnknownEvent : Error {
    UnknownEvent(std::string_view name, const std::vector<std::string> &nearest, const std::string &hint);
    bool has_suggestion;
};

// A value has more bits than the kernel's format gives its field.
struct FieldTooNarrow : Error {
    FieldTooNarrow(const Error &error, std::string its_pmu) : Error(error), pmu(std::move(its_pmu)) {}
    std::string pmu;
};

// Sets an alias of the PMU, a field to 1, or "FIELD=VALUE". Throws if the PMU has neither.
void apply_term(const Pmu &pmu, std::string_view term, Event &event, bool inside_alias = false);

}  // namespace hwtally::daemon
