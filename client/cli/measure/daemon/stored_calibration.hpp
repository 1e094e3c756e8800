// Calibrations from the daemon and from files.
#pragma once

#include "client/cli/measure/daemon/link.hpp"
#include "client/cli/result/calibration_record.hpp"
#include "hwtally/calibration.h"

namespace hwtally::cli {

// flags and id are those of hwtally_get_calibration().
CalibrationRecord fetch_calibration(DaemonLink &link, unsigned flags = 0, std::uint64_t id = 0);
// The file's, compared with this node, if one is named; else through a link of its own.
CalibrationRecord find_calibration(const std::optional<std::string> &file, unsigned flags = 0,
                                   std::uint64_t id = 0);
// Throws unless it is trusted. Load and leases make its figures wrong, so nothing may be built on them.
CalibrationRecord trusted(CalibrationRecord record);
// Gives the record as the daemon has it afterwards.
CalibrationRecord store_calibration(const CalibrationRecord &record, bool as_reference);

}  // namespace hwtally::cli
