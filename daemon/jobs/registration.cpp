#include "daemon/jobs/registration.hpp"

#include <set>

#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/description.hpp"
#include "daemon/jobs/stored_group.hpp"
#include "daemon/messages/encode.hpp"
#include "daemon/sessions/marker_plans.hpp"
#include "groups/roles.hpp"

namespace hwtally::daemon {
namespace {

// Of one group, or with none the overview. An admin chose it, and shared counts are withheld counter by
// counter.
GroupPlan plan_for_job(const std::vector<GroupRequest> &group, const Engine &engine) {
    return std::move(engine.plan_groups(group, Caller{.uid = 0, .gid = 0}).front());
}

void add_job_group(Registration &made, GroupPlan plan) {
    if (has_only_accounts(made.cgroup.place())) {
        const Error obstacle(
            Fault::unsupported, "on cgroup v1, the job has no cgroup under perf_event",
            "mount that controller, and run 'hwtally job start' as root once the job has a process");
        plan = without_events(
            std::move(plan), [](const Event &event) { return !event.is_shared(); }, obstacle);
        made.record.note({"cores_uncounted", formatted("its cores are not counted: {}; {}", obstacle.what(),
                                                       obstacle.remedy())});
    }
    *made.record.job.add_groups() = stored_group(plan);
    for (const std::string &note : plan.counted.group.notes) made.record.note({"group_limit", note});
    made.plans.push_back(std::move(plan));
}

// Without memory traffic, as in most virtual machines, there may still be FLOPs.
void add_default_flop_groups(Registration &made, const Engine &engine) {
    const auto try_to_plan = [&](const char *name) -> std::optional<GroupPlan> {
        try {
            return plan_for_job({GroupRequest{name}}, engine);
        } catch (const Error &) {
            return std::nullopt;
        }
    };
    auto in_double = try_to_plan("MEM_DP");
    if (!in_double) in_double = try_to_plan("FLOPS_DP");
    auto in_single = try_to_plan("FLOPS_SP");
    if (in_double) add_job_group(made, std::move(*in_double));
    const auto counts_both = [](const Event &event) { return counts_all_precisions(event.name); };
    if (in_single && std::ranges::none_of(in_single->events, counts_both))
        add_job_group(made, std::move(*in_single));
}

// One configuration serves all kinds of nodes, so what this one can't count is left out.
void add_configured_groups(Registration &made, const JobContext &context) {
    const auto add = [&](const std::vector<GroupRequest> &group) {
        try {
            add_job_group(made, plan_for_job(group, context.engine));
        } catch (const Error &error) {
            made.record.note(
                {"group_left_out", formatted("a group is left out: {}; {}", error.what(), error.remedy())});
        }
    };
    for (const std::string &name : context.settings.groups) add({GroupRequest{name}});
    if (!context.settings.groups.empty()) return;
    add({});  // the overview
    if (!context.node.pmus().cores().empty()) add_default_flop_groups(made, context.engine);
}

uid_t user_of(pid_t pid) {
    const auto process = Process::find(pid);
    const std::string status = process ? process->status() : "";
    const auto ids = words(proc_field(status, "Uid"));
    if (ids.empty()) throw Error(Fault::not_found, "the process has ended", "give one that is running");
    return static_cast<uid_t>(parse_unsigned(ids.front()).value_or(0));
}

void check_job_request(const v1::StartJobRequest &request, const JobContext &context) {
    check_job_id(request.id());
    expand_node_list(request.nodes());
    check_description(request.description());
    if (request.attempt().size() > 255)
        throw Error(Fault::invalid, "the label of the attempt has more than 255 bytes", "shorten it");
    if (request.cgroup().empty() == (request.pid() == 0))
        throw Error(Fault::invalid, "a job needs either a cgroup or a process", "give one of the two");
    if (request.uid() == static_cast<uid_t>(-1))
        throw Error(Fault::invalid, "no user has that uid", "give the job's owner");
    if (std::cmp_greater(request.groups_size(), JobSettings::most_groups)) {
        throw Error(Fault::invalid, formatted("a job has more than {} groups", JobSettings::most_groups),
                    "give fewer");
    }
    if (request.without_counting() && !request.groups().empty())
        throw Error(Fault::invalid, "a job that is not counted has no groups", "ask for one or the other");
    std::vector<int> cpus;
    for (const auto cpu : request.cpus()) cpus.push_back(decode_number(cpu));
    if (!cpus.empty()) context.node.checked_cpus(cpus);
}

bool counts_the_same(const stored::Group &before, const stored::Group &now) {
    return std::ranges::equal(before.events(), now.events(), [](const auto &a, const auto &b) {
        return a.name() == b.name() && std::ranges::equal(a.config(), b.config()) &&
               a.obstacle().empty() == b.obstacle().empty();
    });
}

// A job keeps the events that it began with, also where an upgrade has changed its group.
std::vector<GroupPlan> plans_again(JobRecord &record, const Engine &engine) {
    std::vector<GroupPlan> plans;
    try {
        for (const stored::Group &kept : record.job.groups()) {
            plans.push_back(engine.plan_again(plan_of(kept)));
            if (!counts_the_same(kept, stored_group(plans.back())))
                throw Error(Fault::wrong_state, formatted("the group {} has other events now", kept.name()),
                            "");
        }
    } catch (const Error &error) {
        record.note(
            {"not_resumed", formatted("it was not counted after the daemon's restart: {}", error.what())});
        plans.clear();
    }
    return plans;
}

}  // namespace

std::string node_name_in(const JobSettings &settings) {
    return valid_utf8(settings.node_name.empty() ? host_name() : settings.node_name);
}

Registration Registration::of_request(const v1::StartJobRequest &request, const JobContext &context) {
    check_job_request(request, context);
    const auto pid = static_cast<pid_t>(request.pid());
    Registration made{.cgroup = Cgroup::open(
                          pid != 0 ? CgroupPath::of_job_with(pid) : CgroupPath::named(request.cgroup()), pid),
                      .declines_counting = request.without_counting()};
    stored::Job &job = made.record.job;
    job.set_id(request.id());
    job.set_uid(request.has_uid() ? request.uid() : pid != 0 ? user_of(pid) : made.cgroup.owner());
    job.set_host(node_name_in(context.settings));
    job.set_boot_id(context.node.boot_id());
    job.set_nodes(request.nodes());
    job.set_attempt(request.attempt());
    set_description(job, merged_descriptions({}, request.description()));
    job.set_without_rights(request.without_rights());
    const std::set<int> cpus(request.cpus().begin(), request.cpus().end());
    job.mutable_registered_cpus()->Assign(cpus.begin(), cpus.end());
    job.set_cpus_were_named(!cpus.empty());
    *job.mutable_place() = made.cgroup.place();

    for (const auto &group : request.groups())
        add_job_group(made, plan_for_job({decode(group)}, context.engine));
    if (request.groups().empty() && !request.without_counting() && context.settings.counts)
        add_configured_groups(made, context);
    while (job.totals_size() < std::max(job.groups_size(), 1)) job.add_totals();
    return made;
}

bool Registration::go_on_with(JobRecord &earlier) {
    stored::Job &job = record.job, &kept = earlier.job;
    if (kept.attempt() != job.attempt() || kept.boot_id() != job.boot_id() ||
        !std::ranges::equal(kept.groups(), job.groups(), counts_the_same))
        return false;
    kept.clear_end_cause();
    kept.clear_ended_with_step();
    set_description(kept, merged_descriptions(description_of(job), description_of(kept)));
    kept.mutable_groups()->Swap(job.mutable_groups());
    *kept.mutable_place() = job.place();
    record = std::move(earlier);
    record.note({"between_steps", "between its steps it had no process on this node"});
    return true;
}

std::optional<Registration> Registration::of_stored(JobRecord &record, const JobContext &context) {
    const bool is_same_boot = record.job.boot_id() == context.node.boot_id();
    auto cgroup = is_same_boot ? Cgroup::again(record.job.place()) : std::nullopt;
    if (cgroup) {
        auto plans = plans_again(record, context.engine);
        return Registration{std::move(record), std::move(*cgroup), std::move(plans)};
    }
    record.job.set_end_cause(is_same_boot ? "it ended while the daemon was down" : "the node was restarted");
    record.job.set_end_was_missed(true);
    record.note({"end_missed",
                 "its real end is not known: times and counts stop at the last that the daemon had stored"});
    return std::nullopt;
}

}  // namespace hwtally::daemon
