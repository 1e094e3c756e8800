#include "client/cli/commands/stat/options.hpp"

#include <algorithm>
#include <climits>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/stat/perf_events.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"

namespace hwtally::cli {
namespace {

// The options that are still text.
struct Typed {
    std::vector<std::string> groups, events;
    std::optional<std::string> counted_cpus, pinned_cpus, pid, duration, timeline, interval, rotation, runs;
    std::size_t perf_detail = 0;
    bool system = false;
    bool no_ptrace = false;
};

void parse(const Arguments &arguments, Typed &typed, StatOptions &options) {
    CommandLine line("stat",
                     "Counts a command with all its threads and children, a running process, or whole CPUs.",
                     "  hwtally stat ./app\n"
                     "  hwtally stat -g CPI -C 0-3 -o result.json ./app\n"
                     "  hwtally stat -g BRANCH -g CACHE -T 50ms ./app\n"
                     "  hwtally stat -t 100ms -o timeline.csv ./app\n"
                     "  hwtally stat -m -g SW ./marked-app\n"
                     "  hwtally stat -e task-clock,page-faults -I 1000 -x, ./app\n"
                     "  hwtally stat -p 1234 -S 10s\n"
                     "  hwtally stat --system -c 0-7 -S 2s");
    line.repeatable(
        "-g,--group", "GROUP", typed.groups,
        "A group's name or file, or events with commas; several take turns (default: the best overview)");
    line.option("-c,--cpus", "EXPR", typed.counted_cpus, "Count on these CPUs alone, with a column for each");
    line.option("-C,--pin", "EXPR", typed.pinned_cpus, "The same, and pin the program's threads to them");
    line.option("-s,--skip", "MASK", options.placement.skip,
                "With -C; hexadecimal; bit i: the created thread i takes no CPU");
    line.flag("--no-ptrace", typed.no_ptrace,
              "With -C: never trace a static program, so that a debugger can attach");
    line.flag("-m,--markers", options.count.has_markers, "Report the regions that the program has marked");
    line.option("-p,--pid", "PID", typed.pid, "Count a running process");
    line.flag("-a,--system", typed.system, "Count everything on the CPUs");
    line.option("-S,--duration", "TIME", typed.duration,
                "Count for this long; without -p, everything on the CPUs");
    line.option("-t,--timeline", "PERIOD", typed.timeline, "Take a sample in each period, such as 100ms");
    line.option("-T,--rotate", "PERIOD", typed.rotation,
                "The length of a group's turn (default: that of -t, or 100ms)");
    line.option("-r,--repeat", "N", typed.runs, "Run N times; report the mean and the spread");
    line.flag("--detail", options.detail, "List every CPU and thread in a text report");
    line.repeatable(
        "-e,--event", "EVENTS", typed.events,
        "As in perf: events with commas, all in one group; those in {braces} are counted at once");
    line.flag("-d,--detailed", typed.perf_detail,
              "As in perf: add the caches' events; -dd and -ddd add more");
    line.option("-I,--interval-print", "MS", typed.interval, "As in perf: -t, in milliseconds");
    line.option("-x,--field-separator", "SEP", options.separator,
                "As in perf: report in its fields, for scripts");
    options.destination.add_to(line);
    line.program(options.program);
    line.parse(arguments);
}

void refuse_contradictions(const Typed &typed, const StatOptions &options) {
    const bool has_program = !options.program.empty();
    refuse_if(typed.counted_cpus && typed.pinned_cpus, "-c and -C both choose the CPUs",
              "give -C to pin as well as count, else -c");
    refuse_if(typed.pid && typed.system, "-p and --system are two different things to count",
              "give one of them");
    refuse_if(typed.duration && has_program, "-S and the program both say how long to count",
              "leave out one of them; 'timeout TIME PROGRAM' limits a program");
    refuse_if(!has_program && !typed.pid && !typed.system && !typed.duration, "there is nothing to count",
              "name a program, as in 'hwtally stat ./app', or give -p PID or --system");
    refuse_if(typed.pinned_cpus && (!has_program || typed.pid),
              "-C pins only a program that it starts and counts", "use -c to choose CPUs without pinning");
    refuse_if(options.placement.skip && !typed.pinned_cpus, "-s is a skip mask for pinning",
              "add -C, or write -S for a time");
    refuse_if(options.count.has_markers && (!has_program || typed.pid || typed.system),
              "-m needs a program that it starts and counts",
              "name the marked program, without -p and --system");
    refuse_if(typed.timeline && typed.interval, "-t and -I both set the period of samples",
              "give one of them");
    refuse_if(typed.runs && (typed.timeline || typed.interval),
              "-r averages runs, which a timeline can't show", "give -r, or else -t or -I");
    if (options.separator) {
        const OutputOptions &to = options.destination;
        refuse_if(options.separator->empty(), "-x needs a separator", "write -x, or -x';'");
        refuse_if(to.csv || (to.format() != Format::text && to.format() != Format::csv),
                  "-x and another option, or the suffix of -o, ask for two different formats",
                  "leave one of them out");
        refuse_if(options.count.has_markers, "perf's fields have no place for the regions of -m",
                  "use --csv in place of -x");
    }
    refuse_if(typed.runs && !has_program && !typed.duration, "-r needs a run that ends",
              "add a program or -S TIME");
}

void choose_cpus(const Typed &typed, StatOptions &options) {
    CountRequest &count = options.count;
    if (typed.pinned_cpus) {
        options.pin_order = resolve_cpus(*typed.pinned_cpus);
        options.placement.may_trace = !typed.no_ptrace;
        options.placement.watched = count.is_pinned = true;
        count.cpus = without_repeats(options.pin_order);
    } else if (typed.counted_cpus) {
        // What others run is not confined to the CPUs that hwtally may use.
        const auto plain =
            count.target == HWTALLY_TARGET_COMMAND ? std::nullopt : parse_range_list(*typed.counted_cpus);
        count.cpus = without_repeats(plain && !plain->empty() ? *plain : resolve_cpus(*typed.counted_cpus));
    }
}

}  // namespace

StatOptions parse_stat_options(const Arguments &arguments) {
    constexpr std::uint64_t most_runs = 100'000;
    Typed typed;
    StatOptions options;
    parse(arguments, typed, options);
    refuse_contradictions(typed, options);

    CountRequest &count = options.count;
    if (!options.program.empty()) count.program = options.program[0];
    if (typed.system || typed.duration) count.target = HWTALLY_TARGET_CPUS;
    if (typed.pid) {
        count.target = HWTALLY_TARGET_PROCESS;
        count.pid = static_cast<pid_t>(parse_positive(*typed.pid, "-p", INT_MAX));
    }
    if (typed.duration) options.duration = parse_duration(*typed.duration, "-S");
    if (typed.timeline) count.sample_period = parse_duration(*typed.timeline, "-t");
    options.has_bare_period = typed.timeline && parse_real(*typed.timeline);
    if (const auto &interval = typed.interval)
        count.sample_period = parse_duration(*interval + (parse_real(*interval) ? "ms" : ""), "-I");
    if (options.separator == "\\t") options.separator = "\t";
    if (typed.rotation) count.rotation = parse_duration(*typed.rotation, "-T");
    if (typed.runs) options.runs = parse_positive(*typed.runs, "-r", most_runs);
    for (const auto &group : typed.groups) count.groups.push_back(GroupChoice::of(group));
    if (!typed.events.empty() || typed.perf_detail > 0)
        count.groups.push_back(group_as_perf(typed.events, typed.perf_detail));
    for (const auto &list : typed.events) {
        for (const GroupEvent &event : group_of_events(list).events) {
            if (contains(event.name, "name=")) options.labels.insert(split_label(event.name).label);
        }
    }
    choose_cpus(typed, options);
    return options;
}

}  // namespace hwtally::cli
