#include <google/protobuf/util/json_util.h>

#include "daemon/calibrations/last_check.hpp"
#include "daemon/rpc/services.hpp"
#include "hwtally/v1/calibration.pb.h"

namespace hwtally::daemon {
namespace {

v1::Calibration submitted_calibration(const v1::StoreCalibrationRequest &request) {
    if (request.json().empty()) return request.calibration();
    v1::Calibration calibration;
    const auto status = google::protobuf::util::JsonStringToMessage(request.json(), &calibration);
    if (status.ok()) return calibration;
    throw Error(Fault::invalid, "the text is no calibration: " + status.message().ToString(),
                "give a hwtally.v1.Calibration in protobuf's JSON mapping");
}

void encode_entry(v1::Calibration calibration, bool with_json, v1::GetCalibrationResponse &entry) {
    google::protobuf::util::JsonPrintOptions options;
    options.preserve_proto_field_names = true;
    options.always_print_primitive_fields = true;
    if (with_json &&
        !google::protobuf::util::MessageToJsonString(calibration, entry.mutable_json(), options).ok())
        throw Error(Fault::system, "the calibration can't be written as JSON", "ask for it without");
    *entry.mutable_calibration() = std::move(calibration);
}

class CalibrationService final : public Service {
  public:
    explicit CalibrationService(Backend &backend) : Service(backend, "Calibrations") {}

    HWTALLY_RPC(StoreCalibration) {
        backend_.calibrations.require_right_to_add(call.caller);
        response.set_id(
            backend_.calibrations.add(submitted_calibration(request), request.as_reference(), call.caller));
    }

    HWTALLY_RPC(GetCalibration) {
        v1::Calibration calibration = request.id() != 0
                                          ? backend_.calibrations.with_id(request.id(), call.caller)
                                          : backend_.calibrations.chosen(request.choice(), call.caller);
        if (request.with_curves() && request.id() == 0)
            calibration = backend_.calibrations.with_id(calibration.id(), call.caller);
        if (!request.with_curves()) calibration.clear_curves();
        encode_entry(std::move(calibration), request.with_json(), response);
    }

    HWTALLY_RPC(ListCalibrations) {
        std::size_t bytes = 0;
        backend_.calibrations.for_each(call.caller, [&](v1::Calibration calibration) {
            v1::GetCalibrationResponse &entry = *response.add_entries();
            encode_entry(std::move(calibration), request.with_json(), entry);
            check_listing_size(bytes += entry.ByteSizeLong(),
                               "delete some calibrations, or list them without JSON");
        });
    }

    HWTALLY_RPC(DeleteCalibration) { backend_.calibrations.remove(request.id(), call.caller); }

    HWTALLY_RPC(StoreCheck) {
        backend_.policy.require(call.caller, Right::administer, "storing the outcome of a check");
        if (!backend_.configuration.is_private) store_check(backend_.store, request);
    }

    HWTALLY_RPC(EstimateMessage) {
        const v1::Calibration best = backend_.calibrations.chosen(v1::CALIBRATION_CHOICE_BEST, call.caller);
        response.set_seconds(message_seconds(best, request));
        response.set_calibration_id(best.id());
    }
};

}  // namespace

std::unique_ptr<Service> make_calibration_service(Backend &backend) {
    return std::make_unique<CalibrationService>(backend);
}

}  // namespace hwtally::daemon
