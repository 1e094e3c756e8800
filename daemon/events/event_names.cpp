#include "daemon/events/event_names.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/event_syntax.hpp"
#include "daemon/events/generic_events.hpp"
#include "daemon/events/likwid_events.hpp"
#include "daemon/events/likwid_options.hpp"
#include "daemon/events/sharing.hpp"

namespace hwtally::daemon {
namespace {

Error no_such_pmu(std::string_view pmu, const Processor &processor) {
    if (pmu == "cpu" && processor.pmus.cores().empty()) return no_core_pmu(processor.node);
    const std::string cause = "this machine has no PMU " + in_quotes(pmu);
    const auto &described = processor.kinds.front()->type().pmus;
    if (const auto known = described.find(std::string(pmu));
        known != described.end() && !known->second.remedy.empty() && !processor.node.is_virtual())
        return {Fault::unsupported, cause, known->second.remedy};
    const char *driver = pmu.starts_with("uncore") ? "intel_uncore"
                         : pmu.starts_with("amd_") ? "amd_uncore"
                         : pmu == "power"          ? "rapl"
                                                   : nullptr;
    if (driver == nullptr)
        return {Fault::unsupported, cause, "'hwtally events' lists the events of those that it has"};
    return {Fault::unsupported, cause,
            processor.node.is_virtual() ? "virtual machines rarely have it: measure on bare metal"
                                        : formatted("run 'sudo modprobe {}' and restart the daemon; if the "
                                                    "kernel has none for this CPU, see docs/registers.md",
                                                    driver)};
}

UnknownEvent unknown_event(std::string_view name, const Processor &processor) {
    std::vector<std::string> known;
    for (const Event &event : named_events(processor)) known.push_back(event.name);
    return {name, nearest_names(name, known),
            "'hwtally events' lists the names; the only modifiers are :u, :k and :uk"};
}

bool has_alias(const Pmu &pmu, std::string_view name) {
    return std::ranges::any_of(pmu.aliases,
                               [&](const auto &alias) { return equal_ignoring_case(alias.first, name); });
}

// An alias can leave terms open, as in "event=0x1,node=?".
void require_parameters(const Pmu &pmu, std::string_view terms) {
    const auto is_given = [&](std::string_view name) {
        return std::ranges::any_of(split(terms, ','), [&](std::string_view term) {
            return equal_ignoring_case(trimmed(term.substr(0, term.find('='))), name);
        });
    };
    for (const auto &[name, alias] : pmu.aliases) {
        if (!contains(alias.terms, "=?") || !is_given(name)) continue;
        for (const auto part : split(alias.terms, ',')) {
            const std::string_view key = part.substr(0, part.find('='));
            if (!part.ends_with("=?") || is_given(key)) continue;
            throw Error(Fault::invalid, formatted("{} needs a value for {}", in_quotes(name), key),
                        formatted("write {}/{},{}=VALUE/", pmu.name, terms, key));
        }
    }
}

// Resolves one name, in the forms that the modifiers give it.
class Resolver {
  public:
    Resolver(const Processor &processor, const Modifiers &modifiers)
        : processor_(processor), modifiers_(modifiers) {}

    std::optional<Event> resolve(std::string_view name) const {
        if (!contains(name, "/")) return on_all_kinds(name);
        const auto parts = split(name, '/');
        if (parts.size() != 3 || parts[0].empty() || parts[1].empty() || !parts[2].empty()) {
            throw Error(Fault::invalid, in_quotes(name) + " is not an event",
                        "write PMU/ALIAS/ or PMU/TERM=VALUE,.../; the only modifiers are u, k and uk");
        }
        for (const auto &kind : processor_.kinds) {
            const Pmu *core = kind->pmu();
            if (core == nullptr || core->name != parts[0]) continue;
            const bool is_name =
                parts[1].find_first_of("=,") == std::string_view::npos && !core->fields.contains(parts[1]);
            auto event = is_name && !has_alias(*core, parts[1]) ? by_name(parts[1], *kind) : std::nullopt;
            return finished(event && event->is_hardware() ? std::move(*event) : by_terms(parts[0], parts[1]),
                            *kind);
        }
        return finished(by_terms(parts[0], parts[1]), *processor_.kinds.front());
    }

