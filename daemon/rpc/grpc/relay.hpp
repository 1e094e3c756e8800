// gRPC does not tell who is at the other end of a UNIX socket. So the daemon accepts connections itself, and
// copies their bytes to and from a socket pair whose near end has a name that is never used again. gRPC
// reports that name as a call's peer, which leads to the caller. As all of a user's bytes pass here, this is
// also where a flood is stopped that no handler would see, such as of calls that are cancelled at once.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "daemon/rpc/backend.hpp"
#include "daemon/rpc/event_loop.hpp"
#include "daemon/rpc/grpc/frames.hpp"

namespace hwtally::daemon {

// Lives on the event loop's thread.
class Relay {
  public:
    static constexpr std::size_t most_refused_connections = 16;
    // Of one user's calls in progress.
    static constexpr std::uint64_t most_request_bytes = 64 << 20;

    // give_to_grpc takes over a descriptor. on_close is called after each connection.
    Relay(EventLoop &loop, Backend &backend, std::function<void(int)> give_to_grpc,
          std::function<void()> on_close)
        : loop_(loop),
          backend_(backend),
          give_to_grpc_(std::move(give_to_grpc)),
          on_close_(std::move(on_close)) {}
    Relay(const Relay &) = delete;
    ~Relay();

    // Hangs up on a client that can't be identified or served.
    void add(Descriptor client);

  private:
    struct End {
        Descriptor socket;
        std::string unsent;  // while this is not empty, the other end is not read
    };
    struct Link {
        End client;
        End grpc;
        uid_t uid = 0;
        Throttle *throttle = nullptr;
        std::optional<FrameWatch> frames;  // with a throttle
        bool is_paused = false;            // then the client is not read
    };

    void link(Descriptor client);
    void serve(const std::string &peer, bool is_client, std::uint32_t events);
    // These two return false if the link has to be dropped.
    bool receive(const std::string &peer, Link &link, bool from_client);
    bool is_within_limits(const Link &link);
    void pause_until(const std::string &peer, Link &link, Throttle::Clock::time_point due);
    void update_watches(const Link &link);
    void drop(const std::string &peer);

    EventLoop &loop_;
    Backend &backend_;
    std::function<void(int)> give_to_grpc_;
    std::function<void()> on_close_;
    std::map<const Throttle *, CallsInProgress> calls_;
    std::map<std::string, Link> links_;
    std::deque<std::string> refused_;
    Throttle::Clock::time_point next_complaint_;
    std::uint64_t serial_ = 0;
    std::string buffer_ = std::string(1 << 16, '\0');
};

}  // namespace hwtally::daemon
