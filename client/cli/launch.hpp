// What a batch system or an MPI launcher tells a process about itself through the environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace hwtally::cli {

struct Launch {
    std::string host;
    std::optional<std::string> job;
    std::optional<std::uint64_t> rank;
    std::uint64_t ranks = 1;
    std::uint64_t ranks_on_host = 1;  // at most
};

Launch current_launch();

}  // namespace hwtally::cli
