// The vendors' lists of events in JSON.
#include <cerrno>
#include <nlohmann/json.hpp>

#include "common/error.hpp"
#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/list_entry.hpp"

namespace hwtally::daemon {
namespace {

std::vector<ListEntry> entries_of(const std::string &path) {
    constexpr std::size_t largest_event_list = 64 << 20;
    const auto text = read_input_file(path, largest_event_list, "a list of events");
    if (!text) throw Error(Fault::invalid, "can't read it: " + errno_text(errno), "check its permissions");
    std::vector<ListEntry> entries;
    try {
        const auto document = nlohmann::json::parse(*text);
        const nlohmann::json *list = &document;
        for (const auto &member : document.items()) {
            if (equal_ignoring_case(member.key(), "Events")) list = &member.value();
        }
        for (const auto &object : *list) {
            if (!object.is_object()) continue;
            ListEntry &entry = entries.emplace_back();
            for (const auto &[key, value] : object.items()) {
                // No list or object is needed, and it could be nested to any depth. It is no number, nor is
                // it 0.
                entry[lowercase(key)] =
                    value.is_structured()
                        ? "[...]"
                        : trimmed(value.is_string() ? value.get<std::string>() : value.dump());
            }
        }
    } catch (const nlohmann::json::exception &error) {
        const std::string_view message = error.what();
        throw Error(Fault::invalid, printable(message.substr(message.find(' ') + 1, 200)),
                    "the file is JSON, in UTF-8, as in Intel's perfmon or Linux's pmu-events");
    }
    return entries;
}

// Arm's lists name the architecture's events by ArchStdEvent, and have their codes in a common file. Metrics
// have no EventName.
void add_event(const ListEntry &entry, const std::string &core_pmu, EventTable &table) {
    if (!entry.contains("eventname") || (entry.contains("archstdevent") && !entry.contains("eventcode")))
        return;
    NamedEvent event = event_of(entry);
    if (event.pmu.starts_with("cpu_")) {
        if (core_pmu.empty()) {
            throw Error(
                Fault::invalid,
                "it has the events of a hybrid CPU, and the type does not say which kind of core it is",
                formatted(R"(add core_pmu = "{}" or the other kind's PMU to the type's description)",
                          event.pmu));
        }
        if (event.pmu != core_pmu) return;
        event.pmu.clear();
    }
    if (event.name.empty()) return;
    const auto [known, is_new] = table.try_emplace(event_key(event.name), event);
    if (is_new) return;
    if (known->second.pmu != event.pmu || known->second.terms != event.terms) {
        event.obstacle = formatted("the site's lists have two codes for it, {}/{}/ and {}/{}/",
                                   known->second.pmu, known->second.terms, event.pmu, event.terms);
        event.awaits_filter = false;
    }
    if (known->second.obstacle.empty()) known->second = std::move(event);
}

}  // namespace

EventTable read_event_lists(const std::string &folder, const std::string &core_pmu) {
    EventTable table;
    for (const auto &file : names_in(folder)) {
        if (!lowercase(file).ends_with(".json")) continue;
        const std::string path = formatted("{}/{}", folder, file);
        try {
            for (const ListEntry &entry : entries_of(path)) add_event(entry, core_pmu, table);
        } catch (const Error &error) {
            throw error.at(path);
        }
    }
    return table;
}

}  // namespace hwtally::daemon
