// The tables of jobs. They keep the bytes of records, and do not look into them.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "daemon/store/store.hpp"

namespace hwtally::daemon {

struct JobRow {
    std::uint64_t started_ns = 0;           // the key; since 1970
    std::optional<std::uint64_t> ended_ns;  // in the store, by the ArchiveClock
    std::string id;
    uid_t uid = 0;
    bool awaits_spool = false;
    std::string record;
    std::string series;
    bool is_damaged = false;
};

// From its start to its end. A job that goes on with a further step keeps the one, and gets another.
using JobLifetime = std::pair<std::uint64_t, std::uint64_t>;

// For how long, and in how much space, ended jobs are kept.
struct JobRetention {
    std::uint64_t days = 365;
    std::uint64_t series_days = 30;
    std::uint64_t user_bytes = std::uint64_t{256} << 20;
    std::uint64_t total_bytes = std::uint64_t{1} << 30;
};

// What is written in one transaction.
struct JobWrites {
    std::vector<JobRow> rows;
    std::string tick;            // the turns that have ended, of jobs whose rows may lack them
    bool forgets_ticks = false;  // the rows are those of all running jobs
    std::vector<JobLifetime> spooled;
    bool expires = false;
};

// When a job has ended, or with expires, what is too old or too much makes way: the oldest first. Returns how
// many jobs were too old.
std::int64_t write_jobs(Store &store, const JobWrites &writes, const JobRetention &retention,
                        std::uint64_t now_ns);

struct RunningRows {
    std::vector<JobRow> rows;
    std::vector<std::string> ticks;  // in order, up to the first that is damaged
};
RunningRows find_running_jobs(Store &store);
// These give ended jobs, the newest first. With a uid, only that user's.
std::optional<JobRow> find_ended_job(Store &store, const std::string &id, std::optional<uid_t> uid,
                                     bool with_series);
std::optional<JobRow> find_last_ended_job(Store &store);
std::vector<JobRow> list_ended_jobs(Store &store, std::optional<uid_t> uid, std::uint64_t started_before_ns,
                                    std::uint64_t limit);
// The earliest end first.
std::vector<JobRow> list_jobs_ended_after(Store &store, std::uint64_t ended_ns, std::uint64_t limit);
std::uint64_t count_jobs_for_spool(Store &store);
std::vector<JobRow> list_jobs_for_spool(Store &store, std::uint64_t limit);

}  // namespace hwtally::daemon
