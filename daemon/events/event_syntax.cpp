#include "daemon/events/event_syntax.hpp"

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

// LIKWID's options, and the format fields that they set. '=' marks those that take a value.
constexpr std::pair<std::string_view, std::string_view> likwid_options[] = {{"edgedetect", "edge"},
                                                                            {"invert", "inv"},
                                                                            {"anythread", "any"},
                                                                            {"in_trans", "in_tx"},
                                                                            {"in_trans_aborted", "in_tx_cp"},
                                                                            {"occ_edgedetect", "occ_edge"},
                                                                            {"occ_invert", "occ_invert"},
                                                                            {"threshold=", "cmask="},
                                                                            {"config=", "event="},
                                                                            {"umask=", "umask="},
                                                                            {"state=", "filter_state="},
                                                                            {"nid=", "filter_nid="},
                                                                            {"occupancy=", "occ_sel="}};
constexpr std::string_view likwid_options_by_cpu =
    "opcode match0 match1 match2 match3 mask0 mask1 mask2 mask3";
// The kernel does not offer these, or not with LIKWID's meaning.
constexpr std::string_view refused_likwid_options = "tid cid slice occ_filter perf_pid perf_flags";

// perf's modes, and LIKWID's counters and options.
bool take_modifier(std::string_view text, Modifiers &modifiers) {
    const std::string word = lowercase(text);
    if (word == "u" || word == "k" || word == "uk" || word == "ku" || word == "kernel") {
        modifiers.user |= word != "k";
        modifiers.kernel |= word != "u";
        return true;
    }
    if (auto counter = LikwidCounter::parse(text); counter && !modifiers.counter) {
        modifiers.counter = std::move(counter);
        return true;
    }
    for (const auto &[option, field] : likwid_options) {
        if (option.ends_with('=') ? !word.starts_with(option) : word != option) continue;
        const std::string digits = word.substr(option.size());  // hexadecimal, with or without 0x
        const bool lacks_prefix = option.ends_with('=') && !digits.starts_with("0x");
        modifiers.terms.push_back(formatted("{}{}{}", field, lacks_prefix ? "0x" : "", digits));
        return true;
    }
    for (const auto option : words(likwid_options_by_cpu)) {
        if (!word.starts_with(formatted("{}=", option))) continue;
        const std::string digits = word.substr(option.size() + 1);
        const auto value = parse_unsigned(digits.substr(digits.starts_with("0x") ? 2 : 0), 16);
        if (!value) {
            throw Error(Fault::invalid, formatted("the value in {} is no number", in_quotes(text)),
                        "write it in hexadecimal, as in OPCODE=0x182");
        }
        modifiers.options.try_emplace(likwid_event_name(option), *value);
        return true;
    }
    for (const auto option : words(refused_likwid_options)) {
        if (!word.starts_with(formatted("{}=", option))) continue;
        throw Error(Fault::unsupported, formatted("LIKWID's option {} is not supported", in_quotes(text)),
                    "give the kernel's fields, as in PMU/event=CODE,FIELD=VALUE/");
    }
    return false;
}

}  // namespace

UnknownEvent::UnknownEvent(std::string_view name, const std::vector<std::string> &nearest,
                           const std::string &hint)
    : Error(Fault::not_found, "unknown event " + in_quotes(name),
            nearest.empty() ? hint : "did you mean " + joined(nearest, " or ") + "?"),
      has_suggestion(!nearest.empty()) {}

std::string_view strip_modifiers(std::string_view name, Modifiers &modifiers) {
    for (auto end = name.find_last_of(":/"); end != std::string_view::npos; end = name.find_last_of(":/")) {
        const bool opens_terms = name[end] == '/' && end == name.find('/');
        if (opens_terms || !take_modifier(name.substr(end + 1), modifiers)) break;
        name = name.substr(0, name[end] == '/' ? end + 1 : end);
    }
    return name;
}

void apply_term(const Pmu &pmu, std::string_view term, Event &event, bool inside_alias) {
    const auto equals = term.find('=');
    const std::string key = lowercase(trimmed(term.substr(0, equals)));
    for (const auto &[name, alias] : pmu.aliases) {
        if (inside_alias || equals != std::string_view::npos || !equal_ignoring_case(name, key)) continue;
        for (const auto part : split(alias.terms, ',')) {
            if (!part.ends_with("=?")) apply_term(pmu, part, event, true);  // else it is the user's to give
        }
        event.unit = alias.unit;
        event.scale = alias.scale;
        return;
    }
    const auto named = pmu.fields.find(key == "cmask" && !pmu.fields.contains(key) ? "thresh" : key);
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
    if (value && field->store(*value, event.encoding.config)) return;
    const Error error(
        Fault::invalid, formatted("the value in {} does not fit", in_quotes(term)),
        formatted("give a decimal or 0x number of at most {} bits", __builtin_popcountll(field->mask)));
    if (!value) throw Error(error);
    throw FieldTooNarrow(error, pmu.name);
}

}  // namespace hwtally::daemon
