#include "daemon/events/likwid_events.hpp"

#include <algorithm>
#include <climits>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/event_names.hpp"
#include "daemon/events/generic_events.hpp"
#include "daemon/events/likwid_spellings.hpp"
#include "daemon/threads/cache.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::string_view raw_event = "GENERIC_EVENT";

using NamesBySpelling = std::multimap<std::string, std::string>;

// Listing a table takes milliseconds, and a group file asks for many names.
const NamesBySpelling &libpfm_spellings(const LibpfmTable &table) {
    static const Cache<std::pair<std::string, bool>, NamesBySpelling> listed;
    return listed.get({table.name, table.else_detected}, [&] {
        NamesBySpelling names;
        for (const Event &event : libpfm_event_names(table))
            names.emplace(likwid_event_name(event.name), event.name);
        return names;
    });
}

Event uncountable(Fault fault, const std::string &cause, const std::string &remedy) {
    return {.pmu = "cpu", .encoding = {PERF_TYPE_MAX}, .obstacle = Error(fault, cause, remedy)};
}

unsigned instance_number(const std::string &pmu) {
    const std::size_t start = std::min(Pmus::family_of(pmu).size() + 1, pmu.size());
    return static_cast<unsigned>(parse_unsigned(pmu.substr(start)).value_or(0));
}

// LIKWID numbers the boxes of each socket from 0; the kernel numbers some PMUs across the sockets.
void keep_one_box(Event &event, const LikwidCounter &counter, const LikwidUnit &unit) {
    if (!counter.box || event.parts.empty()) return;
    std::map<int, unsigned> first_of_socket;
    std::set<std::string> instances;
    for (const EventPart &part : event.parts) {
        unsigned &first = first_of_socket.try_emplace(part.home_cpu, UINT_MAX).first->second;
        first = std::min(first, instance_number(part.pmu));
        instances.insert(part.pmu);
    }
    const bool runs_across = first_of_socket.size() > 1 && instances.size() == event.parts.size();
    const bool is_regrouped = instances.size() == unit.boxes.size();
    std::erase_if(event.parts, [&](const EventPart &part) {
        const unsigned number =
            instance_number(part.pmu) - (runs_across ? first_of_socket[part.home_cpu] : 0);
        return (is_regrouped && number < unit.boxes.size() ? unit.boxes[number] : number) != *counter.box;
    });
    if (!event.parts.empty()) {
        event.encoding = event.parts.front().encoding;
        return;
    }
    event.obstacle = Error(Fault::unsupported, formatted("this machine has no such {}", counter.unit),
                           "leave it out; formulas take it as 0");
    event.in_formulas = Event::InFormulas::zero;
    event.note = formatted("this machine has fewer {} than the group lists; formulas take the rest as 0",
                           counter.unit);
}

class LikwidResolver {
  public:
    LikwidResolver(std::string_view name, const Modifiers &modifiers, const Processor &processor,
                   const NativeResolver &resolve_native)
        : name_(name), modifiers_(modifiers), processor_(processor), resolve_native_(resolve_native) {}

    std::optional<Event> in_core() const {
        if (equal_ignoring_case(name_, raw_event)) return raw("r0");
        auto event = mapped_in_core();
        if (!event && (modifiers_.counter || contains(name_, "_"))) throw not_mapped("", "");
        return event;
    }

    std::optional<Event> mapped_in_core() const {
        for (const auto &kind : processor_.kinds) {
            if (const auto *spelling = find_likwid_spelling(kind->type(), name_)) return spelled(*spelling);
        }
        return by_rule(name_, "");
    }

    Event in_unit(const LikwidCounter &counter) const {
        const CpuType &type = processor_.kinds.front()->type();
        const LikwidUnit *unit = find_likwid_unit(type, counter.unit);
        if (unit == nullptr) {
            throw Error(
                Fault::not_found,
                formatted("LIKWID's counters {} are not known for this CPU ({})", counter.unit, type.name),
                "name the event as PMU/TERM=VALUE/; 'hwtally events' lists the PMUs");
        }
        std::optional<Event> event;
        if (equal_ignoring_case(name_, raw_event)) {
            event = raw(unit->pmu + "/event=0/");
        } else if (const auto *spelling =
                       find_likwid_spelling(type, formatted("{}.{}", counter.unit, name_))) {
            event = spelled(*spelling);
        } else {
            event = by_rule(unit->prefix + std::string(name_), unit->pmu);
            if (!event) event = by_rule(name_, unit->pmu);
        }
        if (!event) throw not_mapped(counter.unit + ".", unit->pmu, unit->prefix);
        keep_one_box(*event, counter, *unit);
        return std::move(*event);
    }

  private:
    Event native(std::string_view target) const {
        Modifiers modifiers;
        const std::string_view base = strip_modifiers(target, modifiers);
        modifiers.user |= modifiers_.user;
        modifiers.kernel |= modifiers_.kernel;
        modifiers.terms.insert(modifiers.terms.end(), modifiers_.terms.begin(), modifiers_.terms.end());
        if (auto event = resolve_native_(base, modifiers)) return std::move(*event);
        throw not_mapped("", "");
    }

    Event raw(const std::string &blank) const {
        if (std::ranges::none_of(modifiers_.terms,
                                 [](const auto &term) { return term.starts_with("event="); })) {
            throw Error(Fault::invalid, "GENERIC_EVENT has no code",
                        "write it like GENERIC_EVENT:PMC0:CONFIG=0xC0:UMASK=0x0");
        }
        return native(blank);
    }

