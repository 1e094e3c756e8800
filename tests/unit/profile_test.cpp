#include <gmock/gmock.h>

#include <random>

#include "client/cli/measure/profile/recorder.hpp"
#include "client/cli/measure/roofline/roofline.hpp"
#include "client/cli/measure/symbols/categories.hpp"
#include "client/cli/measure/symbols/function_names.hpp"
#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/ranks/profile_merger.hpp"
#include "groups/group_file.hpp"
#include "tests/unit/written_ring.hpp"

namespace hwtally::cli {
namespace {

using test::WrittenRing;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(FunctionNames, AreThoseOfTheSource) {
    const std::pair<const char *, const char *> cases[] = {
        {"_ZN9LAMMPS_NS9PairLJCut7computeEii", "LAMMPS_NS::PairLJCut::compute"},
        {"_ZNK3Foo3barEPFviE.cold", "Foo::bar"},
        {"_Z3sumIdESt6vectorIT_SaIS1_EEi", "sum<double>"},
        {"_ZN12_GLOBAL__N_14stepEv._omp_fn.0", "(anonymous namespace)::step"},
        {"_ZZ4mainENKUliE_clEi", "main::{lambda(int)#1}::operator()"},
        {"_ZltIiEbR1AIT_ES3_", "operator< <int>"},
        {"_Znwm", "operator new"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_Zbroken", "_Zbroken"},
        {"__grid_MOD_relax._omp_fn.12", "grid::relax"},
        {"grid_mp_relax_", "grid::relax"},
        {"_QMgridPrelax", "grid::relax"},
        {"solve.omp_outlined_debug__.3", "solve"},
        {"solve.constprop.0.isra.0", "solve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"main.coldStart", "main.coldStart"},
        {"trailing_", "trailing_"},
    };
    for (const auto &[symbol, name] : cases) EXPECT_EQ(function_name(parent_symbol(symbol), false), name);
    EXPECT_EQ(function_name("relax_", true), "relax");
    EXPECT_EQ(function_name("inner.0", true), "inner");
    EXPECT_EQ(function_name("MAIN__", true), "MAIN__");
}

TEST(Categories, GoByTheLibraryAndThenByTheSymbol) {
    EXPECT_EQ(category_of("mca_btl_vader.so", ""), Category::mpi);
    EXPECT_EQ(category_of("libgomp-a34b3233.so.1", ""), Category::openmp);
    EXPECT_EQ(category_of("libscipy_openblas64_-ff651d7f.so", "dgemm_kernel_HASWELL"), Category::blas);
    EXPECT_EQ(category_of("app", "MPIDI_POSIX_progress"), Category::mpi);
    EXPECT_EQ(category_of("libc.so.6", "memcpy"), std::nullopt);
    EXPECT_EQ(category_of("mca_simulation", "main"), Category::program);
    EXPECT_EQ(category_of("libcurl.so.4", ""), Category::program);
}

TEST(AddressSpace, ANewMappingCutsAHoleIntoAnOldOne) {
    Code old_code, new_code;
    AddressSpace space;
    space.map(100, 100, {&old_code, 1000});
    space.map(120, 30, {&new_code, 0});
    const auto at = [&](std::uint64_t address) {
        return std::pair(space.find(address).code, space.find(address).offset);
    };
    EXPECT_EQ(at(119), std::pair(&old_code, 1019UL));
    EXPECT_EQ(at(149), std::pair(&new_code, 29UL));
    EXPECT_EQ(at(150), std::pair(&old_code, 1050UL));
    EXPECT_EQ(at(200).first, nullptr);
    EXPECT_EQ(at(99).first, nullptr);
}

TEST(Rings, GiveRecordsInTheOrderOfTimeWhereverTheyWrap) {
    for (std::uint64_t position = 0; position < 256; position += 8) {
        WrittenRing first(256, position), second(256, UINT64_MAX - 7 - position);
        Rings rings;
        first.add_to(rings);
        second.add_to(rings);
        first.sample(1, 5, 6, 20, 0x1234, {7, 8});
        first.sample(1, 5, 6, 40, 0x5678, {}, 99);
        second.map(5, 10, 0x1000, 0x8000, 0, "/a/long/enough/path");
        second.lost(3, 30);
        std::vector<Record> records;
        rings.drain([&](const Record &record) { records.push_back(record); });
        ASSERT_EQ(records.size(), 4);
        EXPECT_EQ(records[0].bytes, "/a/long/enough/path");
        EXPECT_EQ(std::tuple(records[1].tid, records[1].registers.address, records[1].bytes.size()),
                  std::tuple(6, 0x1234, 16));
        EXPECT_EQ(std::pair(records[2].kind, records[2].amount), std::pair(Record::Kind::lost, 3UL));
        EXPECT_EQ(std::pair(records[3].registers.address, records[3].amount), std::pair(0x5678UL, 99UL));
    }
}

// A run of two functions, which are the unreadable objects a and b. Its events are the clock, flops that
// sample by themselves, and bytes that a socket shares.
class MadeUpRun {
  public:
    static constexpr std::uint64_t ms = 1'000'000, a = 0x1000, b = 0x2000;
    enum Figure { clock, flops, bytes, rate, intensity };

    static CountedGroup group() {
        return {parse_group_file("G",
                                 "EVENTSET\nT task-clock\nF f\nB b\nMETRICS\nRate F/time\nIntensity F/B\n"
                                 "DP FLOP rate [MFLOP/s] 1E-6*F/time\nMemory bandwidth [MB/s] 1E-6*B/time"),
                {{"ns", 1, "user+kernel"}, {"", 1, "user"}, {"", 1, "user+kernel", "perf_event", "socket"}}};
    }

    MadeUpRun() {
        recorder_.add_sampler({1, ms, SIDE_CLOCK});
        recorder_.add_sampler({2, 0, flops});
        add({.kind = Record::Kind::exec});
        add({.kind = Record::Kind::map, .amount = 0x1000, .registers = {a}, .bytes = "/nowhere/a"});
        add({.kind = Record::Kind::map, .amount = 0x1000, .registers = {b}, .bytes = "/nowhere/b"});
    }

    void add(Record record) {
        record.pid = record.tid = 7;
        record.time_ns = now_;
        recorder_.add(record);
    }

    // Function 0 is the kernel, or time whose samples are lost.
    void run(std::uint64_t function, int milliseconds, std::uint64_t flops_per_ms,
             std::uint64_t bytes_per_ms = 0) {
        constexpr std::uint64_t flops_per_sample = 1000;
        for (int i = 0; i < milliseconds; ++i) {
            now_ += ms;
            if (function != 0) add({.sampler = 1, .registers = {function}});
            for (flops_ += flops_per_ms; sampled_flops_ + flops_per_sample <= flops_;
                 sampled_flops_ += flops_per_sample) {
                if (function != 0) add({.sampler = 2, .amount = flops_per_sample, .registers = {function}});
            }
            bytes_ += bytes_per_ms;
            if (now_ % (50 * ms) != 0) continue;
            recorder_.add_period(
                {now_, {{{50 * ms, {{}, {}, {std::exchange(bytes_, 0), 50 * ms}}}}}, 50 * ms});
        }
    }

    Profile finish(double system_s = 0, bool had_sockets_alone = true) {
        add({.kind = Record::Kind::exit});
        Notes warnings;
        return recorder_.finish({{now_, {{now_, now_}, {flops_, now_}, {1, now_}}},
                                 seconds_of(now_),
                                 system_s,
                                 had_sockets_alone},
                                warnings);
    }

  private:
    Recorder recorder_{group(), 7, ms};
    std::uint64_t now_ = 0, flops_ = 0, sampled_flops_ = 0, bytes_ = 0;
};

double number_in(const Function &function, std::size_t figure) {
    return function.total.values.at(figure).number.value_or(NAN);
}

TEST(Recorder, GivesEachFunctionItsTimeAndItsCounts) {
    MadeUpRun run;
    run.run(run.a, 600, 2000, 500);
    run.run(run.b, 200, 500, 4000);
    run.run(0, 200, 0, 9000);
    const Profile profile = run.finish(0.2);
    ASSERT_EQ(profile.functions.size(), 2);
    const Function &a = profile.functions[0], &b = profile.functions[1];
    EXPECT_EQ(std::tuple(a.object, a.name, a.samples), std::tuple("a", "(no symbol)", 600));
    EXPECT_NEAR(a.share, 0.6, 1e-9);
    EXPECT_NEAR(profile.split[Category::kernel], 0.2, 1e-9);
    EXPECT_NEAR(profile.coverage(), 1, 1e-9);
    EXPECT_EQ(std::tuple(number_in(a, run.clock), number_in(a, run.flops), number_in(a, run.bytes)),
              std::tuple(6e8, 1.2e6, 3e5));
    EXPECT_NEAR(number_in(b, run.rate), 500'000, 1e-3);
    EXPECT_EQ(std::pair(number_in(a, run.intensity), number_in(b, run.intensity)), std::pair(4.0, 0.125));
    EXPECT_EQ(a.threads, 1);
}

TEST(Recorder, PutsFunctionsOnTheRooflineWithAllTheirThreads) {
    MadeUpRun run;
    run.run(run.a, 600, 2000, 500);
    run.run(run.b, 100, 2000, 500);  // too short for its traffic
    RawCounts raw{.groups = {MadeUpRun::group()}, .profile = run.finish()};
    raw.add_run({1, {{{1, std::vector(3, Count::missing("of no interest"))}}}});
    if (raw.profile) raw.profile->functions.at(0).threads *= 4;
    const std::vector<RooflinePoint> points = roofline_points(raw, {});
    ASSERT_EQ(points.size(), 1);
    EXPECT_EQ(std::tuple(points[0].region, points[0].is_function, points[0].cores), std::tuple("a", true, 4));
    EXPECT_NEAR(points[0].mflop_per_s, 4 * 2, 1e-6);
    EXPECT_NEAR(points[0].mbyte_per_s, 4 * 0.5, 1e-6);
}

TEST(Recorder, GivesNoFigureFromTooFewSamples) {
    MadeUpRun run;
    run.run(run.a, 600, 2000);
    run.run(run.b, 200, 20);
    const Function b = run.finish().functions.at(1);
    EXPECT_EQ(number_in(b, run.clock), 2e8);
    EXPECT_THAT(b.total.values[run.flops].reason, HasSubstr("too few samples"));
    EXPECT_THAT(b.total.values[run.rate].reason, HasSubstr("too few samples"));
}

TEST(Recorder, KeepsSharedCountsFromFunctionsThatAlternateOrHaveNeighbours) {
    MadeUpRun alternating, crowded;
    for (int step = 0; step < 100; ++step) {
        alternating.run(MadeUpRun::a, 9, 1000, 0);
        alternating.run(MadeUpRun::b, 1, 1000, 5000);
    }
    crowded.run(MadeUpRun::a, 1000, 1000, 5000);
    EXPECT_THAT(alternating.finish().functions.at(0).total.values[MadeUpRun::intensity].reason,
                HasSubstr("nothing beside it"));
    EXPECT_THAT(crowded.finish(0, false).functions.at(0).total.values[MadeUpRun::bytes].reason,
                HasSubstr("others ran too"));
}

TEST(Recorder, LostOrThrottledSamplesLowerTheCoverageAndAreNotTheKernels) {
    for (const auto kind : {Record::Kind::lost, Record::Kind::throttle}) {
        MadeUpRun run;
        run.run(run.a, 750, 2000);
        run.run(0, 250, 2000);
        run.add({.kind = kind, .amount = 750});
        const Profile profile = run.finish();
        EXPECT_NEAR(profile.coverage(), 0.75, 1e-9);
        EXPECT_EQ(profile.split[Category::kernel], 0);
        const Function &a = profile.functions.at(0);
        EXPECT_NEAR(a.share, 0.75, 1e-9);
        EXPECT_NEAR(a.total.values[run.flops].coverage, 0.75, 1e-6);
        EXPECT_NEAR(number_in(a, run.rate), 2e6, 10);
    }
}

TEST(Recorder, ErrorsAreNoSmallerThanTheSpreadOfRuns) {
    std::mt19937 chance(1);  // NOLINT(bugprone-random-generator-seed)
    int inside = 0;
    for (int trial = 0; trial < 100; ++trial) {
        MadeUpRun run;
        for (int i = 0; i < 400; ++i) run.run(chance() % 4 == 0 ? run.b : run.a, 1, 300);
        const Function b = run.finish().functions.at(1);
        const double error = b.total.errors.at(run.flops).value_or(0);
        EXPECT_LT(error, 6000);
        inside += std::abs(number_in(b, run.flops) - 30'000) < 2 * error ? 1 : 0;
    }
    EXPECT_GE(inside, 88);
}

TEST(MergedProfiles, RanksWithTooFewSamplesHaveEnoughTogether) {
    std::vector<Result> ranks(4);
    for (Result &rank : ranks) {
        MadeUpRun run;
        run.run(run.a, 600, 2000);
        run.run(run.b, 200, 25);
        rank.origin.rank = &rank - ranks.data();
        rank.groups = {group_without_rows(MadeUpRun::group())};
        rank.profile = run.finish();
        EXPECT_FALSE(rank.profile->functions.at(1).total.values[run.flops].number);
    }
    const Profile whole = merge_profiles(ranks).value_or(Profile());
    const Function &b = whole.functions.at(1);
    EXPECT_EQ(std::tuple(b.samples, number_in(b, MadeUpRun::flops)), std::tuple(800, 20'000));
    EXPECT_NEAR(b.share, 0.25, 1e-9);
    EXPECT_EQ(whole.ranks().size(), 4);
    EXPECT_THAT(whole.frames, ElementsAre(Frame{Frame::unknown_callers}, Frame{"(no symbol) in a"},
                                          Frame{"(no symbol) in b"}));
}

}  // namespace
}  // namespace hwtally::cli
