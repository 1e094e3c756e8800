// Serves the side socket. Opening counters can take long, so each connection has a thread.
#pragma once

#include <future>
#include <vector>

#include "daemon/policy/throttle.hpp"
#include "daemon/rpc/connections.hpp"
#include "daemon/sessions/engine.hpp"

namespace hwtally::daemon {

class SideService {
  public:
    SideService(const Engine &engine, const Throttles &throttles, const Connections &connections)
        : engine_(engine), throttles_(throttles), connections_(connections) {}
    SideService(const SideService &) = delete;
    // Hangs up on every client.
    ~SideService();

    // From one thread, which also destroys this object.
    void add(Descriptor connected);

  private:
    // Of a session, which may end at any time.
    struct Served {
        std::weak_ptr<const MarkerPlans> markers;
        std::weak_ptr<const Sampler> sampler;

        bool has_ended() const { return markers.expired() && sampler.expired(); }
    };

    void serve(int client, const Caller &caller) const;
    Served find_session(const Caller &caller, std::uint64_t token) const;

    const Engine &engine_;
    const Throttles &throttles_;
    const Connections &connections_;
    std::vector<std::weak_ptr<Descriptor>> clients_;
    // Each thread has a copy. The promise is broken when the last has gone.
    std::shared_ptr<std::promise<void>> serving_ = std::make_shared<std::promise<void>>();
};

}  // namespace hwtally::daemon
