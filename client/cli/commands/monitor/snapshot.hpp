// All that export tells of the node at one moment, and its formats.
#pragma once

#include <ctime>

#include "client/cli/commands/monitor/node_load.hpp"
#include "client/cli/commands/monitor/running_job.hpp"
#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/result/calibration_record.hpp"

namespace hwtally::cli {

struct Snapshot {
    // Connects anew, so a daemon that was restarted is no failure. Throws if jobs are wanted but the caller
    // may not read them all.
    static Snapshot take(bool with_jobs, bool is_for_influx, std::chrono::seconds ended_within);

    std::time_t time;
    NodeLoad load;
    Answer<hwtally_node> node;
    Answer<hwtally_sockets> sockets;
    std::optional<std::vector<RunningJob>> jobs;  // if they were wanted
    std::optional<calibration::Ceiling> ceiling;  // of the whole node, from its reference
    // These two only for Prometheus.
    Answer<hwtally_health> health{nullptr, hwtally_result_free};
    std::vector<RunningJob> ended_jobs = {};
};

std::string prometheus_text(const Snapshot &snapshot);
// For a textfile, which would otherwise go on telling of a daemon that is gone.
std::string prometheus_text_of_failure();

// ClusterCockpit has them in the units that its sites declare, and with the time in nanoseconds.
enum class InfluxUnits { tagged, of_clustercockpit };

// The use of the CPUs is given only if there is an earlier load to compare with.
std::string influx_lines(const Snapshot &snapshot, const std::optional<NodeLoad> &earlier,
                         const std::optional<std::string> &cluster, InfluxUnits units);

}  // namespace hwtally::cli
