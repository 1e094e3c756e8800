// One job while it runs: its cgroup, its counters, and the turn that is under way.
#pragma once

#include "daemon/jobs/account_reader.hpp"
#include "daemon/jobs/archive.hpp"
#include "daemon/jobs/job_counters.hpp"
#include "daemon/policy/configuration.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {

std::vector<GpuSum> gpu_sums_in(const stored::Accounts &accounts);

// What all jobs work with.
struct JobContext {
    const Engine &engine;
    const Node &node;
    Quotas &quotas;
    const JobSettings &settings;
    std::vector<int> online_cpus;
};

// All GPUs at one moment, with the job of each process on them; or why they can't be seen.
struct GpuLook {
    std::vector<GpuState> gpus;
    std::map<pid_t, std::uint64_t> job_starts;
    std::uint64_t boot_ns = 0;
    std::string obstacle;
};

// Not thread-safe. Where counters fail, the job goes on without them and its record says so.
class RunningJob {
  public:
    // The record is new, or from the store. Without plans nothing is counted. Counting starts with the first
    // call of set_room().
    RunningJob(const JobContext &context, JobRecord record, Cgroup cgroup, std::vector<GroupPlan> plans);
    RunningJob(const RunningJob &) = delete;

    const JobRecord &record() const { return record_; }
    const Cgroup &cgroup() const { return cgroup_; }
    bool is_removed() const { return is_removed_; }
    // On which it may run.
    const std::vector<int> &cpuset() const { return cpuset_; }
    const std::vector<int> &held_cpus() const { return room_.held_cpus; }
    std::uint64_t turn_age_ns() const { return elapsed_ns() - record_.job.elapsed_ns(); }

    // Brings the open turn up to date.
    void collect() { collect(true); }
    // Between turns, for a job that may end before its first.
    void look_at_memory();
    void add_gpu_look(const GpuLook &look);
    bool has_failed_counters() const;
    // Returns whether the cpuset has changed.
    bool look_at_cpuset();
    // After something has happened to the cgroup.
    void look_at_cgroup();
    void set_room(CounterRoom room);
    void set_paused(bool is_paused);
    void set_nodes(const std::string &nodes) { record_.job.set_nodes(nodes); }
    void set_later_attempt(const std::string &label) { record_.job.set_later_attempt(label); }
    bool describe(const v1::JobDescription &description);
    // Ahead of rotate(): what of that can be done on each CPU.
    void plan_visits(CpuTasks &tasks);
    // Ends the turn and begins the next group's.
    stored::Turn rotate();
    // Books the time since the last stored turn as a gap.
    void record_restart();
    // Books it as time in which the job had no process.
    void record_absence();
    // Ends the last turn. With a cause the job ends; without, it is left for the next daemon.
    JobRecord finish(const std::string &cause);

    JobReport report(bool with_series) const;

    std::uint64_t elapsed_ns() const { return boot_time_ns() - record_.job.started_boot_ns(); }

  private:
    void collect(bool with_accounts);
    stored::Accounts &accounts();
    void read_accounts(std::uint64_t now_ns, bool only_marks = false);
    bool is_counted() const { return !record_.job.groups().empty(); }
    std::optional<std::uint64_t> read_usage(std::uint64_t now_ns);
    stored::Turn close_turn();
    void begin_turn(std::uint32_t group);
    void arrange();
    void pass_over_opening();
    void attempt(const std::function<void()> &work);

    const JobContext &context_;
    JobRecord record_;
    Cgroup cgroup_;
    const std::vector<GroupPlan> plans_;
    std::vector<int> cpuset_;
    bool is_confined_ = false;  // to less than the node
    CounterRoom room_;
    Quotas::Grant descriptors_;
    std::optional<JobCounters> counters_;
    std::vector<int> budgeted_cpus_;
    stored::Turn turn_;
    MemoryLook memory_;
    AccountReader account_reader_;
    std::uint64_t accounts_read_at_ns_ = 0;
    GpuTally gpus_;
    std::vector<stored::Span> latest_;
    bool is_arranged_ = false;
    bool is_resumed_ = false;  // in the cgroup that the last daemon has read
    bool is_in_gap_ = false;
    bool is_removed_ = false;
};

}  // namespace hwtally::daemon
