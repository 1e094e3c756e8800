// Jobs in the store. Rewriting every record at each tick would cost more than the counting, so a tick is
// appended as one row, and the records are brought up to date when those rows have piled up.
#pragma once

#include "daemon/jobs/record.hpp"
#include "daemon/store/job_rows.hpp"

namespace hwtally::daemon {

std::uint64_t unix_time_ns();
std::uint64_t boot_time_ns();

// The time by which stored jobs are ordered and age. It goes on from the last job's end with the time that is
// known to have passed, so it neither leaps nor goes back with the node's clock.
class ArchiveClock {
  public:
    // Throws Error.
    ArchiveClock(Store &store, const std::string &boot_id);

    // Never the same twice.
    std::uint64_t now_ns();

  private:
    std::uint64_t booted_ns_;  // wraps, if that was before 1970
    std::uint64_t latest_ns_ = 0;
};

JobRow row_of(const JobRecord &record, bool is_for_spool);
// Throws if the row is damaged.
JobRecord record_of(const JobRow &row);

// The jobs that were running when the daemon ended, with all their stored turns. Throws Error.
std::vector<JobRecord> load_running_jobs(Store &store, std::uint64_t most_samples);

}  // namespace hwtally::daemon
