#include "daemon/cpus/processor.hpp"

namespace hwtally::daemon {

const EventTable &CoreKind::events() const {
    const std::lock_guard lock(mutex_);
    if (events_) return *events_;
    EventTable events = read_event_lists(site_folder_, type_.core_pmu);
    for (const auto &[key, event] : type_.events) {
        NamedEvent &merged = events[key];
        merged = {event.name, event.pmu, event.terms, merged.description};
    }
    return events_.emplace(std::move(events));
}

std::string Processor::arch() const {
    std::string names;
    for (const auto &kind : kinds) names += (names.empty() ? "" : ",") + kind->type().name;
    return names;
}

}  // namespace hwtally::daemon
