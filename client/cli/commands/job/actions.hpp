// What the files of `hwtally job` share.
#pragma once

#include <optional>
#include <string>

#include "client/cli/commands/options/command_line.hpp"

namespace hwtally::cli {

int list_jobs(const Arguments &arguments);
int sum_jobs(const Arguments &arguments);
int show_job(const Arguments &arguments);

// For Slurm's ARRAY_TASK, such as 4650_7. None if the name has another form, or no such task is known.
std::optional<std::string> id_of_task(const std::string &name, const std::optional<std::string> &spool,
                                      bool all_nodes);

constexpr unsigned flag_if(bool is_wanted, unsigned flag) {
    return is_wanted ? flag : 0;
}

// A name or a number, as the value of that option. Throws.
std::uint32_t uid_named(const std::string &user, const char *option);
// Null without one. Both throw.
const char *checked_id(const std::optional<std::string> &id);
void require_system_daemon();

}  // namespace hwtally::cli