  private:
    std::optional<Event> on_all_kinds(std::string_view name) const {
        std::optional<Event> sum;
        std::vector<int> blind_cpus;
        for (const auto &kind : processor_.kinds) {
            auto found = by_name(name, *kind);
            if (!found) {
                if (processor_.is_hybrid())
                    std::ranges::copy(processor_.node.cpus_of(*kind->pmu()), std::back_inserter(blind_cpus));
                continue;
            }
            Event event = finished(std::move(*found), *kind);
            if (!event.is_multiplexed() || event.obstacle) return event;
            if (sum) {
                sum->parts.push_back(event.parts.front());
            } else {
                sum = std::move(event);
            }
        }
        if (!sum) return std::nullopt;
        std::ranges::sort(blind_cpus);
        sum->blind_cpus = std::move(blind_cpus);
        return sum;
    }

    std::optional<Event> by_name(std::string_view name, const CoreKind &kind) const {
        if (auto generic = find_generic_event(name)) return generic;
        const Pmu *core = kind.pmu();
        const std::string core_name = core == nullptr ? "cpu" : core->name;
        if (const auto named = kind.events().find(event_key(name)); named != kind.events().end())
            return by_entry(named->second, named->second.pmu.empty() ? core_name : named->second.pmu);
        if (core != nullptr && has_alias(*core, name)) return by_terms(core_name, name);
        if (const auto described = kind.type().pmus.find("cpu");
            described != kind.type().pmus.end() && has_alias(described->second, name)) {
            return Event{.pmu = core_name,
                         .encoding = {PERF_TYPE_MAX},
                         .obstacle = core == nullptr ? no_core_pmu(processor_.node)
                                                     : Error(Fault::unsupported,
                                                             formatted("the kernel offers no {} here", name),
                                                             "use a newer kernel, on bare metal")};
        }
        const auto raw = name.starts_with('r') ? parse_unsigned(name.substr(1), 16) : std::nullopt;
        auto event = raw ? Event{.encoding = {PERF_TYPE_RAW, {*raw}}}
                         : find_libpfm_event(std::string(name), libpfm_table(kind, processor_));
        if (!event) return std::nullopt;

        // libpfm4 knows the generic events too, under further names.
        for (const Event &generic : generic_events()) {
            if (generic.encoding.type != event->encoding.type) continue;
            event->pmu = generic.pmu;
            if (generic.encoding.config == event->encoding.config) event->unit = generic.unit;
        }
        if (event->encoding.type == PERF_TYPE_RAW) {
            event->pmu = core_name;
            if (core != nullptr) event->encoding.type = core->type;
        }
        return event;
    }

    // As in perf, a list's scale is for the event's own value, and formulas get the plain count.
    Event by_entry(const NamedEvent &named, const std::string &pmu) const {
        const auto sets_filter = [](const std::string &term) { return term.starts_with("filter_"); };
        if (!named.obstacle.empty() &&
            !(named.awaits_filter && std::ranges::any_of(modifiers_.terms, sets_filter))) {
            return {
                .pmu = pmu,
                .encoding = {PERF_TYPE_MAX},
                .description = named.description,
                .obstacle = Error(Fault::unsupported, named.obstacle,
                                  "give it as PMU/TERM=VALUE,.../, if the kernel has terms for all of it")};
        }
        Event event = by_terms(pmu, named.terms);
        event.description = named.description;
        if (!named.unit.empty()) event.unit = named.unit;
        if (named.scale != 1) {
            event.scale = named.scale;
            event.in_formulas = Event::InFormulas::unscaled;
        }
        return event;
    }

    // All instances of a PMU have the format and the aliases of the first.
    Event by_terms(std::string_view pmu_name, std::string_view terms) const {
        Event event{.pmu = std::string(pmu_name)};
        const auto instances = processor_.pmus.instances(pmu_name);
        if (instances.empty()) {
            event.obstacle = no_such_pmu(pmu_name, processor_);
            event.encoding.type = PERF_TYPE_MAX;
            return event;
        }
        event.encoding.type = instances.front().type;
        require_parameters(instances.front(), terms);
        for (const auto term : split(terms, ',')) apply_term(instances.front(), term, event);
        if (event.encoding.is_clock()) event.unit = "ns";
        return event;
    }

