// The flags and prefetchers that a model's table names.
#pragma once

#include "daemon/registers/knobs.hpp"
#include "hwtally/v1/registers.pb.h"

namespace hwtally::daemon {

// With an obstacle, nothing is read. Throws if the CPU has no features.
void read_features(const RegisterAccess &access, const std::vector<int> &cpus,
                   const std::optional<Error> &obstacle, v1::GetFeaturesResponse &response);

// The name is in capitals, and "ALL" means every prefetcher. Throws if that can't be done.
std::vector<Setting> feature_settings(const RegisterAccess &access, const std::vector<int> &cpus,
                                      const Change &change);

}  // namespace hwtally::daemon
