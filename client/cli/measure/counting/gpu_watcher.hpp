// Looks at the GPUs while a program runs. NVML can take seconds to start, so a thread of its own does that.
#pragma once

#include <chrono>
#include <memory>

#include "groups/gpu_usage.hpp"

namespace hwtally::cli {

class GpuWatcher {
  public:
    using Clock = std::chrono::steady_clock;

    // It watches what that process and its descendants do; with 0, everything. Where NVML is not installed,
    // it does nothing.
    GpuWatcher(pid_t ancestor, Clock::time_point run_began);
    GpuWatcher(const GpuWatcher &) = delete;
    ~GpuWatcher();

    // Never waits for the driver. Empty if the run has used no GPU, or if NVML fails.
    std::vector<GpuUsage> finish();

  private:
    struct Shared;

    const std::shared_ptr<Shared> shared_;
};

}  // namespace hwtally::cli
