#include "daemon/index/job_index.hpp"

#include "common/os/job_names.hpp"
#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "daemon/jobs/archive.hpp"
#include "daemon/jobs/description.hpp"
#include "daemon/jobs/job_usage.hpp"
#include "groups/job_runs.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::uint64_t index_day_ns = 86'400'000'000'000;

std::size_t count_listed_nodes(const std::string &list) {
    // The records of a job all have the same list.
    thread_local std::pair<std::string, std::size_t> last;
    if (last.first != list) last = {list, expand_node_list(list).size()};
    return last.second;
}

std::uint64_t end_of_entry(const v1::Job &entry) {
    return entry.started_unix_ns() + entry.elapsed_ns();
}

void add_over_nodes(v1::Value &sum, const v1::Value &part) {
    if (!sum.reason().empty()) return;
    if (!part.reason().empty()) return void(sum = part);
    sum.set_value(sum.value() + part.value());
    sum.set_coverage(std::min(sum.coverage(), part.coverage()));
}

// An entry's tally.nodes is the length of its list of nodes.
v1::Job entry_of_run(std::span<const v1::Job *const> entries, std::vector<NodeTally> &parts) {
    v1::Job run = *entries.front();
    std::uint64_t end_ns = 0;
    std::size_t listed = 0;
    v1::JobDescription description;
    for (const v1::Job *entry : entries) {
        parts.push_back({decode(entry->tally()), static_cast<double>(entry->elapsed_ns()) / 1e9});
        listed = std::max<std::size_t>(listed, entry->tally().nodes());
        end_ns = std::max(end_ns, end_of_entry(*entry));
        // The node that has asked the scheduler how the job ended has all else from there too.
        description = entry->description().exit_state().empty()
                          ? merged_descriptions(entry->description(), description)
                          : merged_descriptions(description, entry->description());
        if (entry == entries.front()) continue;
        run.clear_host();
        run.set_started_unix_ns(std::min(run.started_unix_ns(), entry->started_unix_ns()));
        if (run.nodes().empty()) run.set_nodes(entry->nodes());
        add_over_nodes(*run.mutable_cpu_time(), entry->cpu_time());
        add_over_nodes(*run.mutable_peak_memory(), entry->peak_memory());
    }
    if (run.nodes().starts_with('#')) run.clear_nodes();
    for (v1::Value *sum : {run.mutable_cpu_time(), run.mutable_peak_memory()}) {
        if (listed > entries.size())
            sum->set_coverage(sum->coverage() * static_cast<double>(entries.size()) /
                              static_cast<double>(listed));
    }
    run.set_elapsed_ns(end_ns - run.started_unix_ns());
    *run.mutable_description() = std::move(description);
    encode(tally_of_nodes(parts, listed), *run.mutable_tally());
    return run;
}

void insert_run(Database &index, std::span<const v1::Job *const> entries) {
    std::vector<NodeTally> parts;
    const v1::Job run = entry_of_run(entries, parts);
    const JobTally whole = decode(run.tally());
    const auto insert = [&](const char *sql, const JobTally &tally, const v1::Job &job, const auto &...more) {
        const v1::JobDescription &facts = run.description();
        index.run(sql, run.id(), run.uid(), facts.account(), facts.partition(), facts.array_id(),
                  end_of_entry(run), run.state() == "running", tally.partial_jobs, whole.failed_jobs,
                  tally.held_core_s, tally.used_core_s, tally.energy.number,
                  tally.energy.coverage * tally.held_core_s, more..., Blob{job.SerializeAsString()});
    };
    insert("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", whole, run,
           run.started_unix_ns(), run.cpu_time().value(), whole.memory_use());
    for (std::size_t i = 0; i < entries.size(); ++i) {
        insert("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", parts[i].tally,
               *entries[i], entries[i]->host());
    }
}

}  // namespace

Migrations index_migrations() {
    // Every question reads one of the two wide indexes from end to end, in the order of its groups.
#define INDEX_COLUMNS                                                                                      \
    "id TEXT, uid INTEGER, account TEXT, queue TEXT, array_id TEXT, ended_ns INTEGER, is_running INTEGER," \
    "partial INTEGER, failed INTEGER, held_s REAL, used_s REAL, energy_j REAL, metered_s REAL,"
#define INDEX_FIGURES "is_running, partial, failed, held_s, used_s, energy_j, metered_s"
    static constexpr const char *scripts[] = {
        "CREATE TABLE runs (" INDEX_COLUMNS
        "started_ns INTEGER, cpu_s REAL, memory_use REAL, job BLOB);"
        "CREATE INDEX runs_by_id ON runs (id, ended_ns);"
        "CREATE INDEX runs_by_owner ON runs (uid, account, queue, array_id, ended_ns, " INDEX_FIGURES
        ", started_ns, cpu_s, memory_use);"
        "CREATE TABLE records (" INDEX_COLUMNS
        "node TEXT, job BLOB);"
        "CREATE INDEX records_by_id ON records (id, ended_ns);"
        "CREATE INDEX records_by_node ON records (node, ended_ns, uid, account, queue, "
        "array_id, " INDEX_FIGURES
        ");"
        "CREATE TABLE folders (name TEXT PRIMARY KEY, changed_ns INTEGER, unusable INTEGER) WITHOUT ROWID;"
        "CREATE INDEX folders_with_faults ON folders (unusable) WHERE unusable > 0;"
        "CREATE TABLE marks (name TEXT PRIMARY KEY, tag TEXT, place INTEGER) WITHOUT ROWID;"};
    return scripts;
}

