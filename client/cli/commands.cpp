#include "client/cli/commands.hpp"

namespace hwtally::cli {

std::span<const Command> all_commands() {
    return {};
}

}  // namespace hwtally::cli
