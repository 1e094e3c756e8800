#include <pwd.h>

#include <algorithm>
#include <cstdlib>

#include "client/cli/commands/job/actions.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/measure/daemon/group_choice.hpp"
#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/measure/jobs/job_result.hpp"
#include "client/cli/measure/jobs/perf_event_cgroup.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::uint32_t job_number(const std::string &text, const char *option, std::uint32_t least,
                         std::uint32_t most) {
    return static_cast<std::uint32_t>(parse_count(text, option, least, most));
}

// What a scheduler knows of a job.
class DescriptionOptions {
  public:
    void add_to(CommandLine &line) {
        line.option("--name", "TEXT", name_, "Its owner's name for it");
        line.option("--account", "NAME", account_, "The project that pays for it");
        line.option("--partition", "NAME", partition_, "Its partition or queue");
        line.option("--array", "ID_TASK", array_,
                    "The array that it is a task of, and its number, as in 4711_3");
        line.option("--cores", "N", cores_, "The cores that it was given here (those of its CPUs)");
        line.option("--memory", "SIZE", memory_, "The memory that it was given here (its cgroup's limit)");
        line.option("--gpus", "LIST", gpus_, "The GPUs that it was given here: NVML's indices or UUIDs");
    }

    void add_end_to(CommandLine &line) {
        line.option("--state", "WORD", state_, "How it ended, such as COMPLETED or TIMEOUT");
        line.option("--exit-code", "TEXT", code_, "As the scheduler writes it");
    }

    // It points into this object.
    hwtally_job_description description() {
        constexpr std::size_t longest_name = 240;
        const std::size_t bar = array_ ? array_->rfind('_') : 0;
        refuse_if(array_ && (bar == std::string::npos || bar == 0), "--array has no id and task",
                  "write it as 4711_3");
        if (array_) task_ = array_->substr(bar + 1), array_->resize(bar);
        // Users choose the name, and none may keep a job from being registered.
        if (name_) name_ = valid_utf8(valid_utf8(*name_).substr(0, longest_name));
        const std::string gpus = gpus_.value_or("");
        for (const auto gpu : split(gpus, ',')) {
            if (!trimmed(gpu).empty()) gpu_names_.push_back(valid_utf8(trimmed(gpu)));
        }
        for (const std::string &gpu : gpu_names_) gpu_pointers_.push_back(gpu.c_str());
        const auto text = [](std::optional<std::string> &given) {
            return given ? (*given = valid_utf8(*given)).c_str() : nullptr;
        };
        return {text(name_),
                text(account_),
                text(partition_),
                text(array_),
                text(task_),
                cores_ ? job_number(*cores_, "--cores", 1, 1 << 20) : 0,
                memory_ ? parse_size(*memory_) : 0,
                {gpu_pointers_.size(), gpu_pointers_.data()},
                text(state_),
                text(code_)};
    }

  private:
    std::optional<std::string> name_, account_, partition_, array_, task_, cores_, memory_, gpus_, state_,
        code_;
    std::vector<std::string> gpu_names_;
    std::vector<const char *> gpu_pointers_;
};

std::vector<std::uint32_t> job_cpus(const std::optional<std::string> &list) {
    if (!list) return {};
    const auto cpus = parse_range_list(*list);
    if (cpus && !cpus->empty()) return {cpus->begin(), cpus->end()};
    throw Error(Fault::usage, in_quotes(*list) + " is no list of CPUs", "write it as 0-3,8");
}

// The daemon has another working directory.
std::string absolute_cgroup(const std::string &folder) {
    const std::unique_ptr<char, decltype(&std::free)> here(getcwd(nullptr, 0), std::free);
    return folder.starts_with('/') || folder.empty() || !here ? folder
                                                              : formatted("{}/{}", here.get(), folder);
}

void prepare_cgroup(const std::string &folder, pid_t member) {
    try {
        gather_for_counting(member != 0 ? CgroupPath::of_job_with(member) : CgroupPath::named(folder));
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): the daemon tells what is wrong with it
    }
}

