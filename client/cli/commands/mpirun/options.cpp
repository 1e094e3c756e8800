#include "client/cli/commands/mpirun/options.hpp"

#include <sys/random.h>

#include <algorithm>
#include <cstdlib>

#include "client/cli/commands/mpirun/spellings.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/options/profile_options.hpp"
#include "client/cli/commands/options/topology_options.hpp"
#include "client/cli/measure/placement/skip_mask.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// The options that are still text.
struct MpirunWords {
    std::optional<std::string> ranks, per_domain, threads, distance, hosts, host_file, timeline, rotation,
        frequency;
    std::vector<std::string> groups, variables;
    bool no_pin = false;
    bool no_count = false;
    bool profiles = false;
};

void parse_words(const Arguments &arguments, MpirunWords &typed, MpirunOptions &options) {
    CommandLine line("mpirun", "Starts an MPI program, pins and counts each rank, and gives one report.",
                     "  hwtally mpirun -n 64 -g CPI ./app\n"
                     "  hwtally mpirun -d S:1 -t 16 -m -g MEM_DP -o run.json ./hybrid\n"
                     "  hwtally mpirun -H a,b -C S0:0-3 -C S1:0-3 --launcher mpich ./hybrid\n"
                     "  hwtally mpirun -p -d M:2 -t 4");
    RunPlan &plan = options.plan;
    line.option("-n,--ranks", "N", typed.ranks, "Ranks in all (default: all that -d or -C give the hosts)");
    line.option("-d,--per-domain", "KIND:N", typed.per_domain,
                "N ranks in each node N, socket S, die D, cache C, NUMA node M or kind of core K");
    line.option("-t,--threads", "N", typed.threads,
                "CPUs and OpenMP threads for each rank (default: OMP_NUM_THREADS, or 1)");
    line.repeatable("-C,--pin", "EXPR", plan.pattern.expressions,
                    "The CPUs of one rank on each host; give one for each");
    line.option("--distance", "N", typed.distance, "From one rank's first CPU to the next rank's");
    line.flag("--compact", plan.pattern.is_compact, "Take a core's SMT siblings before the next core");
    line.flag("--fill", options.fills_hosts, "Fill host after host, instead of giving each the same share");
    line.flag("--no-pin", typed.no_pin, "Leave the placement within a host to the launcher");
    line.option("-s,--skip", "MASK", plan.skip, "Hexadecimal; bit i: the created thread i takes no CPU");
    line.repeatable(
        "-g,--group", "GROUP", typed.groups,
        "A group's name or file, or events with commas; several take turns (default: the best overview)");
    line.flag("-m,--markers", plan.request.has_markers, "Report the regions that the program has marked");
    line.flag("--profile", typed.profiles, "Report the time of each function, and that in MPI for each rank");
    add_frequency_option(line, "--frequency", typed.frequency);
    line.option("--timeline", "PERIOD", typed.timeline,
                "Take a sample of each rank in each period, such as 1s");
    line.option("-T,--rotate", "PERIOD", typed.rotation,
                "The length of a group's turn (default: that of --timeline, or 100ms)");
    line.flag("--no-count", typed.no_count, "Only start and pin the ranks");
    line.option("-H,--hosts", "LIST", typed.hosts,
                "Like a,b, or a:4,b:2 to limit their ranks (default: the job's, or this host)");
    line.option("--hostfile", "FILE", typed.host_file, "The same, with a host in each line");
    line.repeatable("-e,--env", "NAME[=VALUE]", typed.variables, "Set a variable in every rank");
    line.option(
        "--launcher", "WHICH", options.launcher,
        "openmpi, mpich, srun or a program (default: srun in a Slurm job, else that of the program's MPI)");
    line.repeatable("-L,--launcher-option", "WORD", options.launcher_options,
                    "Pass one word on to the launcher");
    line.flag("-p,--print", options.only_prints, "Print each rank's host and CPUs, and run nothing");
    add_topology_options(line, options.machine);
    line.flag("-v,--verbose", options.is_verbose, "Show the placement and the launcher's command lines");
    line.flag("--detail", options.detail, "List every rank in a text report");
    options.destination.add_to(line);
    line.program(plan.program);
    line.parse(in_own_spelling(arguments, line));
}

void refuse_mixed_words(const MpirunWords &typed, const MpirunOptions &options) {
    const RunPlan &plan = options.plan;
    const OutputOptions &to = options.destination;
    const bool has_lists = !plan.pattern.expressions.empty();
    const bool has_order = typed.per_domain || typed.distance || plan.pattern.is_compact;
    refuse_if(plan.program.empty() && !options.only_prints, "there is no program to start",
              "name it, as in 'hwtally mpirun -n 4 ./app'");
    refuse_if(!typed.ranks && !typed.per_domain && !has_lists, "the number of ranks is missing",
              "give -n N, -d KIND:N such as -d S:1, or a -C for each rank of a host");
    refuse_if(typed.threads && typed.threads->ends_with('s'), "mpirun's -t is the number of threads",
              "for a timeline, give --timeline PERIOD");
    refuse_if(has_lists && (has_order || typed.threads), "-C already says which CPUs each rank has",
              "leave out -d, -t, --distance and --compact");
    refuse_if(plan.pattern.expressions.size() > RankPattern::most_ranks_on_host,
              "there are more than 4096 -C", "give one for each rank of one host");
    refuse_if(typed.no_pin && (has_lists || has_order || plan.skip),
              "--no-pin contradicts an option that pins",
              "with --no-pin, choose the ranks by -n and -H alone");
    refuse_if(typed.no_count && (!typed.groups.empty() || plan.request.has_markers || typed.timeline ||
                                 typed.rotation || to.file || to.format() != Format::text),
              "--no-count leaves nothing to report", "leave it out, or the options for groups and output");
    refuse_if(typed.profiles && (plan.request.has_markers || typed.timeline || typed.no_count),
              "--profile does not go with -m, --timeline or --no-count", "make a run for each");
    refuse_if(typed.frequency && !typed.profiles, "--frequency is the rate of a profile's samples",
              "add --profile");
    refuse_if(typed.hosts && typed.host_file, "-H and --hostfile both name the hosts", "give one of them");
    refuse_if(!options.machine.is_this_machine() && !options.only_prints,
              "--topology and --allowed describe a machine that can't run anything", "add -p");
}

