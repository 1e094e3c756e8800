// The subcommands. Each returns the exit status, or throws Error.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hwtally::cli {

// What follows the subcommand's name.
using Arguments = std::vector<std::string>;

struct Command {
    std::string_view name;
    std::string_view summary;
    int (*run)(const Arguments &);
    // Such a command fails with 125, which can be told from the statuses of the program that it runs.
    bool wraps_program = false;
};

std::span<const Command> all_commands();

int run_advise(const Arguments &arguments);
int run_bench(const Arguments &arguments);
int run_calibrate(const Arguments &arguments);
int run_doctor(const Arguments &arguments);
int run_events(const Arguments &arguments);
int run_export(const Arguments &arguments);
int run_features(const Arguments &arguments);
int run_frequency(const Arguments &arguments);
int run_groups(const Arguments &arguments);
int run_job(const Arguments &arguments);
int run_mpirun(const Arguments &arguments);
int run_power(const Arguments &arguments);
int run_profile(const Arguments &arguments);
int run_report(const Arguments &arguments);
int run_stat(const Arguments &arguments);
int run_status(const Arguments &arguments);
int run_pin(const Arguments &arguments);
int run_sweep(const Arguments &arguments);
int run_top(const Arguments &arguments);
int run_topology(const Arguments &arguments);
int run_validate(const Arguments &arguments);

}  // namespace hwtally::cli
