// The running jobs together: which CPUs each holds, whom each yields to, and what has yet to be stored.
#pragma once

#include <deque>

#include "daemon/jobs/archive.hpp"
#include "daemon/jobs/cgroup_watch.hpp"
#include "daemon/jobs/registration.hpp"
#include "daemon/jobs/spare_records.hpp"
#include "daemon/threads/cpu_visitors.hpp"

namespace hwtally::daemon {

struct JobQuery {
    std::optional<uid_t> uid;       // only that user's
    std::optional<std::string> id;  // among the running ones
    bool with_ended = false;
    std::uint64_t limit = 100;
    std::uint64_t started_before_ns = 0;
    std::uint64_t ended_within_ns = 0;
};

// It belongs to the jobs' thread. It never touches the store or the spool, so no call waits for a disk.
class RunningJobs {
  public:
    static constexpr std::size_t most_running = 4096;

    explicit RunningJobs(JobContext &context) : context_(context) {}

    bool is_empty() const { return jobs_.empty(); }
    int cgroup_events_descriptor() const { return watch_.descriptor(); }
    // For the table; none if they have not changed since the last call.
    std::optional<JobInfos> take_changed_infos();

    // Throws if the id is taken. The earlier job with that id goes on, if this is more of the same attempt.
    void add(Registration made, bool if_absent, std::optional<JobRecord> earlier);
    // Takes over from the last daemon.
    void resume(std::vector<JobRecord> records);
    // After that, and not during a write: puts each in the place of a record that knows less.
    void recover(std::vector<SpareRecord> spares);
    // With a uid, only that user's. A job whose cgroup has gone is ended first.
    RunningJob *find(const std::string &id, std::optional<uid_t> uid);
    void end(RunningJob &job, const std::string &cause);
    // Unless it has another step of Slurm's.
    void end_with_step(RunningJob &job);
    // What is set there replaces what the job has. An ended job is that in memory, or else the stored one.
    void describe(RunningJob &job, const v1::JobDescription &description);
    void describe_ended(JobRecord stored, const v1::JobDescription &description);
    void set_paused(RunningJob &job, bool is_paused);
    std::vector<JobReport> reports(const JobQuery &query);
    // Those that the store does not have yet; the newest last.
    const std::deque<JobRecord> &ended() const { return ended_; }

    void set_claims(const std::list<Claim> &claims);
    void handle_cgroup_events();
    void tick();
    // At those in their first period. Gives whether there are any.
    bool look_at_young_jobs();
    void add_gpu_look(const GpuLook &look);
    std::uint32_t count_failed() const;
    // Closes all counters, and leaves the jobs for the next daemon.
    void hand_over();
    // Ends those, where the store could not take them.
    void give_up_handed_over();

    // What has changed since the last call. The outcome must be told before the next.
    JobWrites take_writes();
    void confirm_writes(bool are_stored);
    // For a store that may have lost them.
    void write_all_again() { must_write_all_ = true; }

  private:
    void admit(Registration made, bool is_resumed);
    void pick_up(JobRecord record);
    void recover(SpareRecord spare);
    void forget(std::uint64_t start);
    void amend(RunningJob &job, const Registration &again);
    void retire(JobRecord record);
    // True if it has changed.
    bool follow_cpuset(std::uint64_t start, RunningJob &job);
    void end_removed();
    // To all jobs, or to those that may run on one of these CPUs without another.
    void share_out();
    void share_out(const std::vector<int> &changed_cpus);
    void give_room(RunningJob &running);
    void count_cpus(std::uint64_t start, const std::vector<int> &cpus, bool is_added);

    JobContext &context_;
    std::map<std::uint64_t, std::pair<Quotas::Grant, std::unique_ptr<RunningJob>>> jobs_;  // by their starts
    std::map<std::string, std::uint64_t, std::less<>> starts_;                             // by id
    std::map<int, std::set<std::uint64_t>> jobs_on_;                                       // by CPU
    CgroupWatch watch_;
    CpuVisitors visitors_;
    std::list<Claim> claims_;
    std::optional<std::set<std::uint64_t>> own_starts_{std::in_place};  // until it has taken over
    std::map<std::uint64_t, std::shared_ptr<const JobInfo>> infos_;
    bool infos_differ_ = false;

    std::set<std::uint64_t> changed_;
    std::deque<JobRecord> ended_;
    std::set<std::uint64_t> ended_in_writing_;
    std::vector<JobRecord> handed_over_;
    stored::Tick tick_;
    std::uint64_t stored_tick_bytes_ = 0;
    bool must_write_all_ = false;
};

}  // namespace hwtally::daemon
