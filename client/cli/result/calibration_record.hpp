// A calibration with its origin, and its forms in JSON.
#pragma once

#include "client/cli/result/document.hpp"
#include "common/os/fingerprint.hpp"
#include "kernels/calibration/model.hpp"

namespace hwtally::cli {

// proto/hwtally/v1/calibration.proto describes the fields.
struct CalibrationRecord : calibration::Findings {
    std::optional<std::uint64_t> id;
    std::uint64_t uid = 0;
    bool reference = false;
    bool stale = false;
    std::vector<std::string> changes;
    std::string host, user, created, version;
    double elapsed_s = 0;
    bool trusted = false;
    std::vector<std::string> warnings;
    Fingerprint fingerprint;
};

// Notes, warnings and the names of curves are stored under the part that made them, as "PART: TEXT". A note
// without a part is about the run that stored the record.
std::string under_part(std::string_view part, std::string_view text);
// Drops those of the part, before it is measured again.
void forget_part(CalibrationRecord &record, std::string_view part);

// What reports and exported files hold.
Document calibration_document(const CalibrationRecord &record);
// What the daemon takes: protobuf's JSON mapping, in which a list can't hold lists.
std::string calibration_message(const CalibrationRecord &record);
// Takes either form. Throws if it is neither.
CalibrationRecord parse_calibration(std::string_view json);

}  // namespace hwtally::cli
