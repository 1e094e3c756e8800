// The kernel groups in which one thread gets a group's events: few descriptors, and reads in user space.
#pragma once

#include "daemon/planning/planner.hpp"
#include "proto/side_socket.h"

namespace hwtally::daemon {

struct ThreadLayout {
    // watched is user_reads, with SIDE_WATCHED where the events allow it.
    enum class Access { watched, user_reads, system_calls, revocable };

    std::vector<std::vector<Encoding>> kernel_groups;
    std::vector<side_counter> counters;  // of all kernel groups, in order
    std::uint32_t cpu_time_event = SIDE_NO_EVENT;
    std::uint32_t flags = 0;  // for the reply
    std::optional<Encoding> fault_alarm;

    // Throws Error.
    ThreadLayout(const GroupPlan &plan, const Processor &processor, Access access);

  private:
    void watch_if_possible(const std::vector<PackedGroup> &groups);
};

}  // namespace hwtally::daemon
