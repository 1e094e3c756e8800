#include "client/cli/result/study.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "client/cli/result/result_json.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

const Provenance &origin_of_a_rank(const Result &result) {
    return result.mpi && !result.mpi->ranks.empty() ? result.mpi->ranks.front().origin : result.origin;
}

std::size_t ranks_in(const Result &result) {
    return result.mpi ? result.mpi->ranks.size() + result.mpi->missing_ranks.size() : 1;
}

// A way to tell the threads of a run, or of each of its ranks. It gives 0 where it can't.
struct ThreadEvidence {
    const char *name;
    std::size_t (*count)(const Result &);
};

// What the user has chosen goes before what was seen.
constexpr std::array thread_evidence{
    ThreadEvidence{"OpenMP threads",
                   [](const Result &result) -> std::size_t { return result.origin.omp_threads.value_or(0); }},
    ThreadEvidence{"CPUs", [](const Result &result) { return origin_of_a_rank(result).cpus.size(); }},
    ThreadEvidence{
        "CPUs",
        [](const Result &result) { return result.usage && !result.mpi ? result.usage->cpus.size() : 0; }},
    ThreadEvidence{"Busy threads", [](const Result &result) -> std::size_t {
                       if (!result.usage || result.mpi) return 0;
                       const auto &threads = result.usage->threads;
                       return std::ranges::count_if(threads, [&](const ThreadTime &thread) {
                           return thread.cpu_s >= 0.25 * threads[0].cpu_s;
                       });
                   }}};

struct StudyAxis {
    std::string name;  // empty if the runs don't differ
    std::vector<std::size_t> counts;

    bool varies() const { return std::set(counts.begin(), counts.end()).size() > 1; }
};

StudyAxis find_axis(std::span<const SavedResult> saved) {
    StudyAxis ranks{"Ranks"};
    for (const SavedResult &each : saved) ranks.counts.push_back(ranks_in(each.result));
    for (const ThreadEvidence &evidence : thread_evidence) {
        StudyAxis axis{evidence.name};
        for (const SavedResult &each : saved) axis.counts.push_back(evidence.count(each.result));
        if (std::ranges::count(axis.counts, 0) != 0 || !axis.varies()) continue;
        std::ranges::transform(axis.counts, ranks.counts, axis.counts.begin(), std::multiplies());
        if (axis.varies()) return axis;
    }
    return ranks.varies() ? ranks : StudyAxis();
}

// A run that did less of the work would look like a gain.
std::optional<std::string> flaw_for_study(const SavedResult &saved) {
    const Result &result = saved.result;
    if (const int status = result.exit_status.value_or(0); status != 0)
        return formatted("the program failed with status {} in {}", status, saved.file);
    if (result.is_partial || (result.job && result.job->is_partial())) return saved.file + " is partial";
    if (result.job && result.job->tally.failed_jobs > 0) return "the job failed in " + saved.file;
    return std::nullopt;
}

class Study {
  public:
    Study(std::span<const SavedResult> saved, const StudyAxis &axis) : has_axis_(!axis.name.empty()) {
        for (std::size_t i = 0; i < saved.size(); ++i)
            runs_.push_back({&saved[i], has_axis_ ? axis.counts[i] : 0});
        std::ranges::stable_sort(runs_, {}, &Run::count);
        for (std::size_t run = 0; run < runs_.size(); ++run) add_run(run);
        if (!has_axis_) return;
        for (const std::size_t time : times_) add_scaling(time);
    }

    Document runs() const {
        return array_of(runs_, [](const Run &run) -> Document {
            return {{"file", run.saved->file},
                    {"count", or_null(run.count)},
                    {"command", run.saved->result.origin.command}};
        });
    }

    Document figures() const {
        return array_of(lines_, [](const Line &line) -> Document {
            const auto &[group, region, is_event, name, unit] = line.key;
            return {{"group", group},
                    {"region", region},
                    {"kind", is_event ? "event" : "metric"},
                    {"name", name},
                    {"unit", unit},
                    {"values", array_of(line.values, [&](const Value &value) {
                         return value_document(value, line.key.unit);
                     })}};
        });
    }

  private:
    struct Run {
        const SavedResult *saved;
        std::size_t count;
    };
    struct Key {
        std::optional<std::string> group, region;
        bool is_event;
        std::string name, unit;

        auto operator<=>(const Key &) const = default;
    };
    struct Line {
        Key key;
        std::vector<Value> values;  // one for each run
    };

