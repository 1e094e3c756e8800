#include <algorithm>

#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/validate/validator.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/writers/document.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

void note_domains_left_out(const Topology &topology, std::vector<std::string> &notes) {
    std::vector<int> left_out;
    for (const hwtally_numa_node *numa_node : topology.numa_nodes()) {
        const auto is_allowed = [&](int cpu) { return topology.cpu(cpu).allowed; };
        if (numa_node->cpus.count > 0 &&
            std::ranges::none_of(std::span(numa_node->cpus.cpus, numa_node->cpus.count), is_allowed))
            left_out.push_back(numa_node->number);
    }
    if (!left_out.empty())
        notes.push_back(
            formatted("NUMA node {}: not tried, as no CPU there is allowed; run it with the whole node",
                      range_list(left_out)));
}

}  // namespace

int run_validate(const Arguments &arguments) {
    std::vector<std::string> names;
    std::optional<std::string> place, seconds;
    OutputOptions destination, attachment{.json = true};
    CommandLine line(
        "validate",
        "Runs kernels with known flops, loads, stores, branches and bytes under each group, and compares.",
        "  hwtally validate --bug-report node.json\n  hwtally validate -g FLOPS_DP -g MEM -c S1:0\n"
        "  hwtally validate -g ./MINE.txt");
    line.repeatable("-g,--group", "GROUP", names, "Check only this group; repeatable");
    line.option("-c,--cpu", "EXPR", place,
                "The CPUs to run on, one after the other (one in each NUMA domain)");
    line.option("-s,--runtime", "TIME", seconds, "For each kernel (200ms)");
    line.option("--bug-report", "FILE", attachment.file,
                "Also write the checks and the node's PMUs as JSON, with nothing personal");
    destination.add_to(line);
    line.parse(arguments);
    const std::chrono::duration<double> time = parse_duration(seconds.value_or("200ms"), "-s");
    ValidationPlan plan{.repeats_all = place.has_value(), .seconds = time.count()};
    std::ranges::transform(names, std::back_inserter(plan.groups), GroupChoice::of);
    if (attachment.file && attachment.file == destination.file)
        throw Error(Fault::usage, "-o and --bug-report name the same file", "give each its own");
    Output output(destination, STDOUT_FILENO), attached(attachment, STDOUT_FILENO);
    const Topology topology;
    plan.cpus = place ? distinct(resolve_cpus(*place, topology)) : cpu_of_each_domain(topology);

    DaemonLink link(plan.cpus);
    Validation validation = validate(link, topology, plan);
    if (!place) note_domains_left_out(topology, validation.notes);
    const std::vector<Check> &checks = validation.checks;
    const auto count = [&](const char *verdict) {
        return std::ranges::count(checks, verdict, &Check::verdict);
    };
    write_document(output, new_document("validation", {{"host", current_launch().host},
                                                       {"cpu_name", topology.cpu_name()},
                                                       {"cpu", plan.cpus.front()},
                                                       {"cpus", plan.cpus},
                                                       {"partial", Interruption::flag().load()},
                                                       {"right", count("right")},
                                                       {"wrong", count("wrong")},
                                                       {"not_checked", count("not checked")},
                                                       {"notes", validation.notes},
                                                       {"bug_report", attachment.file},
                                                       {"checks", array_of(checks, &Check::record)}}));
    if (attachment.file) {
        write_json(attached, bug_report(link, topology, validation));
        attached.flush();
    }
    if (Interruption::flag()) return Interruption::exit_status();
    return count("wrong") > 0 || count("right") == 0 ? 1 : 0;
}

}  // namespace hwtally::cli
