#include "groups/search_path.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "common/error.hpp"
#include "common/os/cpu_info.hpp"
#include "common/os/environment.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/group_file.hpp"
#include "groups/likwid_cpus.hpp"

namespace hwtally {

std::vector<std::string> SearchPath::users_folders(std::string_view likwid_cpu) {
    const std::string home = environment_variable("HOME"),
                      listed = environment_variable("HWTALLY_GROUP_PATH");
    std::vector<std::string> folders;
    for (const auto folder : split(listed, ':')) {
        if (!folder.empty()) folders.emplace_back(folder);
    }
    if (const std::string configuration = environment_variable("XDG_CONFIG_HOME"); !configuration.empty()) {
        folders.push_back(formatted("{}/hwtally/groups", configuration));
    } else if (!home.empty()) {
        folders.push_back(formatted("{}/.config/hwtally/groups", home));
    }
    if (const std::string root = formatted("{}/.likwid/groups/", home);
        !home.empty() && access(root.c_str(), F_OK) == 0) {
        if (likwid_cpu.empty()) likwid_cpu = likwid_cpu_with_id(cpu_id_of(first_cpu_info())).short_name;
        folders.push_back(root + std::string(likwid_cpu));
    }
    return folders;
}

SearchPath SearchPath::of_node(std::string_view site_folder, std::string_view type_folder) {
    const std::string shipped = installed_path("share/hwtally/groups");
    return SearchPath(
        {std::string(type_folder), std::string(site_folder), shipped + "/generic", shipped + "/portable"});
}

std::map<std::string, std::string> SearchPath::list() const {
    std::map<std::string, std::string> paths;
    for (const auto &folder : folders_) {
        const auto files = list_folder(folder);
        // Or another folder's group would stand in for one of this.
        if (!files && (errno == EMFILE || errno == ENFILE)) {
            throw Error(Fault::exhausted,
                        formatted("can't list {}: {}", in_quotes(folder), errno_text(errno)),
                        "try again later, or raise the limit (ulimit -n)");
        }
        for (const auto &file : files.value_or(std::vector<std::string>())) {
            const std::string name = group_name_of(file);
            const auto hides = [&](const auto &earlier) { return equal_ignoring_case(earlier.first, name); };
            if (name != file && std::none_of(paths.begin(), paths.end(), hides)) {
                paths[name] = formatted("{}/{}", folder, file);
            }
        }
    }
    return paths;
}

std::optional<std::string> SearchPath::find(std::string_view name) const {
    for (const auto &[known, path] : list()) {
        if (equal_ignoring_case(known, name)) return path;
    }
    return std::nullopt;
}

}  // namespace hwtally
