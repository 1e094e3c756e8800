#include "daemon/events/likwid_formulas.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/event_syntax.hpp"

namespace hwtally::daemon {
namespace {

void add_note_once(Group &group, const std::string &note) {
    if (!note.empty() && std::ranges::count(group.notes, note) == 0) group.notes.push_back(note);
}

// The planner has added the event wherever a share of the slots can be counted.
std::optional<std::string> slots_variable(Group &group, const std::vector<Event> &events, const Event &part) {
    for (std::size_t i = 0; i < events.size(); ++i) {
        Encoding slots = part.encoding;
        slots.config = {Pmu::slots_config};
        if (events[i].encoding != slots) continue;
        auto &variables = group.events[i].variables;
        if (variables.empty()) variables.push_back(group.events[i].name);
        return variables.front();
    }
    return std::nullopt;
}

// One event, as a group lists it for several boxes of a unit.
struct BoxedEvent {
    std::map<unsigned, std::vector<std::size_t>> inputs;  // of formulas, by box; the machine may lack a box
    std::set<std::string> instances;                      // of the PMU, in which it is counted

    bool is_summed_in(const Metric &metric) const {
        return std::ranges::all_of(inputs, [&](const auto &box) {
            return std::ranges::find_first_of(box.second, metric.formula.inputs()) != box.second.end();
        });
    }
};

// A sum over all boxes that a group lists is meant as the socket's. On a machine with others, it is too low.
void drop_incomplete_sums(Group &group, const std::vector<Event> &events, const Processor &processor) {
    if (processor.is_hypothetical) return;
    std::map<std::tuple<std::string, std::string, ConfigWords>, BoxedEvent> boxed;
    for (std::size_t i = 0; i < events.size(); ++i) {
        const Event &event = events[i];
        Modifiers modifiers;
        const auto name = strip_modifiers(event.name, modifiers);
        if (!modifiers.counter || !modifiers.counter->box || !event.is_shared()) continue;
        BoxedEvent &same = boxed[{event.pmu, likwid_event_name(name), event.encoding.config}];
        same.inputs[*modifiers.counter->box].push_back(i);
        for (const EventPart &part : event.parts) same.instances.insert(part.pmu);
    }
    for (const auto &[key, event] : boxed) {
        const auto &[pmu, name, config] = key;
        const std::size_t all = processor.pmus.instances(pmu).size();
        if (event.inputs.size() < 2 || event.instances.size() == all) continue;
        const auto is_sum = [&summed = event](const Metric &metric) { return summed.is_summed_in(metric); };
        std::vector<std::string> dropped;
        for (const Metric &metric : group.metrics) {
            if (is_sum(metric)) dropped.push_back(metric.name);
        }
        std::erase_if(group.metrics, is_sum);
        add_note_once(group,
                      formatted("{} is counted in only {} of this machine's {} units {}{}{}", name,
                                event.instances.size(), all, pmu,
                                dropped.empty() ? "" : "; list them all to get ", joined(dropped, ", ")));
    }
}

}  // namespace

void fit_likwid_formulas(Group &group, const std::vector<Event> &events, const Processor &processor) {
    std::map<std::string, std::string> replacements;
    for (std::size_t i = 0; i < events.size(); ++i) {
        add_note_once(group, events[i].note);
        const bool is_share = events[i].in_formulas == Event::InFormulas::share_of_slots;
        const auto slots = is_share ? slots_variable(group, events, events[i]) : std::nullopt;
        for (const std::string &variable : group.events[i].variables) {
            if (slots) replacements[variable] = formatted("({}/{})", variable, *slots);
            if (events[i].in_formulas == Event::InFormulas::zero) replacements[variable] = "0";
            if (events[i].in_formulas == Event::InFormulas::unscaled)
                replacements[variable] = formatted("({}/{})", variable, events[i].scale);
        }
    }
    drop_incomplete_sums(group, events, processor);
    if (!replacements.empty()) group.replace_in_formulas(replacements);
}

}  // namespace hwtally::daemon
