#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/job_message.hpp"
#include "daemon/jobs/record.hpp"
#include "daemon/jobs/units.hpp"
#include "daemon/messages/encode.hpp"
#include "daemon/policy/ownership.hpp"
#include "daemon/rpc/services.hpp"
#include "hwtally/v1/jobs.pb.h"

namespace hwtally::daemon {
namespace {

class JobsService final : public Service {
  public:
    explicit JobsService(Backend &backend) : Service(backend, "Jobs") {}

    HWTALLY_RPC(StartJob) {
        require_admin(call.caller, "starting a job");
        v1::StartJobRequest job = request;
        if (job.pid() != 0) job.set_pid(find_target(call.caller, decode_number(job.pid())).pid());
        if (!job.has_unit()) jobs().start(job);
        describe(job.has_unit() ? start_job_in_unit(job, jobs()) : job.id(), std::nullopt, {},
                 *response.mutable_job());
    }

    HWTALLY_RPC(StopJob) {
        require_admin(call.caller, "stopping a job");
        jobs().stop(request);
        describe(request.id(), std::nullopt, {.counts = true}, *response.mutable_job());
    }

    HWTALLY_RPC(PauseJob) { set_paused(call.caller, request.id(), true, *response.mutable_job()); }
    HWTALLY_RPC(ResumeJob) { set_paused(call.caller, request.id(), false, *response.mutable_job()); }

    HWTALLY_RPC(ListJobs) {
        constexpr std::uint32_t most_listed = 1000;
        if (request.limit() > most_listed) {
            throw Error(Fault::invalid, formatted("a listing has at most {} ended jobs", most_listed),
                        "ask page by page");
        }
        JobQuery query{.uid = backend_.policy.only_own(call.caller, Right::monitor),
                       .with_ended = request.with_ended() && !request.only_callers(),
                       .started_before_ns = request.started_before_unix_ns(),
                       .ended_within_ns = request.ended_within_s() * std::uint64_t{1'000'000'000}};
        if (request.limit() != 0) query.limit = request.limit();
        response.set_spool(valid_utf8(backend_.configuration.jobs.spool));
        if (!backend_.jobs) return;
        if (request.only_callers()) {
            const auto job = backend_.engine.jobs().job_of(call.caller.pid);
            if (!job) return;
            query.id = job->id;
        }
        std::size_t bytes = 0;
        for (const JobReport &report : jobs().list(query)) {
            v1::Job &job = *response.add_jobs();
            encode(report, {request.with_counts(), request.with_cpus()}, backend_.node, backend_.store, job);
            check_listing_size(bytes += job.ByteSizeLong(),
                               "list fewer jobs, or without their counts and CPUs");
        }
    }

    HWTALLY_RPC(GetJob) {
        describe(meant_by(call.caller, request.id()), backend_.policy.only_own(call.caller, Right::monitor),
                 {true, request.with_cpus(), request.with_samples()}, *response.mutable_job());
    }

    HWTALLY_RPC(FindJobs) { ask(call.caller, request, response, find_jobs); }
    HWTALLY_RPC(SumJobs) { ask(call.caller, request, response, sum_jobs); }

    HWTALLY_RPC(ReadSpool) {
        if (!backend_.spool_index) throw lack_of_spool();
        read_from_spool(backend_.configuration.jobs.spool, request.id(),
                        backend_.policy.only_own(call.caller, Right::monitor), response);
    }

  private:
    static Error lack_of_spool() {
        return {Fault::not_found, "this daemon has no spool, and so knows no other node's jobs",
                "have an admin set jobs.spool, or name the folder with --spool"};
    }

    template <typename Request, typename Response>
    void ask(const Caller &caller, Request request, Response &response,
             void (*answer_from)(Database &, const Request &, Response &)) {
        v1::JobFilter &filter = *request.mutable_filter();
        if (filter.has_uid() && filter.uid() != caller.uid && !backend_.configuration.is_private)
            backend_.policy.require(caller, Right::monitor, "reading another user's jobs");
        const auto own = backend_.policy.only_own(caller, Right::monitor);
        if (own && !backend_.configuration.is_private) filter.set_uid(*own);
        const auto question = [&](Database &index) { answer_from(index, request, response); };
        if (filter.all_nodes()) {
            index_of(filter.spool()).ask(question, *response.mutable_index());
        } else {
            backend_.node_index.ask(jobs(), own, question, *response.mutable_index());
        }
    }

    // A private daemon can open only what its user can.
    SpoolIndex &index_of(const std::string &spool) {
        if (spool.empty() && backend_.spool_index) return *backend_.spool_index;
        if (spool.empty()) throw lack_of_spool();
        if (!backend_.configuration.is_private || !spool.starts_with('/'))
            throw Error(Fault::invalid, "only a private daemon takes a spool, by its absolute path",
                        "leave it out");
        return *private_indexes_.get(spool, [&] {
            return std::make_unique<SpoolIndex>(backend_.store, JobSettings{.spool = spool}, true);
        });
    }

    Jobs &jobs() const {
        if (backend_.jobs) return *backend_.jobs;
        throw Error(Fault::not_found, "jobs are known only to a system daemon, and none is running here",
                    "have an admin start hwtally-accessd, or set HWTALLY_SOCKET");
    }

    // A private daemon's refusal is that it has no jobs.
    void require_admin(const Caller &caller, std::string_view action) const {
        if (backend_.jobs) backend_.policy.require(caller, Right::administer, action);
    }

    std::string meant_by(const Caller &caller, const std::string &id) const {
        if (!id.empty() || !backend_.jobs) return id;
        if (const auto job = backend_.engine.jobs().job_of(caller.pid)) return job->id;
        throw Error(Fault::not_found, "this process is in no job that the daemon knows",
                    "give an id from 'hwtally job list'");
    }

    void describe(const std::string &id, std::optional<uid_t> uid, JobDetail detail, v1::Job &message) const {
        encode(jobs().report(id, uid, detail.samples), detail, backend_.node, backend_.store, message);
    }

    void set_paused(const Caller &caller, const std::string &id, bool is_paused, v1::Job &message) const {
        const std::string meant = meant_by(caller, id);
        const auto uid = backend_.policy.only_own(caller, Right::administer);
        jobs().set_paused(meant, uid, is_paused);
        describe(meant, uid, {}, message);
    }

    Cache<std::string, std::unique_ptr<SpoolIndex>> private_indexes_;
};

}  // namespace

std::unique_ptr<Service> make_jobs_service(Backend &backend) {
    return std::make_unique<JobsService>(backend);
}

}  // namespace hwtally::daemon
