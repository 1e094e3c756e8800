// Reports of results whose counts are set here: live, and saved and loaded.
#include <gmock/gmock.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "client/cli/render/live_report.hpp"
#include "client/cli/render/result_output.hpp"
#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/ranks/merge.hpp"

namespace hwtally::cli {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr std::uint64_t one_second = 1'000'000'000;

struct MadeRun {
    int cpus = 0;
    bool has_regions = false;
    int samples = 0;
    int runs = 1;
    std::optional<int> rank = {};
    bool is_job = false;

    std::vector<CountedGroup> groups() const {
        CountedGroup counted{{"MINE", "Faults"}, {3, {.mode = "user+kernel"}}};
        counted.group.add_event("faults", "F");
        counted.group.add_event("cycles", "C");
        counted.group.add_event("求解", "S");
        counted.group.add_metric("Runtime", "s", "time");
        counted.group.add_metric("Rate", "1/s", "F/time");
        counted.group.add_metric("=Ratio", "", "F/C");
        return {counted, counted};
    }

    // A count, one that is missing, and one that is only a lower bound.
    static Row row(std::uint64_t faults, int cpu = -1) {
        const Count count = Count::of_counter(faults, one_second, 0);
        return {one_second, {count, Count::missing("no PMU"), count.at_least(1, 4)}, cpu};
    }

    // CPU i has 1000 + i faults.
    Reading reading(std::uint64_t elapsed_ns) const {
        GroupReading rows{row(cpus == 0 ? 1000 * (1 + rank.value_or(0)) : 0)};
        for (int cpu = 0; cpu < cpus; ++cpu)
            rows.total.add_concurrent(rows.cpus.emplace_back(row(1000 + cpu, cpu)));
        return {elapsed_ns, {rows, {rows.total.scaled_to(3 * one_second), rows.cpus}}};
    }

    Result result() const {
        Result made{.exit_status = 0};
        made.origin = {.command = {"./app"}, .pid = 7, .started = "2026-01-31T12:00:00Z", .host = "node17"};
        for (int cpu = 0; cpu < cpus; ++cpu) made.origin.cpus.push_back(cpu);
        RawCounts raw{groups()};
        for (int run = 0; run < runs; ++run) raw.add_run(reading(3 * one_second));
        if (has_regions) {
            Region outer{"outer"}, inner{"inner", false, 0};
            outer.threads =
                inner.threads = {{{7, 7}, -1, 2, one_second, row(10)}, {{7, 8}, -1, 3, one_second, row(30)}};
            outer.wall_ns = inner.wall_ns = one_second;
            raw.marked.assign(2, {{outer, inner}, row(8)});
            made.roofline.points = {{"inner", true, 2000, 4000, 2000}, {"outer", true, 1, 1, 1}};
            made.roofline.points[0].cores = 2;
            made.roofline.points[0].roof = Roof{8000, 8000, "memory", "memory", 0.5};
            made.roofline.points[1].reason = "no calibration";
        }
        evaluate(std::move(raw), made);
        made.notes = {{"a_note", "read on"}};
        made.warnings = {{"a_warning", "too warm"}};
        made.origin.rank = rank;
        if (rank) made.origin.rank_count = 3;
        if (is_job) add_job(made);
        return made;
    }

    static void add_job(Result &made) {
        JobNode node{{"42",
                      1000,
                      "ended",
                      "",
                      {2.5, 1},
                      {1 << 20, 0.5},
                      {{"idle", 0.5, "half idle"}},
                      "/job",
                      "all",
                      "stopped",
                      {0},
                      {{"paused", 1, 2}}},
                     "node17"};
        made.job = Job{node, {node}};
        made.exit_status.reset();
        made.origin.mode = Mode::job;
        made.origin.job = "42";
    }
};

Result three_ranks() {
    std::vector<Result> ranks(3);
    for (int rank = 0; rank < 3; ++rank) ranks[rank] = MadeRun{.has_regions = true, .rank = rank}.result();
    return merge_ranks(std::move(ranks));
}

using Writing = std::function<void(Output &, bool detail)>;

class Views : public testing::Test {
  protected:
    ~Views() override { unlink(file_.c_str()); }

    std::string written(const Writing &write, Format format, bool detail = false) const {
        Output output({format, file_}, STDOUT_FILENO);
        write(output, detail);
        return (std::ostringstream() << std::ifstream(file_).rdbuf()).str();
    }

    void expect_the_same_when_saved(const Writing &live) const {
        written(live, Format::json);
        const SavedResult saved = load_result(file_, SampleDetail::with_cpus);
        const Writing again = [&](Output &output, bool detail) { write_saved(output, saved, detail); };
        for (const Format format : {Format::text, Format::csv, Format::html, Format::xml, Format::json})
            EXPECT_EQ(written(live, format), written(again, format)) << static_cast<int>(format);
        EXPECT_EQ(written(live, Format::text, true), written(again, Format::text, true));
    }

