// The TOML files that describe CPUs.

#include <algorithm>
#include <cerrno>

#include "common/error.hpp"
#include "common/os/input_file.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/cpu_type.hpp"
#include "daemon/policy/toml.hpp"
#include "groups/likwid_counter.hpp"

namespace hwtally::daemon {
namespace {

class DescriptionReader {
  public:
    explicit DescriptionReader(std::string path) : path_(std::move(path)) {}

    CpuDescription read(std::string_view name, const toml::node &item) const {
        CpuDescription description{.place = place_of(item), .own = {std::string(name)}};
        CpuType &type = description.own;
        for (const auto &[written, value] : table(item)) {
            const std::string key = lowercase(written.str());
            if (key == "title") {
                type.title = text(value);
            } else if (key == "match") {
                description.match = text(value);
            } else if (key == "soc") {
                description.soc = text(value);
            } else if (key == "like") {
                for (const toml::node *parent : one_or_many(value)) description.like.push_back(text(*parent));
            } else if (key == "core_pmu") {
                type.core_pmu = text(value);
            } else if (key == "libpfm") {
                type.libpfm = text(value);
            } else if (key == "northbridge_events" && value.is_boolean()) {
                type.has_northbridge_events = value.value_or(false);
            } else if (key == "smt_erratum" && value.is_boolean()) {
                type.has_smt_erratum = value.value_or(false);
            } else if (key == "events" || key == "mislisted") {
                for (const auto &[event, code] : table(value))
                    (key == "events" ? type.events : type.mislisted)[event_key(event)] =
                        read_event(event, code);
            } else if (key == "quantities") {
                for (const auto &[quantity, recipes] : table(value)) {
                    type.quantities[likwid_event_name(quantity)] = read_recipes(recipes);
                }
            } else if (key == "pmus") {
                for (const auto &[pmu, facts] : table(value)) type.pmus[std::string(pmu)] = read_pmu(facts);
            } else {
                throw fault(
                    value, "unknown key " + in_quotes(key),
                    "use title, match, soc, like, core_pmu, libpfm, events, mislisted, quantities or pmus");
            }
        }
        return description;
    }

  private:
    std::string place_of(const toml::node &item) const {
        return formatted("{}:{}", path_, item.source().begin.line);
    }

    Error fault(const toml::node &item, const std::string &cause, const std::string &remedy) const {
        return Error(Fault::invalid, cause, remedy).at(place_of(item));
    }

    const toml::table &table(const toml::node &item) const {
        if (const toml::table *found = item.as_table()) return *found;
        throw fault(item, "a table is needed here", "see share/hwtally/groups/cpus for examples");
    }

    std::string text(const toml::node &item) const {
        if (const auto *found = item.as_string()) return found->get();
        throw fault(item, "the value is not text", "put it in double quotes");
    }

    static std::vector<const toml::node *> one_or_many(const toml::node &item) {
        if (!item.is_array()) return {&item};
        std::vector<const toml::node *> items;
        for (const toml::node &element : *item.as_array()) items.push_back(&element);
        return items;
    }

    NamedEvent read_event(std::string_view name, const toml::node &code) const {
        if (const auto *config = code.as_integer(); config != nullptr && config->get() >= 0) {
            return {std::string(name), "", formatted("config={:#x}", config->get())};
        }
        const std::string written = code.value_or(std::string());
        const auto parts = split(written, '/');
        if (parts.size() != 3 || parts[0].empty() || parts[1].empty() || !parts[2].empty()) {
            throw fault(code, in_quotes(name) + " has no valid encoding",
                        R"(give a number or "PMU/TERM=VALUE,.../", and put a name that has a dot in quotes)");
        }
        return {std::string(name), std::string(parts[0] == "cpu" ? "" : parts[0]), std::string(parts[1])};
    }

    Recipe::When read_condition(const toml::node &item) const {
        using enum Recipe::When;
        constexpr std::pair<std::string_view, Recipe::When> conditions[] = {{"smt", smt},
                                                                            {"no-smt", no_smt},
                                                                            {"nps1", nps1},
                                                                            {"multi-socket", multi_socket},
                                                                            {"threads", threads}};
        for (const auto &[name, condition] : conditions) {
            if (equal_ignoring_case(text(item), name)) return condition;
        }
        throw fault(item, "unknown condition " + in_quotes(text(item)),
                    "use smt, no-smt, nps1, multi-socket or threads");
    }

