#include "client/cli/commands.hpp"

#include <array>

namespace hwtally::cli {

std::span<const Command> all_commands() {
    static constexpr std::array commands{
        Command{"topology", "Show CPUs, caches, NUMA nodes and domains", run_topology},
        Command{"pin", "Run a program with its threads pinned to CPUs", run_pin, true},
    };
    return commands;
}

}  // namespace hwtally::cli
