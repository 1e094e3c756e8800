#include "groups/event_list.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

// Commas between slashes separate a PMU's terms, and those in braces the events there.
std::vector<std::string_view> list_items(std::string_view list) {
    std::vector<std::string_view> items;
    bool is_in_terms = false, is_in_quotes = false;
    int depth = 0;
    std::size_t start = 0;
    for (std::size_t i = 0; i < list.size(); ++i) {
        if (is_in_terms && list[i] == '\'') is_in_quotes = !is_in_quotes;
        if (!is_in_quotes && list[i] == '/') is_in_terms = !is_in_terms;
        if (is_in_terms) continue;
        depth += list[i] == '{' ? 1 : list[i] == '}' ? -1 : 0;
        if (depth < 0 || depth > 1) break;
        if (list[i] != ',' || depth > 0) continue;
        items.push_back(trimmed(list.substr(start, i - start)));
        start = i + 1;
    }
    items.push_back(trimmed(list.substr(start)));
    if (depth != 0) {
        throw Error(Fault::invalid, "the braces don't match in " + in_quotes(list),
                    "write one level of them, in quotes for the shell: '{cycles,instructions},branches'");
    }
    if (std::ranges::count(items, "") != 0) {
        throw Error(Fault::invalid, "an event is missing in the list " + in_quotes(list),
                    "name a group, or events with commas between them: cycles,instructions");
    }
    return items;
}

bool has_mode(std::string_view event) {
    const std::size_t end = event.find_last_not_of("uk");
    return end < event.size() - 1 && (event[end] == ':' || event[end] == '/');
}

// An event that is in earlier braces too is counted again, as "NAME (2)".
void add_braces(Group &group, std::string_view item, std::size_t number) {
    const std::size_t end = item.rfind('}');
    std::string modifiers(item.substr(end + 1));
    if (!modifiers.empty() && modifiers[0] != ':') {
        throw Error(Fault::invalid, formatted("{} follows the braces", in_quotes(modifiers)),
                    "put a comma there, or a modifier such as :u");
    }
    const bool is_weak = std::erase(modifiers, 'W') > 0;  // it may be split
    for (const std::string_view member : list_items(item.substr(1, end - 1))) {
        // A clock can't be counted by mode.
        const bool takes_mode = modifiers.size() > 1 && !member.ends_with("-clock") && !has_mode(member);
        const std::string name = std::string(member) + (takes_mode ? modifiers : "");
        const auto find = [&](const std::string &text) {
            return std::ranges::find(group.events, text, &GroupEvent::name);
        };
        const auto is_taken = [&](const std::string &text) {
            const auto same = find(text);
            return !is_weak && same != group.events.end() && same->braces != 0 && same->braces != number;
        };
        std::string unique = name;
        for (int repeat = 2; is_taken(unique); ++repeat) unique = formatted("{} ({})", name, repeat);
        group.add_event(unique, "");
        if (!is_weak) find(unique)->braces = number;
    }
}

}  // namespace

Group group_of_events(std::string_view list) {
    constexpr std::size_t longest_list = 16'384;
    if (list.size() > longest_list) {
        throw Error(Fault::invalid, formatted("a list of events is longer than {} bytes", longest_list),
                    "put them in a group file");
    }
    Group group;
    group.name = trimmed(list);
    std::size_t braces = 0;
    for (const std::string_view item : list_items(list)) {
        const bool has_braces = item.starts_with('{') && contains(item, "}");
        has_braces ? add_braces(group, item, ++braces) : group.add_event(item, "");
    }
    return group;
}

LabelledEvent split_label(std::string_view name) {
    const std::size_t bracket = name.rfind(" (");
    if (bracket != std::string_view::npos && name.ends_with(')') &&
        parse_unsigned(name.substr(bracket + 2, name.size() - bracket - 3))) {
        LabelledEvent first = split_label(name.substr(0, bracket));
        first.label += name.substr(bracket);
        return first;
    }
    const std::size_t terms = name.find('/'), key = std::min(name.find("/name="), name.find(",name="));
    if (key == std::string_view::npos || key < terms) return {std::string(name), std::string(name)};
    const std::string_view rest = name.substr(key + std::string_view("/name=").size());
    const bool is_quoted = rest.starts_with('\'');
    const std::size_t end = rest.find_first_of(",/", is_quoted ? rest.find('\'', 1) : 0);
    if (end == std::string_view::npos || end <= (is_quoted ? 2 : 0)) {
        throw Error(Fault::invalid, formatted("the name in {} is empty, or has no end", in_quotes(name)),
                    "write it as in cycles/name=ticks/");
    }
    const std::string head(name.substr(0, key)), tail(rest.substr(end + 1));
    const std::string label(is_quoted ? rest.substr(1, end - 2) : rest.substr(0, end));
    if (key > terms) return {head + rest[end] + tail, label};
    if (rest[end] == ',') return {head + '/' + tail, label};
    return {head + (tail.empty() || tail[0] == ':' ? "" : ":") + tail, label};
}

}  // namespace hwtally
