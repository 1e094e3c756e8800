#include "daemon/rpc/services.hpp"

#include "common/os/input_file.hpp"
#include "common/text/text.hpp"
#include "daemon/messages/encode.hpp"
#include "daemon/policy/throttle.hpp"

namespace hwtally::daemon {
namespace {

grpc::StatusCode status_code(v1::Fault fault) {
    switch (fault) {
        case v1::FAULT_INVALID:
            return grpc::INVALID_ARGUMENT;
        case v1::FAULT_NOT_FOUND:
            return grpc::NOT_FOUND;
        case v1::FAULT_DENIED:
            return grpc::PERMISSION_DENIED;
        case v1::FAULT_PERF_DENIED:
        case v1::FAULT_UNSUPPORTED:
        case v1::FAULT_WRONG_STATE:
            return grpc::FAILED_PRECONDITION;
        case v1::FAULT_EXHAUSTED:
            return grpc::RESOURCE_EXHAUSTED;
        case v1::FAULT_UNAVAILABLE:
            return grpc::UNAVAILABLE;
        default:
            return grpc::INTERNAL;
    }
}

grpc::Status failed(grpc::ServerContext &context, const Error &error) {
    // Percent-encoded, both lines must fit the 8 KiB of metadata that clients accept.
    const auto line = [](const std::string &text) { return valid_utf8(printable(text).substr(0, 1000)); };
    const v1::Fault fault = encode(error.fault());
    context.AddTrailingMetadata("hwtally-fault", v1::Fault_Name(fault));
    return {status_code(fault), line(error.what()) + "\n" + line(error.remedy())};
}

}  // namespace

grpc::Status Handlers::answer(grpc::ServerContext *context, const Handler &handler,
                              const Unthrottled &unthrottled) const {
    try {
        const auto connection = backend_.connections.find(context->peer());
        if (!connection) {
            throw Error(Fault::denied,
                        "the daemon can't tell who the peer " + in_quotes(context->peer()) + " is",
                        "if this happens on every call, this release of gRPC does not suit hwtally");
        }
        if (const auto &refusal = connection->refusal()) throw Error(*refusal);
        const Call call{*context, *connection};
        if (unthrottled.before) unthrottled.before(call);
        backend_.quotas.admit_request(call.caller.uid);
        std::optional<Throttle::Call> throttled;
        if (Throttle *throttle = backend_.throttles.of(call.caller.uid)) throttled.emplace(*throttle);
        if (throttled && context->IsCancelled()) return grpc::Status::CANCELLED;
        if (handler) handler(call);
        throttled.reset();
        if (unthrottled.after) unthrottled.after(call);
        return grpc::Status::OK;
    } catch (const Error &error) {
        return failed(*context, error);
    } catch (const std::exception &error) {
        return failed(*context, Error(Fault::system, std::string("the daemon failed: ") + error.what(),
                                      "check its limits on memory and threads"));
    }
}

void check_listing_size(std::size_t bytes, const char *remedy) {
    constexpr std::size_t largest = 128 << 20;
    if (bytes > largest)
        throw Error(Fault::exhausted, "the listing is larger than " + exact_size(largest), remedy);
}

}  // namespace hwtally::daemon
