// hwtally profile: a run of stat that also samples the program.
#include "client/cli/commands/commands.hpp"
#include "client/cli/commands/options/profile_options.hpp"
#include "client/cli/commands/stat/run.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/render/live_report.hpp"
#include "common/error.hpp"

namespace hwtally::cli {
namespace {

StatOptions parse_profile_options(const Arguments &arguments) {
    StatOptions options;
    std::vector<std::string> groups;
    std::optional<std::string> pinned_cpus, frequency;
    CommandLine line("profile",
                     "Shows in which functions a command spends its time, with all its threads and children.",
                     "  hwtally profile ./app\n"
                     "  hwtally profile -g MEM_DP -C 0-3 -o profile.html ./app\n"
                     "  hwtally profile -o stacks.folded ./app");
    line.repeatable("-g,--group", "GROUP", groups,
                    "A group's name or file, or events with commas; its metrics are given for each function");
    line.option("-C,--pin", "EXPR", pinned_cpus, "Pin the program's threads to these CPUs, and sample there");
    line.option("-s,--skip", "MASK", options.placement.skip,
                "With -C; hexadecimal; bit i: the created thread i takes no CPU");
    add_frequency_option(line, "-F,--frequency", frequency);
    line.flag("--detail", options.detail, "List every function and thread in a text report");
    options.destination.add_to(line);
    line.program(options.program);
    line.parse(arguments);
    refuse_if(options.program.empty(), "there is no program to profile",
              "name it, as in 'hwtally profile ./app'");
    refuse_if(options.placement.skip && !pinned_cpus, "-s is a skip mask for pinning", "add -C");

    CountRequest &count = options.count;
    count.program = options.program[0];
    for (const auto &group : groups) count.groups.push_back(GroupChoice::of(group));
    ask_for_profile(count, frequency);
    if (pinned_cpus) {
        options.pin_order = resolve_cpus(*pinned_cpus);
        options.placement.watched = count.is_pinned = true;
        count.cpus = without_repeats(options.pin_order);
    }
    return options;
}

}  // namespace

int run_profile(const Arguments &arguments) {
    const StatOptions options = parse_profile_options(arguments);
    Output output(options.destination, STDERR_FILENO, Format::folded);
    LiveReport reporter(output, false, options.detail);
    DaemonLink link(options.count.cpus);
    return count_and_report(options, link, reporter);
}

}  // namespace hwtally::cli
