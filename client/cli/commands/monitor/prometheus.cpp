// Prometheus's text format, version 0.0.4. What was not measured has no line.

#include <cmath>
#include <set>

#include "client/cli/commands/monitor/snapshot.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// A name that ends in _total is a counter, and any other a gauge.
constexpr std::pair<std::string_view, std::string_view> metric_families[] = {
    {"up", "Whether the daemon answered."},
    {"store_up", "Whether the daemon can read and write its database."},
    {"store_damaged_files", "Databases that were damaged and replaced, until an admin removes them."},
    {"spool_backlog_records", "The records that have yet to reach the spool."},
    {"part_up", "Whether a part of the daemon's work goes well; hwtally doctor tells why not."},
    {"failed_counters", "The cgroups for which counters are wanted, and can't be opened."},
    {"calibration_check_passed", "Whether the latest hwtally calibrate check found the node healthy."},
    {"calibration_check_performance_ratio", "The lowest figure of that check over the reference's."},
    {"calibration_check_time_seconds", "When that check was made."},
    {"node_info", "The node and its daemon."},
    {"node_cpus", "The CPUs that are online."},
    {"node_busy_cpu_seconds_total", "The time for which the CPUs were not idle."},
    {"node_temperature_celsius", "A sensor of a socket."},
    {"node_peak_flops_per_second", "Of the reference calibration, if that had all CPUs."},
    {"node_peak_memory_bytes_per_second", "Of the reference calibration, if that had all CPUs."},
    {"node_jobs", "The running jobs."},
    {"node_allocated_cpus", "The CPUs that belong to a running job."},
    {"job_info", "A running job and its owner."},
    {"job_ended_info", "A job that has ended lately. Its accounts are given for as long."},
    {"job_end_time_seconds", "When the job ended on this node."},
    {"job_start_time_seconds", "When the job started on this node."},
    {"job_cpus", "The job's CPUs."},
    {"job_counting", "1 while it is counted; 0 if it is paused, only registered, or yields to a user."},
    {"job_cpu_seconds_total", "The CPU time of the job's cgroup."},
    {"job_peak_memory_bytes", "The most memory that the job has used, without the page cache."},
    {"job_memory_limit_bytes", "The memory that the job was given."},
    {"job_held_core_seconds_total", "The job's cores times its elapsed time."},
    {"job_used_core_seconds_total", "The part of that in which the job ran."},
    {"job_oom_kills_total", "The job's processes that were killed for lack of memory."},
    {"job_stall_seconds_total", "The time in which some of the job's threads waited for a resource."},
    {"job_io_bytes_total", "Of disks; and of the network and InfiniBand, while the job holds the node."},
    {"job_energy_joules", "Of the job's sockets and GPUs, if all of it is known."},
    {"job_gpu_use_ratio", "The share of the job's time so far in which a kernel ran on the GPU."},
    {"job_gpu_peak_memory_bytes", "The most memory that the job has had on the GPU."},
    {"job_flops_per_second", "In the latest turn of the group that counts them."},
    {"job_memory_bytes_per_second", "In the latest turn, if the job holds its sockets."},
    {"job_power_watts", "In the latest turn, if the job holds its sockets."},
    {"job_group_seconds_total", "The time that job_events stands for."},
    {"job_events", "Since the job's start; an estimate or a lower bound where the coverage is below 1."},
    {"job_event_is_lower_bound", "1 if job_events lacks a part, such as a pause, and is no estimate."},
    {"job_event_coverage_ratio", "The share of the job in which the event was counted."},
    {"job_events_per_second", "In the latest turn of the group."},
    {"job_metric", "A metric of a group, in its latest turn. Ratios among these can't be added."},
};

std::string label(std::string_view name, std::string_view value) {
    std::string text = formatted("{}=\"", name);
    for (const char letter : printable(value, "\t\n")) {
        if (letter == '\\' || letter == '"' || letter == '\n') text += '\\';
        text += letter == '\n' ? 'n' : letter;
    }
    return text + '"';
}

class Exposition {
  public:
    using Labels = std::vector<std::string>;

    void add(const std::string &family, const Labels &labels, std::optional<double> value,
             double factor = 1) {
        const std::string series =
            "hwtally_" + family + (labels.empty() ? "" : "{" + joined(labels, ",") + "}");
        // A series that came twice, as from a group that is in the rotation twice, would spoil the scrape.
        if (value && std::isfinite(*value) && seen_.insert(series).second)
            lines_[family] += formatted("{} {}\n", series, *value * factor);
    }

