#include "kernels/memory_room.hpp"

#include <algorithm>

#include "common/os/mountinfo.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"

namespace hwtally::kernels {
namespace {

constexpr std::uint64_t unlimited = std::uint64_t{1} << 62;

bool lists_memory(std::string_view controllers) {
    return std::ranges::count(split(controllers, ','), "memory") > 0;
}

// The memory controller's hierarchy, and this process's place in it.
struct Cgroup {
    bool is_version_1 = false;
    std::string mount;
    std::string path;  // below the mount
};

std::optional<Cgroup> find_cgroup(const FileRoots &roots) {
    Cgroup found;
    const std::string memberships = read_setting(roots.proc + "/self/cgroup");
    for (const auto line : split(memberships, '\n')) {
        const auto fields = split(line, ':');
        if (fields.size() < 3 || found.is_version_1 || !(fields[1].empty() || lists_memory(fields[1])))
            continue;
        found.is_version_1 = !fields[1].empty();
        found.path = line.substr(fields[0].size() + fields[1].size() + 2);
    }
    const std::string mounts = read_setting(roots.proc + "/self/mountinfo");
    for (const auto line : split(mounts, '\n')) {
        const auto fields = words(line);
        if (fields.size() < 10) continue;
        const std::string_view type = fields[fields.size() - 3];
        if (found.is_version_1 ? type != "cgroup" || !lists_memory(fields.back()) : type != "cgroup2")
            continue;
        // A container may have only its own part of the hierarchy mounted.
        const std::string root = fields[3] == "/" ? "" : unescape_mountinfo(fields[3]);
        if (!(found.path + "/").starts_with(root + "/")) continue;
        found.path.erase(0, root.size());
        found.mount = unescape_mountinfo(fields[4]);
        return found;
    }
    return std::nullopt;
}

std::uint64_t statistic(std::string_view text, std::string_view name) {
    for (const auto line : split(text, '\n')) {
        const auto fields = words(line);
        if (fields.size() == 2 && fields[0] == name) return parse_unsigned(fields[1]).value_or(0);
    }
    return 0;
}

std::optional<Room> room_in(const std::string &folder, bool is_version_1) {
    const auto number = [&](const char *name) {
        return parse_unsigned(read_setting(folder + "/memory." + name));
    };
    // Above memory.high, a job is throttled to a crawl.
    const std::uint64_t limit =
        is_version_1 ? number("limit_in_bytes").value_or(unlimited)
                     : std::min(number("max").value_or(unlimited), number("high").value_or(unlimited));
    if (limit >= unlimited) return std::nullopt;
    const std::string statistics = read_setting(folder + "/memory.stat");
    const auto sum = [&](std::string_view names) {
        std::uint64_t total = 0;
        for (const auto name : words(names)) total += statistic(statistics, name);
        return total;
    };
    // What is yet to be written may not give way in time.
    const std::uint64_t files =
        sum(is_version_1 ? "total_active_file total_inactive_file" : "active_file inactive_file");
    const std::uint64_t unwritten =
        sum(is_version_1 ? "total_dirty total_writeback" : "file_dirty file_writeback");
    const std::uint64_t cache = files - std::min(files, unwritten);
    const std::uint64_t usage = number(is_version_1 ? "usage_in_bytes" : "current").value_or(0);
    const std::uint64_t held = usage - std::min(usage, cache);
    return Room{limit - std::min(limit, held), "the job's memory limit of " + decimal_size(limit)};
}

// The tightest limit of this process's cgroup and those above it, of version 1 or 2; none if there is none.
std::optional<Room> job_room(const FileRoots &roots) {
    auto cgroup = find_cgroup(roots);
    std::optional<Room> tightest;
    while (cgroup) {
        const auto room = room_in(cgroup->mount + cgroup->path, cgroup->is_version_1);
        if (room && (!tightest || room->bytes < tightest->bytes)) tightest = room;
        if (!contains(cgroup->path, "/")) break;
        cgroup->path.erase(cgroup->path.rfind('/'));
    }
    return tightest;
}

}  // namespace

Room memory_room(const FileRoots &roots) {
    const Room machine{kib_field(read_setting(roots.proc + "/meminfo"), "MemAvailable").value_or(unlimited),
                       "this node's available memory"};
    const auto job = job_room(roots);
    return job && job->bytes < machine.bytes ? *job : machine;
}

std::optional<NumaNodeMemory> numa_node_memory(int numa_node, const FileRoots &roots) {
    std::string text = read_setting(formatted("{}/devices/system/node/node{}/meminfo", roots.sys, numa_node));
    std::string prefix = formatted("Node {} ", numa_node);
    if (text.empty() && numa_node == 0) {  // a kernel without NUMA
        text = read_setting(roots.proc + "/meminfo");
        prefix.clear();
    }
    const auto field = [&](const char *name) { return kib_field(text, prefix + name).value_or(0); };
    if (field("MemTotal") == 0) return std::nullopt;
    return NumaNodeMemory{field("MemTotal"), field("MemFree"),
                          field("Active(file)") + field("Inactive(file)")};
}

std::uint64_t pages_swapped_out(const FileRoots &roots) {
    return statistic(read_setting(roots.proc + "/vmstat"), "pswpout");
}

std::optional<std::uint64_t> kib_field(std::string_view text, std::string_view key) {
    const auto parts = words(proc_field(text, key));
    const auto kib = parts.empty() ? std::nullopt : parse_unsigned(parts.front());
    return kib ? std::optional(*kib * 1024) : std::nullopt;
}

}  // namespace hwtally::kernels
