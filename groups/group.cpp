#include "groups/group.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"

namespace hwtally {
namespace {

constexpr std::size_t longest_name = 256;

Formula::Names input_names(const Group &group) {
    Formula::Names names{{"time", group.time_input()}};
    for (std::size_t i = 0; i < Group::constant_names.size(); ++i) {
        names.emplace(Group::constant_names[i], group.time_input() + 1 + i);
    }
    for (std::size_t i = 0; i < group.events.size(); ++i) {
        for (const auto &variable : group.events[i].variables) names.emplace(variable, i);
    }
    return names;
}

void check_name(std::string_view name) {
    if (name.size() > longest_name) {
        throw Error(Fault::invalid, formatted("{} is longer than {} bytes", in_quotes(name), longest_name),
                    "shorten it");
    }
}

void check_room(std::size_t used, std::size_t most, std::string_view what) {
    if (used >= most) {
        throw Error(Fault::invalid, formatted("a group has more than {} {}", most, what),
                    "split it into several groups");
    }
}

}  // namespace

void Group::add_event(std::string_view event, std::string_view variable, std::size_t line) {
    check_name(event);
    check_name(variable);
    const auto taken = input_names(*this);
    if (taken.contains(variable)) {
        throw Error(Fault::invalid, formatted("the name {} is taken", in_quotes(variable)),
                    "give each event a name of its own, other than time and the constants");
    }
    if (!variable.empty() &&
        (parse_real(variable) || variable.find_first_of("(),") != std::string_view::npos)) {
        throw Error(Fault::invalid, formatted("formulas could not use the name {}", in_quotes(variable)),
                    "choose a name that is no number and has no comma or bracket");
    }
    check_room(std::max(events.size(), taken.size() - constant_names.size() - 1), most_events, "events");
    auto same = std::find_if(events.begin(), events.end(), [&](const auto &e) { return e.name == event; });
    const std::string label = split_label(event).label;
    const auto has_label = [&](const GroupEvent &other) { return split_label(other.name).label == label; };
    if (same == events.end() && std::ranges::any_of(events, has_label))
        throw Error(Fault::invalid, formatted("there are two events named {}", in_quotes(label)),
                    "rename one");
    if (same == events.end()) same = events.insert(same, {std::string(event), {}, line});
    if (!variable.empty()) same->variables.emplace_back(variable);
}

void Group::add_metric(std::string_view metric, std::string_view unit, std::string_view formula) {
    check_name(metric);
    check_name(unit);
    check_room(metrics.size(), most_metrics, "metrics");
    if (std::any_of(metrics.begin(), metrics.end(), [&](const auto &m) { return m.name == metric; })) {
        throw Error(Fault::invalid, formatted("there are two metrics named {}", in_quotes(metric)),
                    "rename one");
    }
    metrics.push_back({std::string(metric), std::string(unit), Formula(formula, input_names(*this))});
}

void Group::append_event(std::string_view event) {
    add_event(event, "");
    for (Metric &metric : metrics) metric.formula = Formula(metric.formula.text(), input_names(*this));
}

void Group::replace_in_formulas(const std::map<std::string, std::string> &replacements) {
    const Formula::Names names = input_names(*this);
    for (Metric &metric : metrics) {
        std::string text;
        for (std::string_view rest = metric.formula.text(); !rest.empty();) {
            const auto *input =
                text.empty() || !is_name_letter(text.back()) ? Formula::input_at(rest, names) : nullptr;
            const std::string word(input != nullptr ? input->first : rest.substr(0, 1));
            text += input != nullptr && replacements.contains(word) ? replacements.at(word) : word;
            rest.remove_prefix(word.size());
        }
        metric.formula = Formula(text, names);
    }
}

bool Group::uses_constant(std::size_t constant) const {
    return std::any_of(metrics.begin(), metrics.end(), [&](const Metric &metric) {
        const auto &inputs = metric.formula.inputs();
        return std::binary_search(inputs.begin(), inputs.end(), time_input() + 1 + constant);
    });
}

}  // namespace hwtally