    Event finished(Event event, const CoreKind &kind) const {
        if (modifiers_.user || modifiers_.kernel) {
            event.encoding.user = modifiers_.user;
            event.encoding.kernel |= modifiers_.kernel;
            event.modes_are_chosen = true;
        } else if (!event.modes_are_chosen) {
            event.encoding.kernel = !event.is_hardware();
        }
        if (event.obstacle || (event.encoding.is_software() && modifiers_.terms.empty())) return event;

        const auto instances = processor_.pmus.instances(event.pmu);
        if (!instances.empty()) {
            for (const auto &term : modifiers_.terms) apply_term(instances.front(), term, event, true);
        } else if (!modifiers_.terms.empty() && event.encoding.type != PERF_TYPE_RAW) {
            throw Error(Fault::invalid,
                        "the generic event " + in_quotes(event.name) + " takes no such option",
                        "use the CPU's own name for the event; 'hwtally events' lists them");
        }
        if (!instances.empty() && !instances.front().is_core && !instances.front().cpumask.empty()) {
            share_over_instances(event, instances, processor_);
        } else if (kind.pmu() != nullptr && is_northbridge_event(event.encoding, kind.type())) {
            share_over_northbridges(event, processor_);
        } else if (processor_.is_hybrid() && event.is_hardware()) {
            // A generic event has no PMU of its own, and names the core's in the upper half of its config.
            if (instances.empty()) event.encoding.config[0] |= std::uint64_t{kind.pmu()->type} << 32;
            event.parts.push_back({kind.pmu()->name, event.encoding, processor_.node.cpus_of(*kind.pmu())});
        }
        return event;
    }

    const Processor &processor_;
    const Modifiers &modifiers_;
};

}  // namespace

LibpfmTable libpfm_table(const CoreKind &kind, const Processor &processor) {
    return {kind.type().libpfm, !processor.is_hypothetical && !processor.is_hybrid()};
}

Error no_core_pmu(const Node &node) {
    if (node.is_virtual()) {
        return {Fault::unsupported, "this virtual machine has no hardware counters (no core PMU)",
                "have its host pass the PMU on (QEMU: -cpu host,pmu=on), or measure on bare metal"};
    }
    return {
        Fault::unsupported, "this machine has no hardware counters (no core PMU)",
        "see 'dmesg | grep -i pmu': the kernel may be too old for this CPU, or this is a virtual machine"};
}

Event resolve_event(const std::string &name, const Processor &processor) {
    Modifiers modifiers;
    const std::string_view base = strip_modifiers(name, modifiers);
    auto event = resolve_any_spelling(base, modifiers, processor, [&](auto native, const Modifiers &own) {
        return Resolver(processor, own).resolve(native);
    });
    if (!event) throw unknown_event(base, processor);
    apply_likwid_options(*event, modifiers, processor);
    event->name = name;
    return std::move(*event);
}

std::vector<Event> named_events(const Processor &processor) {
    std::vector<Event> events = generic_events();
    std::set<std::string> listed;
    const auto add = [&](const std::string &name, const std::string &description) {
        if (listed.insert(event_key(name)).second)
            events.push_back({.name = name, .description = description});
    };
    for (const auto &name : processor.pmus.names()) {
        const Pmu pmu = processor.pmus.find(name).value_or(Pmu());
        for (const auto &[alias, meaning] : pmu.aliases) {
            add(formatted("{}/{}/", pmu.is_core ? name : Pmus::family_of(name), alias), meaning.terms);
        }
    }
    for (const auto &kind : processor.kinds) {
        for (const auto &[key, event] : kind->events())
            add(event.name, event.description.empty() ? event.terms : event.description);
        for (const Event &event : libpfm_event_names(libpfm_table(*kind, processor))) {
            add(event.name, event.description);
        }
    }
    return events;
}

}  // namespace hwtally::daemon