int start_job(const Arguments &arguments) {
    CommandLine line(
        "job start",
        "Registers a job and counts it, until it is stopped or its cgroup is removed. For admins.",
        "  hwtally job start 42 --cgroup /sys/fs/cgroup/batch/42 --uid alice\n"
        "  hwtally job start 42 --pid $$ --nodes 'n[01-04]' -g CPI -g MEM_DP");
    std::optional<std::string> id, cgroup, pid, unit, user, cpus, nodes, attempt;
    std::vector<std::string> groups;
    bool no_count = false, no_rights = false, if_absent = false;
    line.positional("ID", id, "Any name that no running job has");
    line.option("--cgroup", "DIR", cgroup, "Its folder, of cgroup v2 or v1");
    line.option("--pid", "PID", pid, "Take the cgroup from this process of the job");
    line.option("--unit", "NAME", unit,
                "Follow this service or scope of systemd's; its name is the default id");
    line.option("--uid", "USER", user, "Its owner (that of the process, folder or unit)");
    line.option("-c,--cpus", "LIST", cpus, "The CPUs that it was given (those of its cpuset)");
    line.repeatable("-g,--group", "GROUP", groups, "Groups that take turns (those of the configuration)");
    line.option("--nodes", "LIST", nodes, "All of its nodes, as in n[01-04]");
    line.option("--attempt", "LABEL", attempt, "Go on with the job that had this label and lost its cgroup");
    DescriptionOptions told;
    told.add_to(line);
    line.flag("--no-count", no_count, "Only register it");
    line.flag("--no-rights", no_rights, "Let it hold no CPU, and so give its owner no rights");
    line.flag("--if-absent", if_absent, "Succeed if this very job is running already");
    line.parse(arguments);
    refuse_if(!id && !unit, "the job has no id", "write 'hwtally job start ID --cgroup DIR'");
    refuse_if(cgroup.has_value() + pid.has_value() + unit.has_value() != 1,
              "a job needs either --cgroup, --pid or --unit", "give one of them");
    refuse_if(no_count && !groups.empty(), "--no-count contradicts -g", "leave one out");

    std::vector<GroupChoice> choices(groups.size());
    std::ranges::transform(groups, choices.begin(), GroupChoice::of);
    std::vector<const char *> names, texts;
    for (const GroupChoice &choice : choices) {
        names.push_back(choice.name.c_str());
        texts.push_back(choice.text ? choice.text->c_str() : nullptr);
    }
    const std::string folder = absolute_cgroup(cgroup.value_or(""));
    const std::vector<std::uint32_t> cpu_list = job_cpus(cpus);
    expand_node_list(nodes.value_or(""));
    const hwtally_job_description description = told.description();
    const hwtally_job_options options{.size = sizeof options,
                                      .flags = flag_if(user.has_value(), HWTALLY_JOB_HAS_UID) |
                                               flag_if(no_count, HWTALLY_JOB_WITHOUT_COUNTING) |
                                               flag_if(no_rights, HWTALLY_JOB_WITHOUT_RIGHTS) |
                                               flag_if(if_absent, HWTALLY_JOB_IF_ABSENT),
                                      .cgroup = cgroup ? folder.c_str() : nullptr,
                                      .pid = pid ? job_number(*pid, "--pid", 1, 0x7fffffff) : 0,
                                      .uid = user ? uid_named(*user, "--uid") : 0,
                                      .cpus = {cpu_list.size(), cpu_list.data()},
                                      .nodes = nodes ? nodes->c_str() : nullptr,
                                      .groups = {names.size(), names.data()},
                                      .group_texts = texts.data(),
                                      .unit = unit ? unit->c_str() : nullptr,
                                      .attempt = attempt ? attempt->c_str() : nullptr,
                                      .description = &description};
    require_system_daemon();
    DaemonLink link;
    if (!unit) prepare_cgroup(folder, static_cast<pid_t>(options.pid));
    const auto job = link.ask<hwtally_job>(hwtally_start_job, id ? checked_id(id) : "", &options);
    const std::string_view counting = job->counting;
    const bool is_uncounted = counting == "failed" || (counting == "off" && !no_count);
    for (const Note &note : notes_of(job->note_codes, job->notes)) {
        if (is_uncounted || note.code == "not_stored" || note.code == "cores_uncounted")
            print_warning("the job is registered, but " + note.text);
    }
    return 0;
}

