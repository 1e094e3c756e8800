#include "client/cli/result/ranks/merge.hpp"

#include <algorithm>
#include <ctime>
#include <map>
#include <set>

#include "client/cli/result/evaluate.hpp"
#include "client/cli/result/findings.hpp"
#include "client/cli/result/ranks/profile_merger.hpp"
#include "client/cli/result/timeline.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

int rank_of(const Result &rank) {
    return rank.origin.rank.value_or(0);
}

std::optional<std::time_t> start_of(const Result &rank) {
    std::tm parts{};
    if (strptime(rank.origin.started.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts) == nullptr) return std::nullopt;
    return timegm(&parts);
}

std::string ranks_text(const std::vector<int> &ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + range_list(ranks);
}

void require_of_rank(bool holds, const std::string &lack) {
    if (holds) return;
    throw Error(Fault::invalid, "it is not a rank's result as hwtally writes it: " + lack,
                "name the files of 'mpirun hwtally stat -o result-%r.json', unchanged");
}

void require_counts(const ResultRow &row, std::size_t events) {
    require_of_rank(row.counts.size() == events, "a row lacks the raw counts");
    require_of_rank(row.scope != Scope::rank, "it is merged already");
    for (const ResultRow &part : row.parts) require_counts(part, events);
}

void refuse_other_runs(const std::vector<Result> &ranks) {
    const auto refuse = [](const std::string &cause) {
        throw Error(Fault::invalid, "these are not the ranks of one run: " + cause,
                    "name the files of one run; a folder for each run, or %j in the name, keeps them apart");
    };
    const Provenance &first = ranks.front().origin;
    std::set<std::pair<std::string, int>> whole_cpus;
    for (std::size_t i = 0; i < ranks.size(); ++i) {
        const Provenance &origin = ranks[i].origin;
        const int rank = rank_of(ranks[i]);
        if (i > 0 && rank == rank_of(ranks[i - 1])) refuse(formatted("rank {} is there twice", rank));
        if (origin.rank_count != first.rank_count || rank >= origin.rank_count) {
            refuse(formatted("rank {} is one of {}, and rank {} one of {}", rank_of(ranks.front()),
                             first.rank_count.value_or(0), rank, origin.rank_count.value_or(0)));
        }
        if (origin.job != first.job || origin.mode != first.mode)
            refuse(formatted("ranks {} and {} differ in their job or mode", rank_of(ranks.front()), rank));
        for (const int cpu : origin.mode == Mode::system ? origin.cpus : std::vector<int>()) {
            if (whole_cpus.emplace(origin.host, cpu).second) continue;
            throw Error(Fault::invalid,
                        formatted("several ranks counted everything on CPU {} of {}", cpu, origin.host),
                        "give each rank its own CPUs with -c, or leave out --system");
        }
    }
}

