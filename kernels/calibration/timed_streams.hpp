// Bandwidth and flops on real hardware, from the benchmark kernels.
#pragma once

#include "kernels/calibration/conditions.hpp"
#include "kernels/calibration/probes.hpp"

namespace hwtally::calibration {

class TimedStreams final : public StreamProbes {
  public:
    static constexpr double sampling_seconds = 0.04;

    TimedStreams(Conditions &conditions, bool forbids_huge_pages);

    // Of the fastest repetition, since whatever else runs can only slow it.
    Rates stream(const std::string &kernel, const Cpus &cpus, std::uint64_t thread_bytes) override;
    Rates stream_on_small_pages(const std::string &kernel, const Cpus &cpus,
                                std::uint64_t thread_bytes) override {
        return TimedStreams(conditions_, true).stream(kernel, cpus, thread_bytes);
    }

  private:
    Conditions &conditions_;
    bool uses_huge_pages_;
};

}  // namespace hwtally::calibration
