// What a job has held and used, on one node or on several: the figures by which jobs are compared.
#pragma once

#include <array>
#include <span>

#include "groups/gpu_usage.hpp"

namespace hwtally {

// Stored by these numbers.
enum JobAccount {
    account_system_time,
    account_oom_kills,
    account_cpu_stall,
    account_memory_stall,
    account_io_stall,
    account_block_read,
    account_block_written,
    account_network_received,
    account_network_sent,
    account_infiniband_received,
    account_infiniband_sent,
    account_memory_limit,
    account_memory_with_cache,
    account_count
};

struct JobAccountName {
    const char *name, *label, *unit;
    bool is_mean_of_nodes = false;  // and not their sum
};

inline constexpr std::array<JobAccountName, account_count> job_account_names{{
    {"system_time", "CPU time in the kernel", "s"},
    {"oom_kills", "Processes killed for lack of memory", ""},
    {"cpu_stall", "Stalled for a CPU", "s", true},
    {"memory_stall", "Stalled for memory", "s", true},
    {"io_stall", "Stalled for I/O", "s", true},
    {"block_read", "Read from disks", "B"},
    {"block_written", "Written to disks", "B"},
    {"network_received", "Received by the network", "B"},
    {"network_sent", "Sent by the network", "B"},
    {"infiniband_received", "Received by InfiniBand", "B"},
    {"infiniband_sent", "Sent by InfiniBand", "B"},
    {"memory_limit", "Memory limit", "B"},
    {"peak_memory_with_cache", "Peak memory with the page cache", "B"},
}};

using JobAccounts = std::array<Value, account_count>;

// proto/hwtally/v1/jobs.proto describes it.
struct JobTally {
    std::uint64_t jobs = 1, partial_jobs = 0, failed_jobs = 0;
    std::uint32_t nodes = 1, cores = 0;
    double held_core_s = 0, used_core_s = 0;
    std::uint64_t fullest_memory_bytes = 0, memory_limit_bytes = 0;
    std::uint32_t gpus = 0;
    Value gpu_use = Value::missing("it has no GPU that was watched");
    Value energy = Value::missing("it held no whole socket with a meter, and no GPU");

    double wasted_core_s() const { return held_core_s - used_core_s; }
    std::optional<double> cpu_use() const;
    std::optional<double> memory_use() const;
    bool operator==(const JobTally &) const = default;
};

// The core of each of a job's CPUs, and how long the job ran on that CPU.
using BusyCpus = std::vector<std::pair<std::uint32_t, std::uint64_t>>;

// The cores and times of one node. given_cores is the scheduler's figure, or 0.
JobTally tally_of_cores(double elapsed_s, const Value &cpu_time, const BusyCpus &cpus,
                        std::uint32_t given_cores);
// sockets is their energy; given is how many GPUs the scheduler has named.
void add_energy_and_gpus(JobTally &tally, const Value &sockets, std::span<const GpuUsage> gpus,
                         std::size_t given);

struct NodeTally {
    JobTally tally;
    double elapsed_s = 0;
};

// A job has each node for the whole run, whenever it came to use it. The parts are changed to say so.
JobTally tally_of_nodes(std::span<NodeTally> parts, std::size_t listed_nodes);

// By the scheduler's word for its end or, without one, by its exit code. A run that was requeued has not
// failed.
bool is_failure(std::string_view exit_state, std::string_view exit_code);

}  // namespace hwtally
