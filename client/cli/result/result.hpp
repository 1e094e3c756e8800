// The one result of a run, of an MPI run and of a job, whether it was just measured or read from a file.
// Every report of counts is drawn from it.
#pragma once

#include <functional>
#include <memory>

#include "client/cli/result/job.hpp"
#include "client/cli/result/profile.hpp"
#include "client/cli/result/provenance.hpp"
#include "client/cli/result/roofline.hpp"
#include "client/cli/result/rows.hpp"
#include "client/cli/result/usage.hpp"

namespace hwtally::cli {

class Timeline;
struct Result;

struct MpiRun {
    static constexpr int most_ranks = 1 << 20;

    std::string launcher;       // empty if saved results were merged
    std::vector<Result> ranks;  // ascending, without groups: their counts are rows of the run's groups
    std::vector<int> missing_ranks;

    std::vector<std::string> hosts() const;
    // Null if there is none.
    const Result *find(int rank) const;
    bool operator==(const MpiRun &) const = default;
};

struct Result {
    std::optional<int> exit_status;  // a job has none
    double elapsed_s = 0;
    bool is_partial = false;
    std::size_t runs = 1;               // times and values are those of the mean run
    std::optional<double> elsewhere_s;  // CPU time on CPUs that were not counted
    Provenance origin;
    Notes warnings;                 // something went wrong, and the figures may mislead
    Notes notes;                    // how to read the figures
    Notes findings;                 // what stands out about the program, the most important first
    std::optional<RunUsage> usage;  // a job has none, nor has what 0.1.0 saved
    Roofline roofline;
    std::vector<ResultGroup> groups;
    std::shared_ptr<const Timeline> timeline;  // may be null
    std::optional<Profile> profile;            // a rank has given its own to the MPI run
    std::optional<MpiRun> mpi;
    std::optional<Job> job;

    const char *kind() const { return mpi ? "mpi_run" : job ? "job" : "run"; }
    bool has_samples() const;
    // In the order of time, of all groups or of one. Throws if the timeline's file can't be read.
    void for_each_sample(const std::function<void(const Sample &)> &visit,
                         std::optional<std::size_t> group = {}) const;
    // 0.1.0 did not scale a group's counts up for the turns of the others.
    bool has_unscaled_turns(const ResultGroup &group) const;
    // For reports that have no place for the mark beside each region.
    std::optional<std::string> warning_on_short_regions() const;
    // Timelines are equal only if they are the same object.
    bool operator==(const Result &) const = default;
};

}  // namespace hwtally::cli
