// The handlers of the API's calls: they decode, ask the policy, call the backend, and encode. They know
// neither of the two servers that carry the calls.
#pragma once

#include <google/protobuf/message_lite.h>

#include <functional>
#include <memory>

#include "daemon/rpc/backend.hpp"

namespace hwtally::daemon {

inline constexpr std::size_t largest_request = 1 << 20;
inline constexpr int most_calls_per_connection = 64;

// A server's side of one call.
class Exchange {
  public:
    virtual ~Exchange() = default;

    virtual bool is_cancelled() const = 0;
    // In a stream, it waits until the client has room. False if the client has gone.
    virtual bool send(const google::protobuf::MessageLite &message) = 0;
};

struct Call {
    Exchange &exchange;
    Connection &connection;
    const Caller &caller = connection.caller();
};

// How a call ends, in gRPC's terms.
struct CallStatus {
    enum Code {
        ok = 0,
        invalid_argument = 3,
        not_found = 5,
        permission_denied = 7,
        resource_exhausted = 8,
        failed_precondition = 9,
        unimplemented = 12,
        internal = 13,
        unavailable = 14
    };
    static constexpr const char *fault_key = "hwtally-fault";

    Code code = ok;
    std::string message = {};
    std::string fault = {};  // for the trailing metadata

    static CallStatus of(const Error &error);
};

struct Method {
    std::string path;  // like "/hwtally.v1.Node/GetNode"
    bool is_stream;
    // False if the request does not parse.
    std::function<bool(const Call &, std::string_view request)> handler;

    // Turns what the handler throws into the status.
    CallStatus answer(const Call &call, std::string_view request) const;
};

class Service {
  public:
    Service(Backend &backend, std::string name) : backend_(backend), name_(std::move(name)) {}
    Service(const Service &) = delete;
    virtual ~Service() = default;

    const std::vector<Method> &methods() const { return methods_; }

  protected:
    // Runs that part of a handler when the user's throttle allows it. The other parts must be bounded by it.
    void throttled(const Call &call, const std::function<void()> &part) const;

    template <typename Request, typename Handler>
    bool add(const char *method, bool is_stream, Handler handler) {
        return add_method(method, is_stream, [handler](const Call &call, std::string_view bytes) {
            Request request;
            if (!request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return false;
            handler(call, request);
            return true;
        });
    }

    Backend &backend_;

  private:
    bool add_method(const char *method, bool is_stream, decltype(Method::handler) handler);

    std::string name_;
    std::vector<Method> methods_;
};

// Begins the handler of a method that throttles and sends for itself. Its body has call and request.
#define HWTALLY_BARE_RPC(Name, is_stream)                                                     \
    const bool offers_##Name##_ = add<v1::Name##Request>(                                     \
        #Name, is_stream,                                                                     \
        [this](const Call &call, const v1::Name##Request &request) { take(call, request); }); \
    void take(const Call &call, const v1::Name##Request &request)

// Begins the handler of one that is throttled as a whole, and has one answer. Its body has response too.
#define HWTALLY_RPC(Name)                                                                             \
    HWTALLY_BARE_RPC(Name, false) {                                                                   \
        v1::Name##Response response;                                                                  \
        throttled(call, [&] { handle(call, request, response); });                                    \
        call.exchange.send(response);                                                                 \
    }                                                                                                 \
    void handle([[maybe_unused]] const Call &call, [[maybe_unused]] const v1::Name##Request &request, \
                [[maybe_unused]] v1::Name##Response &response)

// Throws if an answer that lists many records is more than the daemon can spare and clients accept.
void check_listing_size(std::size_t bytes, const char *remedy);

using Services = std::array<std::unique_ptr<Service>, 5>;
Services make_services(Backend &backend);

std::unique_ptr<Service> make_calibration_service(Backend &backend);
std::unique_ptr<Service> make_jobs_service(Backend &backend);
std::unique_ptr<Service> make_node_service(Backend &backend);
std::unique_ptr<Service> make_counters_service(Backend &backend);
std::unique_ptr<Service> make_registers_service(Backend &backend);

}  // namespace hwtally::daemon
