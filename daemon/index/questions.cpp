// The index's answers.
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/index/job_index.hpp"
#include "daemon/jobs/job_usage.hpp"

namespace hwtally::daemon {
namespace {

// Only the conditions that are set, as each costs time in every row.
std::string conditions_of(const v1::JobFilter &filter) {
    std::string sql = "1";
    if (filter.has_uid()) sql += " AND uid = ?1";
    if (!filter.account().empty()) sql += " AND account = ?2";
    if (!filter.partition().empty()) sql += " AND queue = ?3";
    if (!filter.array_id().empty()) sql += " AND array_id = ?4";
    if (filter.since_unix_ns() != 0) sql += " AND ended_ns >= ?5";
    if (filter.until_unix_ns() != 0) sql += " AND ended_ns < ?6";
    if (filter.only_running()) sql += " AND is_running";
    return sql;
}

// The text must end in ?8.
Statement ask_index(Database &index, const std::string &sql, const v1::JobFilter &filter, std::uint64_t limit,
                    std::uint64_t offset = 0) {
    constexpr std::uint64_t latest_ns = INT64_MAX;
    return index.query(sql.c_str(), filter.uid(), filter.account(), filter.partition(), filter.array_id(),
                       std::min(filter.since_unix_ns(), latest_ns),
                       std::min(filter.until_unix_ns(), latest_ns), limit, offset);
}

std::string order_of(const std::string &sort) {
    constexpr std::pair<std::string_view, const char *> orders[] = {{"", "is_running DESC"},
                                                                    {"start", "is_running DESC"},
                                                                    {"waste", "held_s - used_s DESC"},
                                                                    {"cpu", "ifnull(used_s / held_s, 9e99)"},
                                                                    {"memory", "ifnull(memory_use, 9e99)"},
                                                                    {"energy", "energy_j DESC"}};
    for (const auto &[name, order] : orders) {
        if (name == sort) return formatted("ORDER BY {}, started_ns DESC", order);
    }
    throw Error(Fault::invalid, "jobs can't be sorted by " + in_quotes(sort),
                "choose start, waste, cpu, memory or energy");
}

#define TALLY_COLUMNS "partial, failed, held_s, used_s, energy_j, metered_s"
#define TALLY_SUMS                                                                                      \
    "sum(partial) AS partial, sum(failed) AS failed, total(held_s) AS held_s, total(used_s) AS used_s," \
    "sum(energy_j) AS energy_j, total(metered_s) AS metered_s"

// Reads a number of jobs and TALLY_COLUMNS, and then the further columns.
bool next_tally(Statement &rows, JobTally &tally, auto &...more) {
    std::optional<double> joules;
    double metered_s = 0;
    if (!rows.next(tally.jobs, tally.partial_jobs, tally.failed_jobs, tally.held_core_s, tally.used_core_s,
                   joules, metered_s, more...))
        return false;
    const bool is_whole = metered_s >= 0.9999 * tally.held_core_s;
    tally.energy = joules ? Value{joules, is_whole ? 1 : metered_s / tally.held_core_s, "", !is_whole}
                          : Value::missing("none of them held a whole socket with a meter, or a GPU");
    return true;
}

struct FoundRun {
    JobTally sum;
    std::uint64_t row = 0, started_ns = 0, ended_ns = 0, is_running = 0;
    double cpu_s = 0;
    std::optional<double> memory_use;
};

// The entry of an array is that of its fullest task, with the sums of all.
void fold_array(const FoundRun &found, v1::Job &job) {
    JobTally tally = found.sum;
    const JobTally of_task = decode(job.tally());
    tally.nodes = of_task.nodes;
    tally.cores = of_task.cores;
    tally.gpus = of_task.gpus;
    tally.fullest_memory_bytes = of_task.fullest_memory_bytes;
    tally.memory_limit_bytes = of_task.memory_limit_bytes;
    tally.gpu_use = Value::missing("it is given for each task");
    encode(tally, *job.mutable_tally());
    job.set_id(job.description().array_id());
    job.set_state(found.is_running != 0 ? "running" : "ended");
    job.set_started_unix_ns(found.started_ns);
    job.set_elapsed_ns(found.ended_ns - found.started_ns);
    job.mutable_cpu_time()->set_value(found.cpu_s);
    job.mutable_cpu_time()->set_coverage(1 - static_cast<double>(tally.partial_jobs) /
                                                 static_cast<double>(tally.jobs));
    job.clear_host();
    job.clear_nodes();
    job.mutable_description()->clear_array_task();
    job.mutable_description()->clear_exit_state();
    job.mutable_description()->clear_exit_code();
}

}  // namespace

void find_jobs(Database &index, const v1::FindJobsRequest &request, v1::FindJobsResponse &response) {
    constexpr std::uint64_t most_found = 10'000, usual = 100;
    if (request.limit() > most_found)
        throw Error(Fault::invalid, formatted("an answer has at most {} jobs", most_found),
                    "ask page by page");
    const std::uint64_t limit = request.limit() != 0 ? request.limit() : usual;
    const std::string order = order_of(request.sort());
    const std::string from = "FROM runs INDEXED BY runs_by_owner WHERE " + conditions_of(request.filter());
    std::string sql =
        "SELECT 1, " TALLY_COLUMNS ", rowid, started_ns, ended_ns, is_running, cpu_s, memory_use " + from;
    if (request.folds_arrays()) {
        sql = formatted(
            "SELECT * FROM (SELECT * FROM ({0} AND +array_id = '' {2} LIMIT ?7 + ?8) UNION ALL "
            "SELECT count(*), " TALLY_SUMS
            ", max(rowid), min(started_ns), max(ended_ns), max(is_running), "
            "total(cpu_s), max(memory_use) {1} AND +array_id != '' GROUP BY uid, account, queue, array_id)",
            sql, from, order);
    }
    Statement rows = ask_index(index, formatted("{} {} LIMIT ?7 OFFSET ?8", sql, order), request.filter(),
                               limit + 1, request.offset());
    for (FoundRun found; next_tally(rows, found.sum, found.row, found.started_ns, found.ended_ns,
                                    found.is_running, found.cpu_s, found.memory_use);) {
        if (std::cmp_equal(response.jobs_size(), limit)) return response.set_has_more(true);
        std::string bytes;
        if (found.sum.jobs == 1 ||
            !index
                 .query("SELECT job FROM runs WHERE rowid = (SELECT b.rowid FROM runs a JOIN "
                        "runs b USING (uid, account, queue, array_id) WHERE a.rowid = ? AND "
                        "b.memory_use = ?)",
                        found.row, found.memory_use)
                 .next(bytes))
            index.query("SELECT job FROM runs WHERE rowid = ?", found.row).next(bytes);
        v1::Job &job = *response.add_jobs();
        if (!job.ParseFromString(bytes))
            throw Error(Fault::system, "the index of jobs is damaged",
                        "remove it; it is made anew from the spool");
        if (found.sum.jobs > 1) fold_array(found, job);
    }
}

void sum_jobs(Database &index, const v1::SumJobsRequest &request, v1::SumJobsResponse &response) {
    const std::string &by = request.by();
    if (by != "user" && by != "account" && by != "partition" && by != "node") {
        throw Error(Fault::invalid, "jobs can't be added up by " + in_quotes(by),
                    "choose user, account, partition or node");
    }
    const bool is_by_node = by == "node";
    // The inner sums follow the index, so that only few rows are left to sort.
    const std::string sql = formatted(
        "SELECT sum(jobs), " TALLY_SUMS ", {0} FROM (SELECT count(*) AS jobs, " TALLY_SUMS
        ", {1} FROM {2} WHERE {3} "
        "GROUP BY {1}) GROUP BY {0} ORDER BY total(held_s) - total(used_s) DESC, {0} LIMIT ?7 OFFSET ?8",
        by == "user"        ? "uid"
        : by == "partition" ? "queue"
                            : by,
        is_by_node ? "node" : "uid, account, queue",
        is_by_node ? "records INDEXED BY records_by_node" : "runs INDEXED BY runs_by_owner",
        conditions_of(request.filter()));
    Statement rows = ask_index(index, sql, request.filter(), INT64_MAX);
    std::string key;
    for (JobTally tally{.nodes = 0}; next_tally(rows, tally, key);) {
        v1::JobSum &sum = *response.add_sums();
        sum.set_key(key);
        encode(tally, *sum.mutable_tally());
    }
}

}  // namespace hwtally::daemon
