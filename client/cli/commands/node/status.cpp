#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/tuning/tuning.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/job_result.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/result/job_fields.hpp"
#include "client/cli/result/result_json.hpp"

namespace hwtally::cli {
namespace {

Document session_document(const hwtally_session_status *session) {
    return {{"id", session->id},
            {"uid", session->uid},
            {"client_pid", session->client_pid},
            {"target", session->target},
            {"target_pid", session->target_pid},
            {"cpus", numbers(session->cpus)},
            {"groups", strings(session->groups)},
            {"state", session->state},
            {"descriptors", session->descriptors},
            {"age_s", session->age_s}};
}

Document quota_document(const hwtally_quota *quota) {
    return {{"name", quota->name}, {"used", quota->used}, {"limit", quota->limit}};
}

Document health_document(const hwtally_ability *part) {
    const hwtally_error *trouble = part->obstacle;
    return {{"name", part->name},
            {"obstacle", trouble != nullptr ? Document{{"cause", trouble->cause}, {"remedy", trouble->remedy}}
                                            : Document()}};
}

}  // namespace

int run_status(const Arguments &arguments) {
    CommandLine line("status",
                     "Shows the daemon and its troubles, your rights and quotas, the sessions and jobs that "
                     "you may see, and the leases.",
                     "  hwtally status --json");
    OutputOptions destination;
    destination.add_to(line);
    line.parse(arguments);

    Output output(destination, STDOUT_FILENO);
    DaemonLink link;
    const auto node = link.ask<hwtally_node>(hwtally_get_node);
    const auto status = link.ask<hwtally_status>(hwtally_get_status);
    const auto leases = link.ask<hwtally_leases>(hwtally_list_leases);
    const auto jobs = link.ask<hwtally_jobs>(hwtally_list_jobs, 0, 0, 0);
    const auto health = link.health();
    Document daemon = daemon_document(
        DaemonFacts{link.socket_path(), node->daemon_version, node->daemon_pid, link.is_private()});
    daemon["uptime_s"] = status->uptime_s;
    write_document(
        output,
        new_document(
            "status",
            {{"daemon", daemon},
             {"rights", strings(node->caller_rights)},
             {"sessions", array_of(std::span(status->sessions, status->session_count), session_document)},
             {"leases", array_of(items(*leases), lease_document)},
             {"jobs", jobs_document(job_nodes_of(items(*jobs)))},
             {"health", array_of(items(health ? health->parts : hwtally_abilities()), health_document)},
             {"quotas", array_of(std::span(status->quotas, status->quota_count), quota_document)}}));
    return 0;
}

}  // namespace hwtally::cli
