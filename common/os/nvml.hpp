// Nvidia's GPUs, through the driver's library NVML, which is loaded at the first call.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace hwtally {

// A GPU at one moment. What the driver does not tell of it is absent.
struct GpuState {
    unsigned index = 0;
    std::string uuid, name;
    std::uint64_t memory_bytes = 0;
    std::optional<double> busy_share;  // of the last second or less
    std::optional<double> energy_j;    // since the driver was loaded
    // Those that compute on it, by their numbers on the host, each with its memory there.
    std::optional<std::map<pid_t, std::optional<std::uint64_t>>> processes;
};

bool has_nvml();
// The first call can take seconds, and any can hang with the driver. Throws Error.
std::vector<GpuState> read_gpus();

}  // namespace hwtally
