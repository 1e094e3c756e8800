#include "client/cli/commands/monitor/snapshot.hpp"

#include <algorithm>
#include <set>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"

namespace hwtally::cli {
namespace {

std::optional<calibration::Ceiling> ceiling_of_node(DaemonLink &link, const hwtally_node &node) {
    try {
        const CalibrationRecord reference = trusted(fetch_calibration(link, HWTALLY_CALIBRATION_REFERENCE));
        const std::set<int> measured(reference.cpus.begin(), reference.cpus.end());
        const auto whole = std::ranges::find(reference.ceilings, "node", &calibration::Ceiling::scope);
        if (!reference.stale && whole != reference.ceilings.end() &&
            std::ranges::includes(measured, numbers(node.online_cpus)))
            return *whole;
    } catch (const Error &error) {
        // Without a reference, or a store, there is still much to tell.
        if (error.fault() == Fault::unavailable) throw;
    }
    return std::nullopt;
}

}  // namespace

Snapshot Snapshot::take(bool with_jobs, bool is_for_influx, std::chrono::seconds ended_within) {
    constexpr int patience_ms = 5000;  // within Prometheus's default for a scrape
    DaemonLink link;
    hwtally_client_set_timeout(link.client(), patience_ms);
    Snapshot snapshot{std::time(nullptr), NodeLoad::now(), link.ask<hwtally_node>(hwtally_get_node),
                      link.ask<hwtally_sockets>(hwtally_get_power)};
    snapshot.ceiling = ceiling_of_node(link, *snapshot.node);
    if (!is_for_influx) snapshot.health = link.health();
    if (!with_jobs) return snapshot;
    if (std::ranges::count(strings(snapshot.node->caller_rights), "monitor") == 0)
        throw Error(Fault::denied, "you may read only your own jobs, so the node's figures would be wrong",
                    "run it as a member of hwtally-monitor, or export with --no-jobs");
    snapshot.jobs = running_jobs(link, is_for_influx);
    try {
        if (snapshot.health) snapshot.ended_jobs = jobs_ended_lately(link, ended_within);
    } catch (const Error &error) {
        // The store's trouble must get out.
        if (error.fault() == Fault::unavailable) throw;
    }
    return snapshot;
}

}  // namespace hwtally::cli
