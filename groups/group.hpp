#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "groups/formula.hpp"

namespace hwtally {

struct GroupEvent {
    std::string name;                    // as -g takes it
    std::vector<std::string> variables;  // what formulas call it
    std::size_t line = 0;                // in the group's file
    bool is_from_recipe = false;         // a quantity has brought it in, and nobody has named it
    bool is_side = false;                // only side figures need it, such as Clock and CPI beside a subject
    std::size_t braces = 0;              // from 1; those in the same are counted at the same time
};

struct Metric {
    std::string name;
    std::string unit;
    Formula formula;
};

// Events, and the metrics that are derived from them.
struct Group {
    static constexpr std::size_t most_events = 256;
    static constexpr std::size_t most_metrics = 256;
    // A formula's inputs are the events, in order, then the time, then these facts about the node.
    static constexpr std::array<std::string_view, 3> constant_names{"inverseClock", "num_sockets",
                                                                    "num_numadomains"};

    std::string name;
    std::string summary;
    std::string description;
    std::string origin;  // its file, if it has one
    bool needs_smt_off = false;
    std::vector<GroupEvent> events;
    std::vector<Metric> metrics;
    bool is_portable = false;        // written with quantities, which each CPU counts in its own way
    std::vector<std::string> notes;  // its limits on this CPU
    // Set if the CPU lacks what the group is about: to the reason, where that is known.
    std::optional<std::string> lack;

    // An event that is there already only gains the variable, which may be empty.
    void add_event(std::string_view event, std::string_view variable, std::size_t line = 0);
    // Only after the last event.
    void add_metric(std::string_view metric, std::string_view unit, std::string_view formula);
    // An event that no formula uses; at any time.
    void append_event(std::string_view event);
    // Puts text in the place of variables.
    void replace_in_formulas(const std::map<std::string, std::string> &replacements);

    std::size_t time_input() const { return events.size(); }
    bool uses_constant(std::size_t constant) const;
};

}  // namespace hwtally
