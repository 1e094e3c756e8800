// All the timing that the analysis asks for. Hardware answers it, or in tests a simulator.
#pragma once

#include <span>
#include <string>
#include <utility>

#include "kernels/calibration/model.hpp"
#include "kernels/calibration/walk.hpp"

namespace hwtally::calibration {

using Pair = std::pair<int, int>;

// Dependent loads that go round and round a few places.
struct Cycle {
    enum class Spot { line, comb };

    Spot spot;
    std::vector<std::uint64_t> starts;
    std::uint64_t order = 0;  // the seed that scrambles the lines
    bool is_slowed = false;   // by arithmetic between the loads, to about three times as long
};

// Each answer is the outcome of several samples, but can still be an outlier.
class CacheProbes {
  public:
    virtual ~CacheProbes() = default;

    virtual std::uint64_t page_bytes() const = 0;
    // How much memory a CPU may walk.
    virtual std::uint64_t room_bytes() const = 0;

    // The time of one load.
    virtual double latency(int cpu, const Walk &walk) = 0;
    // The least of a few samples, which are as short as the clock allows.
    virtual double round_ns(int cpu, const Cycle &cycle) = 0;
    // Of each comb, in an endless cycle of dependent loads that takes them in this order.
    virtual std::vector<double> comb_ns(int cpu, std::span<const std::uint64_t> starts) = 0;
    // Of the first CPU: alone, and while the second loads a walk in its own memory.
    virtual std::pair<double, double> rivalry(Pair cpus, const Walk &walk, const Walk &rival) = 0;
};

struct Rates {
    std::string kernel;
    double mbyte_per_s = 0;
    double mflop_per_s = 0;
};

class StreamProbes {
  public:
    virtual ~StreamProbes() = default;

    // Of all the CPUs together, each running the widest variant of a benchmark kernel on memory of its own.
    virtual Rates stream(const std::string &kernel, const Cpus &cpus, std::uint64_t thread_bytes) = 0;
    // The same on small pages, where that is on huge ones.
    virtual Rates stream_on_small_pages(const std::string &kernel, const Cpus &cpus,
                                        std::uint64_t thread_bytes) {
        return stream(kernel, cpus, thread_bytes);
    }
};

// Its ends are CPUs or ranks.
class MessageProbes {
  public:
    virtual ~MessageProbes() = default;

    // For one message, from the sender's buffer to the receiver's.
    virtual double one_way_ns(Pair ends, std::uint64_t bytes) = 0;
    // Until all have their message, when both ends of every pair send one at the same time.
    virtual double exchange_ns(const std::vector<Pair> &pairs, std::uint64_t bytes) = 0;
};

}  // namespace hwtally::calibration
