// Lists of events, as perf stat takes them.
#pragma once

#include "groups/group.hpp"

namespace hwtally {

// The group that counts a comma-separated list. Events in {braces} are counted at the same time.
Group group_of_events(std::string_view list);

struct LabelledEvent {
    std::string event;  // what is counted
    std::string label;  // what reports call it
};

// "cpu/event=0x3c,name=ticks/u" is "cpu/event=0x3c/u" with the label "ticks". Without name=, the label is the
// whole text.
LabelledEvent split_label(std::string_view name);

}  // namespace hwtally
