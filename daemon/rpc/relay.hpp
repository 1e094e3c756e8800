// gRPC does not tell who is at the other end of a UNIX socket. So the daemon accepts connections itself, and
// copies their bytes to and from a socket pair whose near end has a name that is never used again. gRPC
// reports that name as a call's peer, which leads to the caller.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "daemon/rpc/connections.hpp"
#include "daemon/rpc/event_loop.hpp"

namespace hwtally::daemon {

// Lives on the event loop's thread.
class Relay {
  public:
    static constexpr std::size_t most_refused_connections = 16;

    // give_to_grpc takes over a descriptor. on_close is called after each connection.
    Relay(EventLoop &loop, Connections &connections, Quotas &quotas, std::function<void(int)> give_to_grpc,
          std::function<void()> on_close);
    Relay(const Relay &) = delete;
    ~Relay();

    // Hangs up on a client that can't be identified or served.
    void add(Descriptor client);

  private:
    struct End {
        Descriptor socket;
        std::string unsent;  // while this is not empty, the other end is not read
    };
    using Link = std::array<End, 2>;

    void link(Descriptor client);
    void serve(const std::string &peer, std::size_t side, std::uint32_t events);
    bool copy(End &from, End &to);
    void drop(const std::string &peer);

    EventLoop &loop_;
    Connections &connections_;
    Quotas &quotas_;
    std::function<void(int)> give_to_grpc_;
    std::function<void()> on_close_;
    std::map<std::string, Link> links_;
    std::deque<std::string> refused_;
    std::uint64_t serial_ = 0;
    std::string buffer_;
};

}  // namespace hwtally::daemon
