// One run of hwtally stat: from the start of counting until the program, the process or the time ends.
#pragma once

#include "client/cli/commands/stat/options.hpp"
#include "client/cli/measure/counting/usage_watcher.hpp"
#include "client/cli/measure/placement/watcher.hpp"
#include "client/cli/measure/process/child.hpp"
#include "client/cli/result/result_writer.hpp"

namespace hwtally::cli {

struct RunParts {
    const StatOptions &options;
    Signals &signals;
    Meter &meter;
    UsageWatcher &usage;
    ResultWriter &reporter;
    Child *child;               // held; null if there is no program
    PlacementWatcher *watcher;  // null unless it is pinned
};

struct RunOutcome {
    Reading reading;
    RunUsage usage;
    int exit_status = 0;
    bool was_interrupted = false;
    std::optional<Error> exec_failure;  // then there is no reading
};

RunOutcome count_one_run(const RunParts &parts);
// All the runs, and their report. Returns the exit status.
int count_and_report(const StatOptions &options, DaemonLink &link, ResultWriter &writer);

}  // namespace hwtally::cli
