// A job's sources of counts, and their way into its record.
#pragma once

#include <list>

#include "daemon/jobs/cgroup.hpp"
#include "daemon/jobs/record.hpp"
#include "daemon/sessions/claims.hpp"
#include "daemon/sources/source.hpp"

namespace hwtally::daemon {

// What the sessions' claims leave to the job with that cgroup.
CounterRoom room_beside(const std::list<Claim> &claims, const CgroupPath &cgroup, std::vector<int> held_cpus);

// Not thread-safe. The calls throw OpenFailure or Error, and the object is then of no further use. Before
// each change, what has been counted must be collected.
class JobCounters {
  public:
    JobCounters(const SourceContext &context, std::span<const GroupPlan> plans, const Cgroup &cgroup);
    // The shared counters first, for which others may be waiting.
    ~JobCounters() { sources_.close_last_first(); }

    Sources &sources() { return sources_; }
    void set_room(const std::vector<int> &cpus, const CounterRoom &room);
    bool is_yielding() const { return sources_.is_yielding(); }
    // Adds what has been counted in the time since the last call, and returns how long the job ran in it.
    std::uint64_t collect(stored::Turn &turn, std::uint64_t time_ns,
                          std::optional<std::uint64_t> cpu_time_ns = {});

  private:
    std::uint64_t add_outsiders(std::span<stored::Span *const> spans,
                                const std::map<int, std::uint64_t> &counted_ns);

    const Cgroup &cgroup_;
    std::vector<int> cpus_;
    std::map<int, std::uint64_t> accounted_ns_;  // by CPU, up to which cpuacct's times have been collected
    const std::span<const GroupPlan> plans_;
    const bool has_kernels_clock_;
    Sources sources_;
    std::vector<Snapshot> collected_;  // of each source
};

}  // namespace hwtally::daemon
