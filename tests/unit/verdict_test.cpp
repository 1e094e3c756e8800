#include "groups/verdict.hpp"

#include <cmath>

#include "tests/unit/property.hpp"

namespace hwtally {
namespace {

using FindingValues = std::map<std::string, double>;

FindingValues findings_on(const JobEvidence &evidence) {
    FindingValues values;
    for (const JobFinding &finding : verdict_on(evidence)) values[finding.kind] = finding.value;
    return values;
}

TEST(Verdict, TellsUseIdleCoresImbalanceAndShares) {
    const JobEvidence evidence{10,
                               15,
                               4,
                               {1, 0.25, 0.25, 0},
                               {.dp = 100, .sp = 100, .memory = 30, .dp_events = "d"},
                               {400, 800, 60}};
    EXPECT_EQ(findings_on(evidence), (FindingValues{{"cpu_use", 0.375},
                                                    {"idle_cores", 1},
                                                    {"imbalance", 1},
                                                    {"compute_share", 0.375},
                                                    {"memory_share", 0.5}}));
}

TEST(Verdict, SaysNothingOfWhatWasNotMeasured) {
    EXPECT_EQ(findings_on({10, 15, 0, {}, {.dp = 100}, {400, 800, 60}}), FindingValues());
    EXPECT_EQ(findings_on({10, 10, 1, {1}, {.dp = 100, .memory = 30}}),
              (FindingValues{{"cpu_use", 1}, {"idle_cores", 0}}));
}

TEST(Verdict, AJobThatWasBusyInItsGapsHasNoKnownUseOfCores) {
    const auto is_known_with = [](double cpu_time_s) {
        CoreUse use(100'000'000'000, 50'000'000'000, cpu_time_s);
        use.add(0, 50'000'000'000);
        return use.is_known();
    };
    EXPECT_TRUE(is_known_with(51));
    EXPECT_FALSE(is_known_with(53));
}

// Each core has two CPUs, of which the less busy one must make no difference.
TEST(Verdict, OfAWatchedJobIsThatOfTheBusiestCpuOfEachCore) {
    expect_always([] {
        constexpr std::uint64_t second_ns = 1'000'000'000;
        std::vector<std::pair<unsigned, int>> busy_s_by_core;
        const unsigned cores = any_from(1U, 8U);
        int all_s = 0, idle = 0, working_s = 0, most_s = 0;
        for (unsigned core = 0; core < cores; ++core) {
            const int busiest_s = by_chance() ? any_from(0, 4) : any_from(5, 100);
            for (const int cpu_s : {busiest_s, any_from(0, busiest_s)}) {
                const int place = any_from(0, static_cast<int>(busy_s_by_core.size()));
                busy_s_by_core.emplace(busy_s_by_core.begin() + place, core, cpu_s);
                all_s += cpu_s;
            }
            if (busiest_s < 5) ++idle;
            if (busiest_s >= 5) working_s += busiest_s;
            most_s = std::max(most_s, busiest_s);
        }
        CoreUse use(100 * second_ns, 100 * second_ns, all_s);
        for (const auto &[core, cpu_s] : busy_s_by_core) use.add(core, cpu_s * second_ns);
        JobEvidence evidence{100, 1.0 * all_s, busy_s_by_core.size()};
        use.append_to(evidence.core_use);

        const FindingValues found = findings_on(evidence);
        const int working = static_cast<int>(cores) - idle;
        RC_ASSERT(std::abs(found.at("cpu_use") - all_s / (200.0 * cores)) < 1e-12);
        RC_ASSERT(found.at("idle_cores") == idle);
        RC_ASSERT(found.contains("imbalance") == (working > 1));
        if (working > 1)
            RC_ASSERT(std::abs(found.at("imbalance") - (1.0 * most_s * working / working_s - 1)) < 1e-12);
    });
}

TEST(Verdict, AGapNeverHidesMoreThanAFiftiethOfACoresTime) {
    expect_always([] {
        constexpr std::uint64_t ms = 1'000'000;
        const int gap_ms = any_from(0, 60), unseen_ms = any_from(0, gap_ms), seen_ms = any_from(0, 900);
        CoreUse use(1000 * ms, (1000 - gap_ms) * ms, (seen_ms + unseen_ms) / 1e3);
        use.add(0, seen_ms * ms);
        std::vector<double> shares;
        use.append_to(shares);
        if (unseen_ms != 20) RC_ASSERT(shares.size() == (unseen_ms < 20 ? 1U : 0U));
    });
}

TEST(Verdict, TheTrueShareOfAnyMixOfPrecisionsLiesInTheRange) {
    expect_always([] {
        const double dp_peak = any_from(1, 1000), sp_peak = dp_peak * any_from(1, 4);
        const double share = any_from(0, 100) / 100.0, in_double = any_from(0, 100) / 100.0;
        const double rate = share * (in_double * dp_peak + (1 - in_double) * sp_peak);
        const ShareRange range = share_of_either_peak(rate, dp_peak, sp_peak);
        RC_ASSERT(range.least <= share + 1e-12);
        RC_ASSERT(share <= range.most + 1e-12);
        RC_ASSERT(range.most <= 1 + 1e-12);
    });
}

TEST(Verdict, TheCeilingOfCoresIsTheLeastOfTheirsTheirDomainsAndTheNodes) {
    EXPECT_EQ(ceiling_of_cores({2, 1}, 10, 40, 70), 30);
    EXPECT_EQ(ceiling_of_cores({8, 1}, 10, 40, 70), 50);
    EXPECT_EQ(ceiling_of_cores({8, 8}, 10, 40, 70), 70);
    EXPECT_EQ(ceiling_of_cores({8, 8}, 10, 0, 0), 160);
}

}  // namespace
}  // namespace hwtally