// Hosts' clocks may differ a little, so this is no proof of different runs.
void warn_of_other_times(const std::vector<Result> &ranks, Notes &warnings) {
    constexpr std::time_t slack_s = 5;
    const auto start = [](const Result &rank) { return start_of(rank).value_or(0); };
    const auto end = [&](const Result &rank) {
        return start(rank) + static_cast<std::time_t>(nanoseconds_of(rank.elapsed_s) / 1'000'000'000);
    };
    const auto last = std::ranges::max_element(ranks, {}, start),
               first = std::ranges::min_element(ranks, {}, end);
    if (start(*last) <= end(*first) + slack_s) return;
    warnings.push_back(
        {"ranks_apart", formatted("rank {} began {} s after rank {} had ended, so they may be of "
                                  "different runs, or the hosts' clocks differ",
                                  rank_of(*last), start(*last) - end(*first), rank_of(*first))});
}

// Each text once, with the ranks that have it unless all do.
Notes merged_notes(const std::vector<Result> &ranks, Notes Result::*kind) {
    Notes notes;
    std::map<std::string, std::vector<int>> owners;
    for (const Result &rank : ranks) {
        for (const Note &note : rank.*kind) {
            std::vector<int> &known = owners[note.text];
            if (known.empty()) notes.push_back(note);
            if (known.empty() || known.back() != rank_of(rank)) known.push_back(rank_of(rank));
        }
    }
    constexpr std::size_t most_notes = 20;
    const std::size_t left_out = notes.size() - std::min(notes.size(), most_notes);
    notes.resize(notes.size() - left_out);
    for (Note &note : notes) {
        const std::vector<int> &known = owners[note.text];
        if (known.size() < ranks.size()) note.text = formatted("{}: {}", ranks_text(known), note.text);
    }
    if (left_out > 0)
        notes.push_back({"more_notes", formatted("{} more are in the JSON, under each rank", left_out)});
    return notes;
}

void add_remarks(const MpiRun &run, Result &whole) {
    whole.warnings = merged_notes(run.ranks, &Result::warnings);
    whole.notes = merged_notes(run.ranks, &Result::notes);
    if (!run.missing_ranks.empty()) {
        whole.warnings.push_back({"missing_ranks", "there is no result of " + ranks_text(run.missing_ranks) +
                                                       "; the totals lack it"});
    }
    warn_of_other_times(run.ranks, whole.warnings);
    for (const ResultGroup &group : whole.groups) {
        std::vector<int> ranks;
        for (const ResultRow &row : group.total.rows(Scope::rank)) ranks.push_back(row.id.rank);
        if (ranks.size() == run.ranks.size()) continue;
        whole.warnings.push_back(
            {"unlike_groups", formatted("one total of the group {} covers only {}: the others "
                                        "have other events or formulas",
                                        in_quotes(group.name), ranks_text(ranks))});
    }
}

Provenance origin_of_run(const std::vector<Result> &ranks) {
    Provenance origin = ranks.front().origin;
    origin.pid = origin.rank = std::nullopt;
    origin.cpus.clear();
    origin.places.clear();
    origin.placement.reset();
    origin.version = HWTALLY_VERSION;
    for (const Result &rank : ranks) origin.started = std::min(origin.started, rank.origin.started);
    return origin;
}

}  // namespace

bool is_rank(const Result &result) {
    return result.origin.rank && result.origin.rank_count > 1;
}

void check_rank(const Result &rank) {
    require_of_rank(
        rank.origin.rank && rank.origin.rank_count <= MpiRun::most_ranks && rank.origin.rank_count,
        formatted("it has no rank, or is one of more than {}", MpiRun::most_ranks));
    require_of_rank(start_of(rank).has_value(), "started is no date");
    if (rank.runs != 1) {
        throw Error(Fault::unsupported,
                    "it is the mean of several runs, and those of ranks can't be matched up",
                    "measure without -r");
    }
    for (const ResultGroup &group : rank.groups) {
        for (const EventMeaning &meaning : counted_group_of(group).meanings) {
            for (const std::string &cpus : meaning.shared_cpus)
                require_of_rank(parse_range_list(cpus).has_value(), in_quotes(cpus) + " is no list of CPUs");
        }
        require_counts(group.total, group.event_count());
        for (const ResultRegion &region : group.regions) {
            require_of_rank(!region.total.rows(Scope::thread).empty(), "a region has no thread");
            require_counts(region.total, group.event_count());
        }
    }
    rank.for_each_sample(
        [&](const Sample &sample) { require_counts(sample.total, rank.groups[sample.group].event_count()); });
}

Result merge_ranks(std::vector<Result> ranks) {
    std::ranges::stable_sort(ranks, {}, rank_of);
    refuse_other_runs(ranks);
    Result whole{.exit_status = 0, .origin = origin_of_run(ranks)};
    MpiRun run{.ranks = std::move(ranks)};
    const int rank_count = whole.origin.rank_count.value_or(0);
    for (int number = 0; number < rank_count; ++number) {
        const Result *rank = run.find(number);
        whole.is_partial = whole.is_partial || rank == nullptr || rank->is_partial;
        if (rank == nullptr) {
            run.missing_ranks.push_back(number);
            continue;
        }
        whole.elapsed_s = std::max(whole.elapsed_s, rank->elapsed_s);
        if (whole.exit_status == 0) whole.exit_status = rank->exit_status.value_or(0);
    }
    const auto timeline = std::make_shared<Timeline>();
    whole.profile = merge_profiles(run.ranks);
    whole.groups = merge_groups(run.ranks, rank_count, *timeline);
    if (!timeline->empty()) whole.timeline = timeline;
    add_remarks(run, whole);
    for (Result &rank : run.ranks) rank.timeline.reset();
    whole.usage = usage_of_ranks(run.ranks, rank_count);
    whole.mpi = std::move(run);
    whole.findings = findings_of(whole);
    return whole;
}

}  // namespace hwtally::cli
