#include <climits>

#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/perfctr_writer.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/stat/run.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/placement/likwid_cpu_lists.hpp"
#include "client/cli/render/live_report.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli::likwid {
namespace {

using namespace std::chrono_literals;

struct PerfctrFlags {
    std::vector<std::string> groups;
    std::optional<std::string> counted, pinned, skip, duration, timeline, rotation, prefix, pid, pattern;
    bool markers = false, command_only = false;
    bool describes = false, lists_groups = false, lists_events = false, shows_cpu = false;
    CountStyle style;
    ReportChoice report;
    Arguments program;

    explicit PerfctrFlags(const Arguments &arguments);
    bool counts() const { return !describes && !lists_groups && !lists_events && !shows_cpu && !pattern; }
    void refuse_contradictions() const;
    // Without its groups.
    StatOptions stat_options() const;
};

PerfctrFlags::PerfctrFlags(const Arguments &arguments) {
    Flags flags("likwid-perfctr", "stat", "Counts events on CPUs while a program runs, or for a time.",
                "  likwid-perfctr -C S0:0-3 -g MEM_DP ./app\n"
                "  likwid-perfctr -C 0-3 -g FLOPS_DP -m -o result-%h.csv ./marked-app\n"
                "  likwid-perfctr -c 0 -g CAS_COUNT_RD:MBOX0C0 -S 2s");
    flags.repeatable("-g,--group", "GROUP", groups,
                     "A group's name or file, or EVENT:COUNTER,...; several take turns");
    flags.option("-c", "EXPR", counted,
                 "Count on these CPUs: everything, if you have the right, or else the program");
    flags.option("-C", "EXPR", pinned, "The same, and pin the program's threads to them");
    flags.option("-s,--skip", "MASK", skip, "With -C; hexadecimal; bit i: the created thread i takes no CPU");
    flags.flag("-m,--marker", markers, "Report the regions that the program has marked");
    flags.option("-S", "TIME", duration, "Count for this long, such as 2s, without a program");
    flags.option("-t", "PERIOD", timeline, "Write a line in each period, such as 100ms");
    flags.option("-T", "PERIOD", rotation, "The length of a group's turn (2s, or the period of -t)");
    flags.flag("--execpid", command_only, "Count only the program");
    flags.option("--perfpid", "PID", pid, "Count only that process");
    report.add_to(flags);
    flags.flag("--stats", style.always_stats, "Add the STAT tables for a single CPU too");
    flags.flag("-Z", style.zero_for_missing, "Write 0 in place of '-', where there is no value");
    flags.option("--outprefix", "TEXT", prefix, "Start each line of a timeline with this");
    flags.flag("-a", lists_groups, "List the groups that work here");
    flags.flag("-H", describes, "Describe the groups of -g");
    flags.flag("-e", lists_events, "List the events that can be counted");
    flags.option("-E", "PATTERN", pattern, "List those whose names hold this");
    flags.flag("-i,--info", shows_cpu, "Describe the CPU");
    flags.needless("-M", "MODE", "the daemon does all counting");
    flags.needless("-f,--force", "", "counters are shared, so none is ever busy");
    flags.needless("-P", "", "it has none in LIKWID either");
    flags.refused("--perfflags", "the daemon chooses the flags of perf_event_open", "leave it out");
    flags.refused("-G,--gpus,-W,--cudagroup,-I,-R,--rocmgroup", "hwtally does not count on GPUs",
                  "use the GPU vendor's profiler");
    flags.program(program);
    flags.parse_or_help(arguments);
}

void PerfctrFlags::refuse_contradictions() const {
    const bool has_program = !program.empty();
    refuse_if(groups.empty(), "no group is named", "add -g GROUP; -a lists them");
    refuse_if(counted && pinned, "-c and -C both choose the CPUs",
              "give -C to pin as well as count, else -c");
    refuse_if(int{markers} + int{timeline.has_value()} + int{duration.has_value()} > 1,
              "-m, -t and -S are three different ways to count",
              "give one of them; 'hwtally stat' combines them");
    refuse_if(duration && has_program, "-S and the program both say how long to count",
              "leave out one of them");
    refuse_if(!has_program && (markers || command_only || (!duration && !timeline && !pid)),
              "there is no program to run", "name one, or give -S TIME");
    refuse_if(pid && (markers || command_only), "--perfpid counts another process than the program",
              "leave it out, or -m and --execpid");
}

StatOptions PerfctrFlags::stat_options() const {
    refuse_contradictions();
    StatOptions options{.program = program, .placement = {.skip = skip}};
    CountRequest &count = options.count;
    const std::vector<int> cpus =
        counted || pinned ? resolve_list(counted ? *counted : *pinned) : affinity_of(0);
    refuse_if(distinct(cpus).size() < cpus.size(), "the list names a CPU twice", "name each once");
    count.cpus = cpus;
    count.target = pid                       ? HWTALLY_TARGET_PROCESS
                   : markers || command_only ? HWTALLY_TARGET_COMMAND
                                             : HWTALLY_TARGET_CPUS;
    if (pid) count.pid = static_cast<pid_t>(parse_count(*pid, "--perfpid", 1, INT_MAX));
    if (!program.empty()) count.program = program[0];
    if (pinned && !program.empty()) {
        options.pin_order = cpus;
        options.placement.watched = count.is_pinned = true;
        export_pinning(cpus);
    }
    count.has_markers = markers;
    if (duration) options.duration = parse_duration(*duration, "-S");
    if (timeline) count.sample_period = parse_duration(*timeline, "-t");
    // A marked program changes its group itself.
    if (!timeline) count.rotation = markers ? 24h : 2s;
    if (rotation) count.rotation = parse_duration(*rotation, "-T");
    return options;
}

// The right may rest on a job that holds just these CPUs, so only a session on them can tell.
std::optional<Error> refusal_of_whole_cpus(DaemonLink &link, const std::vector<int> &cpus) {
    try {
        open_daemon_meter(link, {.target = HWTALLY_TARGET_CPUS, .groups = {{"cpu-clock"}}, .cpus = cpus});
        return std::nullopt;
    } catch (const Error &error) {
        if (error.fault() != Fault::denied && error.fault() != Fault::perf_denied) throw;
        return error;
    }
}

CpuFacts cpu_of_node(const hwtally_node &node) {
    return {node.cpu_name, node.cpu_id, Topology().machine().clock_mhz};
}

int show_listings(const PerfctrFlags &typed) {
    refuse_if(typed.describes && typed.groups.empty(), "-H describes a group", "add -g GROUP");
    DaemonLink link;
    const GroupLookup lookup(link);
    if (typed.shows_cpu) return print_text(cpu_details(cpu_of_node(lookup.node())));
    if (typed.lists_groups) return print_text(group_listing(lookup));
    if (!typed.describes) return print_text(event_listing(link, typed.pattern.value_or("")));
    for (const std::string &group : typed.groups) print_text(group_description(link, lookup.choose(group)));
    return 0;
}

}  // namespace

