// What becomes of a damaged database.

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <utility>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/store/store.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {

namespace {

// Gives it and its journal a name that nothing has, and returns that.
std::string set_database_aside(const std::string &path) {
    std::string kept;
    for (int number = 1; kept.empty() || access(kept.c_str(), F_OK) == 0; ++number)
        kept = formatted("{}.damaged-{}", path, number);
    // The journal first: left behind, it would be played into the new file.
    for (const char *suffix : {"-journal", ""}) {
        if (std::rename((path + suffix).c_str(), (kept + suffix).c_str()) == 0 || errno == ENOENT) continue;
        throw Error(Fault::system,
                    formatted("the database {} is damaged, and can't be set aside: {}", printable(path),
                              errno_text(errno)),
                    "move it away with any -journal file");
    }
    return kept;
}

// Copies the tables that can still be read into an empty database, outside a transaction. Throws if none can.
void salvage_rows(Database &fresh, const std::string &damaged) {
#define JOB_FIELDS \
    "started_ns, ended_ns, id, uid, awaits_spool, record_checksum, series_checksum, record, series"
#define COPY_JOBS "INSERT OR IGNORE INTO jobs (" JOB_FIELDS ") SELECT " JOB_FIELDS " FROM damaged.jobs"
    // What the node needs most comes first, as the disk may lack room for all.
    static constexpr const char *copies[] = {
        "INSERT INTO leases SELECT * FROM damaged.leases",
        "INSERT INTO lease_settings SELECT * FROM damaged.lease_settings",
        "INSERT INTO counter_claims SELECT * FROM damaged.counter_claims",
        COPY_JOBS " WHERE ended_ns IS NULL", "INSERT INTO job_ticks SELECT * FROM damaged.job_ticks",
        COPY_JOBS " WHERE awaits_spool", "INSERT INTO calibrations SELECT * FROM damaged.calibrations",
        COPY_JOBS,
        // Those of an index, which may outlive the spool.
        "INSERT INTO runs SELECT * FROM damaged.runs", "INSERT INTO records SELECT * FROM damaged.records"};
    fresh.run("ATTACH ? AS damaged", damaged);
    for (const char *copy : copies) {
        try {
            fresh.run_script(copy);
        } catch (const Error &) {  // NOLINT(bugprone-empty-catch): that is the damaged part
        }
    }
}

}  // namespace

void Store::renew() {
    const std::string kept = set_database_aside(path_), finding = std::exchange(damage_, "");
    was_renewed_ = true;
    try {
        Transaction fresh = start_writing();
        fresh.commit();
        salvage_rows(fresh, kept);
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): it starts empty then
    }
    damage_.clear();  // that was the old file's
    const Error report(Fault::system,
                       formatted("the database {} was damaged ({}), and is kept as {}", printable(path_),
                                 printable(finding), printable(kept)),
                       "a new one has all that could be read of it; for the rest, restore a backup or try "
                       "sqlite3's .recover");
    if (!has_log_) throw Error(report);
    journal(Priority::error, "store-damaged", report);
}

}  // namespace hwtally::daemon
