// What a job's result has besides its counts.
#pragma once

#include "groups/job_tally.hpp"
#include "groups/verdict.hpp"

namespace hwtally::cli {

struct JobGap {
    std::string cause;
    double start_s = 0, end_s = 0;

    bool operator==(const JobGap &) const = default;
};

// From its scheduler. proto/hwtally/v1/jobs.proto describes it.
struct JobDescription {
    std::string name, account, partition, array_id, array_task, exit_state, exit_code;

    bool operator==(const JobDescription &) const = default;
};

inline JobAccounts unrecorded_accounts() {
    JobAccounts accounts;
    accounts.fill(Value::missing("it was not recorded"));
    return accounts;
}

// Known of a job on each node, and on all together.
struct JobFacts {
    std::string id;
    std::uint32_t uid = 0;
    std::string state;
    std::string node_list;  // as the scheduler wrote it
    Value cpu_time;         // s
    Value peak_memory;      // bytes; of several nodes, the sum of their peaks
    std::vector<JobFinding> verdict;
    // These are empty for a job that was merged from the spool.
    std::string cgroup, counting, end_cause;
    std::vector<int> held_cpus;
    std::vector<JobGap> gaps;

    std::string user;  // the number, if there is no name
    JobDescription description;
    JobTally tally;
    JobAccounts accounts = unrecorded_accounts();
    std::vector<GpuUsage> gpus;

    // The daemon has missed its end.
    bool is_partial() const { return cpu_time.coverage == 0; }
    bool operator==(const JobFacts &) const = default;
};

// Also a line of `job list`, which lacks the verdict, busy_s, accounts and GPUs.
struct JobNode : JobFacts {
    std::string host, started, attempt;
    double elapsed_s = 0;
    double elsewhere_s = 0;  // CPU time on other CPUs than its own
    std::vector<int> cpus;
    std::vector<std::optional<double>> busy_s;  // for each of them

    JobGaps summed_gaps() const;
    bool operator==(const JobNode &) const = default;
};

// A line of `job summary`.
struct JobSum {
    std::string key;
    JobTally tally;
};

struct Job : JobFacts {
    std::vector<JobNode> nodes;
    std::vector<std::string> missing_nodes;

    bool is_from_spool() const { return counting.empty(); }
    // Over all nodes.
    JobGaps summed_gaps() const;
    bool operator==(const Job &) const = default;
};

}  // namespace hwtally::cli
