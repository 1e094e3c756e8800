// What a calibration must be like to be stored, and what follows from one.
#pragma once

#include "hwtally/v1/calibration.pb.h"

namespace hwtally::daemon {

// Throws if it is not sound.
void validate(const v1::Calibration &calibration);

// Throws if that transport or those CPUs were not measured.
double message_seconds(const v1::Calibration &calibration, const v1::EstimateMessageRequest &request);

}  // namespace hwtally::daemon