Transaction begin_filling(Store &index) {
    Transaction transaction = index.begin_writing_in_haste();
    transaction.run_script("PRAGMA cache_size = -16384");  // KiB, for a batch's pages
    return transaction;
}

v1::Job index_entry_of(const v1::Job &record, bool with_details) {
    constexpr std::size_t longest_kept_list = 200;
    v1::Job entry;
    if (with_details) {
        entry = record;
        entry.mutable_tally()->set_nodes(0);  // the other nodes are not missing
        return entry;
    }
    entry.set_id(record.id());
    entry.set_uid(record.uid());
    entry.set_host(record.host());
    entry.set_state("ended");
    // Within what SQLite's integers hold, whatever an owner has written.
    entry.set_started_unix_ns(std::min(record.started_unix_ns(), std::uint64_t{1} << 62));
    entry.set_elapsed_ns(std::min(record.elapsed_ns(), std::uint64_t{1} << 60));
    entry.set_attempt(record.attempt());
    entry.set_spool_order(record.spool_order());
    // Of a long list, it is enough to tell it from another.
    entry.set_nodes(record.nodes().size() <= longest_kept_list
                        ? record.nodes()
                        : formatted("#{}", checksum_of(record.nodes())));
    *entry.mutable_cpu_time() = record.cpu_time();
    *entry.mutable_peak_memory() = record.peak_memory();
    *entry.mutable_description() = record.description();
    *entry.mutable_tally() = record.tally();
    entry.mutable_tally()->set_nodes(static_cast<std::uint32_t>(count_listed_nodes(record.nodes())));
    return entry;
}

void add_to_index(Database &index, std::vector<v1::Job> entries) {
    if (entries.empty()) return;
    const std::string id = entries.front().id();
    // Runs of this id that ended long before can't be concerned.
    const std::uint64_t start_ns = std::ranges::min(entries, {}, &v1::Job::started_unix_ns).started_unix_ns();
    const std::uint64_t since_ns = start_ns - std::min(start_ns, index_day_ns);
    const std::size_t news = entries.size();
    Statement known = index.query("SELECT job FROM records WHERE id = ? AND ended_ns >= ?", id, since_ns);
    for (std::string bytes; known.next(bytes);) {
        if (!entries.emplace_back().ParseFromString(bytes)) entries.pop_back();
    }
    if (entries.size() > news) {
        index.run("DELETE FROM records WHERE id = ? AND ended_ns >= ?", id, since_ns);
        index.run("DELETE FROM runs WHERE id = ? AND ended_ns >= ?", id, since_ns);
    }
    std::vector<RunPart> parts;
    for (const v1::Job &job : entries) {
        parts.push_back({job.host(), job.uid(), job.started_unix_ns(), job.elapsed_ns(), job.attempt(),
                         job.nodes(), job.spool_order()});
    }
    for (const auto &places : runs_among(parts)) {
        std::vector<const v1::Job *> of_run(places.size());
        std::ranges::transform(places, of_run.begin(), [&](std::size_t place) { return &entries[place]; });
        insert_run(index, of_run);
    }
}

void expire_index(Database &index, std::uint64_t days) {
    const auto latest_ns = static_cast<std::uint64_t>(index.integer("SELECT max(ended_ns) FROM runs"));
    const std::uint64_t now_ns = std::min(latest_ns, unix_time_ns());
    const std::uint64_t oldest_ns = now_ns - std::min(days, now_ns / index_day_ns) * index_day_ns;
    if (index.run("DELETE FROM runs WHERE rowid IN (SELECT rowid FROM runs WHERE ended_ns < ?)", oldest_ns) ==
        0)
        return;
    index.run("DELETE FROM records WHERE rowid IN (SELECT rowid FROM records WHERE ended_ns < ?)", oldest_ns);
}

IndexMark find_mark(Database &index, const std::string &name) {
    IndexMark mark;
    index.query("SELECT tag, place FROM marks WHERE name = ?", name).next(mark.tag, mark.place);
    return mark;
}

void set_mark(Database &index, const std::string &name, const IndexMark &mark) {
    index.run("REPLACE INTO marks VALUES (?, ?, ?)", name, mark.tag, mark.place);
}

}  // namespace hwtally::daemon