    static Writing as_it_runs(const MadeRun &run) {
        return [run](Output &output, bool detail) {
            LiveReport report(output, run.samples > 0, detail);
            for (int i = 1; i <= run.samples; ++i) {
                report.add_sample(run.groups(), run.reading(i * one_second));
                report.flush();
            }
            report.finish(run.result());
        };
    }

    static Writing at_once(const Result &result) {
        return [result](Output &output, bool detail) { write_result(output, result, detail); };
    }

  private:
    std::string file_ = testing::TempDir() + "hwtally-view-" + std::to_string(getpid());
};

TEST_F(Views, ARunIsTheSameWhenSaved) {
    for (const MadeRun &run : {MadeRun(), {.cpus = 2}, {.cpus = 12}, {.has_regions = true}, {.runs = 3}})
        expect_the_same_when_saved(as_it_runs(run));
}

TEST_F(Views, ATimelineIsTheSameWhenSaved) {
    for (const int cpus : {0, 2, 12}) expect_the_same_when_saved(as_it_runs({.cpus = cpus, .samples = 3}));
    EXPECT_THAT(written(as_it_runs({.cpus = 2, .samples = 2}), Format::text),
                ContainsRegex("\n    2.0000     1 +1,001 +n/a \\[1\\]\n    2.0000   all +2,001 "));
}

TEST_F(Views, RanksAreTheSameWhenSaved) {
    expect_the_same_when_saved(at_once(three_ranks()));
}

TEST_F(Views, AJobIsTheSameWhenSaved) {
    const Result job = MadeRun{.cpus = 2, .is_job = true}.result();
    expect_the_same_when_saved(at_once(job));
    EXPECT_THAT(result_text(job, false), ContainsRegex("^Job +42 of uid 1000, ended: stopped\n"));
    EXPECT_THAT(result_text(job, false), HasSubstr("Peak memory  at least 1 MiB\n"));
}

TEST_F(Views, AGroupHasAColumnForEachCpu) {
    EXPECT_THAT(result_text(MadeRun{.cpus = 2}.result(), false), HasSubstr(R"(
Group MINE: Faults
  Event                       Total                 CPU 0                 CPU 1
  faults                      2,001                 1,000                 1,001
  cycles                    n/a [1]               n/a [1]               n/a [1]
  求解         at least 2,001 (25%)  at least 1,000 (25%)  at least 1,001 (25%)

  Metric                      Total                 CPU 0                 CPU 1
  Runtime [s]                     1                     1                     1
  Rate [1/s]                  2,001                 1,000                 1,001
)"));
}

TEST_F(Views, ManyCpusHaveASummaryAndTheDetailOnRequest) {
    const Result result = MadeRun{.cpus = 384}.result();
    EXPECT_THAT(result_text(result, false), ContainsRegex("faults +457,536 +1,000 +0 +1,192 +1,383 +383\n"));
    EXPECT_THAT(result_text(result, false), Not(HasSubstr("1,376")));
    EXPECT_THAT(result_text(result, true), ContainsRegex("\n  376 +1,376 "));
}

TEST_F(Views, RanksHaveTheirImbalanceAndTheirRooflinesInEveryFormat) {
    const Writing ranks = at_once(three_ranks());
    const std::string text = written(ranks, Format::text), csv = written(ranks, Format::csv);
    EXPECT_THAT(text, ContainsRegex("faults +6,000 +1,000 +2,000 +3,000 +50.0%\n"));
    EXPECT_THAT(text, ContainsRegex("inner, rank 2 +declared +~2 +2 +4 +0.5000 +memory +8.0 GB/s +50.0%\n"));
    EXPECT_THAT(written(ranks, Format::html), HasSubstr("inner, rank 2: 2 GFLOP/s at 0.5000 FLOP/B"));
    EXPECT_THAT(csv, HasSubstr("\nimbalance,MINE,,,,,,,event,faults,0.5,,,,,,,\n"));
    EXPECT_THAT(csv, HasSubstr("\nthread,MINE,,,,inner,7,8,event,faults,30,,1,,,2,node17,user+kernel\n"));
    EXPECT_THAT(csv, HasSubstr("\nroofline,,,,,inner,,,declared,share,0.5,,1,bound by memory,,2,node17,\n"));
}

TEST_F(Views, TheRooflineGoesOnWithTheFootnotesOfTheGroups) {
    for (const Format format : {Format::text, Format::html}) {
        const std::string report = written(at_once(MadeRun{.has_regions = true}.result()), format);
        EXPECT_THAT(report, HasSubstr("[1] no PMU"));
        EXPECT_THAT(report, ContainsRegex("\\[[2-9]\\] no calibration"));
    }
}

}  // namespace
}  // namespace hwtally::cli
