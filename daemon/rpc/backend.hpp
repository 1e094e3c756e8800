#pragma once

#include <memory>

#include "daemon/calibrations/calibrations.hpp"
#include "daemon/index/node_index.hpp"
#include "daemon/index/spool_index.hpp"
#include "daemon/jobs/jobs.hpp"
#include "daemon/policy/throttle.hpp"
#include "daemon/registers/direct_counters.hpp"
#include "daemon/registers/tuner.hpp"
#include "daemon/rpc/connections.hpp"

namespace hwtally::daemon {

// The daemon's parts, each after those that it uses. Only the first five are given.
struct Backend {
    PerfEvent &kernel;
    DeviceFiles &devices;
    const Node &kernels_node;  // without the direct PMUs
    Store &store;
    Configuration configuration;

    const Policy &policy = configuration.policy;
    Quotas quotas{configuration.quotas, raise_file_limit()};
    Throttles throttles{configuration.is_private ? 1 : kernels_node.online_cpus().size(), quotas};
    Hardware hardware{devices, kernels_node, configuration, store};
    DirectCounters direct{hardware, kernel};
    const Node &node = direct.node();
    const Engine engine{direct.perf(), node, configuration, quotas};
    const Calibrations calibrations{store, node, configuration};
    Tuner tuner{hardware, engine.jobs(), quotas};
    Connections connections;
    const std::unique_ptr<Jobs> jobs =
        configuration.is_private ? nullptr
                                 : std::make_unique<Jobs>(engine, store, [this] { end_forbidden(); });
    NodeIndex node_index{store, node, configuration.jobs};
    const std::unique_ptr<SpoolIndex> spool_index =
        configuration.jobs.spool.empty() ? nullptr
                                         : std::make_unique<SpoolIndex>(store, configuration.jobs, false);

    // The sessions and leases that have lost their right.
    void end_forbidden() {
        for (const auto &connection : connections.all()) connection->end_forbidden_sessions(engine);
        tuner.end_forbidden_leases();
    }
};

}  // namespace hwtally::daemon
