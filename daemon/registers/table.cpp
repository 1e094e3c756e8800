#include "daemon/registers/table.hpp"

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/events/cpu_library.hpp"
#include "daemon/policy/toml.hpp"

namespace hwtally::daemon {
namespace {

using TomlView = toml::node_view<const toml::node>;

constexpr const char *table_remedy = "install hwtally's register tables again";

Error damaged_table(const std::string &place, std::string_view cause) {
    return {Fault::invalid, formatted("{}: {}", place, cause), table_remedy};
}

class TableReader {
  public:
    TableReader(std::string path, const toml::table &file) : path_(std::move(path)), file_(file) {}

    RegisterTable read(std::string_view model) {
        table_.model = model;
        add_part(model, 0);
        if (!counters_.empty()) table_.counters = read_counters(TomlView(counters_));
        return std::move(table_);
    }

  private:
    void add_part(std::string_view name, int depth) {
        const TomlView part = file_[name];
        if (!part.is_table() || depth > 8) throw damaged_table(path_, in_quotes(name) + " can't be resolved");
        for (const toml::node &parent : list(part["like"])) add_part(parent.value_or(""), depth + 1);
        for (const toml::node &msr : list(part["msrs"])) table_.msrs.push_back(read_msr(TomlView(msr)));
        for (const auto &[key, value] : entries(part["counters"])) counters_.insert_or_assign(key, value);
    }

    static const toml::array &list(TomlView view) {
        static const toml::array none;
        return view.is_array() ? *view.as_array() : none;
    }

    static const toml::table &entries(TomlView view) {
        static const toml::table none;
        return view.is_table() ? *view.as_table() : none;
    }

    template <typename Value>
    Value required(TomlView table, std::string_view key) const {
        if (const auto value = table[key].value<Value>()) return *value;
        throw damaged_table(path_, formatted("the model {} lacks a valid {}", table_.model, key));
    }

    std::optional<CpuidBit> read_cpuid_bit(TomlView view) const {
        if (!view) return std::nullopt;
        return CpuidBit{required<std::uint32_t>(view, "leaf"), required<int>(view, "eax_bit") & 31};
    }

    std::string scope_file(TomlView msr) const {
        const auto scope = required<std::string>(msr, "scope");
        if (scope == "core") return "topology/thread_siblings_list";
        if (scope == "l2") return "cache/index2/shared_cpu_list";
        if (scope == "die") return "topology/die_cpus_list";
        if (scope == "socket") return "topology/core_siblings_list";
        throw damaged_table(path_, "there is no scope " + in_quotes(scope));
    }

    Msr read_msr(TomlView view) const {
        Msr msr{.name = required<std::string>(view, "name"),
                .address = required<std::uint32_t>(view, "address"),
                .scope_file = scope_file(view),
                .writable = view["writable"].value_or(std::uint64_t{0}),
                .not_on = view["not_on"].value_or(""),
                .needs_cpuid = read_cpuid_bit(view["needs_cpuid"]),
                .on_needs_cpuid = read_cpuid_bit(view["on_needs_cpuid"]),
                .code = view["code"].value_or(std::uint64_t{0}),
                .exponent = view["exponent"].value<int>()};
        for (const std::string_view meaning : {"on", "off", "supported", "unsupported"}) {
            for (const auto &[name, bit] : entries(view[meaning])) {
                msr.features.push_back({std::string(name.str()), required<std::string>(file_["titles"], name),
                                        std::uint64_t{1} << (required<int>(view[meaning], name) & 63),
                                        meaning == "off" || meaning == "unsupported",
                                        meaning.ends_with("supported")});
            }
        }
        std::ranges::sort(msr.features, {}, &FeatureBit::mask);
        const auto event = split(view["energy"].value_or(std::string_view()), '/');
        if (event.size() == 2) std::tie(msr.energy_pmu, msr.energy_alias) = std::pair(event[0], event[1]);
        return msr;
    }

    RegisterRow read_row(TomlView view) const {
        return {required<std::uint32_t>(view, "address"), required<std::uint32_t>(view, "step")};
    }

    CounterUnits read_counters(TomlView view) const {
        CounterUnits units{.pmu = {required<std::string>(view, "pmu")},
                           .count = required<int>(view, "count"),
                           .width = required<int>(view, "width"),
                           .control = read_row(view["control"]),
                           .control_mask = required<std::uint64_t>(view["control"], "writable"),
                           .enable = required<std::uint64_t>(view["control"], "enable"),
                           .counter = read_row(view["counter"]),
                           .switches = view["switches"].value_or(0U),
                           .freeze = view["freeze"]["address"].value_or(0U),
                           .freeze_mask = view["freeze"]["writable"].value_or(std::uint64_t{0})};
        for (const auto &[name, format] : entries(view["format"]))
            units.pmu.fields[std::string(name)] = PmuField::parse(format.value_or("")).value_or(PmuField());
        for (const auto &[name, terms] : entries(view["events"])) {
            units.pmu.aliases[std::string(name)] = {terms.value_or(""), view["unit"].value_or(""),
                                                    view["scale"].value_or(1.0)};
        }
        for (const toml::node &device : list(view["devices"]))
            units.devices.emplace_back(device.value_or(""));
        if (!units.is_pci()) return units;
        const TomlView sockets = view["sockets"];
        units.socket_device = required<std::string>(sockets, "device");
        units.node_register = required<std::uint32_t>(sockets, "node");
        units.groups_register = required<std::uint32_t>(sockets, "groups");
        units.has_buses_below = required<std::string>(sockets, "buses") == "below";
        return units;
    }

    const std::string path_;
    const toml::table &file_;
    RegisterTable table_;
    toml::table counters_;
};

}  // namespace

const Msr *RegisterTable::find(std::string_view name) const {
    const auto found = std::ranges::find(msrs, name, &Msr::name);
    return found == msrs.end() ? nullptr : &*found;
}

std::uint64_t RegisterTable::writable_bits(bool is_pci, std::uint32_t address) const {
    std::uint64_t bits = 0;
    for (const Msr &msr : msrs) {
        if (!is_pci && msr.address == address) bits |= msr.writable;
    }
    if (!counters || counters->is_pci() != is_pci) return bits;
    for (int i = 0; i < counters->count; ++i) {
        if (address == counters->control.at(i)) bits |= counters->control_mask;
        if (address == counters->switches) bits |= std::uint64_t{1} << i;
    }
    return address == counters->freeze ? bits | counters->freeze_mask : bits;
}

RegisterTable read_register_table(const std::string &cpu_id) {
    const std::string folder = installed_path("share/hwtally/registers");
    const auto names = list_folder(folder);
    if (!names) throw damaged_table(folder, errno_text(errno));
    for (const std::string &name : *names) {
        if (!name.ends_with(".toml")) continue;
        const std::string path = formatted("{}/{}", folder, name);
        const auto text = read_file(path);
        if (!text) throw damaged_table(path, errno_text(errno));
        const toml::table file = parse_toml(path, *text, table_remedy);
        for (const auto &[model, part] : file) {
            const auto match = TomlView(part)["match"].value<std::string>();
            if (match && cpu_id_matches(cpu_id, *match, path)) return TableReader(path, file).read(model);
        }
    }
    return {};
}

}  // namespace hwtally::daemon
