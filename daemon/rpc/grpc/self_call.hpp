// The daemon as its own client. A call takes the way of any other: event loop, relay, gRPC and a handler.
#pragma once

#include <chrono>
#include <memory>
#include <stop_token>

#include "daemon/rpc/grpc/relay.hpp"

namespace grpc {
class Channel;
}

namespace hwtally::daemon {

class SelfCaller {
  public:
    explicit SelfCaller(Relay &relay);

    // Throws unless the daemon knows its caller. Runs the loop meanwhile.
    void check_identification(EventLoop &loop) const;
    // For a thread other than the loop's. A refusal is an answer too.
    bool is_answered(std::chrono::microseconds within, const std::stop_token &stop) const;

  private:
    std::shared_ptr<grpc::Channel> channel_;
};

}  // namespace hwtally::daemon
