#include "kernels/calibration/eviction.hpp"

#include <gtest/gtest.h>

namespace hwtally::calibration {
namespace {

// As with hashed slices: only very many pages evict one, whichever they are.
struct CacheWithoutColours final : CacheProbes {
    std::uint64_t page_bytes() const override { return 4096; }
    std::uint64_t room_bytes() const override { return 1 << 30; }
    double latency(int, const Walk &) override { return 0; }
    std::pair<double, double> rivalry(Pair, const Walk &, const Walk &) override { return {}; }
    double reload(int, std::uint32_t, std::span<const std::uint32_t> pages) override {
        pages_loaded += pages.size();
        return pages.size() > 2000 ? 100 : 10;
    }

    std::uint64_t pages_loaded = 0;
};

TEST(Eviction, ASearchInVainIsGivenUpSoon) {
    CacheWithoutColours cache;
    const Rise rise{.first_size = 2 << 20,
                    .last_size = 16 << 20,
                    .middle_size = 4 << 20,
                    .onset_size = 4 << 20,
                    .low_ns = 10,
                    .high_ns = 100};
    EXPECT_FALSE(find_geometry(cache, 0, rise));
    EXPECT_LT(cache.pages_loaded, 3'000'000);
}

}  // namespace
}  // namespace hwtally::calibration
