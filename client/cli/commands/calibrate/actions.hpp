// What follows "hwtally calibrate".
#pragma once

#include "client/cli/commands/commands.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/result/calibration_record.hpp"

namespace hwtally::cli {

// The curves of pairs of CPUs are long, and no page draws them.
void write_calibration(Output &output, CalibrationRecord record, bool with_pairs, bool is_partial = false);

int check_calibration(const Arguments &arguments);
int delete_calibration(const Arguments &arguments);
int export_calibration(const Arguments &arguments);
int import_calibration(const Arguments &arguments);
int list_calibrations(const Arguments &arguments);
int show_calibration(const Arguments &arguments);

}  // namespace hwtally::cli
