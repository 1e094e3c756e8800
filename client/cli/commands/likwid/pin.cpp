#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>

#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/placement/likwid_cpu_lists.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli::likwid {
namespace {

std::string domain_listing(const std::string &separator) {
    const Topology topology;
    std::string text;
    for (const auto *domain : known_domains(topology))
        text += formatted("Domain {}:\n\t{}\n\n", domain->name, listed(numbers(domain->allowed), separator));
    return text;
}

void sweep_numa_nodes_of(const std::vector<int> &cpus, bool quiet) {
    const Topology topology;
    std::vector<int> numa_nodes;
    numa_nodes.reserve(cpus.size());
    for (const int cpu : cpus) numa_nodes.push_back(topology.cpu(cpu).numa_node);
    // In a process of its own, as a sweep offers itself to the OOM killer, and the program would inherit
    // that.
    std::fflush(stdout);
    const pid_t sweeper = fork();
    if (sweeper == 0) {
        const std::string program = installed_path("bin/hwtally");
        execl(program.c_str(), "hwtally", "sweep", "-c", comma_list(distinct(numa_nodes)).c_str(), "-o",
              quiet ? "/dev/null" : "-", nullptr);
        _exit(1);
    }
    int status = 0;
    if (sweeper < 0 || waitpid(sweeper, &status, 0) < 0 || status != 0)
        throw Error(Fault::system, "the sweep did not finish, so the program was not run", "leave out -S");
}

}  // namespace

int run_pin(const Arguments &arguments) {
    std::optional<std::string> expression, separator, skip;
    bool print = false, interleave = false, bind = false, sweep = false, quiet = false;
    Arguments program;
    Flags flags("likwid-pin", "pin", "Runs a program with each of its threads pinned to a CPU.",
                "  likwid-pin -c 0-3 ./app\n  likwid-pin -c M:scatter:8 -i ./app\n  likwid-pin -c S0:0-3 -p");
    flags.option("-c,-C", "EXPR", expression, "The CPUs, like 0-3, S0:0-3 or E:N:8:1:2 (default N)");
    flags.flag("-p", print, "Print the CPUs and run nothing; without -c, print the domains");
    flags.option("-d", "TEXT", separator, "What -p puts between two CPUs (a comma)");
    flags.option("-s,--skip", "MASK", skip, "Hexadecimal; bit i: the created thread i takes no CPU");
    flags.flag("-i", interleave, "Interleave memory over the NUMA nodes of the CPUs");
    flags.flag("-m", bind, "Take memory only from those nodes");
    flags.flag("-S,--sweep", sweep, "First empty the page cache of those nodes");
    flags.flag("-q,--quiet", quiet, "Print no warnings");
    flags.needless("-t", "TYPE", "the threading runtime is recognised");
    flags.program(program);
    flags.parse_or_help(arguments);

    if (print && !expression) return print_text(domain_listing(separator.value_or(",")));
    refuse_if(!print && program.empty(), "there is no program to run",
              "name one, as in 'likwid-pin -c 0-3 ./app', or add -p");
    const std::vector<int> cpus = resolve_list(expression.value_or("N"), quiet);
    if (print) return print_text(listed(cpus, separator.value_or(",")) + "\n");
    if (sweep) sweep_numa_nodes_of(cpus, quiet);

    Arguments native{"-c", comma_list(cpus)};
    if (skip) native.insert(native.end(), {"-s", *skip});
    for (const auto &[given, flag] : {std::pair{interleave, "-i"}, {bind, "-m"}, {quiet, "-q"}}) {
        if (given) native.emplace_back(flag);
    }
    native.emplace_back("--");
    native.insert(native.end(), program.begin(), program.end());
    export_pinning(cpus);
    return cli::run_pin(native);
}

}  // namespace hwtally::cli::likwid