int run_perfctr(const Arguments &arguments) {
    const PerfctrFlags typed(arguments);
    if (!typed.counts()) return show_listings(typed);
    StatOptions options = typed.stat_options();
    CountRequest &count = options.count;
    const Format format = typed.report.format();
    refuse_if(typed.timeline && (format == Format::json || format == Format::xml),
              "LIKWID's timeline is lines of text", "name a .txt or .csv file, or use 'hwtally stat -t'");

    Output output(typed.report.destination(), STDOUT_FILENO);
    count.counts_turns_alone = format != Format::html;
    DaemonLink link(count.cpus);
    link.detect_hang();
    const GroupLookup lookup(link);
    for (const std::string &group : typed.groups) count.groups.push_back(lookup.choose(group));
    PerfctrWriter writer(output, {format, typed.style, cpu_of_node(lookup.node()), count.cpus,
                                  typed.timeline.has_value(), typed.prefix ? *typed.prefix + " " : ""});
    writer.begin();
    if (count.target == HWTALLY_TARGET_CPUS && !typed.program.empty()) {
        if (const auto refusal = refusal_of_whole_cpus(link, count.cpus)) {
            count.target = HWTALLY_TARGET_COMMAND;
            writer.note(formatted("only the command is counted, not everything on the CPUs: {}; {}",
                                  refusal->what(), refusal->remedy()));
        }
    }
    if (format != Format::html) return count_and_report(options, link, writer);
    LiveReport page(output, typed.timeline.has_value(), true);
    return count_and_report(options, link, page);
}

}  // namespace hwtally::cli::likwid
