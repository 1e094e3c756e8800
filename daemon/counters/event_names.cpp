#include "daemon/counters/event_names.hpp"

#include <algorithm>

#include "common/format.hpp"
#include "common/text.hpp"
#include "daemon/counters/generic_events.hpp"
#include "daemon/counters/libpfm_events.hpp"

namespace hwtally::daemon {
namespace {

// What follows the name proper, after colons.
struct Modifiers {
    bool user = false;
    bool kernel = false;
    std::vector<std::string> terms;  // for the PMU's format fields
};

// perf's modes, and the options of LIKWID's group files.
bool take_modifier(std::string_view text, Modifiers &modifiers) {
    constexpr std::pair<std::string_view, std::string_view> options[] = {
        {"edgedetect", "edge"}, {"invert", "inv"}, {"anythread", "any"}, {"in_trans", "in_tx"}};
    const std::string word = lowercase(text);
    if (word == "u" || word == "k" || word == "uk" || word == "ku" || word == "kernel") {
        modifiers.user |= word != "k";
        modifiers.kernel |= word != "u";
        return true;
    }
    if (word.starts_with("threshold=")) {
        const std::string digits = word.substr(word.find('=') + 1);  // hexadecimal, with or without 0x
        modifiers.terms.push_back("cmask=" + (digits.starts_with("0x") ? digits : "0x" + digits));
        return true;
    }
    for (const auto &[option, field] : options) {
        if (word != option) continue;
        modifiers.terms.emplace_back(field);
        return true;
    }
    return false;
}

std::string_view strip_modifiers(std::string_view name, Modifiers &modifiers) {
    for (auto end = name.find_last_of(":/"); end != std::string_view::npos; end = name.find_last_of(":/")) {
        const bool opens_terms = name[end] == '/' && end == name.find('/');
        if (opens_terms || !take_modifier(name.substr(end + 1), modifiers)) break;
        name = name.substr(0, name[end] == '/' ? end + 1 : end);
    }
    return name;
}

void apply_term(const Pmu &pmu, std::string_view term, Event &event, bool inside_alias = false) {
    const auto equals = term.find('=');
    const std::string key = lowercase(trimmed(term.substr(0, equals)));
    for (const auto &[name, alias] : pmu.aliases) {
        if (inside_alias || equals != std::string_view::npos || !equal_ignoring_case(name, key)) continue;
        for (const auto part : split(alias.terms, ',')) apply_term(pmu, part, event, true);
        event.unit = alias.unit;
        event.scale = alias.scale;
        return;
    }
    const auto named = pmu.fields.find(key);
    const auto field = named != pmu.fields.end() ? named->second : PmuField::parse(key + ":0-63");
    if (!field) {
        std::vector<std::string> known{"config"};
        for (const auto &entry : pmu.fields) known.push_back(entry.first);
        throw Error(Fault::not_found,
                    formatted("the PMU {} has no event or term {}", pmu.name, in_quotes(key)),
                    formatted("'hwtally events {}/' lists its events; its terms are {}", pmu.name,
                              joined(known, ", ")));
    }
    const auto value =
        equals == std::string_view::npos ? 1 : parse_unsigned(trimmed(term.substr(equals + 1)), 0);
    if (!value || !field->store(*value, event.encoding.config)) {
        throw Error(
            Fault::invalid, formatted("the value in {} does not fit", in_quotes(term)),
            formatted("give a decimal or 0x number of at most {} bits", __builtin_popcountll(field->mask)));
    }
}

Event resolve_sysfs_event(std::string_view name, const Node &node) {
    const auto parts = split(name, '/');
    if (parts.size() != 3 || parts[0].empty() || parts[1].empty() || !parts[2].empty()) {
        throw Error(Fault::invalid, in_quotes(name) + " is not an event",
                    "write PMU/ALIAS/ or PMU/TERM=VALUE,.../; the only modifiers are u, k and uk");
    }
    Event event{.pmu = std::string(parts[0])};
    const auto pmu = node.pmus().find(parts[0]);
    if (!pmu) {
        event.obstacle = parts[0] == "cpu" && node.pmus().cores().empty()
                             ? no_core_pmu(node)
                             : Error(Fault::unsupported, "this machine has no PMU " + in_quotes(parts[0]),
                                     "'hwtally events' lists the events of those that it has");
        event.encoding.type = PERF_TYPE_MAX;
        return event;
    }
    event.encoding.type = pmu->type;
    for (const auto term : split(parts[1], ',')) apply_term(*pmu, term, event);
    if (event.encoding.is_clock()) event.unit = "ns";
    return event;
}

Error unknown_event(std::string_view name, const Node &node) {
    std::vector<std::string> known;
    for (const Event &event : named_events(node)) known.push_back(event.name);
    const auto nearest = nearest_names(name, known);
    return {Fault::not_found, "unknown event " + in_quotes(name),
            nearest.empty() ? "'hwtally events' lists the names; the only modifiers are :u, :k and :uk"
                            : "did you mean " + joined(nearest, " or ") + "?"};
}

Event resolve_plain_event(std::string_view name, const Node &node) {
    if (auto generic = find_generic_event(name)) return *generic;
    const auto raw = name.starts_with('r') ? parse_unsigned(name.substr(1), 16) : std::nullopt;
    auto event = raw ? Event{.encoding = {PERF_TYPE_RAW, {*raw}}} : find_libpfm_event(std::string(name));
    if (!event) throw unknown_event(name, node);

    // libpfm4 knows the generic events too, under further names.
    for (const Event &generic : generic_events()) {
        if (generic.encoding.type != event->encoding.type) continue;
        event->pmu = generic.pmu;
        if (generic.encoding.config == event->encoding.config) event->unit = generic.unit;
    }
    if (event->encoding.type == PERF_TYPE_RAW) {
        const auto &cores = node.pmus().cores();
        event->pmu = cores.empty() ? "cpu" : cores.front().name;
        if (!cores.empty()) event->encoding.type = cores.front().type;
    }
    return *event;
}

}  // namespace

Error no_core_pmu(const Node &node) {
    if (node.is_virtual()) {
        return {Fault::unsupported, "this virtual machine has no hardware counters (no core PMU)",
                "have its host pass the PMU on (QEMU: -cpu host,pmu=on), or measure on bare metal"};
    }
    return {
        Fault::unsupported, "this machine has no hardware counters (no core PMU)",
        "see 'dmesg | grep -i pmu': the kernel may be too old for this CPU, or this is a virtual machine"};
}

Event resolve_event(const std::string &name, const Node &node) {
    Modifiers modifiers;
    const std::string_view base = strip_modifiers(name, modifiers);
    Event event = contains(base, "/") ? resolve_sysfs_event(base, node) : resolve_plain_event(base, node);
    event.name = name;
    if (modifiers.user || modifiers.kernel) {
        event.encoding.user = modifiers.user;
        event.encoding.kernel |= modifiers.kernel;
        event.modes_are_chosen = true;
    } else if (!event.modes_are_chosen) {
        event.encoding.kernel = !event.is_multiplexed();
    }
    if (modifiers.terms.empty() || event.obstacle) return event;

    if (const auto pmu = node.pmus().find(event.pmu)) {
        for (const auto &term : modifiers.terms) apply_term(*pmu, term, event, true);
    } else if (event.encoding.type != PERF_TYPE_RAW) {
        throw Error(Fault::invalid, "the generic event " + in_quotes(base) + " takes no such option",
                    "use the CPU's own name for the event; 'hwtally events' lists them");
    }
    return event;
}

std::vector<Event> named_events(const Node &node) {
    std::vector<Event> events = generic_events();
    for (const auto &name : node.pmus().names()) {
        const Pmu pmu = node.pmus().find(name).value_or(Pmu());
        for (const auto &[alias, meaning] : pmu.aliases) {
            events.push_back({.name = formatted("{}/{}/", name, alias), .description = meaning.terms});
        }
    }
    const auto &from_libpfm = libpfm_event_names();
    events.insert(events.end(), from_libpfm.begin(), from_libpfm.end());
    return events;
}

}  // namespace hwtally::daemon
