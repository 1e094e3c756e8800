// The outcome of the latest `calibrate check`, in a file beside the store.
#pragma once

#include "daemon/store/store.hpp"
#include "hwtally/v1/calibration.pb.h"
#include "hwtally/v1/node.pb.h"

namespace hwtally::daemon {

// Throws Error.
void store_check(const Store &store, const v1::StoreCheckRequest &check);
// Sets the fields of the check, if there was one.
void add_last_check(const Store &store, v1::GetHealthResponse &health);

}  // namespace hwtally::daemon