    std::string text() const {
        std::string whole;
        for (const auto &[family, help] : metric_families) {
            const auto lines = lines_.find(std::string(family));
            if (lines == lines_.end()) continue;
            whole += formatted("# HELP hwtally_{0} {1}\n# TYPE hwtally_{0} {2}\n{3}", family, help,
                               family.ends_with("_total") ? "counter" : "gauge", lines->second);
        }
        return whole;
    }

  private:
    std::map<std::string, std::string> lines_;
    std::set<std::string> seen_;
};

void expose_node(Exposition &out, const Snapshot &snapshot) {
    const hwtally_node &node = *snapshot.node;
    out.add("node_info",
            {label("host", node.host), label("cpu", node.cpu_name), label("arch", node.arch),
             label("version", node.daemon_version)},
            1);
    out.add("node_cpus", {}, node.online_cpus.count);
    out.add("node_busy_cpu_seconds_total", {}, snapshot.load.busy_seconds);
    for (const hwtally_socket *socket : items(*snapshot.sockets)) {
        for (const auto *reading : std::span(socket->temperatures, socket->temperature_count))
            out.add("node_temperature_celsius",
                    {label("socket", std::to_string(socket->id)), label("sensor", reading->sensor)},
                    reading->celsius);
    }
    if (!snapshot.ceiling) return;
    out.add("node_peak_flops_per_second", {label("precision", "double")}, snapshot.ceiling->dp_mflop_per_s,
            1e6);
    out.add("node_peak_flops_per_second", {label("precision", "single")}, snapshot.ceiling->sp_mflop_per_s,
            1e6);
    for (const auto &bandwidth : snapshot.ceiling->bandwidths) {
        if (bandwidth.level == "memory")
            out.add("node_peak_memory_bytes_per_second", {}, bandwidth.mbyte_per_s, 1e6);
    }
}

