#include <gtest/gtest.h>

#include "kernels/calibration/parts.hpp"

namespace hwtally::calibration {
namespace {

// One core, on which every kernel gives 100 MB/s but for the favoured ones.
struct FavouringProbes final : StreamProbes {
    Rates stream(const std::string &kernel, const Cpus &, std::uint64_t) override {
        return {kernel, favoured.contains(kernel) ? favoured.at(kernel) : 100, 1};
    }

    Rates stream_on_small_pages(const std::string &kernel, const Cpus &cpus, std::uint64_t bytes) override {
        return {kernel, gain_of_small_pages * stream(kernel, cpus, bytes).mbyte_per_s, 1};
    }

    std::map<std::string, double> favoured;
    double gain_of_small_pages = 0.5;
};

std::map<std::string, double> ceilings_of(FavouringProbes &probes) {
    Findings findings{.cpus = {0}, .cores = {{0}}, .domains = {{0}}};
    findings.caches = {{.level = 1, .size_bytes = 32 << 10}, {.level = 2, .size_bytes = 1 << 20}};
    find_ceilings(probes, findings);
    std::map<std::string, double> by_level;
    for (const Bandwidth &bandwidth : findings.ceilings.back().bandwidths)
        by_level[bandwidth.level] = bandwidth.mbyte_per_s;
    return by_level;
}

// Or a cache's ceiling would be below memory's, as on Sapphire Rapids.
TEST(Ceilings, OfEveryLevelReachThatOfUpdate) {
    FavouringProbes probes;
    probes.favoured = {{"update", 170}};
    EXPECT_EQ(ceilings_of(probes),
              (std::map<std::string, double>{{"L1", 170}, {"L2", 170}, {"memory", 170}}));
}

TEST(Ceilings, OfMemoryIsTheBestOfPrefetchesAndPageSizes) {
    for (const std::string stem : {"load4", "update4"}) {
        FavouringProbes probes;
        probes.favoured = {{stem, 110}, {stem + "_pf512", 105}, {stem + "_pf4096", 120}};
        EXPECT_EQ(ceilings_of(probes).at("memory"), 120);
        probes.gain_of_small_pages = 1.5;
        EXPECT_EQ(ceilings_of(probes).at("memory"), 180);
    }
}

}  // namespace
}  // namespace hwtally::calibration
