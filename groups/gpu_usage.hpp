// What a job or a run has done with GPUs, from looks at them. Use and energy are known only of a whole GPU,
// so they count only while nobody else computes on it.
#pragma once

#include <array>
#include <functional>

#include "common/os/nvml.hpp"
#include "groups/counts.hpp"

namespace hwtally {

// proto/hwtally/v1/jobs.proto describes it, as JobGpu.
struct GpuUsage {
    unsigned index = 0;
    std::string uuid, name;
    std::uint64_t memory_bytes = 0;
    Value use, peak_memory, energy;
    std::string host = {};  // among those of several nodes

    bool operator==(const GpuUsage &) const = default;
};

struct GpuSum {
    // Stored by these numbers.
    enum Part {
        own_s,
        shared_s,
        rated_s,
        busy_s,
        metered_s,
        energy_j,
        peak_bytes,
        unsized_s,
        all_bytes,
        parts
    };

    unsigned index = 0;
    std::string uuid, name;
    bool is_named = false;  // it is the job's while it idles, too
    std::array<double, parts> sums{};

    // watched_s is the time between all looks.
    GpuUsage usage(double watched_s, double elapsed_s) const;
};

class GpuTally {
  public:
    std::vector<GpuSum> gpus;  // those that were named, or ran a process of its own
    double watched_s = 0;

    // named has indices and UUIDs.
    void add_look(const std::vector<GpuState> &states, double now_s, const std::vector<std::string> &named,
                  const std::function<bool(pid_t)> &is_own);

  private:
    struct Look {
        bool has_own = false, has_others = false;
        std::optional<double> energy_j;
    };

    std::optional<double> looked_at_s_;
    std::map<std::string, Look> last_;
};

}  // namespace hwtally
