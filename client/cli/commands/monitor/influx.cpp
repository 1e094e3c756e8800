// InfluxDB's line protocol, with the names and tags that ClusterCockpit specifies.

#include <algorithm>
#include <cmath>

#include "client/cli/commands/monitor/snapshot.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// A backslash stands for itself, unless it comes last or before what can be escaped. There the format has no
// way to write it, so it becomes \x5c.
std::string tag(std::string_view name, std::string_view value) {
    const std::string letters = printable(value);
    const auto is_one_of = [&](std::size_t i, std::string_view set) {
        return contains(set, {&letters[i], 1});
    };
    std::string text = formatted(",{}=", name);
    for (std::size_t i = 0; i < letters.size(); ++i) {
        if (is_one_of(i, ",= ")) text += '\\';
        text += letters[i];
        if (letters[i] == '\\' && (i + 1 == letters.size() || is_one_of(i + 1, ",= \\"))) text += "x5c";
    }
    return text;
}

std::string place_tags(std::string_view type, std::uint32_t number, const RunningJob *job = nullptr) {
    return tag("type", type) + tag("type-id", std::to_string(number)) +
           (job != nullptr ? tag("jobid", job->id) : "");
}

struct InfluxLines {
    std::string common_tags;
    std::time_t time;
    InfluxUnits units;
    std::string text;

    void add(std::string_view name, const std::string &place, std::string_view unit,
             std::optional<double> value, double factor = 1) {
        // Its store ignores the unit, and its collector would convert by it. A site's cluster.json has these.
        const bool is_of_site = units == InfluxUnits::of_clustercockpit;
        if (is_of_site) factor /= unit == "Flops/s" || unit == "B" ? 1e9 : unit == "MByte/s" ? 1e3 : 1;
        if (!value || !std::isfinite(*value * factor)) return;  // the format has no word for those
        text += formatted("{}{}{}{} value={} {}{}\n", name, common_tags, place,
                          unit.empty() || is_of_site ? "" : tag("unit", unit), *value * factor, time,
                          is_of_site ? "000000000" : "");
    }
};

// ClusterCockpit takes a CPU's figures for its job's, so a CPU that jobs share has none.
std::map<int, const RunningJob *> job_of_each_cpu(const std::vector<RunningJob> &jobs) {
    std::map<int, const RunningJob *> owners, holders;
    for (const RunningJob &job : jobs) {
        for (const int cpu : job.current_cpus) {
            const auto [entry, is_first] = owners.emplace(cpu, &job);
            if (!is_first) entry->second = nullptr;
            if (std::ranges::count(job.held_cpus, cpu) > 0) holders.emplace(cpu, &job);
        }
    }
    std::erase_if(owners, [](const auto &entry) { return entry.second == nullptr; });
    holders.merge(owners);
    return holders;
}

void add_cpu_rates(InfluxLines &lines, const RunningJob &job, int cpu) {
    const std::string place = place_tags("hwthread", cpu, &job);
    const auto dp = job.rate(Role::dp_flop_rate, cpu), sp = job.rate(Role::sp_flop_rate, cpu);
    lines.add("flops_dp", place, "Flops/s", dp, 1e6);
    lines.add("flops_sp", place, "Flops/s", sp, 1e6);
    lines.add("flops_any", place, "Flops/s", dp && sp ? 2 * *dp + *sp : job.rate(Role::mixed_flop_rate, cpu),
              1e6);
    lines.add("ipc", place, "", job.ipc(cpu));
    lines.add("clock", place, "MHz", job.rate(Role::clock, cpu));
}

void add_socket(InfluxLines &lines, const hwtally_socket &socket,
                const std::map<int, const RunningJob *> &jobs) {
    std::vector<int> cpus = numbers(socket.cpus);
    std::erase_if(cpus, [&](int cpu) { return !jobs.contains(cpu); });
    for (const int cpu : cpus) add_cpu_rates(lines, *jobs.at(cpu), cpu);
    if (cpus.empty() || std::ranges::any_of(cpus, [&](int cpu) { return jobs.at(cpu) != jobs.at(cpus[0]); }))
        return;
    const RunningJob &job = *jobs.at(cpus[0]);
    // A socket may have a counter for each of its dies.
    const auto add_sum = [&](const char *name, const char *unit, Role role) {
        std::optional<double> sum;
        for (const int cpu : cpus) {
            if (const auto part = job.rate(role, cpu)) sum = sum.value_or(0) + *part;
        }
        lines.add(name, place_tags("socket", socket.id, &job), unit, sum);
    };
    add_sum("mem_bw", "MByte/s", Role::memory_bandwidth);
    add_sum("cpu_power", "W", Role::package_power);
    add_sum("mem_power", "W", Role::dram_power);
}

}  // namespace

std::string influx_lines(const Snapshot &snapshot, const std::optional<NodeLoad> &earlier,
                         const std::optional<std::string> &cluster, InfluxUnits units) {
    const std::string host = snapshot.node->host;
    InfluxLines lines{
        (cluster ? tag("cluster", *cluster) : "") + tag("hostname", host.substr(0, host.find('.'))),
        snapshot.time, units};
    lines.add("cpu_load", place_tags("node", 0), "", snapshot.load.load_average);
    lines.add("mem_used", place_tags("node", 0), "B", snapshot.load.memory_used_bytes);
    for (const auto &[cpu, ticks] : snapshot.load.cpus) {
        const auto use = earlier ? snapshot.load.use_since(*earlier, cpu) : std::nullopt;
        if (!use) continue;
        lines.add("cpu_user", place_tags("hwthread", cpu), "%", use->user);
        lines.add("cpu_system", place_tags("hwthread", cpu), "%", use->system);
    }
    if (!snapshot.jobs) return lines.text;
    const auto jobs = job_of_each_cpu(*snapshot.jobs);
    for (const hwtally_socket *socket : items(*snapshot.sockets)) add_socket(lines, *socket, jobs);
    return lines.text;
}

}  // namespace hwtally::cli
