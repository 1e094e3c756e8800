// gRPC's protocol over nghttp2, for a private daemon. Loading gRPC's libraries would be most of its life, and
// its one user needs no protection from others.
#pragma once

#include <future>

#include "daemon/rpc/services.hpp"

namespace hwtally::daemon {

// Each connection has a thread, and so has each call.
class PrivateServer {
  public:
    // on_close is called after each connection, on its thread.
    PrivateServer(Backend &backend, std::function<void()> on_close)
        : backend_(backend), on_close_(std::move(on_close)) {}
    PrivateServer(const PrivateServer &) = delete;
    // Hangs up on every client.
    ~PrivateServer();

    // From one thread, which also destroys this object.
    void add(Descriptor client);

  private:
    class Link;

    Backend &backend_;
    const Services services_ = make_services(backend_);
    std::function<void()> on_close_;
    std::vector<std::weak_ptr<Link>> links_;
    std::uint64_t serial_ = 0;
    // Each link has a copy. The promise is broken when the last has gone.
    std::shared_ptr<std::promise<void>> serving_ = std::make_shared<std::promise<void>>();
};

}  // namespace hwtally::daemon