    Event spelled(const LikwidSpelling &spelling) const {
        for (const auto option : words(spelling.needs)) {
            if (modifiers_.options.contains(std::string(option))) continue;
            throw Error(Fault::invalid, formatted("{} counts nothing without the option {}", name_, option),
                        formatted("add :{}=VALUE after its counter", option));
        }
        Event event;
        try {
            event = spelling.event.empty()
                        ? uncountable(Fault::unsupported, spelling.note, formatted("leave {} out", name_))
                        : native(spelling.event);
        } catch (const Error &error) {
            // The kernel lists only the energy domains that the machine has.
            if (error.fault() != Fault::not_found || !spelling.event.starts_with("power")) throw;
            return uncountable(Fault::unsupported, error.what(), error.remedy());
        }
        if (!spelling.event.empty() && !spelling.note.empty())
            event.note = formatted("{}: {}", name_, spelling.note);
        if (spelling.in_formulas == "0") event.in_formulas = Event::InFormulas::zero;
        if (spelling.in_formulas == "share") event.in_formulas = Event::InFormulas::share_of_slots;
        return event;
    }

    // LIKWID writes '_' where the vendors have '.' and libpfm4 has ':'. The CPU's own table comes first.
    std::optional<Event> by_rule(std::string_view name, const std::string &pmu) const {
        const std::string wanted = likwid_event_name(name);
        std::vector<std::string> fitting;
        const auto take_fitting = [&](const NamesBySpelling &names) {
            for (auto [match, end] = names.equal_range(wanted); match != end; ++match)
                fitting.push_back(match->second);
        };
        take_fitting(own_names(pmu));
        if (fitting.empty() && pmu.empty()) {
            for (const auto &kind : processor_.kinds)
                take_fitting(libpfm_spellings(libpfm_table(*kind, processor_)));
        }
        std::optional<Event> found;
        for (const std::string &known : fitting) {
            Event event = native(known);
            if (found && found->encoding != event.encoding) return std::nullopt;
            found = std::move(event);
        }
        return found;
    }

    // Of that PMU, or of the cores' if it is empty.
    NamesBySpelling own_names(const std::string &pmu) const {
        NamesBySpelling names;
        for (const auto &kind : processor_.kinds) {
            for (const auto &[key, event] : kind->events()) {
                if (event.pmu == pmu) names.emplace(likwid_event_name(event.name), event.name);
            }
        }
        return names;
    }

    UnknownEvent not_mapped(const std::string &key_start, const std::string &pmu,
                            const std::string &prefix = "") const {
        std::set<std::string> known;
        for (const auto &[spelled, name] : own_names(pmu))
            known.insert(spelled.substr(spelled.starts_with(prefix) ? prefix.size() : 0));
        if (pmu.empty()) {
            const auto table = libpfm_table(*processor_.kinds.front(), processor_);
            for (const auto &entry : libpfm_spellings(table)) known.insert(entry.first);
        }
        for (const std::string &key : likwid_spelling_keys(processor_.kinds.front()->type())) {
            if (key.starts_with(key_start) && !contains(key.substr(key_start.size()), "."))
                known.insert(key.substr(key_start.size()));
        }
        if (pmu.empty()) {
            std::vector<std::string> generic;
            for (const Event &event : generic_events()) generic.push_back(event.name);
            if (const auto nearest = nearest_names(name_, generic); !nearest.empty())
                return {name_, nearest, ""};
        }
        return {name_, nearest_spellings(likwid_event_name(name_), known),
                "'hwtally events' lists the names, and GENERIC_EVENT takes any code"};
    }

    // Those that differ by a slip, or else those that begin with most of the same words.
    static std::vector<std::string> nearest_spellings(const std::string &name,
                                                      const std::set<std::string> &known) {
        auto nearest = nearest_names(name, {known.begin(), known.end()});
        for (auto end = name.size(); nearest.empty() && end != std::string::npos && end > 0;
             end = name.rfind('_', end - 1)) {
            for (const std::string &other : known) {
                if (other.starts_with(name.substr(0, end) + "_") && nearest.size() < 3)
                    nearest.push_back(other);
            }
        }
        return nearest;
    }

    std::string_view name_;
    const Modifiers &modifiers_;
    const Processor &processor_;
    const NativeResolver &resolve_native_;
};

}  // namespace

std::optional<Event> resolve_any_spelling(std::string_view name, const Modifiers &modifiers,
                                          const Processor &processor, const NativeResolver &resolve_native) {
    const LikwidResolver likwid(name, modifiers, processor, resolve_native);
    // A group file may well call a software event UBOX0.
    if (modifiers.counter && !modifiers.counter->unit.empty() && !find_generic_event(name))
        return likwid.in_unit(*modifiers.counter);
    if (name.find_first_of(".:-") != std::string_view::npos) return resolve_native(name, modifiers);
    try {
        if (auto event = resolve_native(name, modifiers)) return event;
    } catch (const Error &) {
        // RS_EMPTY is LIKWID's RS.EMPTY, though libpfm4 has an event of that name which needs a unit mask.
        if (auto event = likwid.mapped_in_core()) return event;
        throw;
    }
    return likwid.in_core();
}

}  // namespace hwtally::daemon
