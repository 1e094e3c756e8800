#include "groups/job_tally.hpp"

#include "daemon/jobs/memory_peak.hpp"
#include "daemon/threads/cpu_visitors.hpp"
#include "groups/job_advice.hpp"
#include "tests/unit/property.hpp"

namespace hwtally {
namespace {

constexpr std::uint64_t ten_seconds_ns = 10'000'000'000, gibibyte = 1 << 30;

TEST(JobTally, ACoreCountsOnceWhateverItsThreadsDo) {
    const auto use_of = [](double cpu_s, std::uint64_t a, std::uint64_t b, std::uint64_t c) {
        return tally_of_cores(10, {cpu_s, 1}, {{0, a}, {0, b}, {2, c}, {2, 0}}, 0).cpu_use();
    };
    EXPECT_EQ(use_of(20, ten_seconds_ns, 0, ten_seconds_ns), 1);
    EXPECT_EQ(use_of(20, ten_seconds_ns, ten_seconds_ns, 0), 0.5);
}

TEST(JobTally, TimeThatWasNotSeenIsNoWaste) {
    const JobTally tally = tally_of_cores(100, {200, 0.5}, {}, 4);
    EXPECT_EQ(tally.wasted_core_s(), 0);
    EXPECT_EQ(tally.partial_jobs, 1);
}

TEST(JobTally, OfNodesIsTheSumOfTheirsAndWastesNoLessThanNothing) {
    expect_always([] {
        std::vector<NodeTally> parts(any_from<std::size_t>(1, 5));
        for (auto &[tally, elapsed_s] : parts)
            tally = tally_of_cores(elapsed_s = any_from(1, 100), {any_from(0, 999), 1}, {}, any_from(1U, 8U));
        const auto listed = any_from<std::size_t>(0, 6);
        const JobTally sum = tally_of_nodes(parts, listed);
        double wasted_s = 0;
        for (const NodeTally &part : parts) wasted_s += part.tally.wasted_core_s();
        RC_ASSERT(sum.wasted_core_s() == wasted_s);
        RC_ASSERT(wasted_s >= 0);
        RC_ASSERT((sum.partial_jobs == 1) == (listed > parts.size()));
    });
}

TEST(JobAdvice, NamesWhatWasAskedForAndNotUsed) {
    JobTally tally = tally_of_cores(100, {300, 1}, {}, 64);
    tally.fullest_memory_bytes = 2 * gibibyte;
    tally.memory_limit_bytes = 200 * gibibyte;
    EXPECT_EQ(job_advice(100, tally, {}, {}),
              (Notes{{"asked_for_too_much",
                      "Used 3.0 of 64 cores and 2 GiB of 200 GiB of memory; ask for less."}}));
    tally.partial_jobs = 1;
    EXPECT_EQ(job_advice(100, tally, {}, {}), Notes());
    EXPECT_EQ(job_advice(100, tally_of_cores(100, {6000, 1}, {}, 64), {}, {}), Notes());
}

TEST(MemoryPeak, IsWhatANewPeakLeavesBesideTheCacheIfFaultsCanHaveBroughtIt) {
    const daemon::MemoryLook before{310, 10, 300, 1000};
    EXPECT_EQ(most_used_between(before, {500, 5, 300, 1190}), 200);  // it came and went
    EXPECT_EQ(most_used_between(before, {610, 10, 600, 9000}), 10);  // a file was written
    EXPECT_EQ(most_used_between(before, {610, 10, 300, 1001}), 11);  // and deleted
    EXPECT_EQ(most_used_between(before, {310, 90, 220, 9000}), 90);  // at the limit
}

TEST(CpuVisitors, DoEachTaskOnceAlsoForACpuThatIsNotThere) {
    daemon::CpuVisitors visitors;
    std::array<int, 3> visits{};
    const daemon::CpuVisitors::Work work{
        {0, [&] { ++visits[0]; }}, {1, [&] { ++visits[1]; }}, {8000, [&] { ++visits[2]; }}};
    for (int round = 0; round < 100; ++round) visitors.visit(work);
    EXPECT_EQ(visits, (std::array{100, 100, 100}));
}

}  // namespace
}  // namespace hwtally
