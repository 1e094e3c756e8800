#include "daemon/policy/configuration.hpp"

#include <algorithm>
#include <functional>
#include <sstream>

#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/toml.hpp"

namespace hwtally::daemon {
namespace {

using Setter = std::function<void(const toml::node &)>;
using Setters = std::map<std::string, Setter>;

void require_setting(bool is_valid, const std::string &remedy) {
    if (!is_valid) throw Error(Fault::invalid, "the value is not valid", remedy);
}

std::int64_t number_of(const toml::node &value, std::int64_t least = 1, std::int64_t most = 1'000'000'000) {
    const std::int64_t number = value.value_exact<std::int64_t>().value_or(0);
    require_setting(number >= least && number <= most, formatted("give a number from {} to {}", least, most));
    return number;
}

std::string text_of(const toml::node &value) {
    if (const auto text = value.value_exact<std::string>()) return *text;
    throw Error(Fault::invalid, "the value is not text", "put it in double quotes");
}

std::vector<std::string> texts_of(const toml::node &value, const std::string &example) {
    if (!value.is_array()) throw Error(Fault::invalid, "the value is not a list", "write it as " + example);
    std::vector<std::string> texts;
    for (const auto &entry : *value.as_array()) texts.push_back(text_of(entry));
    return texts;
}

// A number, or a duration in the field's unit; with the least and the most, where those are not the usual.
template <typename Field>
Setter number_into(Field &field, auto... range) {
    return [&field, range...](const toml::node &value) { field = Field(number_of(value, range...)); };
}

Setter kibibytes_into(std::uint64_t &bytes) {
    return [&bytes](const toml::node &value) { bytes = number_of(value) << 10; };
}

Setter truth_into(bool &field) {
    return [&field](const toml::node &value) {
        require_setting(value.is_boolean(), "write true or false");
        field = value.value_or(false);
    };
}

Setters job_setters(JobSettings &jobs) {
    const auto groups = [&](const toml::node &value) {
        jobs.groups = texts_of(value, R"(["CPI", "MEM"])");
        require_setting(
            !jobs.groups.empty() && jobs.groups.size() <= JobSettings::most_groups &&
                std::ranges::count(jobs.groups, "") == 0,
            formatted("name 1 to {} groups, or set jobs.count = false", JobSettings::most_groups));
    };
    const auto units = [&](const toml::node &value) {
        jobs.units = texts_of(value, R"(["solver@*.service"])");
        require_setting(jobs.units.size() <= 256, "give at most 256 patterns");
        for (const std::string &pattern : jobs.units) {
            require_setting(
                pattern.ends_with(".service") || pattern.ends_with(".scope") || pattern.ends_with('*'),
                "end each pattern in .service, .scope or *");
        }
    };
    const auto system_cpus = [&](const toml::node &value) {
        const auto cpus = parse_range_list(trimmed(text_of(value)));
        require_setting(cpus.has_value(), R"(write it as "0-1,64-65")");
        jobs.system_cpus = cpus.value_or(std::vector<int>());
        std::ranges::sort(jobs.system_cpus);
    };
    const auto spool = [&](const toml::node &value) {
        jobs.spool = text_of(value);
        require_setting(jobs.spool.empty() || jobs.spool.starts_with('/'), "give an absolute path");
    };
    const auto node_name = [&](const toml::node &value) {
        jobs.node_name = text_of(value);
        require_setting(expand_node_list(jobs.node_name).size() <= 1 && !contains(jobs.node_name, "["),
                        "give the name of one node");
    };
    return {{"jobs.count", truth_into(jobs.counts)},
            {"jobs.groups", groups},
            {"jobs.units", units},
            {"jobs.period_ms", number_into(jobs.period, 10, 3'600'000)},
            {"jobs.system_cpus", system_cpus},
            {"jobs.descriptors", number_into(jobs.descriptors)},
            {"jobs.samples", number_into(jobs.samples, 2, 4096)},
            {"jobs.keep_days", number_into(jobs.retention.days)},
            {"jobs.keep_samples_days", number_into(jobs.retention.series_days)},
            {"jobs.user_kib", kibibytes_into(jobs.retention.user_bytes)},
            {"jobs.total_kib", kibibytes_into(jobs.retention.total_bytes)},
            {"jobs.spool", spool},
            {"jobs.index", truth_into(jobs.keeps_index)},
            {"jobs.spool_days", number_into(jobs.spool_days)},
            {"jobs.node_name", node_name}};
}

Setters setters_of(Configuration &target) {
    Setters setters{
        {"quotas.requests_per_second", number_into(target.quotas.requests_per_second)},
        {"sessions.shortest_period_us", number_into(target.shortest_period)},
        {"sessions.energy_period_ms", number_into(target.energy_period)},
        {"calibrations.user_kib", kibibytes_into(target.calibrations.user_bytes)},
        {"calibrations.total_kib", kibibytes_into(target.calibrations.total_bytes)},
        {"markers.revocable", truth_into(target.markers_are_revocable)},
        {"registers.enabled", truth_into(target.registers.is_enabled)},
        {"registers.usual_lease_s", number_into(target.registers.usual_lease)},
        {"registers.longest_lease_s", number_into(target.registers.longest_lease)},
        {"groups.site_folder", [&](const toml::node &value) { target.site_groups = text_of(value); }}};
    setters.merge(job_setters(target.jobs));
    for (std::size_t i = 0; i < right_names.size(); ++i) {
        setters[formatted("rights.{}", right_names[i])] = [&target, i](const toml::node &value) {
            Holders holders;
            for (const auto &entry : texts_of(value, R"(["group:hwtally", "user:1000"])")) holders.add(entry);
            target.policy.set(static_cast<Right>(i), holders);
        };
    }
    for (std::size_t i = 0; i < resource_names.size(); ++i)
        setters[formatted("quotas.{}", resource_names[i])] = number_into(target.quotas.most.at(i));
    return setters;
}

std::string as_written(const toml::node &value) {
    std::ostringstream text;
    text << toml::toml_formatter(value);
    return text.str();
}

void apply_table(const std::string &path, const std::string &prefix, const toml::table &table,
                 const Setters &setters, std::map<std::string, std::string> &seen) {
    for (const auto &[key, value] : table) {
        const std::string name = prefix + lowercase(key.str());
        const std::string place = formatted("{}:{}: {}", path, key.source().begin.line, printable(name));
        const auto setter = setters.find(name);
        if (setter == setters.end() && value.is_table()) {
            apply_table(path, name + ".", *value.as_table(), setters, seen);
            continue;
        }
        if (setter == setters.end()) {
            std::vector<std::string> known;
            for (const auto &entry : setters) known.push_back(entry.first);
            const auto nearest = nearest_names(name, known);
            throw Error(Fault::invalid, place + ": no such setting",
                        "use one of " + joined(nearest.empty() ? known : nearest, ", "));
        }
        if (!seen.emplace(name, as_written(value)).second)
            throw Error(Fault::invalid, place + ": set twice", "remove one");
        try {
            setter->second(value);
        } catch (const Error &error) {
            throw error.at(place);
        }
    }
}

}  // namespace

void Configuration::apply(const std::string &path, std::string_view text) {
    const char *remedy = "the file is TOML, in UTF-8; share/hwtally/accessd.toml is an example";
    apply_table(path, "", parse_toml(path, text, remedy), setters_of(*this), written);
    if (jobs.keeps_index && jobs.spool.empty())
        throw Error(Fault::invalid, path + ": jobs.index has no spool to read", "set jobs.spool too");
    if (registers.is_enabled && !written.contains("rights.tune"))
        policy.set(Right::tune, Holders::default_group("hwtally-tune"));
}

std::vector<std::string> Configuration::differences_from(const Configuration &other) const {
    std::vector<std::pair<std::string, std::string>> settings;
    std::ranges::set_symmetric_difference(written, other.written, std::back_inserter(settings));
    std::vector<std::string> names;
    for (const auto &[name, value] : settings) {
        if (names.empty() || names.back() != name) names.push_back(name);
    }
    return names;
}

}  // namespace hwtally::daemon
