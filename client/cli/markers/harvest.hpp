// From the markers' memory to the result model.
#pragma once

#include "client/cli/markers/memory.hpp"
#include "groups/regions.hpp"

namespace hwtally::cli {

// One thread's record of one group.
class Track {
  public:
    // obstacles has, for each event, why the session can't count it; empty where it can.
    Track(const MarkerMemory &memory, marker_offset thread, std::size_t group,
          const std::vector<std::string> &obstacles);

    const marker_thread &thread() const { return *thread_; }
    const marker_track &record() const { return *track_; }
    bool is_shared(std::size_t event) const { return track_->sharing[event] != MARKER_OWN; }
    ThreadId id() const { return {thread_->pid, thread_->tid}; }
    const marker_sums &sums(marker_track_sums which) const {
        return *marker_sums_of(track_, memory_.shape(), which);
    }
    // Its shared events have the reason that is given.
    Row row_of(const marker_sums &sums, double ns_per_tick, const std::string &why_not_shared) const;
    Row row_of(const marker_cell &cell, double ns_per_tick, bool has_sockets) const;

  private:
    Count count_of(const marker_sums &sums, std::size_t event, double ns_per_tick, bool lacks_counts) const;

    const MarkerMemory &memory_;
    const marker_thread *thread_;
    const marker_track *track_;
    const std::vector<std::string> &obstacles_;
};

std::vector<marker_offset> threads_in(const MarkerMemory &memory);

// Once the program has ended. Adds the names of regions that were left open to those.
MarkedGroup harvest_regions(const MarkerMemory &memory, std::size_t group,
                            const std::vector<std::string> &obstacles, std::vector<std::string> &left_open);

}  // namespace hwtally::cli
