#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/server_interceptor.h>

#include "daemon/rpc/backend.hpp"

namespace hwtally::daemon {

// gRPC keeps an answer until its client has taken it. This tells each user's throttle how much that is.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> meter_of_unread_answers(
    const Backend &backend);

}  // namespace hwtally::daemon
