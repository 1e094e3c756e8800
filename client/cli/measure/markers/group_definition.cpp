#include "client/cli/measure/markers/group_definition.hpp"

#include "client/cli/result/document.hpp"

namespace hwtally::cli {

std::string definition_of(const CountedGroup &counted) {
    const Group &group = counted.group;
    Document events = Document::array(), metrics = Document::array(), constants = Document::array();
    for (std::size_t i = 0; i < group.events.size(); ++i) {
        events.push_back(Document::array({group.events[i].name, group.events[i].variables,
                                          counted.meanings[i].unit, counted.meanings[i].shared_by}));
    }
    for (const Metric &metric : group.metrics)
        metrics.push_back(Document::array({metric.name, metric.unit, metric.formula.text()}));
    for (const auto &constant : counted.constants)
        constants.push_back(constant ? Document(*constant) : Document());
    return Document::array(
               {group.name, group.summary, group.description, group.origin, events, metrics, constants})
        .dump(-1, ' ', false, Document::error_handler_t::replace);
}

CountedGroup group_defined_by(const std::string &definition) {
    const Document parts = Document::parse(definition);
    const auto text = [](const Document &list, std::size_t i) { return list.at(i).get<std::string>(); };
    CountedGroup counted{{text(parts, 0), text(parts, 1), text(parts, 2), text(parts, 3)}};
    for (const Document &event : parts.at(4)) {
        counted.group.events.push_back({text(event, 0), event.at(1).get<std::vector<std::string>>()});
        counted.meanings.push_back({.unit = text(event, 2), .shared_by = text(event, 3)});
    }
    for (const Document &metric : parts.at(5))
        counted.group.add_metric(text(metric, 0), text(metric, 1), text(metric, 2));
    for (std::size_t i = 0; i < counted.constants.size(); ++i) {
        if (const Document &constant = parts.at(6).at(i); constant.is_number())
            counted.constants.at(i) = constant.get<double>();
    }
    return counted;
}

}  // namespace hwtally::cli
