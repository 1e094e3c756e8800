#include "client/cli/measure/counting/provenance.hpp"

#include <map>

#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/model/cells.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The number of the part that each CPU lies in, as far as it has been read.
class CpuParts {
  public:
    bool knows(int cpu) const { return parts_.contains(cpu); }
    std::optional<int> of(int cpu) const { return knows(cpu) ? std::optional(parts_.at(cpu)) : std::nullopt; }

    // A part that has no number goes by its first CPU.
    void read(const std::string &list_file, std::optional<std::uint64_t> number = {}) {
        const auto members = parse_range_list(read_setting(list_file)).value_or(std::vector<int>());
        for (const int member : members) parts_[member] = static_cast<int>(number.value_or(members.front()));
    }

  private:
    std::map<int, int> parts_;
};

}  // namespace

Provenance provenance_here(DaemonLink &link) {
    const Launch launch = current_launch();
    Provenance origin{.started = utc_text(std::time(nullptr)), .host = launch.host, .job = launch.job};
    if (constexpr std::uint64_t beyond = 1 << 30;
        launch.rank && std::max(*launch.rank, launch.ranks) < beyond) {
        origin.rank = static_cast<int>(*launch.rank);
        origin.rank_count = static_cast<int>(launch.ranks);
    }
    link.detect_hang();
    const auto node = link.ask<hwtally_node>(hwtally_get_node);
    link.detect_hang(static_cast<pid_t>(node->daemon_pid));
    if (!origin.job && node->caller_is_outside_jobs == 0) origin.job = link.current_job();
    origin.cpu_name = node->cpu_name;
    origin.cpu_id = node->cpu_id;
    origin.kernel = node->kernel;
    origin.daemon =
        DaemonFacts{link.socket_path(), node->daemon_version, node->daemon_pid, link.is_private()};
    return origin;
}

std::vector<CpuPlace> cpu_places(const Provenance &origin) {
    const std::string system = FileRoots().sys + "/devices/system";
    const auto names_in = [](const std::string &folder) {
        return list_folder(folder).value_or(std::vector<std::string>());
    };
    std::vector<CpuPlace> places;
    if (origin.cpus.empty() || origin.host != current_launch().host) return places;
    CpuParts sockets, numa_nodes, caches, cores;
    for (const auto &name : names_in(system + "/node")) {
        const auto number = name.starts_with("node") ? parse_unsigned(name.substr(4)) : std::nullopt;
        if (number) numa_nodes.read(formatted("{}/node/{}/cpulist", system, name), number);
    }
    for (const int cpu : origin.cpus) {
        const std::string folder = formatted("{}/cpu/cpu{}", system, cpu);
        if (!cores.knows(cpu)) cores.read(folder + "/topology/thread_siblings_list");
        if (!sockets.knows(cpu)) {
            if (const auto id = parse_unsigned(read_setting(folder + "/topology/physical_package_id")))
                sockets.read(folder + "/topology/core_siblings_list", id);
        }
        if (!caches.knows(cpu)) {
            std::vector<std::string> levels = names_in(folder + "/cache");
            std::erase_if(levels, [](const std::string &name) { return !name.starts_with("index"); });
            if (!levels.empty()) caches.read(formatted("{}/cache/{}/shared_cpu_list", folder, levels.back()));
        }
        places.push_back({cpu, sockets.of(cpu), numa_nodes.of(cpu), caches.of(cpu), cores.of(cpu)});
    }
    return places;
}

Notes note_on_time_elsewhere(const RawCounts &raw, double least_share) {
    const double elsewhere_s = seconds_of(raw.sum.elsewhere_ns), on_cpu_s = seconds_of(raw.sum.on_cpu_ns);
    if (elsewhere_s <= least_share * on_cpu_s) return {};
    return {{"time_elsewhere",
             formatted("{} s of CPU time ({:.1f}%) were spent on other CPUs, and are not counted",
                       readable(elsewhere_s / static_cast<double>(raw.runs.size())),
                       100 * elsewhere_s / on_cpu_s)}};
}

}  // namespace hwtally::cli
