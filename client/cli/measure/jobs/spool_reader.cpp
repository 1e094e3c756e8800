#include "client/cli/measure/jobs/spool_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "client/cli/measure/daemon/records.hpp"
#include "common/os/job_names.hpp"
#include "common/os/spool_files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/job_runs.hpp"

namespace hwtally::cli {
namespace {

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

SpoolFolderReport read_records_from_files(const std::string &spool, const std::string &id,
                                          JobRecords &records) {
    return read_spool_folder(spool, spool_name(id),
                             [&](const std::string &bytes, const OwnerCheck &check_owner) {
                                 const hwtally_job *parsed = nullptr;
                                 const int status = hwtally_parse_job(bytes.data(), bytes.size(), &parsed);
                                 Answer<hwtally_job> job(parsed, hwtally_result_free);
                                 if (status != 0 || job->id != id)
                                     throw unusable_record("it is damaged, or no record of this job");
                                 check_owner(job->uid);
                                 check_spooled_job(*job);
                                 records.push_back(std::move(job));
                             });
}

// For records that have stayed the daemon's.
void read_records_through_daemon(const std::string &id, JobRecords &records,
                                 std::vector<std::string> &faults) {
    const std::shared_ptr answer = DaemonLink().ask<hwtally_spooled_jobs>(hwtally_read_spool, id.c_str());
    for (const hwtally_job *job : items(*answer)) {
        try {
            check_spooled_job(*job);
            records.emplace_back(answer, job);
        } catch (const Error &error) {
            faults.push_back(formatted("the record of {} is left out: {}", job->host, error.what()));
        }
    }
    for (const std::string &fault : strings(answer->faults)) {
        if (std::ranges::count(faults, fault) == 0) faults.push_back(fault);
    }
}

}  // namespace

std::string spool_of_daemon() {
    if (!DaemonLink::has_system_daemon()) return "";
    return DaemonLink().ask<hwtally_jobs>(hwtally_list_jobs, HWTALLY_JOBS_ONLY_CALLERS, 0, 0)->spool;
}

std::string usual_spool() {
    const char *chosen = std::getenv("HWTALLY_SPOOL");
    if (chosen != nullptr && *chosen != '\0') return chosen;
    const std::string of_daemon = spool_of_daemon();
    return of_daemon.empty() ? "/var/spool/hwtally" : of_daemon;
}

bool daemon_has_spool(const std::string &spool) {
    struct stat its {
    }, named{};
    const std::string of_daemon = spool_of_daemon();
    return of_daemon == spool || (stat(of_daemon.c_str(), &its) == 0 && stat(spool.c_str(), &named) == 0 &&
                                  its.st_dev == named.st_dev && its.st_ino == named.st_ino);
}

std::optional<SpooledJob> read_spool(const std::string &spool, const std::string &id, std::size_t earlier) {
    constexpr std::size_t most_warnings = 5;
    JobRecords records;
    SpoolFolderReport report = read_records_from_files(spool, id, records);
    if (report.forbidden > 0 && daemon_has_spool(spool))
        read_records_through_daemon(id, records, report.faults);
    std::vector<std::string> &faults = report.faults;
    if (earlier > 0) faults.insert(faults.end(), report.earlier_faults.begin(), report.earlier_faults.end());
    if (records.empty() && !faults.empty()) throw unusable_record(faults.front());
    if (records.empty()) return std::nullopt;
    if (faults.size() > most_warnings + 1) {
        faults[most_warnings] = formatted("{} further files are left out", faults.size() - most_warnings);
        faults.resize(most_warnings + 1);
    }

    std::vector<RunPart> parts;
    for (const auto &job : records) {
        parts.push_back({job->host, job->uid, job->started_unix_ns, job->elapsed_ns, job->attempt, job->nodes,
                         job->spool_order});
    }
    const auto runs = runs_among(parts);
    if (earlier >= runs.size()) {
        throw Error(Fault::not_found,
                    formatted("the spool has only {} {} of job {} that you may read", runs.size(),
                              runs.size() == 1 ? "run" : "runs", in_quotes(id)),
                    "give --earlier a smaller number; 0 is the newest");
    }
    SpooledJob found{{}, notes_with("unusable_record", faults)};
    for (const std::size_t place : runs[earlier]) found.records.push_back(records[place]);
    if (earlier + 1 < runs.size()) {
        found.warnings.push_back(
            {"earlier_job",
             formatted("an earlier job with this id is left out; --earlier {} shows it", earlier + 1)});
    }
    return found;
}

}  // namespace hwtally::cli
