#include "daemon/events/cpu_library.hpp"

#include <linux/perf_event.h>
#include <regex.h>

#include <algorithm>

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
bool cpu_id_matches(const std::string &cpu_id, const std::string &match, const std::string &place) {
    regex_t pattern;
    if (regcomp(&pattern, ("^(" + match + ")$").c_str(), REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0) {
        throw Error(Fault::invalid, place + ": match is no regular expression",
                    "write it like 'GenuineIntel-6-(3C|45)'");
    }
    const auto fits = [&](const std::string &id) {
        return regexec(&pattern, id.c_str(), 0, nullptr, 0) == 0;
    };
    const bool found =
        fits(cpu_id) || (std::ranges::count(cpu_id, '-') == 3 && fits(cpu_id.substr(0, cpu_id.rfind('-'))));
    regfree(&pattern);
    return found;
}

namespace {

bool has_soc(const Node &node, const std::string &soc) {
    const std::string folder = node.roots().sys + "/bus/soc/devices";
    return std::ranges::any_of(names_in(folder), [&](const auto &name) {
        return equal_ignoring_case(read_setting(formatted("{}/{}/soc_id", folder, name)), soc);
    });
}

// Recipes that name this CPU take the place of all others of their quantity.
void keep_recipes_for(const std::string &cpu_id, const Pmus &pmus, CpuType &type) {
    for (auto &[name, recipes] : type.quantities) {
        std::erase_if(recipes, [&](const Recipe &recipe) {
            return std::ranges::count(pmus.names(), recipe.unless_pmu) != 0 ||
                   (!recipe.match.empty() && !cpu_id_matches(cpu_id, recipe.match, type.name));
        });
        const auto is_general = [](const Recipe &recipe) { return recipe.match.empty(); };
        if (!std::ranges::all_of(recipes, is_general)) std::erase_if(recipes, is_general);
    }
}

Pmus hypothetical_pmus(const CpuType &type) {
    std::vector<Pmu> pmus;
    for (const auto &[name, described] : type.pmus) {
        Pmu &pmu = pmus.emplace_back(described);
        pmu.is_core = name == "cpu";
        pmu.name = pmu.is_core && !type.core_pmu.empty() ? type.core_pmu : name;
        pmu.type =
            PERF_TYPE_RAW + (pmu.is_core ? 0 : PERF_TYPE_MAX + static_cast<std::uint32_t>(pmus.size()));
        if (!pmu.is_core) pmu.cpumask = {0};
    }
    if (!type.pmus.contains("cpu")) pmus.push_back({"cpu", PERF_TYPE_RAW, true});
    return Pmus(pmus);
}

std::vector<std::string> descriptions_in(const std::string &folder) {
    std::vector<std::string> files = names_in(folder);
    std::erase_if(files, [](const std::string &file) { return !lowercase(file).ends_with(".toml"); });
    return files;
}

// The shipped files begin with their vendor's name.
bool is_of_other_vendor(const std::string &file, const std::string &cpu_id) {
    constexpr std::pair<const char *, const char *> vendors[] = {
        {"amd", "AuthenticAMD-"}, {"intel", "GenuineIntel-"}, {"arm", "Arm-"}};
    return std::ranges::any_of(vendors, [&](const auto &vendor) {
        return file.starts_with(vendor.first) && !cpu_id.starts_with(vendor.second);
    });
}

}  // namespace

CpuLibrary::CpuLibrary(const Node &node, std::string site_folder, bool reads_all)
    : node_(node), site_folder_(std::move(site_folder)) {
    const std::string folder = installed_path("share/hwtally/groups/cpus");
    std::vector<std::string> shipped = descriptions_in(folder);
    const std::vector<std::string> of_site = descriptions_in(site_folder_);
    // Parsing them is much of a private daemon's life. A site's type may be like any other.
    lacks_other_vendors_ = !reads_all && of_site.empty();
    if (lacks_other_vendors_)
        std::erase_if(shipped,
                      [&](const std::string &file) { return is_of_other_vendor(file, node.cpu_id()); });
    read_files(folder, shipped);
    shipped_ = descriptions_.size();
    read_files(site_folder_, of_site);
    // A fault in the site's files shows now, on every node, and not when a user meets it.
    for (std::size_t i = shipped_; i < descriptions_.size(); ++i) type_named(descriptions_[i].own.name);

    here_ = new_processor(node.pmus(), false);
    for (const Pmu &core : here_->pmus.cores()) add_kind(*here_, identify(&core), &core);
    if (here_->kinds.empty()) add_kind(*here_, identify(nullptr), nullptr);
}

void CpuLibrary::read_files(const std::string &folder, const std::vector<std::string> &files) {
    for (const std::string &file : files)
        std::ranges::move(read_cpu_descriptions(formatted("{}/{}", folder, file)),
                          std::back_inserter(descriptions_));
}

const CpuLibrary &CpuLibrary::whole() const {
    if (!lacks_other_vendors_) return *this;
    return *whole_.get([this] { return std::make_unique<CpuLibrary>(node_, site_folder_, true); });
}

void CpuLibrary::inherit(const std::string &name, CpuType &type, int depth) const {
    constexpr int deepest = 16;
    for (const CpuDescription &description : descriptions_) {
        if (!equal_ignoring_case(description.own.name, name)) continue;
        for (const std::string &parent : description.like) {
            const bool exists = std::ranges::any_of(
                descriptions_, [&](const auto &d) { return equal_ignoring_case(d.own.name, parent); });
            if (!exists || depth > deepest) {
                throw Error(
                    Fault::invalid,
                    formatted("{}: {} is like {}, which {}", description.place, name, in_quotes(parent),
                              exists ? "leads round in a circle" : "does not exist"),
                    "name another table of the site's files, or of share/hwtally/groups/cpus");
            }
            inherit(parent, type, depth + 1);
        }
        description.apply_to(type);
    }
}

CpuType CpuLibrary::type_named(const std::string &name) const {
    CpuType type{name};
    inherit("generic", type, 0);
    inherit(name, type, 0);
    return type;
}

// Both kinds of a hybrid CPU have its id. With one kind switched off, the kernel calls the other's PMU "cpu".
CpuType CpuLibrary::identify(const Pmu *core) const {
    const std::string &id = node_.cpu_id();
    std::vector<CpuType> types;
    std::set<std::string> refined;  // a chip's table goes before those of its cores
    for (auto description = descriptions_.rbegin(); description != descriptions_.rend(); ++description) {
        if (description->match.empty() || !cpu_id_matches(id, description->match, description->place))
            continue;
        if (!description->soc.empty() && !has_soc(node_, description->soc)) continue;
        const CpuType &type = types.emplace_back(type_named(description->own.name));
        if (description->soc.empty()) continue;
        std::ranges::remove_copy(type.lineage, std::inserter(refined, refined.end()), type.name);
    }
    std::erase_if(types, [&](const CpuType &type) { return refined.contains(type.name); });
    auto best = std::ranges::find(types, core == nullptr ? "" : core->name, &CpuType::core_pmu);
    if (node_.pmus().cores().size() <= 1 && (best == types.end() || !best->core_pmu.starts_with("cpu_"))) {
        best = std::ranges::find_if(types, [](const CpuType &type) { return type.core_pmu != "cpu_atom"; });
        if (best == types.end()) best = types.begin();
    }
    return best == types.end() ? type_named("generic") : std::move(*best);
}

std::unique_ptr<Processor> CpuLibrary::new_processor(Pmus pmus, bool is_hypothetical) const {
    auto processor = std::make_unique<Processor>(Processor{node_, std::move(pmus), is_hypothetical});
    processor->quantity_names = [this] {
        std::set<std::string> names;
        for (const CpuDescription &description : whole().descriptions_) {
            for (const auto &quantity : description.own.quantities) names.insert(quantity.first);
        }
        return names;
    };
    return processor;
}

// All codes of a shipped type were checked for it, in whichever table they stand.
std::set<std::string> CpuLibrary::borrowed_events(const CpuType &type) const {
    std::set<std::string> keys;
    for (const auto &entry : type.events) keys.insert(entry.first);
    for (std::size_t i = 0; i < descriptions_.size(); ++i) {
        const CpuType &own = descriptions_[i].own;
        if (!equal_ignoring_case(own.name, type.name)) continue;
        if (i < shipped_ && !descriptions_[i].match.empty()) return {};
        for (const auto &entry : own.events) keys.erase(entry.first);
    }
    return keys;
}

void CpuLibrary::add_kind(Processor &processor, CpuType type, const Pmu *core) const {
    keep_recipes_for(processor.is_hypothetical ? "" : node_.cpu_id(), processor.pmus, type);
    const std::string folder = formatted("{}/{}", site_folder_, type.name);
    auto borrowed = borrowed_events(type);
    processor.kinds.push_back(std::make_unique<CoreKind>(std::move(type), std::move(borrowed), core, folder));
}

const Processor &CpuLibrary::hypothetical(const std::string &arch) const {
    if (lacks_other_vendors_) return whole().hypothetical(arch);
    std::set<std::string> names{"generic"};
    for (const CpuDescription &description : descriptions_) {
        if (!description.match.empty()) names.insert(description.own.name);
    }
    const auto name =
        std::ranges::find_if(names, [&](const auto &known) { return equal_ignoring_case(known, arch); });
    if (name == names.end()) {
        throw Error(Fault::not_found, "there is no CPU type " + in_quotes(arch),
                    "choose one of " + joined({names.begin(), names.end()}, ", "));
    }
    return *hypothetical_.get(*name, [&] {
        CpuType type = type_named(*name);
        auto processor = new_processor(hypothetical_pmus(type), true);
        add_kind(*processor, std::move(type), &processor->pmus.cores().front());
        return processor;
    });
}

}  // namespace hwtally::daemon
