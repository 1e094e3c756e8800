#include <algorithm>

#include "daemon/events/event_names.hpp"

namespace hwtally::daemon {
namespace {

// Each is well beyond any hardware. Some events count hundreds in a cycle, such as the entries of a queue.
constexpr double most_cycles_per_ns = 10, most_instructions_per_ns = 100, most_of_any_per_ns = 4096;

struct Known {
    Encoding encoding;
    double most_per_ns;
};

// The generic events, and the codes that each kind of core has for them.
std::vector<Known> cycles_and_instructions(const Processor &processor) {
    std::vector<Known> known;
    const auto add = [&](const std::string &name, double most_per_ns) {
        try {
            for (const EventPart &part : resolve_event(name, processor).all_parts())
                known.push_back({part.encoding, most_per_ns});
        } catch (const Error &) {
            return;  // a site's formula, and no single event
        }
    };
    add("cycles", most_cycles_per_ns);
    add("instructions", most_instructions_per_ns);
    for (const auto &kind : processor.kinds) {
        for (const auto &[quantity, most_per_ns] :
             {std::pair("CYCLES", most_cycles_per_ns), std::pair("INSTRUCTIONS", most_instructions_per_ns)}) {
            const auto recipes = kind->type().quantities.find(quantity);
            if (recipes != kind->type().quantities.end() && !recipes->second.empty())
                add(recipes->second.front().formula, most_per_ns);
        }
    }
    return known;
}

}  // namespace

void set_limits(std::vector<Event> &events, const Processor &processor) {
    std::optional<std::vector<Known>> known;
    for (Event &event : events) {
        if (event.obstacle || !event.is_hardware() || event.is_energy()) continue;
        event.most_per_ns = most_of_any_per_ns;
        if (event.is_shared()) continue;
        event.is_on_some_cores = processor.is_hybrid() && event.parts.size() < processor.kinds.size();
        if (!known) known = cycles_and_instructions(processor);
        const auto same = std::ranges::find_if(*known, [&](const Known &other) {
            return other.encoding.type == event.encoding.type &&
                   other.encoding.config == event.encoding.config;
        });
        if (same == known->end()) continue;
        event.most_per_ns = same->most_per_ns;
        // A thread can visit one kind of core within a system call.
        event.is_never_zero = event.encoding.user && !event.is_on_some_cores;
    }
}

}  // namespace hwtally::daemon
