#include <algorithm>

#include "client/cli/commands/job/actions.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/measure/counting/provenance.hpp"
#include "client/cli/measure/jobs/spool_reader.hpp"
#include "client/cli/render/result_output.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// A store that was full has missed the job's end, and the spool has not.
std::optional<SpooledJob> fuller_in_spool(const hwtally_job &job) {
    const auto is_fuller = [&](const auto &other) {
        return other->started_unix_ns == job.started_unix_ns && std::string_view(other->host) == job.host &&
               other->elapsed_ns > job.elapsed_ns;
    };
    try {
        auto spooled = read_spool(usual_spool(), job.id, 0);
        if (spooled && std::ranges::any_of(spooled->records, is_fuller)) return spooled;
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): the node's record is still good
    }
    return std::nullopt;
}

struct FoundJob {
    Result result;
    std::optional<std::string> summary;  // by the daemon
};

// This node's record; or, where it has none, those of the spool.
FoundJob find_job(const std::optional<std::string> &id, std::optional<std::string> spool, bool merges,
                  std::size_t earlier, unsigned flags) {
    std::optional<Error> unknown_here;
    if (!id) require_system_daemon();
    if (!merges && DaemonLink::has_system_daemon()) {
        try {
            DaemonLink link;
            const auto job = link.ask<hwtally_job>(hwtally_get_job, checked_id(id), flags);
            Result result = result_of_job(*job, provenance_here(link));
            if (const auto fuller = result.is_partial ? fuller_in_spool(*job) : std::nullopt)
                return {merge_job(fuller->records, fuller->warnings)};
            return {std::move(result), job->summary};
        } catch (const Error &error) {
            if (error.fault() != Fault::not_found || !id) throw;
            unknown_here = error;
        }
    }
    if (!spool) spool = usual_spool();
    if (const auto spooled = read_spool(*spool, checked_id(id), earlier))
        return {merge_job(spooled->records, spooled->warnings)};
    if (unknown_here && access(spool->c_str(), F_OK) != 0) throw Error(*unknown_here);
    throw Error(Fault::not_found,
                formatted("{}the spool {} has no job {} that you may read",
                          unknown_here ? "this node does not know it, and " : "", in_quotes(*spool),
                          in_quotes(id.value_or(""))),
                "nodes write there once the job has ended; --spool or HWTALLY_SPOOL names another folder. "
                "For an array, name a task, as in 4650_7");
}

// A job may really have a name like that of a task, so that goes first.
FoundJob find_job_or_task(const std::optional<std::string> &id, const std::optional<std::string> &spool,
                          bool merges, std::size_t earlier, unsigned flags) {
    try {
        return find_job(id, spool, merges, earlier, flags);
    } catch (const Error &error) {
        if (error.fault() != Fault::not_found || !id) throw;
        auto own_id =
            !merges && DaemonLink::has_system_daemon() ? id_of_task(*id, spool, false) : std::nullopt;
        if (!own_id && access(spool.value_or(usual_spool()).c_str(), F_OK) == 0)
            own_id = id_of_task(*id, spool, true);
        if (!own_id) throw;
        return find_job(own_id, spool, merges, earlier, flags);
    }
}

}  // namespace

int show_job(const Arguments &arguments) {
    CommandLine line(
        "job show",
        "Shows a job's counts and a verdict. Where this node does not know the job, the records that its\n"
        "nodes have left in the spool are merged.",
        "  hwtally job show 42\n  hwtally job show 42 --all-nodes --json");
    std::optional<std::string> id, spool, earlier;
    bool is_brief = false, is_line = false, detail = false, merges = false;
    OutputOptions destination;
    line.positional("ID", id, "The job, or an array's task such as 4650_7 (the job that this command is in)");
    line.flag("--brief", is_brief, "Only a few lines of text");
    line.flag("--line", is_line, "One line, for a scheduler's accounting");
    line.flag("--detail", detail, "In text, also the time series, all accounts, and every CPU and node");
    line.flag("--all-nodes", merges, "Merge the spool's records even if this node knows the job");
    line.option("--spool", "DIR", spool, "The same, from this folder");
    line.option("--earlier", "N", earlier, "From the spool, the Nth run before the newest with this id");
    destination.add_to(line);
    line.parse(arguments);
    merges |= spool || earlier;
    const std::size_t runs_back = earlier ? parse_count(*earlier, "--earlier", 0, 1'000'000) : 0;
    refuse_if(merges && !id, "no job is named", "write 'hwtally job show ID'");
    is_brief |= is_line;
    refuse_if(is_brief && (detail || destination.format() != Format::text),
              "--brief and --line are short texts", "leave it out, or leave out --detail and other formats");

    Output output(destination, STDOUT_FILENO);
    const bool has_samples = detail || output.format() != Format::text;
    const auto [result, summary] = find_job_or_task(
        id, spool, merges, runs_back,
        flag_if(!is_brief, HWTALLY_JOBS_WITH_CPUS) | flag_if(has_samples, HWTALLY_JOBS_WITH_SAMPLES));
    if (is_brief) {
        output.write(is_line ? job_line(result) : summary ? *summary : brief_job_text(result));
        output.flush();
    } else {
        write_result(output, result, detail);
    }
    return 0;
}

}  // namespace hwtally::cli
