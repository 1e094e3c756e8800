#include "daemon/jobs/jobs.hpp"

#include <limits>

#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/description.hpp"

namespace hwtally::daemon {
namespace {

bool is_of(const JobRecord &record, std::optional<uid_t> uid) {
    return !uid || record.job.uid() == *uid;
}

}  // namespace

void Jobs::start(const v1::StartJobRequest &request, const std::string &source) {
    Registration made = Registration::of_request(request, context_);
    made.record.job.set_source(valid_utf8(source));
    std::optional<JobRecord> earlier;
    try {
        if (!request.attempt().empty()) {
            JobReport latest = report(request.id(), made.record.job.uid(), true);
            earlier = JobRecord{std::move(latest.job), std::move(latest.series)};
        }
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): there is none to go on with
    }
    call([&](RunningJobs &jobs) { jobs.add(std::move(made), request.if_absent(), std::move(earlier)); });
    writer_.write_now();
    context_.engine.claims().refresh();
}

void Jobs::stop(const std::string &id, const std::string &cause) {
    call([&](RunningJobs &jobs) {
        if (RunningJob *job = jobs.find(id, std::nullopt)) jobs.end(*job, cause);
    });
    writer_.write_now();
}

void Jobs::stop(const v1::StopJobRequest &request) {
    check_description(request.description());
    bool was_running = false;
    call([&](RunningJobs &jobs) {
        RunningJob *job = jobs.find(request.id(), std::nullopt);
        was_running = job != nullptr;
        if (job == nullptr) return;
        jobs.describe(*job, request.description());
        request.if_last_step() ? jobs.end_with_step(*job) : jobs.end(*job, "it was stopped");
    });
    if (!was_running && request.description().ByteSizeLong() > 0) {
        JobReport latest = report(request.id(), std::nullopt, true);
        call([&](RunningJobs &jobs) {
            if (!latest.job.end_cause().empty())
                jobs.describe_ended({std::move(latest.job), std::move(latest.series)}, request.description());
        });
    }
    writer_.write_now();
}

std::uint32_t Jobs::count_failed() {
    std::uint32_t count = 0;
    thread_.call([&] { count = jobs_.count_failed(); });
    return count;
}

void Jobs::set_paused(const std::string &id, std::optional<uid_t> uid, bool is_paused) {
    call([&](RunningJobs &jobs) {
        if (RunningJob *job = jobs.find(id, uid)) return jobs.set_paused(*job, is_paused);
        throw Error(Fault::not_found,
                    formatted("no job {} that you may pause or resume is running", in_quotes(id)),
                    "see 'hwtally job list'");
    });
    writer_.write_now();
}

JobReport Jobs::report(const std::string &id, std::optional<uid_t> uid, bool with_series) {
    std::optional<JobReport> found;
    call([&](RunningJobs &jobs) {
        if (const RunningJob *job = jobs.find(id, uid)) return void(found = job->report(with_series));
        for (const JobRecord &record : jobs.ended()) {
            if (record.job.id() == id && is_of(record, uid)) found = JobReport::of_ended(record);
        }
    });
    if (found && writer_.store_fails()) {
        const char *outcome = context_.settings.spool.empty()
                                  ? "will lose it in a restart"
                                  : "has only the spool to keep it over a restart";
        found->note(
            {"not_stored",
             formatted("the daemon can't store it, and {} until it can; see the daemon's log", outcome)});
    }
    if (found) return std::move(*found);
    if (const auto row = find_ended_job(store_, id, uid, with_series))
        return JobReport::of_ended(record_of(*row));
    throw Error(Fault::not_found, formatted("this node has no job {} that you may read", in_quotes(id)),
                "see 'hwtally job list'; a job is read by its owner, and with the right monitor");
}

std::vector<JobReport> Jobs::list(const JobQuery &query) {
    constexpr std::uint64_t latest_ns = std::numeric_limits<std::int64_t>::max();
    const std::uint64_t before_ns =
        query.started_before_ns == 0 ? latest_ns : std::min(query.started_before_ns, latest_ns);
    std::vector<JobReport> reports;
    std::map<std::uint64_t, JobRecord, std::greater<>> ended;
    call([&](RunningJobs &jobs) {
        if (query.started_before_ns == 0) reports = jobs.reports(query);
        for (const JobRecord &record : jobs.ended()) {
            if (query.with_ended && is_of(record, query.uid) && record.job.started_unix_ns() < before_ns)
                ended.emplace(record.job.started_unix_ns(), JobRecord{record.job});
        }
    });
    if (!query.with_ended) return reports;
    std::vector<JobRow> rows;
    if (query.ended_within_ns == 0) {
        rows = list_ended_jobs(store_, query.uid, before_ns, query.limit);
    } else if (const auto last = find_last_ended_job(store_)) {
        constexpr std::uint64_t most_recent = 10'000;
        rows = list_jobs_ended_after(
            store_, saturating_sub(last->ended_ns.value_or(0), query.ended_within_ns), most_recent);
    }
    for (const JobRow &row : rows) {
        if (!row.is_damaged && row.started_ns < before_ns && row.uid == query.uid.value_or(row.uid))
            ended.emplace(row.started_ns, record_of(row));
    }
    std::erase_if(ended, [&, now_ns = unix_time_ns()](const auto &entry) {
        return query.ended_within_ns != 0 &&
               entry.first + entry.second.job.elapsed_ns() + query.ended_within_ns < now_ns;
    });
    for (const JobReport &running : reports) ended.erase(running.job.started_unix_ns());
    const std::size_t most = reports.size() + query.limit;
    for (auto &[start, record] : ended) {
        if (reports.size() < most) reports.push_back(JobReport::of_ended(std::move(record)));
    }
    return reports;
}

}  // namespace hwtally::daemon
