// The handlers of the API's calls: they decode, ask the policy, call the backend, and encode.
#pragma once

#include <grpcpp/grpcpp.h>
#include <grpcpp/support/server_interceptor.h>

#include <functional>
#include <memory>

#include "daemon/rpc/backend.hpp"

namespace hwtally::daemon {

struct Call {
    grpc::ServerContext &context;
    Connection &connection;
    const Caller &caller = connection.caller();
};

// What the API's services share.
class Handlers {
  public:
    explicit Handlers(Backend &backend) : backend_(backend) {}

  protected:
    using Handler = std::function<void(const Call &)>;
    // The parts of a handler that are not throttled. Each must be bounded by something that is.
    struct Unthrottled {
        Handler before;  // what must happen at once, however long the answer waits
        Handler after;   // a stream, which runs beside its user's other calls
    };

    // Identifies the caller, runs the handler when the user's throttle allows it, and turns what that throws
    // into a status.
    grpc::Status answer(grpc::ServerContext *context, const Handler &handler,
                        const Unthrottled &unthrottled = {}) const;

    Backend &backend_;
};

// Begins the handler of a method that is throttled as a whole. Its body has call, request and response.
#define HWTALLY_RPC(Name)                                                                             \
    grpc::Status Name(grpc::ServerContext *context, const v1::Name##Request *request,                 \
                      v1::Name##Response *response) override {                                        \
        return answer(context, [&](const Call &call) { handle(call, *request, *response); });         \
    }                                                                                                 \
    void handle([[maybe_unused]] const Call &call, [[maybe_unused]] const v1::Name##Request &request, \
                [[maybe_unused]] v1::Name##Response &response)

// Throws if an answer that lists many records is more than the daemon can spare and clients accept.
void check_listing_size(std::size_t bytes, const char *remedy);

std::unique_ptr<grpc::Service> make_calibration_service(Backend &backend);
std::unique_ptr<grpc::Service> make_jobs_service(Backend &backend);
std::unique_ptr<grpc::Service> make_node_service(Backend &backend);
std::unique_ptr<grpc::Service> make_counters_service(Backend &backend);
std::unique_ptr<grpc::Service> make_registers_service(Backend &backend);

// gRPC keeps an answer until its client has taken it. This tells each user's throttle how much that is.
std::unique_ptr<grpc::experimental::ServerInterceptorFactoryInterface> meter_of_unread_answers(
    const Backend &backend);

}  // namespace hwtally::daemon