void expose_health(Exposition &out, const hwtally_health &health) {
    out.add("store_up", {}, health.store_is_up);
    out.add("store_damaged_files", {}, health.damaged_databases);
    if (health.has_spool) out.add("spool_backlog_records", {}, health.spool_backlog);
    for (const hwtally_ability *part : items(health.parts))
        out.add("part_up", {label("part", part->name)}, part->obstacle == nullptr);
    out.add("failed_counters", {}, health.jobs_with_failed_counters);
    if (health.checked_unix_ns == 0) return;
    out.add("calibration_check_passed", {}, health.check_has_passed);
    if (health.check_performance > 0)
        out.add("calibration_check_performance_ratio", {}, health.check_performance);
    out.add("calibration_check_time_seconds", {}, health.checked_unix_ns / 1'000'000'000);
}

// What an ended job has too.
void expose_accounts(Exposition &out, const RunningJob &job) {
    const std::string id = label("job_id", job.id);
    const auto account = [&](JobAccount which) { return job.accounts[which].number; };
    out.add("job_start_time_seconds", {id}, job.started_unix_ns / 1'000'000'000);
    out.add("job_cpu_seconds_total", {id}, job.cpu_time.number);
    out.add("job_peak_memory_bytes", {id}, job.peak_memory.number);
    out.add("job_memory_limit_bytes", {id}, account(account_memory_limit));
    out.add("job_held_core_seconds_total", {id}, job.tally.held_core_s);
    out.add("job_used_core_seconds_total", {id}, job.tally.used_core_s);
    out.add("job_oom_kills_total", {id}, account(account_oom_kills));
    for (const auto &[which, resource] :
         {std::pair{account_cpu_stall, "cpu"}, {account_memory_stall, "memory"}, {account_io_stall, "io"}})
        out.add("job_stall_seconds_total", {id, label("resource", resource)}, account(which));
    for (const auto &[first, device] : {std::pair{account_block_read, "disk"},
                                        {account_network_received, "network"},
                                        {account_infiniband_received, "infiniband"}}) {
        out.add("job_io_bytes_total", {id, label("device", device), label("direction", "in")},
                job.accounts[first].number);
        out.add("job_io_bytes_total", {id, label("device", device), label("direction", "out")},
                job.accounts[first + 1].number);
    }
    if (!job.tally.energy.is_lower_bound) out.add("job_energy_joules", {id}, job.tally.energy.number);
    for (const GpuUsage &gpu : job.gpus) {
        const Exposition::Labels labels{id, label("gpu", std::to_string(gpu.index))};
        if (!gpu.use.is_lower_bound) out.add("job_gpu_use_ratio", labels, gpu.use.number);
        out.add("job_gpu_peak_memory_bytes", labels, gpu.peak_memory.number);
    }
}

Exposition::Labels owner_labels(const RunningJob &job) {
    // "job" is a label of Prometheus's own.
    Exposition::Labels labels{label("job_id", job.id), label("uid", std::to_string(job.uid)),
                              label("user", job.user)};
    for (const auto &[name, text] :
         {std::pair{"account", &job.description.account}, {"partition", &job.description.partition}}) {
        if (!text->empty()) labels.push_back(label(name, *text));
    }
    return labels;
}

void expose_groups(Exposition &out, const RunningJob &job) {
    const std::string id = label("job_id", job.id);
    const auto labels_of = [&](const ResultGroup &group, const Figure &figure) {
        return Exposition::Labels{id, label("group", group.name),
                                  label(figure.is_event ? "event" : "metric", figure.name),
                                  label("unit", figure.unit)};
    };
    for (const ResultGroup &group : job.totals) {
        out.add("job_group_seconds_total", {id, label("group", group.name)}, group.total.time_s.value_or(0));
        for (std::size_t f = 0; f < group.event_count(); ++f) {
            const Value &value = group.total.values[f];
            if (!value.number) continue;
            const Exposition::Labels labels = labels_of(group, group.figures[f]);
            out.add("job_events", labels, value.number);
            out.add("job_event_coverage_ratio", labels, value.coverage);
            out.add("job_event_is_lower_bound", labels, value.is_lower_bound ? 1 : 0);
        }
    }
    if (!job.latest) return;
    for (const ResultGroup &group : *job.latest) {
        const double seconds = group.total.time_s.value_or(0);
        for (std::size_t f = 0; f < group.figures.size() && seconds > 0; ++f) {
            const Figure &figure = group.figures[f];
            if (!is_well_covered(group.total.values[f])) continue;
            out.add(figure.is_event ? "job_events_per_second" : "job_metric", labels_of(group, figure),
                    group.total.values[f].number, figure.is_event ? 1 / seconds : 1);
        }
    }
}

void expose_job(Exposition &out, const RunningJob &job) {
    const std::string id = label("job_id", job.id);
    out.add("job_info", owner_labels(job), 1);
    expose_accounts(out, job);
    out.add("job_cpus", {id}, job.current_cpus.size());
    out.add("job_counting", {id}, job.latest ? 1 : 0);
    out.add("job_flops_per_second", {id, label("precision", "double")}, job.rate(Role::dp_flop_rate), 1e6);
    out.add("job_flops_per_second", {id, label("precision", "single")}, job.rate(Role::sp_flop_rate), 1e6);
    out.add("job_flops_per_second", {id, label("precision", "mixed")}, job.rate(Role::mixed_flop_rate), 1e6);
    out.add("job_memory_bytes_per_second", {id}, job.rate(Role::memory_bandwidth), 1e6);
    out.add("job_power_watts", {id, label("domain", "package")}, job.rate(Role::package_power));
    out.add("job_power_watts", {id, label("domain", "dram")}, job.rate(Role::dram_power));
    expose_groups(out, job);
}

}  // namespace

std::string prometheus_text(const Snapshot &snapshot) {
    Exposition out;
    out.add("up", {}, 1);
    if (snapshot.health) expose_health(out, *snapshot.health);
    expose_node(out, snapshot);
    if (!snapshot.jobs) return out.text();
    std::set<int> allocated;
    std::set<std::string> ids;
    for (const RunningJob &job : *snapshot.jobs) {
        ids.insert(job.id);
        expose_job(out, job);
        allocated.insert(job.current_cpus.begin(), job.current_cpus.end());
    }
    for (const RunningJob &job : snapshot.ended_jobs) {
        if (!ids.insert(job.id).second) continue;
        out.add("job_ended_info", owner_labels(job), 1);
        out.add("job_end_time_seconds", {label("job_id", job.id)},
                static_cast<double>(job.started_unix_ns) / 1e9 + job.elapsed_s);
        expose_accounts(out, job);
    }
    out.add("node_jobs", {}, snapshot.jobs->size());
    out.add("node_allocated_cpus", {}, allocated.size());
    return out.text();
}

std::string prometheus_text_of_failure() {
    Exposition out;
    out.add("up", {}, 0);
    return out.text();
}

}  // namespace hwtally::cli
