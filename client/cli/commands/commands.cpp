#include "client/cli/commands/commands.hpp"

#include <array>

namespace hwtally::cli {

std::span<const Command> all_commands() {
    static constexpr std::array commands{
        Command{"stat", "Count a program, a running process or whole CPUs", run_stat, true},
        Command{"profile", "Show in which functions a program spends its time", run_profile, true},
        Command{"mpirun", "Start an MPI program; pin and count its ranks", run_mpirun, true},
        Command{"power", "Measure energy and power; show limits and temperatures", run_power, true},
        Command{"features", "Show the CPU's flags; switch its prefetchers for a while", run_features},
        Command{"frequency", "Show the clocks; set governor, limits and turbo for a while", run_frequency},
        Command{"top", "Watch the CPUs and the jobs", run_top},
        Command{"export", "Give metrics to Prometheus or ClusterCockpit", run_export},
        Command{"groups", "List the performance groups, or show one", run_groups},
        Command{"events", "List the events that can be counted", run_events},
        Command{"report", "Show a saved result as a page, or compare two runs", run_report},
        Command{"doctor", "Tell what works here, and how to mend the rest", run_doctor},
        Command{"status", "Show the daemon's sessions and your quotas", run_status},
        Command{"job", "Register jobs, list them, and show their counts", run_job},
        Command{"topology", "Show CPUs, caches, NUMA nodes and domains", run_topology},
        Command{"pin", "Run a program with its threads pinned to CPUs", run_pin, true},
        Command{"bench", "Run micro-benchmarks, or map bandwidth and latency", run_bench},
        Command{"validate", "Check the groups against kernels with known answers", run_validate},
        Command{"calibrate", "Measure the node, keep the result, and check the node against it",
                run_calibrate},
        Command{"advise", "Tell where to put threads, and which tile sizes fit", run_advise},
        Command{"sweep", "Empty the page cache of NUMA nodes, and the CPU caches", run_sweep},
    };
    return commands;
}

}  // namespace hwtally::cli
