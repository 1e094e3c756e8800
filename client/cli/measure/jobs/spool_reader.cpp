#include "client/cli/measure/jobs/spool_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <map>
#include <set>
#include <tuple>

#include "client/cli/measure/daemon/records.hpp"
#include "common/os/files.hpp"
#include "common/os/input_file.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

struct SpooledRun {
    std::uint32_t uid;
    double start_s, end_s;
    std::string_view attempt, nodes;  // empty while no record has told
    std::uint64_t order = 0;
    std::set<std::string_view> hosts;
    JobRecords records;

    static double start_of(const hwtally_job &job) { return static_cast<double>(job.started_unix_ns) / 1e9; }
    static double end_of(const hwtally_job &job) {
        return start_of(job) + static_cast<double>(job.elapsed_ns) / 1e9;
    }

    // Negative by as much as they overlap.
    double distance_s(const hwtally_job &job) const {
        return std::max(start_s, start_of(job)) - std::min(end_s, end_of(job));
    }

    // The parts of a run overlap, give or take the nodes' clocks, unless a scheduler vouches for them. A node
    // on which Slurm has launched no step has neither a label nor a list.
    bool admits(const hwtally_job &job) const {
        constexpr double slack_s = 60;
        const auto differ = [](std::string_view a, std::string_view b) {
            return !a.empty() && !b.empty() && a != b;
        };
        if (job.uid != uid || hosts.contains(job.host) || differ(attempt, job.attempt) ||
            differ(nodes, job.nodes))
            return false;
        const bool is_vouched_for =
            !attempt.empty() && attempt == job.attempt && !nodes.empty() && nodes == job.nodes;
        return is_vouched_for || distance_s(job) <= slack_s;
    }

    void add(Answer<hwtally_job> job) {
        start_s = std::min(start_s, start_of(*job));
        end_s = std::max(end_s, end_of(*job));
        if (attempt.empty()) attempt = job->attempt;
        if (nodes.empty()) nodes = job->nodes;
        order = std::max(order, job->spool_order != 0 ? job->spool_order : job->started_unix_ns);
        hosts.insert(job->host);
        records.push_back(std::move(job));
    }
};

// Of two records of one run on one node, the longer has all that the other has.
void drop_copies(JobRecords &records) {
    const auto identity = [](const auto &job) {
        return std::tuple(std::string_view(job->host), job->uid, job->started_unix_ns);
    };
    std::ranges::stable_sort(records, std::greater(), [](const auto &job) { return job->elapsed_ns; });
    std::ranges::stable_sort(records, {}, identity);
    records.erase(std::ranges::unique(records, {}, identity).begin(), records.end());
}

// An id comes again, as when a job is requeued. The newest run comes first; each has a node once, in the
// order of their names.
std::vector<JobRecords> runs_among(JobRecords records) {
    drop_copies(records);
    // A node with several records shows where the runs lie, so the others are placed after it.
    std::map<std::string_view, int> records_of_host;
    for (const auto &job : records) ++records_of_host[job->host];
    std::ranges::stable_sort(records, {}, [&](const auto &job) {
        return std::pair(-records_of_host.at(job->host), job->started_unix_ns);
    });
    std::vector<SpooledRun> runs;
    for (auto &job : records) {
        SpooledRun *nearest = nullptr;
        for (SpooledRun &run : runs) {
            if (run.admits(*job) && (nearest == nullptr || run.distance_s(*job) < nearest->distance_s(*job)))
                nearest = &run;
        }
        if (nearest == nullptr)
            nearest = &runs.emplace_back(
                SpooledRun{job->uid, SpooledRun::start_of(*job), SpooledRun::end_of(*job)});
        nearest->add(std::move(job));
    }
    std::ranges::stable_sort(runs, std::greater(), &SpooledRun::order);
    std::vector<JobRecords> ordered;
    for (SpooledRun &run : runs) {
        std::ranges::sort(run.records, {}, [](const auto &job) { return std::string_view(job->host); });
        ordered.push_back(std::move(run.records));
    }
    return ordered;
}

constexpr std::size_t largest_spool_file = 16 << 20;

Error unusable_record(const std::string &why) {
    return {Fault::invalid, why, "ask on that node, or have an admin look at the file"};
}

// Throws if it would not evaluate.
void check_spooled_job(const hwtally_job &job) {
    if (job.total == nullptr || job.total->group_count != job.groups.count)
        throw unusable_record("it lacks the totals");
    for (std::size_t g = 0; g < job.groups.count; ++g) {
        if (counted_group_of(*job.groups.items[g]).meanings.size() !=
            job.total->groups[g]->total->event_count)
            throw unusable_record("its counts don't fit its groups");
    }
    expand_node_list(job.nodes);
}

// Null if it is another user's.
Answer<hwtally_job> read_spooled_job(const std::string &path, const std::string &id) {
    struct stat file {};
    if (lstat(path.c_str(), &file) != 0 || !S_ISREG(file.st_mode))
        throw unusable_record("it is no plain file");
    const auto bytes = read_file(path, largest_spool_file);
    if (!bytes && errno == EACCES) return {nullptr, hwtally_result_free};
    if (!bytes && errno == EFBIG)
        throw unusable_record("it is larger than " + exact_size(largest_spool_file));
    if (!bytes) throw unusable_record(errno_text(errno));
    const hwtally_job *parsed = nullptr;
    const int status = hwtally_parse_job(bytes->data(), bytes->size(), &parsed);
    Answer<hwtally_job> job(parsed, hwtally_result_free);
    if (status != 0 || job->id != id) throw unusable_record("it is damaged, or no record of this job");
    if (job->uid != file.st_uid) throw unusable_record("the file does not belong to the job's owner");
    check_spooled_job(*job);
    return job;
}

}  // namespace

std::optional<SpooledJob> read_spool(const std::string &spool, const std::string &id, std::size_t earlier) {
    const std::string folder = spool + "/" + spool_name(id);
    const auto names = list_folder(folder);
    if (!names && errno == ENOENT) return std::nullopt;
    if (!names) {
        throw Error(Fault::system, formatted("can't read {}: {}", in_quotes(folder), errno_text(errno)),
                    "check that the spool is mounted here, and that you may enter it");
    }
    std::vector<Answer<hwtally_job>> records;
    Notes warnings;
    for (const std::string &name : *names) {
        const bool is_current = name.ends_with(spool_suffix);
        if (name.starts_with('.') ||
            (!is_current && !name.substr(0, name.rfind('.')).ends_with(spool_suffix)))
            continue;
        const std::string path = formatted("{}/{}", folder, name);
        try {
            if (auto job = read_spooled_job(path, id)) records.push_back(std::move(job));
        } catch (const Error &error) {
            if (is_current || earlier > 0)
                warnings.push_back({"unusable_record", formatted("{} is left out: {}", path, error.what())});
        }
    }
    if (records.empty() && !warnings.empty()) throw unusable_record(warnings.front().text);
    if (records.empty()) return std::nullopt;
    std::vector<JobRecords> runs = runs_among(std::move(records));
    if (earlier >= runs.size()) {
        throw Error(Fault::not_found,
                    formatted("the spool has only {} {} of job {} that you may read", runs.size(),
                              runs.size() == 1 ? "run" : "runs", in_quotes(id)),
                    "give --earlier a smaller number; 0 is the newest");
    }
    if (earlier + 1 < runs.size()) {
        warnings.push_back(
            {"earlier_job",
             formatted("an earlier job with this id is left out; --earlier {} shows it", earlier + 1)});
    }
    return SpooledJob{std::move(runs[earlier]), std::move(warnings)};
}

}  // namespace hwtally::cli
