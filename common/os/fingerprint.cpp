#include "common/os/fingerprint.hpp"

#include <sys/utsname.h>

#include <cmath>
#include <set>

#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

std::string cpu_model(std::string_view cpuinfo) {
    std::vector<std::string> parts;
    for (const char *key : {"model name", "cpu family", "model", "CPU implementer", "CPU part"}) {
        if (const auto value = proc_field(cpuinfo, key); !value.empty())
            parts.push_back(parts.empty() && key[0] == 'm' ? std::string(value)
                                                           : formatted("{} {}", key, value));
    }
    return joined(parts, ", ");
}

std::uint64_t total_memory(std::string_view meminfo, std::string_view key) {
    const auto parts = words(proc_field(meminfo, key));
    return parts.empty() ? 0 : 1024 * parse_unsigned(parts.front()).value_or(0);
}

}  // namespace

Fingerprint node_fingerprint(const FileRoots &roots) {
    const std::string system = roots.sys + "/devices/system";
    std::set<std::string> sockets, cores;
    std::string layout;
    const std::vector<int> cpus = read_range_list(system + "/cpu/online"),
                           numa_nodes = read_range_list(system + "/node/online");
    for (const int cpu : cpus) {
        const std::string folder = formatted("{}/cpu/cpu{}/topology/", system, cpu);
        layout += *sockets.insert(read_setting(folder + "core_siblings_list")).first + ";";
        layout += *cores.insert(read_setting(folder + "thread_siblings_list")).first + ";";
    }
    // A container may be shown a /proc/meminfo of its own.
    std::uint64_t memory_bytes = 0;
    for (const int numa_node : numa_nodes) {
        const std::string folder = formatted("{}/node/node{}/", system, numa_node);
        layout += read_setting(folder + "cpulist") + ";";
        memory_bytes +=
            total_memory(read_setting(folder + "meminfo"), formatted("Node {} MemTotal", numa_node));
    }
    if (memory_bytes == 0) memory_bytes = total_memory(read_setting(roots.proc + "/meminfo"), "MemTotal");

    const std::string cpuinfo = read_file(roots.proc + "/cpuinfo").value_or("");
    utsname kernel{};
    uname(&kernel);
    return {valid_utf8(cpu_model(cpuinfo)),
            formatted("sockets {}, cores {}, threads {}, NUMA nodes {}, layout {:08x}", sockets.size(),
                      cores.size(), cpus.size(), numa_nodes.size(), checksum_of(layout)),
            memory_bytes, valid_utf8(kernel.release), valid_utf8(proc_field(cpuinfo, "microcode"))};
}

NodeChanges node_changes(const Fingerprint &then, const Fingerprint &now) {
    NodeChanges changes;
    const auto compare = [&](const char *what, const std::string &before, const std::string &after) {
        if (before != after)
            changes.texts.push_back(formatted("the {} was '{}' and is '{}'", what, before, after));
    };
    compare("CPU", then.cpu, now.cpu);
    compare("topology", then.topology, now.topology);
    // What a kernel keeps for itself varies. One module of 32 is more than that.
    const auto before = static_cast<double>(then.memory_bytes), after = static_cast<double>(now.memory_bytes);
    if (std::abs(before - after) > 0.025 * after)
        changes.texts.push_back(
            formatted("the memory was {:.1f} GB and is {:.1f} GB", before / 1e9, after / 1e9));
    changes.is_other_hardware = !changes.texts.empty();
    compare("kernel", then.kernel, now.kernel);
    compare("microcode", then.microcode, now.microcode);
    return changes;
}

}  // namespace hwtally
