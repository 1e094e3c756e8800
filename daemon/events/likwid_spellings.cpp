#include "daemon/events/likwid_spellings.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/text.hpp"
#include "daemon/policy/toml.hpp"

namespace hwtally::daemon {
namespace {

std::vector<unsigned> numbers_in(toml::node_view<const toml::node> list) {
    std::vector<unsigned> numbers;
    for (std::size_t i = 0; list[i]; ++i) numbers.push_back(list[i].value_or(0U));
    return numbers;
}

// All are by the name of a table of CPU descriptions, and then by key.
struct LikwidTables {
    template <typename Entry>
    using ByTable = std::map<std::string, std::map<std::string, Entry>>;
    ByTable<LikwidSpelling> spellings;
    ByTable<LikwidUnit> units;
    ByTable<LikwidOption> options;

    void add(const std::string &table, const std::string &key, const toml::node &item) {
        const toml::node_view fields(item);
        if (const auto bits = PmuField::parse(fields["bits"].value_or(""))) {
            options[table][key] = {*bits, fields["with"].value_or(std::uint64_t{0}),
                                   numbers_in(fields["codes"]), fields["elsewhere"].value_or("")};
        } else if (fields["pmu"]) {
            units[table][key] = {fields["pmu"].value_or(""), fields["prefix"].value_or(""),
                                 numbers_in(fields["boxes"])};
        } else {
            spellings[table][key] = {fields["is"].value_or(fields.value_or(std::string())),
                                     fields["note"].value_or(fields["lacks"].value_or(std::string())),
                                     fields["in_formulas"].value_or(""), fields["needs"].value_or("")};
        }
    }
};

LikwidTables read_likwid_tables() {
    const std::string path = installed_path("share/hwtally/groups/likwid/events.toml");
    const auto damaged = [&] { return Error(Fault::system, "can't read " + path, "install hwtally again"); };
    const auto text = read_file(path);
    if (!text) throw damaged();
    LikwidTables tables;
    for (const auto &[name, table] : parse_toml(path, *text, damaged().remedy())) {
        if (!table.is_table()) throw damaged();
        for (const auto &[key, item] : *table.as_table())
            tables.add(std::string(name), std::string(key), item);
    }
    return tables;
}

const LikwidTables &likwid_tables() {
    static const LikwidTables tables = read_likwid_tables();
    return tables;
}

template <typename Entry>
const Entry *find_in_lineage(const LikwidTables::ByTable<Entry> &tables, const CpuType &type,
                             std::string_view key) {
    const Entry *latest = nullptr;
    for (const std::string &name : type.lineage) {
        const auto table = tables.find(name);
        if (table == tables.end()) continue;
        for (const auto &[known, entry] : table->second) {
            if (equal_ignoring_case(known, key)) latest = &entry;
        }
    }
    return latest;
}

}  // namespace

const LikwidSpelling *find_likwid_spelling(const CpuType &type, std::string_view key) {
    return find_in_lineage(likwid_tables().spellings, type, key);
}

const LikwidUnit *find_likwid_unit(const CpuType &type, std::string_view unit) {
    return find_in_lineage(likwid_tables().units, type, unit);
}

const LikwidOption *find_likwid_option(const CpuType &type, std::string_view key) {
    return find_in_lineage(likwid_tables().options, type, key);
}

std::vector<std::string> likwid_spelling_keys(const CpuType &type) {
    std::vector<std::string> keys;
    for (const auto &[name, table] : likwid_tables().spellings) {
        if (std::ranges::count(type.lineage, name) == 0) continue;
        for (const auto &entry : table) keys.push_back(entry.first);
    }
    return keys;
}

}  // namespace hwtally::daemon
