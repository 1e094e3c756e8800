#include "client/cli/commands/likwid/tools.hpp"

#include <algorithm>
#include <array>

#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"

namespace hwtally::cli::likwid {

int run_memsweeper(const Arguments &arguments) {
    std::optional<std::string> numa_nodes;
    Flags flags("likwid-memsweeper", "sweep", "Empties the page cache of NUMA nodes, and their CPUs' caches.",
                "  likwid-memsweeper\n  likwid-memsweeper -c 0,1");
    flags.option("-c", "LIST", numa_nodes, "NUMA node numbers (all that are allowed)");
    flags.parse(arguments);
    return run_sweep(numa_nodes ? Arguments{"-c", *numa_nodes} : Arguments{});
}

int run_gen_topo_cfg(const Arguments &arguments) {
    Flags flags("likwid-genTopoCfg", "topology", "Does nothing: hwtally needs no stored topology.",
                "  likwid-genTopoCfg");
    flags.needless("-o,--output", "FILE", "no file is written");
    flags.parse(arguments);
    return print_text(
        "No file is written: hwtally reads the topology at each start, and needs no stored one.\n");
}

const Command *find_tool(std::string_view path) {
    // CMakeLists.txt reads the names from these lines, and makes a link for each.
    static constexpr std::array tools{
        Command{"likwid-bench", {}, run_bench},
        Command{"likwid-features", {}, run_features},
        Command{"likwid-genTopoCfg", {}, run_gen_topo_cfg},
        Command{"likwid-setFrequencies", {}, run_set_frequencies},
        Command{"likwid-memsweeper", {}, run_memsweeper},
        Command{"likwid-mpirun", {}, run_mpirun},
        Command{"likwid-perfctr", {}, run_perfctr},
        Command{"likwid-perfCtr", {}, run_perfctr},
        Command{"likwid-pin", {}, run_pin},
        Command{"likwid-powermeter", {}, run_powermeter},
        Command{"likwid-topology", {}, run_topology},
    };
    const auto *const tool = std::ranges::find(tools, path.substr(path.rfind('/') + 1), &Command::name);
    return tool == tools.end() ? nullptr : tool;
}

}  // namespace hwtally::cli::likwid
