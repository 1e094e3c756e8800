// One marked process, as the side socket serves it: what it asks for, and what the daemon holds for it.
#pragma once

#include <map>

#include "daemon/sessions/engine.hpp"
#include "daemon/sessions/thread_layout.hpp"

namespace hwtally::daemon {

struct SideAnswer {
    side_reply reply{.cpu_time_event = SIDE_NO_EVENT};
    std::size_t size = offsetof(side_reply, items);
    std::vector<int> descriptors;
    std::vector<KernelGroup> given_away;  // to be closed once the descriptors are sent

    static SideAnswer of_failure(const Error &error);
};

// Not thread-safe.
class MarkedProcess {
  public:
    MarkedProcess(const Engine &engine, const Caller &caller) : engine_(engine), caller_(caller) {}

    // Throws Error.
    SideAnswer answer(const side_request &request, const MarkerPlans &markers);

  private:
    struct Held {
        Quotas::Grant descriptors;
        std::vector<KernelGroup> kernel_groups;
    };
    struct AllThreads {
        Quotas::Grant descriptors;
        CounterSet counters;
        std::optional<std::size_t> selected;
    };

    const Process &own_process() const;
    std::vector<KernelGroup> open_on_thread(const ThreadLayout &layout, pid_t tid) const;
    SideAnswer hand_over(const side_request &request, const GroupPlan &plan, ThreadLayout::Access access);
    void open_on_all_threads(const side_request &request, const MarkerPlans &markers);
    SideAnswer read_process(const side_request &request, const MarkerPlans &markers);

    SideAnswer read_shared(const side_request &request, const MarkerPlans &markers) const;
    SideAnswer lock_sockets(const side_request &request, SocketLocks &sockets);
    SideAnswer answer_with_counters(const side_request &request, const MarkerPlans &markers);

    const Engine &engine_;
    const Caller &caller_;
    std::map<std::pair<std::uint32_t, std::uint32_t>, Held> held_;  // by thread and group
    std::optional<AllThreads> all_threads_;
    std::multimap<std::uint32_t, SocketLocks::Lock> locks_;  // by thread
};

}  // namespace hwtally::daemon
