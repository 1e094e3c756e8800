// A machine that answers the calibration's probes. It replays their addresses through set-associative caches
// and knows nothing of how the answers are analysed.
#pragma once

#include <array>
#include <map>
#include <random>

#include "kernels/calibration/probes.hpp"

namespace simulation {

using namespace hwtally::calibration;

struct CacheDesign {
    std::uint64_t bytes, ways, line_bytes;
    double ns;
    std::vector<int> instance;  // for each CPU
};

// Something that the CPUs of one instance pass through, and share the capacity of.
struct Channel {
    double mbyte_per_s;
    std::vector<int> instance;
};

struct Link {
    double ns, mbyte_per_s;
    std::vector<int> instance;  // the first link that has both CPUs in one instance carries their messages
};

struct Design {
    std::uint64_t page_bytes;
    std::vector<CacheDesign> caches;  // the first is virtually indexed
    double memory_ns;
    std::uint64_t tlb_entries;
    double tlb_miss_ns;
    double core_mbyte_per_s;
    std::vector<Channel> channels;
    std::vector<Link> links;
};

class Simulator final : public CacheProbes, public StreamProbes, public MessageProbes {
  public:
    Simulator(Design design, std::uint64_t seed);

    std::uint64_t page_bytes() const override { return design_.page_bytes; }
    std::uint64_t room_bytes() const override { return 64 << 20; }
    double latency(int cpu, const Walk &walk) override;
    double reload(int cpu, std::uint32_t victim, std::span<const std::uint32_t> pages) override;
    std::pair<double, double> rivalry(Pair cpus, const Walk &walk, const Walk &rival) override;
    Rates stream(const std::string &kernel, const Cpus &cpus, std::uint64_t thread_bytes) override;
    double one_way_ns(Pair ends, std::uint64_t bytes) override;
    double exchange_ns(const std::vector<Pair> &pairs, std::uint64_t bytes) override;

  private:
    using Trace = std::vector<std::uint64_t>;

    const Trace &trace_of(const Walk &walk);
    double load_ns(int cpu, std::uint64_t address);
    double round_ns(int cpu, const Trace &trace);
    double translation_ns(const Trace &trace) const;
    double noisy(double time);
    const Link &link_of(Pair ends) const;

    Design design_;
    std::mt19937_64 random_;
    std::vector<std::vector<std::uint64_t>> frames_;  // by CPU and page
    std::vector<std::vector<std::vector<std::uint64_t>>>
        lines_;  // by level and instance; each set's latest first
    std::map<std::array<std::uint64_t, 4>, Trace> traces_;
};

}  // namespace simulation
