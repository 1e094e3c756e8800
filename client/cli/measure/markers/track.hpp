// A thread's counts in the markers' memory, as rows.
#pragma once

#include "client/cli/measure/markers/memory.hpp"
#include "groups/evaluation.hpp"
#include "groups/regions.hpp"

namespace hwtally::cli {

// What the session knows of a group's events.
struct MarkedEvents {
    std::vector<std::string> obstacles;  // why each can't be counted; empty where it can
    std::vector<EventMeaning> meanings;
    std::set<std::size_t> cpu_clocks = {};                // the events that count CPU time
    bool counts_turns_alone = false;                      // nothing is scaled for the turns of other groups
    std::optional<std::uint64_t> timeline_start_ns = {};  // by the markers' clock
};

// One thread's record of one group.
class Track {
  public:
    Track(const MarkerMemory &memory, marker_offset thread, std::size_t group, const MarkedEvents &events);

    const marker_thread &thread() const { return *thread_; }
    const marker_track &record() const { return *track_; }
    bool is_shared(std::size_t event) const { return marker_is_shared(track_, event) != 0; }
    ThreadId id() const { return {thread_->pid, thread_->tid}; }
    const marker_sums &sums(marker_track_sums which) const {
        return *marker_sums_of(track_, memory_.shape(), which);
    }
    // From its first marker call to its latest, or to its end; in any group.
    Interval life_ticks() const;
    // Its shared events have the reason that is given.
    Row row_of(const marker_sums &sums, double ns_per_tick, const std::string &why_not_shared) const;
    Row row_of(const marker_cell &cell, double ns_per_tick, bool has_sockets) const;

  private:
    Count count_of(const marker_sums &sums, std::size_t event, double ns_per_tick, bool lacks_counts,
                   std::uint64_t calls) const;

    Count fitted_to(std::uint64_t time_ns, Count count, std::size_t event, std::uint64_t calls) const;

    const MarkerMemory &memory_;
    const marker_thread *thread_;
    const marker_track *track_;
    const std::vector<std::string> &obstacles_;
    const std::vector<EventMeaning> &meanings_;
    const std::set<std::size_t> &cpu_clocks_;
};

std::uint64_t ticks_to_ns(std::uint64_t ticks, double ns_per_tick);
std::vector<marker_offset> threads_in(const MarkerMemory &memory);

}  // namespace hwtally::cli