    std::size_t place_of(const Key &key) {
        const auto [entry, is_new] = places_.try_emplace(key, lines_.size());
        if (is_new)
            lines_.push_back({key, std::vector(runs_.size(), Value::missing("this run does not have it"))});
        return entry->second;
    }

    // The lines for its speed-up and efficiency follow it.
    void add_time(std::size_t run, const std::optional<std::string> &region, const Value &seconds) {
        const std::size_t place = place_of({{}, region, false, region ? "Time" : "Elapsed", "s"});
        lines_[place].values[run] = seconds;
        if (!times_.insert(place).second || !has_axis_) return;
        place_of({{}, region, false, "Speed-up", ""});
        place_of({{}, region, false, "Efficiency", "%"});
    }

    void add_row(std::size_t run, const ResultGroup &group, const std::optional<std::string> &region,
                 const ResultRow &row) {
        for (std::size_t f = 0; f < group.figures.size(); ++f) {
            const Figure &figure = group.figures[f];
            if (figure.role == Role::time) continue;
            lines_[place_of({group.name, region, figure.is_event, figure.name, figure.unit})].values[run] =
                row.values[f];
        }
    }

    void add_run(std::size_t run) {
        const Result &result = runs_[run].saved->result;
        add_time(run, std::nullopt, {result.elapsed_s, 1});
        for (const ResultGroup &group : result.groups) {
            add_row(run, group, std::nullopt, group.total);
            for (const ResultRegion &region : group.regions) {
                const std::string name = region.name + (region.covers_process ? " (all threads)" : "");
                // A program that changes the group itself has other calls in each.
                const auto &seen = first_times_.try_emplace({run, name}, region.total.time()).first->second;
                add_time(
                    run, name,
                    seen == region.total.time() ? seen : Value::missing("each group has other calls of it"));
                add_row(run, group, name, region.total);
            }
        }
    }

    // Against the sound run with the fewest threads or ranks.
    void add_scaling(std::size_t time) {
        std::optional<std::size_t> base;
        for (std::size_t run = 0; run < runs_.size(); ++run) {
            const Value &seconds = lines_[time].values[run];
            Value &speedup = lines_[time + 1].values[run], &efficiency = lines_[time + 2].values[run];
            const auto flaw = flaw_for_study(*runs_[run].saved);
            if (flaw || !(seconds.number > 0)) {
                speedup = efficiency =
                    Value::missing(flaw.value_or(seconds.number ? "it took no time" : seconds.reason));
                continue;
            }
            const std::size_t first = base ? *base : base.emplace(run);
            const double gain = lines_[time].values[first].number.value_or(0) / seconds.number.value_or(1);
            speedup = {gain, 1};
            efficiency = {
                100 * gain * static_cast<double>(runs_[first].count) / static_cast<double>(runs_[run].count),
                1};
        }
    }

    const bool has_axis_;
    std::vector<Run> runs_;  // by their counts
    std::vector<Line> lines_;
    std::map<Key, std::size_t> places_;
    std::set<std::size_t> times_;                                       // the places of those lines
    std::map<std::pair<std::size_t, std::string>, Value> first_times_;  // by run and region
};

}  // namespace

Document study_document(std::span<const SavedResult> saved, const std::vector<std::size_t> &counts) {
    std::vector<std::string> warnings, notes;
    for (const SavedResult &each : saved) {
        if (!each.is_run()) {
            throw Error(Fault::invalid,
                        formatted("{} is no run, and can't be part of a study", in_quotes(each.file)),
                        "name results of stat, profile, mpirun or job show");
        }
        if (const auto flaw = flaw_for_study(each)) warnings.push_back(*flaw);
        if (const auto text = each.result.warning_on_short_regions())
            warnings.push_back(each.file + ": " + *text);
        for (const Note &warning : each.result.warnings) warnings.push_back(each.file + ": " + warning.text);
        for (const Note &note : each.result.notes) notes.push_back(each.file + ": " + note.text);
    }
    const StudyAxis axis = counts.empty() ? find_axis(saved) : StudyAxis{"Threads or ranks", counts};
    if (axis.name.empty()) {
        notes.emplace_back(
            "the runs show no difference in threads or ranks, so they get no speed-up; give the number of "
            "each, as in "
            "--over 1,2,4");
    }
    const Study study(saved, axis);
    Document document = new_document(
        "study",
        {{"over", or_null(axis.name)}, {"warnings", warnings}, {"notes", notes}, {"runs", study.runs()}});
    append_member(document, "figures", study.figures());
    return document;
}

}  // namespace hwtally::cli