    std::vector<Recipe> read_recipes(const toml::node &item) const {
        std::vector<Recipe> recipes;
        for (const toml::node *written : one_or_many(item)) {
            Recipe &recipe = recipes.emplace_back();
            if (written->is_string()) {
                recipe.formula = text(*written);
                continue;
            }
            for (const auto &[spelled, value] : table(*written)) {
                const std::string key = lowercase(spelled);
                if (key == "when") {
                    recipe.when = read_condition(value);
                } else if (key == "match" || key == "unless_pmu") {
                    (key == "match" ? recipe.match : recipe.unless_pmu) = text(value);
                } else if (key == "is" || key == "note" || key == "lacks") {
                    (key == "is" ? recipe.formula : recipe.note) = text(value);
                } else {
                    throw fault(value, "unknown key " + in_quotes(key),
                                "use is, note, when, match and unless_pmu, or lacks");
                }
            }
        }
        return recipes;
    }

    Pmu read_pmu(const toml::node &item) const {
        Pmu pmu;
        PmuAlias common;
        for (const auto &[written, value] : table(item)) {
            const std::string key = lowercase(written);
            if (key == "unit") common.unit = text(value);
            if (key == "scale") common.scale = value.value_or(1.0);
            if (key == "remedy") pmu.remedy = text(value);
            if (key == "unit" || key == "scale" || key == "remedy") continue;
            if (key != "format" && key != "events") {
                throw fault(value, "unknown key " + in_quotes(key),
                            "use format, events, unit, scale or remedy");
            }
            for (const auto &[name, entry] : table(value)) {
                if (key == "events") {
                    pmu.aliases[std::string(name)].terms = text(entry);
                } else if (const auto field = PmuField::parse(text(entry))) {
                    pmu.fields[std::string(name)] = *field;
                } else {
                    throw fault(entry, "the format is not valid", R"(write it as sysfs does: "config:0-7")");
                }
            }
        }
        for (auto &[name, alias] : pmu.aliases) alias = {alias.terms, common.unit, common.scale};
        return pmu;
    }

    std::string path_;
};

template <typename Map>
void lay_over(Map &below, const Map &above) {
    for (const auto &[key, value] : above) below.insert_or_assign(key, value);
}

}  // namespace

std::string event_key(std::string_view name) {
    std::string key = lowercase(name);
    std::ranges::replace(key, ':', '.');
    return key;
}

void CpuDescription::apply_to(CpuType &type) const {
    for (const auto text : {&CpuType::title, &CpuType::core_pmu, &CpuType::libpfm}) {
        if (!(own.*text).empty()) type.*text = own.*text;
    }
    type.lineage.push_back(own.name);
    type.has_northbridge_events |= own.has_northbridge_events;
    type.has_smt_erratum |= own.has_smt_erratum;
    lay_over(type.events, own.events);
    lay_over(type.mislisted, own.mislisted);
    lay_over(type.quantities, own.quantities);
    for (const auto &[name, pmu] : own.pmus) {
        Pmu &merged = type.pmus[name];
        lay_over(merged.fields, pmu.fields);
        if (!pmu.remedy.empty()) merged.remedy = pmu.remedy;
        const PmuAlias earlier = merged.aliases.empty() ? PmuAlias() : merged.aliases.begin()->second;
        for (const auto &[alias, meaning] : pmu.aliases) {
            merged.aliases[alias] =
                meaning.unit.empty() ? PmuAlias{meaning.terms, earlier.unit, earlier.scale} : meaning;
        }
    }
}

std::vector<CpuDescription> read_cpu_descriptions(const std::string &path) {
    constexpr std::size_t largest_description = 16 << 20;
    const auto text = read_input_file(path, largest_description, "a description of CPUs", find_toml_comment);
    if (!text) {
        throw Error(Fault::invalid, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                    "check its permissions");
    }
    const DescriptionReader reader(path);
    std::vector<CpuDescription> descriptions;
    const char *remedy = "the file is TOML, in UTF-8; see share/hwtally/groups/cpus for examples";
    for (const auto &[name, item] : parse_toml(path, *text, remedy))
        descriptions.push_back(reader.read(name, item));
    return descriptions;
}

}  // namespace hwtally::daemon
