#include "groups/wall_time.hpp"

#include <gtest/gtest.h>

namespace hwtally {
namespace {

// In each of 10,000 rounds of 1,000 ticks, it is inside from begin to end. The log has every 512th call or
// so.
ThreadTimes in_rounds(std::uint64_t begin, std::uint64_t end) {
    constexpr unsigned shift = 20;
    ThreadTimes thread{{begin, 9'999'000 + end}, 10'000 * (end - begin), 0, -1, {}, shift};
    for (std::uint64_t round = 0; round < 10'000'000; round += 1000) {
        if (thread.calls.empty() || (round + begin) >> shift != thread.calls.back().begin >> shift)
            thread.calls.push_back({round + begin, round + end});
    }
    return thread;
}

TEST(WallTime, KnownCallsGiveTheirUnion) {
    const ThreadTimes one{{0, 50}, 20, 0, -1, {{0, 10}, {40, 50}}}, other{{5, 30}, 25, 0, -1, {{5, 30}}};
    EXPECT_EQ(wall_time({one, other}), 40U);
}

TEST(WallTime, ThreadsSideBySideTakeFromTheFirstStartToTheLastStop) {
    EXPECT_EQ(wall_time({in_rounds(0, 100), in_rounds(3, 400), in_rounds(1, 200)}), 4'000'000U);
    EXPECT_EQ(wall_time({in_rounds(0, 20), in_rounds(10, 30)}), 300'000U);
}

TEST(WallTime, ThreadsThatTakeTurnsAddUp) {
    EXPECT_EQ(wall_time({in_rounds(0, 100), in_rounds(100, 300), in_rounds(500, 600)}), 4'000'000U);
}

TEST(WallTime, SpansAloneTellPoolsThatFollowEachOther) {
    EXPECT_EQ(wall_time({{{0, 100}, 60}, {{1, 99}, 70}, {{100, 200}, 30}, {{102, 190}, 20}}), 100U);
}

TEST(WallTime, NoMoreCpusAreUsedThanThereAre) {
    const ThreadTimes busy{{0, 1000}, 200, 200}, pinned{{0, 1000}, 200, 200, 3};
    EXPECT_EQ(wall_time({busy, busy, busy, busy}, 2), 400U);
    EXPECT_EQ(wall_time({pinned, pinned, pinned}, 64), 600U);
}

}  // namespace
}  // namespace hwtally
