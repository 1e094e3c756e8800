#include <gtest/gtest.h>

#include "kernels/calibration/parts.hpp"
#include "kernels/calibration/votes.hpp"
#include "tests/programs/calibrate/simulator.hpp"

namespace simulation {
namespace {

std::uint64_t sure_bytes(const std::optional<Cache> &cache) {
    return cache && cache->rated && cache->best().is_sure() ? cache->size_bytes : 0;
}

struct KnownCaches {
    const char *machine;
    std::uint64_t first_kib, second_kib;
    int ways, page_colours;
};

TEST(CacheSizes, AreExactAndSure) {
    for (const KnownCaches &known : std::initializer_list<KnownCaches>{
             {"zen5", 48, 1024, 16, 16},
             {"zen5+huge", 48, 1024, 16, 16},
             {"zen5+stream", 48, 1024, 16, 16},
             {"golden-cove+huge", 48, 1280, 10, 32},
             {"sapphire-rapids", 48, 2048, 16, 32},
             {"neoverse-64k", 64, 1024, 8, 2},
             {"cortex", 32, 512, 16, 8},
             {"skylake+bursts", 32, 256, 4, 16},
             {"dempsey", 16, 2048, 8, 64},
         }) {
        SCOPED_TRACE(known.machine);
        Simulator machine(design_of(known.machine), 1);
        EXPECT_EQ(sure_bytes(vote_on_first_level(machine, 0)), known.first_kib * kib);
        const Cache second = vote_on_second_level(machine, 0, known.first_kib * kib).value_or(Cache());
        EXPECT_EQ(sure_bytes(second), known.second_kib * kib);
        EXPECT_EQ(second.ways, known.ways);
        EXPECT_EQ(second.page_colours, known.page_colours);
    }
}

TEST(CacheSizes, TheFirstLevelIsRightBesideAnyNeighbour) {
    for (const std::string name : {"zen5", "skylake", "neoverse"}) {
        for (const char *neighbour : {"+bursts", "+stream", "+thrash"}) {
            const Design design = design_of(name + neighbour);
            Simulator machine(design, 2);
            EXPECT_EQ(sure_bytes(vote_on_first_level(machine, 0)), design.caches[0].bytes)
                << name << neighbour;
        }
    }
}

TEST(CacheSizes, TheSecondLevelDoesNotNeedTheFirstToBeRight) {
    Simulator machine(design_of("zen5"), 3);
    EXPECT_EQ(sure_bytes(vote_on_second_level(machine, 0, 40 * kib)), mib);
}

// A cache of 12 lines, in which only every so many attempts find an edge.
struct SeldomClearCache final : CacheProbes {
    explicit SeldomClearCache(int every) : period(every) {}
    std::uint64_t page_bytes() const override { return 4096; }
    std::uint64_t room_bytes() const override { return 1 << 30; }
    double latency(int, const Walk &) override { return 0; }
    std::pair<double, double> rivalry(Pair, const Walk &, const Walk &) override { return {}; }
    std::vector<double> comb_ns(int, std::span<const std::uint64_t>) override { return {}; }
    double round_ns(int, const Cycle &cycle) override {
        if (std::exchange(members, cycle.starts.size()) != 3 && members == 3) ++attempts;
        const auto conflicts = std::ranges::count_if(
            cycle.starts, [&](std::uint64_t start) { return start % 4096 == cycle.starts.front() % 4096; });
        return conflicts > 12 && attempts % period == 0 ? 200 : 100;
    }

    int period, attempts = 0;
    std::size_t members = 0;
};

TEST(CacheSizes, AreNotSureWhereNearlyAllAttemptsFail) {
    SeldomClearCache often(4), seldom(5);
    EXPECT_EQ(sure_bytes(vote_on_first_level(often, 0)), 48 * kib);
    const Cache found = vote_on_first_level(seldom, 0).value_or(Cache());
    EXPECT_EQ(found.size_bytes, 48 * kib);
    EXPECT_EQ(found.confidence, 0.6);
}

TEST(CacheSizes, ColoursAreNotRoundedToAPowerOfTwo) {
    Simulator machine(design_of("twelve-colours"), 1);
    EXPECT_FALSE(vote_on_second_level(machine, 0, 32 * kib));
}

// As with hashed slices: only very many blocks miss, whichever they are.
struct CacheWithoutColours final : CacheProbes {
    std::uint64_t page_bytes() const override { return 4096; }
    std::uint64_t room_bytes() const override { return 1 << 30; }
    double latency(int, const Walk &) override { return 0; }
    std::pair<double, double> rivalry(Pair, const Walk &, const Walk &) override { return {}; }
    double round_ns(int, const Cycle &cycle) override {
        return 30 * static_cast<double>(cycle.starts.size());
    }
    std::vector<double> comb_ns(int, std::span<const std::uint64_t> starts) override {
        combs += starts.size();
        std::vector<double> times(starts.size(), starts.size() > 1000 ? 300 : 30);
        return times;
    }

    std::uint64_t combs = 0;
};

TEST(CacheSizes, ASearchInVainIsGivenUpSoon) {
    CacheWithoutColours cache;
    EXPECT_FALSE(vote_on_second_level(cache, 0, 32 * kib));
    EXPECT_LT(cache.combs, 3'000'000);
}

struct SteadyStreams final : StreamProbes {
    Rates stream(const std::string &kernel, const Cpus &, std::uint64_t) override { return {kernel, 1, 1}; }
};

Findings of_one_cpu(std::vector<Cache> caches) {
    return {.cpus = {0}, .cores = {{0}}, .domains = {{0}}, .caches = std::move(caches)};
}

TEST(UnsureSizes, NoBandwidthIsMeasuredOutsideItsLevel) {
    Findings findings = of_one_cpu({{1, 40 * kib, 48 * kib}, {2, 3584 * kib, mib}, {3, 6 * mib, 128 * mib}});
    SteadyStreams streams;
    find_ceilings(streams, findings);
    std::vector<std::uint64_t> bytes;
    for (const Bandwidth &level : findings.ceilings.front().bandwidths) bytes.push_back(level.thread_bytes);
    EXPECT_EQ(bytes, (std::vector{20 * kib, 512 * kib, 3 * mib, 384 * mib}));
}

TEST(UnsureSizes, AStoredBandwidthOfTooMuchDataIsNoRoof) {
    Findings findings = of_one_cpu({{1, 48 * kib, 48 * kib, 1, 1.0}, {2, 3584 * kib, mib, 4, 0.9}});
    findings.ceilings = {{.bandwidths = {{"L1", 9, "", 24 * kib}, {"L2", 5, "", 1792 * kib}, {"memory", 1}}}};
    drop_misplaced_bandwidths(findings);
    ASSERT_EQ(findings.ceilings[0].bandwidths.size(), 2U);
    EXPECT_EQ(findings.ceilings[0].bandwidths[1].level, "memory");
}

}  // namespace
}  // namespace simulation
