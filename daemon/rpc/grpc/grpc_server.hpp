// The system daemon's server: gRPC's own, which takes its connections from the relay.
#pragma once

#include <memory>

#include "daemon/rpc/backend.hpp"

namespace hwtally::daemon {

class GrpcServer {
  public:
    explicit GrpcServer(Backend &backend);
    GrpcServer(const GrpcServer &) = delete;
    ~GrpcServer();

    // Takes over a connected socket.
    void add(int socket);

  private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace hwtally::daemon