std::string passed_variable(const std::string &setting) {
    const std::string name = setting.substr(0, setting.find('='));
    const char *value = std::getenv(name.c_str());
    if (!name.empty() && name != setting) return setting;
    if (!name.empty() && value != nullptr) return name + "=" + value;
    throw Error(Fault::usage,
                formatted("-e {} has no {}", in_quotes(setting), name.empty() ? "name" : "value here"),
                "write -e NAME=VALUE, or name a variable that is set");
}

// Later ones win. Open MPI passes no variable to other hosts unasked.
void choose_variables(const MpirunWords &typed, RunPlan &plan) {
    for (const char *name : {"HWTALLY_SOCKET", "OMP_NUM_THREADS"}) {
        if (std::getenv(name) != nullptr) plan.variables.push_back(passed_variable(name));
    }
    if (typed.threads) plan.variables.push_back(formatted("OMP_NUM_THREADS={}", plan.pattern.threads));
    for (const std::string &setting : typed.variables) plan.variables.push_back(passed_variable(setting));
    if (typed.threads || !plan.pattern.expressions.empty()) return;
    constexpr std::string_view team = "OMP_NUM_THREADS=";
    for (const std::string_view variable : plan.variables) {
        if (!variable.starts_with(team) || variable == team) continue;
        plan.pattern.threads = 1;
        for (const auto level : split(variable.substr(team.size()), ','))
            plan.pattern.threads =
                std::min(plan.pattern.threads * parse_positive(level, "OMP_NUM_THREADS", 1 << 16), 1UL << 32);
    }
}

void choose_pattern(const MpirunWords &typed, const MpirunFlagNames &names, RankPattern &pattern) {
    constexpr std::size_t most_cpus = 1 << 16;
    pattern.is_pinned = !typed.no_pin;
    if (typed.threads) pattern.threads = parse_positive(*typed.threads, "-t", most_cpus);
    if (typed.distance) pattern.distance = parse_positive(*typed.distance, names.distance, most_cpus);
    if (!typed.per_domain) return;
    const auto parts = split(*typed.per_domain, ':');
    if (parts.size() != 2 || parts[0].size() != 1 || !contains("NSDCMK", parts[0])) {
        throw Error(Fault::usage, names.per_domain + " can't take " + in_quotes(*typed.per_domain),
                    "write KIND:RANKS, like S:2; the kinds are N, S, D, C, M and K");
    }
    pattern.domain_kind = parts[0][0];
    pattern.per_domain = parse_positive(parts[1], names.per_domain, RankPattern::most_ranks_on_host);
}

std::string new_token() {
    auto number = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
    if (getrandom(&number, sizeof number, 0) < 0) number += getpid();
    return formatted("{:016x}", number);
}

}  // namespace

MpirunOptions parse_mpirun_options(const Arguments &arguments, const MpirunFlagNames &names) {
    MpirunWords typed;
    MpirunOptions options;
    parse_words(arguments, typed, options);
    refuse_mixed_words(typed, options);

    RunPlan &plan = options.plan;
    choose_pattern(typed, names, plan.pattern);
    choose_variables(typed, plan);
    refuse_if(plan.pattern.distance != 0 && plan.pattern.distance < plan.pattern.threads,
              (names.distance + " is less than the threads of a rank, so ranks would overlap").c_str(),
              "make it at least -t");
    if (plan.skip) (void)SkipMask(*plan.skip);
    plan.token = new_token();
    plan.counts = !typed.no_count && !options.only_prints;
    if (plan.program.empty()) plan.program = {"true"};
    if (typed.timeline) plan.request.sample_period = parse_duration(*typed.timeline, "--timeline");
    if (typed.rotation) plan.request.rotation = parse_duration(*typed.rotation, "-T");
    for (const auto &group : typed.groups) plan.request.groups.push_back(GroupChoice::of(group));
    if (typed.profiles) ask_for_profile(plan.request, typed.frequency);
    if (typed.ranks) options.ranks = parse_positive(*typed.ranks, "-n", MpiRun::most_ranks);
    options.fills_hosts = options.fills_hosts || typed.per_domain || !plan.pattern.expressions.empty();
    options.hosts = typed.hosts       ? parse_host_list(*typed.hosts)
                    : typed.host_file ? read_host_file(*typed.host_file)
                                      : hosts_of_batch_job();
    return options;
}

}  // namespace hwtally::cli