int stop_job(const Arguments &arguments) {
    CommandLine line("job stop",
                     "Ends a job, and keeps its record; or adds to that of one that has ended. For admins.",
                     "  hwtally job stop 42\n  hwtally job stop 42 --state TIMEOUT");
    std::optional<std::string> id;
    bool if_last_step = false;
    DescriptionOptions told;
    line.positional("ID", id, "The job");
    line.flag("--if-last-step", if_last_step, "Only read its accounts, if it has further steps of Slurm's");
    told.add_end_to(line);
    told.add_to(line);
    line.parse(arguments);
    refuse_if(!id, "no job is named", "write 'hwtally job stop ID'");
    const hwtally_job_description description = told.description();
    require_system_daemon();
    const auto job =
        DaemonLink().ask<hwtally_job>(hwtally_end_job, checked_id(id), &description, if_last_step);
    for (const Note &note : notes_of(job->note_codes, job->notes)) {
        if (note.code == "not_stored") print_warning("the job has ended, but " + note.text);
    }
    return 0;
}

template <bool pauses>
int pause_or_resume_job(const Arguments &arguments) {
    CommandLine line(
        pauses ? "job pause" : "job resume",
        pauses ? "Releases all counters of a job's monitoring on this node, for perf, PAPI or VTune."
               : "Goes on monitoring a job that was paused.",
        "  hwtally job pause; perf stat ./solver; hwtally job resume");
    std::optional<std::string> id;
    line.positional("ID", id, "The job (the one that this command is in)");
    line.parse(arguments);
    require_system_daemon();
    DaemonLink().ask<hwtally_job>(pauses ? hwtally_pause_job : hwtally_resume_job, checked_id(id));
    return 0;
}

using JobAction = std::pair<std::string_view, int (*)(const Arguments &)>;
constexpr std::array<JobAction, 7> job_actions{{{"list", list_jobs},
                                                {"summary", sum_jobs},
                                                {"show", show_job},
                                                {"pause", pause_or_resume_job<true>},
                                                {"resume", pause_or_resume_job<false>},
                                                {"start", start_job},
                                                {"stop", stop_job}}};

}  // namespace

std::uint32_t uid_named(const std::string &user, const char *option) {
    if (parse_unsigned(user)) return job_number(user, option, 0, 0xfffffffe);
    if (const passwd *entry = getpwnam(user.c_str())) return entry->pw_uid;
    throw Error(Fault::usage, "there is no user " + in_quotes(user),
                formatted("give {} a name or a number", option));
}

const char *checked_id(const std::optional<std::string> &id) {
    if (id) check_job_id(*id);
    return id ? id->c_str() : nullptr;
}

void require_system_daemon() {
    if (DaemonLink::has_system_daemon()) return;
    throw Error(Fault::unavailable,
                formatted("jobs need the system daemon, but there is none at {}", hwtally_default_socket()),
                "have an admin start hwtally-accessd, or set HWTALLY_SOCKET");
}

int run_job(const Arguments &arguments) {
    const std::string word = arguments.empty() ? "" : arguments.front();
    const auto *action = std::ranges::find(job_actions, word, &JobAction::first);
    if (action != job_actions.end()) return action->second({arguments.begin() + 1, arguments.end()});
    if (word.starts_with('-')) {
        CommandLine line(
            "job",
            "Tells of the jobs that the daemon counts in the background.\n"
            "Its commands: job list, summary, show, pause and resume; for admins, job start and stop.",
            "  hwtally job list\n  hwtally job show 42");
        for (const JobAction &each : job_actions) line.action(each.first);
        line.parse(arguments);
    }
    throw Error(Fault::usage, word.empty() ? "job needs an action" : "job has no action " + in_quotes(word),
                "choose among list, summary, show, pause, resume, start and stop");
}

}  // namespace hwtally::cli
