#include "daemon/rpc/services.hpp"

#include "common/os/input_file.hpp"
#include "common/text/text.hpp"
#include "daemon/messages/encode.hpp"
#include "daemon/policy/throttle.hpp"

namespace hwtally::daemon {
namespace {

CallStatus::Code status_code(v1::Fault fault) {
    switch (fault) {
        case v1::FAULT_INVALID:
            return CallStatus::invalid_argument;
        case v1::FAULT_NOT_FOUND:
            return CallStatus::not_found;
        case v1::FAULT_DENIED:
            return CallStatus::permission_denied;
        case v1::FAULT_PERF_DENIED:
        case v1::FAULT_UNSUPPORTED:
        case v1::FAULT_WRONG_STATE:
            return CallStatus::failed_precondition;
        case v1::FAULT_EXHAUSTED:
            return CallStatus::resource_exhausted;
        case v1::FAULT_UNAVAILABLE:
            return CallStatus::unavailable;
        default:
            return CallStatus::internal;
    }
}

}  // namespace

CallStatus CallStatus::of(const Error &error) {
    // Percent-encoded, both lines must fit the 8 KiB of metadata that clients accept.
    const auto line = [](const std::string &text) { return valid_utf8(printable(text).substr(0, 1000)); };
    const v1::Fault encoded = encode(error.fault());
    return {status_code(encoded), line(error.what()) + "\n" + line(error.remedy()), v1::Fault_Name(encoded)};
}

CallStatus Method::answer(const Call &call, std::string_view request) const {
    try {
        if (const auto &refusal = call.connection.refusal()) return CallStatus::of(*refusal);
        return {handler(call, request) ? CallStatus::ok : CallStatus::internal};
    } catch (const Error &error) {
        return CallStatus::of(error);
    } catch (const std::exception &error) {
        return CallStatus::of(Error(Fault::system, std::string("the daemon failed: ") + error.what(),
                                    "check its limits on memory and threads"));
    }
}

void Service::throttled(const Call &call, const std::function<void()> &part) const {
    backend_.quotas.admit_request(call.caller.uid);
    std::optional<Throttle::Call> turn;
    if (Throttle *throttle = backend_.throttles.of(call.caller.uid)) turn.emplace(*throttle);
    if (turn && call.exchange.is_cancelled())
        throw Error(Fault::unavailable, "the call was cancelled", "repeat it if it is still wanted");
    part();
}

bool Service::add_method(const char *method, bool is_stream, decltype(Method::handler) handler) {
    methods_.push_back({"/hwtally.v1." + name_ + "/" + method, is_stream, std::move(handler)});
    return true;
}

Services make_services(Backend &backend) {
    return {make_node_service(backend), make_counters_service(backend), make_registers_service(backend),
            make_calibration_service(backend), make_jobs_service(backend)};
}

void check_listing_size(std::size_t bytes, const char *remedy) {
    constexpr std::size_t largest = 128 << 20;
    if (bytes > largest)
        throw Error(Fault::exhausted, "the listing is larger than " + exact_size(largest), remedy);
}

}  // namespace hwtally::daemon
