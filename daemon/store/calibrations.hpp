// The table of calibrations. It keeps their bytes, and does not look into them.
#pragma once

#include <sys/types.h>

#include <vector>

#include "daemon/store/store.hpp"

namespace hwtally::daemon {

struct CalibrationRow {
    std::uint64_t id = 0;
    uid_t uid = 0;
    bool is_reference = false;
    bool is_trusted = false;
    std::string record;
    std::string curves;
};

struct CalibrationLimits {
    std::uint64_t user_bytes = 4 << 20;  // the references have as much between them
    std::uint64_t total_bytes = 128 << 20;
};

// Makes room by dropping the oldest of the same user, or for a reference the oldest references, and returns
// the id. The newest trusted one is never dropped for one that is not.
std::uint64_t add_calibration(Store &store, const CalibrationRow &row, const CalibrationLimits &limits);
// The newest first, without curves. With a uid, only that user's and the references.
std::vector<CalibrationRow> list_calibrations(Store &store, std::optional<uid_t> uid);
std::optional<CalibrationRow> find_calibration(Store &store, std::uint64_t id);
// With a uid, only if it is that user's and no reference. Returns whether there was one.
bool delete_calibration(Store &store, std::uint64_t id, std::optional<uid_t> uid);

}  // namespace hwtally::daemon
