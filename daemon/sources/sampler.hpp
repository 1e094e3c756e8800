// The events that sample a command for a profile. The client maps their rings; the daemon reads no sample.
#pragma once

#include <chrono>

#include "daemon/sources/target_source.hpp"
#include "proto/side_socket.h"

namespace hwtally::daemon {

struct ProfileRequest {
    std::chrono::nanoseconds period{}, stack_period{};  // of CPU time
    std::vector<int> cpus;
};

class Sampler {
  public:
    // Whoever has a sampling event's descriptor can raise its rate. So a ring belongs to an event that never
    // samples, and only that one is handed out.
    struct Ring {
        int descriptor = -1;
        std::vector<side_sampler> samplers = {};
    };

    static std::size_t descriptors(const ProfileRequest &request, const GroupPlan &plan);

    // The group's hardware events are the target's own, and must outlast start(). All start on exec. Throws
    // OpenFailure.
    Sampler(PerfEvent &perf, const ProfileRequest &request, pid_t pid, const GroupPlan &plan,
            const TargetSource &target);

    // In the order of the request's CPUs.
    const std::vector<Ring> &rings() const { return rings_; }
    // Throws unless the client has mapped every ring.
    void start();
    void stop();

  private:
    struct OwnEvents {
        PerfEvent &perf;
        std::vector<int> all = {};

        ~OwnEvents() {
            for (const int event : all) perf.close(event);
        }
    };

    int open(perf_event_attr attr, pid_t pid, int cpu);
    void add_to_last_ring(int event, std::uint32_t source, std::uint64_t period);

    OwnEvents own_;
    std::vector<Ring> rings_;
    std::vector<std::pair<int, int>> outputs_;  // each sampling event, and its ring
};

}  // namespace hwtally::daemon
