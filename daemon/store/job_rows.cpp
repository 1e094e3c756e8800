#include "daemon/store/job_rows.hpp"

#include "common/text/checksum.hpp"

namespace hwtally::daemon {
namespace {

#define JOB_FACTS "SELECT started_ns, ended_ns, id, uid, record_checksum, record, "
#define JOB_COLUMNS JOB_FACTS "NULL, NULL"
#define JOB_COLUMNS_WITH_SERIES JOB_FACTS "CASE WHEN series IS NOT NULL THEN series_checksum END, series"

// SQLite notices damage to its own structures only, not to a value.
std::vector<JobRow> read_job_rows(Statement columns) {
    std::vector<JobRow> rows;
    std::optional<std::uint64_t> record_sum, series_sum;
    for (JobRow row; columns.next(row.started_ns, row.ended_ns, row.id, row.uid, record_sum, row.record,
                                  series_sum, row.series);) {
        row.is_damaged =
            record_sum != checksum_of(row.record) || (series_sum && series_sum != checksum_of(row.series));
        rows.push_back(row);
    }
    return rows;
}

void put_job_row(Transaction &transaction, const JobRow &row) {
    transaction.run("DELETE FROM jobs WHERE started_ns = ?", row.started_ns);
    if (row.awaits_spool) {
        // The node's file in the spool is for its newest job with an id, which an earlier must not take back.
        transaction.run(
            "UPDATE jobs INDEXED BY jobs_by_id SET awaits_spool = 0 WHERE id = ? AND awaits_spool", row.id);
    }
    transaction.run(
        "INSERT INTO jobs (started_ns, ended_ns, id, uid, awaits_spool, record_checksum, series_checksum, "
        "record, series) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        row.started_ns, row.ended_ns, row.id, row.uid, row.awaits_spool, checksum_of(row.record),
        checksum_of(row.series), Blob{row.record}, Blob{row.series});
}

std::int64_t expire_jobs(Transaction &transaction, const JobRetention &retention, std::uint64_t now_ns) {
    constexpr std::uint64_t day_ns = 86'400'000'000'000;
    const auto ago = [&](std::uint64_t days) { return now_ns - std::min(days, now_ns / day_ns) * day_ns; };
    const std::int64_t expired = transaction.run("DELETE FROM jobs WHERE ended_ns < ?", ago(retention.days));
    transaction.run("UPDATE jobs SET series = NULL WHERE ended_ns < ? AND series IS NOT NULL",
                    ago(retention.series_days));
    return expired;
}

// The job that has ended last stays, so that it can be shown at least once.
void make_room_among_jobs(Transaction &transaction, const JobRetention &retention) {
#define SPARING_THE_LAST "ended_ns < (SELECT max(ended_ns) FROM jobs)"
    for (std::int64_t after = -1;;) {
        std::optional<std::uint64_t> uid;
        transaction
            .query("SELECT min(uid) FROM job_bytes WHERE bytes > ? AND uid > ?", retention.user_bytes, after)
            .next(uid);
        if (!uid) break;
        if (transaction.run("DELETE FROM jobs WHERE started_ns = (SELECT started_ns FROM jobs INDEXED BY "
                            "jobs_by_uid WHERE uid = ? AND " SPARING_THE_LAST " ORDER BY started_ns LIMIT 1)",
                            uid) == 0)
            after = static_cast<std::int64_t>(*uid);
    }
    while (transaction.integer("SELECT sum(bytes) > ? FROM job_bytes", retention.total_bytes) != 0 &&
           transaction.run(
               "DELETE FROM jobs WHERE started_ns = (SELECT started_ns FROM jobs WHERE " SPARING_THE_LAST
               " ORDER BY ended_ns LIMIT 1)") > 0) {
    }
}

}  // namespace

std::int64_t write_jobs(Store &store, const JobWrites &writes, const JobRetention &retention,
                        std::uint64_t now_ns) {
    // A loss of power ends the jobs too, and takes their open turn anyway.
    Transaction transaction = writes.rows.empty() ? store.begin_writing_in_haste() : store.begin_writing();
    bool tidies = writes.expires;
    for (const JobRow &row : writes.rows) {
        put_job_row(transaction, row);
        tidies |= row.ended_ns.has_value();
    }
    if (writes.forgets_ticks) {
        transaction.run("DELETE FROM job_ticks");
    } else if (!writes.tick.empty()) {
        transaction.run("INSERT INTO job_ticks (checksum, turns) VALUES (?, ?)", checksum_of(writes.tick),
                        Blob{writes.tick});
    }
    for (const auto &[started_ns, ended_ns] : writes.spooled)
        transaction.run("UPDATE jobs SET awaits_spool = 0 WHERE started_ns = ? AND ended_ns = ?", started_ns,
                        ended_ns);
    std::int64_t expired = 0;
    if (tidies) {
        expired = expire_jobs(transaction, retention, now_ns);
        make_room_among_jobs(transaction, retention);
    }
    transaction.commit();
    return expired;
}

RunningRows find_running_jobs(Store &store) {
    Transaction transaction = store.begin_reading();
    RunningRows found{
        read_job_rows(transaction.query(JOB_COLUMNS_WITH_SERIES " FROM jobs WHERE ended_ns IS NULL"))};
    Statement ticks = transaction.query("SELECT checksum, turns FROM job_ticks ORDER BY number");
    std::uint64_t checksum = 0;
    for (std::string tick; ticks.next(checksum, tick) && checksum == checksum_of(tick);)
        found.ticks.push_back(tick);
    return found;
}

std::optional<JobRow> find_ended_job(Store &store, const std::string &id, std::optional<uid_t> uid,
                                     bool with_series) {
#define LAST_WITH_ID                                                                    \
    " FROM jobs WHERE started_ns = (SELECT started_ns FROM jobs INDEXED BY jobs_by_id " \
    "WHERE id = ?1 AND ended_ns IS NOT NULL AND (?2 IS NULL OR uid = ?2) ORDER BY ended_ns DESC LIMIT 1)"
    Transaction transaction = store.begin_reading();
    auto rows = read_job_rows(transaction.query(
        with_series ? JOB_COLUMNS_WITH_SERIES LAST_WITH_ID : JOB_COLUMNS LAST_WITH_ID, id, uid));
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

std::optional<JobRow> find_last_ended_job(Store &store) {
    Transaction transaction = store.begin_reading();
    auto rows = read_job_rows(transaction.query(
        JOB_COLUMNS " FROM jobs WHERE ended_ns IS NOT NULL ORDER BY ended_ns DESC LIMIT 1"));
    return rows.empty() ? std::nullopt : std::optional(std::move(rows.front()));
}

std::vector<JobRow> list_ended_jobs(Store &store, std::optional<uid_t> uid, std::uint64_t started_before_ns,
                                    std::uint64_t limit) {
#define ENDED_BEFORE "started_ns < ? AND +ended_ns IS NOT NULL ORDER BY started_ns DESC LIMIT ?"
    Transaction transaction = store.begin_reading();
    return read_job_rows(
        uid ? transaction.query(JOB_COLUMNS " FROM jobs WHERE uid = ? AND " ENDED_BEFORE, uid,
                                started_before_ns, limit)
            : transaction.query(JOB_COLUMNS " FROM jobs WHERE " ENDED_BEFORE, started_before_ns, limit));
}

std::vector<JobRow> list_jobs_ended_after(Store &store, std::uint64_t ended_ns, std::uint64_t limit) {
    Transaction transaction = store.begin_reading();
    return read_job_rows(transaction.query(
        JOB_COLUMNS " FROM jobs WHERE ended_ns > ? ORDER BY ended_ns LIMIT ?", ended_ns, limit));
}

std::uint64_t count_jobs_for_spool(Store &store) {
    return store.begin_reading().integer("SELECT count(*) FROM jobs WHERE awaits_spool");
}

std::vector<JobRow> list_jobs_for_spool(Store &store, std::uint64_t limit) {
    Transaction transaction = store.begin_reading();
    return read_job_rows(transaction.query(
        JOB_COLUMNS " FROM jobs WHERE awaits_spool ORDER BY started_ns DESC LIMIT ?", limit));
}

}  // namespace hwtally::daemon
