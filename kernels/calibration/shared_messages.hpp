// Messages between pinned threads, copied into shared memory and out again, as MPI libraries do on a node.
#pragma once

#include "kernels/calibration/conditions.hpp"
#include "kernels/calibration/probes.hpp"

namespace hwtally::calibration {

class SharedMessages final : public MessageProbes {
  public:
    static constexpr double sampling_seconds = 0.002;

    explicit SharedMessages(Conditions &conditions) : conditions_(conditions) {}

    double one_way_ns(Pair ends, std::uint64_t bytes) override { return round_ns({ends}, bytes, false) / 2; }
    double exchange_ns(const std::vector<Pair> &pairs, std::uint64_t bytes) override {
        return round_ns(pairs, bytes, true);
    }

  private:
    double round_ns(const std::vector<Pair> &pairs, std::uint64_t bytes, bool at_once);

    Conditions &conditions_;
};

}  // namespace hwtally::calibration
