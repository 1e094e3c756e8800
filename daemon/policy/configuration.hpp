// The policy file, accessd.toml.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "daemon/policy/quotas.hpp"
#include "daemon/policy/rights.hpp"
#include "daemon/store/calibrations.hpp"
#include "daemon/store/job_rows.hpp"
#include "groups/search_path.hpp"

namespace hwtally::daemon {

// The table [registers] of accessd.toml.
struct RegisterSettings {
    bool is_enabled = false;
    std::chrono::seconds usual_lease{3'600};     // outside a job, where no term is given
    std::chrono::seconds longest_lease{86'400};  // for a time, unless an admin asks
};

// The table [jobs] of accessd.toml.
struct JobSettings {
    static constexpr std::size_t most_groups = 16;

    bool counts = true;
    std::vector<std::string> groups;  // empty for the default ones
    std::chrono::milliseconds period{10'000};
    std::vector<int> system_cpus;
    std::uint64_t descriptors = 16384;
    std::uint64_t samples = 256;  // of each group
    JobRetention retention;
    std::vector<std::string> units;
    std::string spool;
    bool keeps_index = false;  // up to date, and lets the spool expire
    std::uint64_t spool_days = 90;
    std::string node_name;  // empty for the host's
};

struct Configuration {
    Policy policy;
    QuotaLimits quotas;
    bool is_private = false;
    std::chrono::microseconds shortest_period{100};
    std::chrono::milliseconds energy_period{100};
    bool markers_are_revocable = false;
    bool joins_bus = false;
    CalibrationLimits calibrations;
    RegisterSettings registers;
    JobSettings jobs;
    std::string site_groups{default_site_group_folder};

    // Changes what the text sets. Anything unknown in it is an error, with path and line.
    void apply(const std::string &path, std::string_view text);
    // The names of the settings that the two files write differently.
    std::vector<std::string> differences_from(const Configuration &other) const;

    std::map<std::string, std::string> written;  // each value that the file sets, as text
};

}  // namespace hwtally::daemon
