// How a collector's session steps aside for the hardware counters that other sessions want.
#pragma once

#include "daemon/sessions/claims.hpp"
#include "daemon/sources/counter_set.hpp"

namespace hwtally::daemon {

// The room that claims leave on whole CPUs. A process can take counters wherever its cpuset lets it run.
CounterRoom room_for_collectors(const std::list<Claim> &claims);

// For counters of one group on whole CPUs. Not thread-safe.
class Yielding {
  public:
    // For each CPU and event, how often it has stepped aside or come back: odd while it is aside.
    using Steps = std::vector<std::uint32_t>;

    // The first call opens the shared counters. Throws OpenFailure or Error.
    void set_room(CounterSet &counters, CounterRoom room, bool is_counting);
    const Steps &steps() const { return steps_; }
    // The time in which others counted is that of their programs, so the rest is no sample of it.
    static void withhold(const Steps &before, const Steps &after, GroupReading &rows);

  private:
    std::optional<CounterRoom> room_;
    Steps steps_;
};

}  // namespace hwtally::daemon
