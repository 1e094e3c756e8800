// A PMU that the daemon drives itself, through registers.
#pragma once

#include <functional>
#include <memory>

#include "daemon/registers/access.hpp"

namespace hwtally::daemon {

// A counter that is running. It is stopped with this object.
class RawCounter {
  public:
    struct Shape {
        int width = 0;
        int shift = 0;  // from its unit to the event's
        // Beyond these, a wrap may have been missed, or somebody has reset it.
        std::chrono::nanoseconds longest_gap = std::chrono::nanoseconds::max();
        std::uint64_t largest_step = UINT64_MAX;
    };

    explicit RawCounter(Shape its_shape) : shape(its_shape) {}
    RawCounter(const RawCounter &) = delete;
    virtual ~RawCounter() = default;

    // Throws if it can't be read, or is no longer ours.
    virtual std::uint64_t read() = 0;

    const Shape shape;
};

struct DirectPmu {
    Pmu pmu;
    // 0, or the errno value with which perf_event would refuse. Changes nothing.
    std::function<int(std::uint64_t config, int cpu)> check;
    // Throws Error.
    std::function<std::unique_ptr<RawCounter>(std::uint64_t config, int cpu)> open;
};

// Those for energy that the CPU has and the kernel lacks. Throws if the registers can't be read.
std::vector<DirectPmu> direct_energy_pmus(const RegisterAccess &access);

}  // namespace hwtally::daemon
