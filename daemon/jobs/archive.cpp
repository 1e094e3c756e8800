#include "daemon/jobs/archive.hpp"

#include <ctime>
#include <map>

#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

std::uint64_t unix_time_ns() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::uint64_t boot_time_ns() {
    timespec now{};
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * std::uint64_t{1'000'000'000} + now.tv_nsec;
}

ArchiveClock::ArchiveClock(Store &store, const std::string &boot_id)
    : booted_ns_(unix_time_ns() - boot_time_ns()) {
    // Across a reboot only the node's clock knows the time, and it is believed this far.
    constexpr std::uint64_t longest_believed_ns = std::chrono::nanoseconds(std::chrono::weeks(1)).count();
    const auto last = find_last_ended_job(store);
    if (!last) return;
    const std::uint64_t uptime_ns = boot_time_ns();
    std::uint64_t passed_ns = 0;
    if (stored::Job job; !last->is_damaged && job.ParseFromString(last->record)) {
        const std::uint64_t by_clock_ns =
            saturating_sub(unix_time_ns(), job.started_unix_ns() + job.elapsed_ns());
        passed_ns = job.boot_id() == boot_id
                        ? saturating_sub(uptime_ns, job.started_boot_ns() + job.elapsed_ns())
                    : by_clock_ns <= longest_believed_ns ? by_clock_ns
                                                         : uptime_ns;
    }
    latest_ns_ = last->ended_ns.value_or(0);
    booted_ns_ = latest_ns_ + passed_ns - uptime_ns;
}

std::uint64_t ArchiveClock::now_ns() {
    latest_ns_ = std::max(booted_ns_ + boot_time_ns(), latest_ns_ + 1);
    return latest_ns_;
}

JobRow row_of(const JobRecord &record, bool is_for_spool) {
    const stored::Job &job = record.job;
    JobRow row{.started_ns = job.started_unix_ns(),
               .id = job.id(),
               .uid = job.uid(),
               .record = job.SerializeAsString(),
               .series = record.series.SerializeAsString()};
    if (job.end_cause().empty()) return row;
    row.ended_ns = job.started_unix_ns() + job.elapsed_ns();
    row.awaits_spool = is_for_spool;
    return row;
}

JobRecord record_of(const JobRow &row) {
    JobRecord record;
    if (!row.is_damaged && record.job.ParseFromString(row.record) &&
        record.series.ParseFromString(row.series) &&
        record.job.totals_size() == std::max(record.job.groups_size(), 1))
        return record;
    throw Error(Fault::system, formatted("the stored record of job {} is damaged", in_quotes(row.id)),
                "stop the daemon, and restore its database from a backup");
}

std::vector<JobRecord> load_running_jobs(Store &store, std::uint64_t most_samples) {
    const RunningRows found = find_running_jobs(store);
    std::vector<JobRecord> records;
    std::map<std::uint64_t, std::size_t> places;
    for (const JobRow &row : found.rows) {
        try {
            records.push_back(record_of(row));
            places[row.started_ns] = records.size() - 1;
        } catch (const Error &error) {
            journal(Priority::error, "job-lost", error, {{"JOB", row.id}});
        }
    }
    for (const std::string &bytes : found.ticks) {
        stored::Tick tick;
        if (!tick.ParseFromString(bytes)) break;
        for (const stored::Turn &turn : tick.turns()) {
            const auto place = places.find(turn.job());
            if (place != places.end() && turn.number() == records[place->second].job.turns() + 1)
                records[place->second].add_turn(turn, most_samples);
        }
    }
    return records;
}

}  // namespace hwtally::daemon
