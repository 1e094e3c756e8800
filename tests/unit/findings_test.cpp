// The rules of the findings, and the sums of usage, on figures that are set here.
#include "client/cli/result/findings.hpp"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "client/cli/result/result_json.hpp"

namespace hwtally::cli {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// Ten seconds, alone on eight CPUs.
Result run_of_threads(const std::vector<ThreadTime> &threads) {
    double cpu_s = 0, wait_s = 0;
    for (const ThreadTime &thread : threads) {
        cpu_s += thread.cpu_s;
        wait_s += thread.wait_s;
    }
    const Value none{0, 1};
    return {.elapsed_s = 10,
            .usage = RunUsage{{cpu_s, 1},
                              none,
                              {1e6, 1},
                              none,
                              none,
                              {wait_s, 1},
                              0,
                              0,
                              {0, 1, 2, 3, 4, 5, 6, 7},
                              cpu_s / 80,
                              threads}};
}

RunUsage &usage_in(Result &result) {
    return result.usage ? *result.usage : result.usage.emplace();
}

std::vector<std::string> finding_codes(const Result &result) {
    std::vector<std::string> codes;
    for (const Note &finding : findings_of(result)) codes.push_back(finding.code);
    return codes;
}

TEST(Findings, HealthyRunsHaveNone) {
    EXPECT_THAT(finding_codes(run_of_threads({{10}})), IsEmpty());
    EXPECT_THAT(finding_codes(run_of_threads(std::vector<ThreadTime>(8, {9.5, 0.1}))), IsEmpty());
    EXPECT_THAT(finding_codes(run_of_threads({{10}, {0}, {0}})), IsEmpty()) << "helpers";
    EXPECT_THAT(finding_codes(run_of_threads({{8}, {8}, {2}})), IsEmpty()) << "a main thread that sets up";
    EXPECT_THAT(finding_codes({.elapsed_s = 10}), IsEmpty());
}

TEST(Findings, WaitingForACpuIsNotSleeping) {
    EXPECT_THAT(findings_of(run_of_threads({{2}})).at(0).text, HasSubstr("slept for 80% of its 10.00 s"));
    Result crowded = run_of_threads({{2, 8}});
    EXPECT_THAT(finding_codes(crowded), IsEmpty()) << "nobody else was seen on its CPUs";
    usage_in(crowded).cpu_load = 1;
    EXPECT_THAT(finding_codes(crowded), ElementsAre("slowed_by_neighbours"));
}

TEST(Findings, NoneRestsOnAFigureThatIsNotKnown) {
    Result run = run_of_threads({{2}});
    usage_in(run).cpu_wait_s = Value::missing("no schedstat");
    EXPECT_THAT(finding_codes(run), IsEmpty());
    usage_in(run).cpu_wait_s = {0, 0.1, "", true};
    EXPECT_THAT(finding_codes(run), IsEmpty());
    run = run_of_threads({{2}});
    usage_in(run).cover_only(0.3);
    EXPECT_THAT(finding_codes(run), IsEmpty());
}

TEST(Findings, TheMostImportantComesFirst) {
    Result run = run_of_threads({{10}, {0}, {0}, {0}, {0}, {0}, {0}, {0}});
    usage_in(run).user_s.number = 6;
    usage_in(run).system_s.number = 4;
    EXPECT_THAT(finding_codes(run), ElementsAre("one_busy_thread", "mostly_kernel"));
    usage_in(run).cpus = {0, 1};
    usage_in(run).user_s.number = 1;
    usage_in(run).system_s.number = 9;
    EXPECT_THAT(finding_codes(run), ElementsAre("mostly_kernel", "one_busy_thread"));
}

TEST(Findings, AThreadThatWaitedForItsCpuIsNoImbalance) {
    EXPECT_THAT(finding_codes(run_of_threads({{9}, {3}})), ElementsAre("imbalanced"));
    EXPECT_THAT(finding_codes(run_of_threads({{9}, {3, 6}})), IsEmpty());
}

TEST(Findings, RanksThatShareCpusAreTooManyRatherThanNeighbours) {
    Result rank = run_of_threads({{5, 5}});
    usage_in(rank).cpus = {0};
    usage_in(rank).cpu_load = 1;
    Result run{.elapsed_s = 10, .mpi = MpiRun{.ranks = {rank, rank}}};
    run.usage = usage_of_ranks(std::vector{rank, rank}, 2);
    EXPECT_THAT(finding_codes(run), ElementsAre("more_threads_than_cpus"));
    Result elsewhere = rank;
    elsewhere.origin.host = "other";
    run.usage = usage_of_ranks(std::vector{rank, elsewhere}, 2);
    EXPECT_THAT(finding_codes(run), ElementsAre("slowed_by_neighbours"));
}

TEST(Findings, MemoryBoundNeedsACeiling) {
    Result run = run_of_threads({{10}});
    run.roofline.points = {{.mbyte_per_s = 8500, .roof = Roof{1, 10000, "memory", "memory", 0.85}}};
    EXPECT_THAT(findings_of(run).at(0).text, HasSubstr("85% of the measured bandwidth: 8.5 of 10.0 GB/s"));
    run.roofline.points[0].roof.reset();
    EXPECT_THAT(finding_codes(run), IsEmpty());
}

TEST(RunUsage, AMissingRankLeavesLowerBounds) {
    const std::vector ranks{run_of_threads({{4}}), run_of_threads({{6}}), Result()};
    const RunUsage sum = usage_of_ranks(ranks, 4).value_or(RunUsage());
    EXPECT_EQ(sum.user_s, (Value{10, 0.5, "", true}));
    EXPECT_EQ(sum.peak_rss_bytes, (Value{1e6, 0.5, "", true}));
}

TEST(RunUsage, IsSavedWholeWithTheFindings) {
    Result run = run_of_threads({{2, 0.25}, {1}});
    usage_in(run).read_bytes = Value::missing("hidden");
    run.findings = findings_of(run);
    const Document saved = whole_document(run);
    const Result loaded = read_result(JsonValue(saved));
    EXPECT_EQ(loaded.usage, run.usage);
    EXPECT_EQ(loaded.findings.at(0), run.findings.at(0));
}

}  // namespace
}  // namespace hwtally::cli
