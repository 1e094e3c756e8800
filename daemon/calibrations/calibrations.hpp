// The node's stored calibrations, as far as each caller may see and change them.
#pragma once

#include <functional>

#include "daemon/calibrations/rules.hpp"
#include "daemon/events/node.hpp"
#include "daemon/policy/configuration.hpp"

namespace hwtally::daemon {

// Thread-safe. The calls throw Error.
class Calibrations {
  public:
    // A private daemon's user is its admin.
    Calibrations(Store &store, const Node &node, const Configuration &configuration)
        : store_(store),
          node_(node),
          configuration_(configuration),
          admin_right_(configuration.is_private ? Right::count_own : Right::administer) {}

    void require_right_to_add(const Caller &caller) const;
    // Gives its id. Only an admin's becomes a reference.
    std::uint64_t add(v1::Calibration calibration, bool as_reference, const Caller &caller) const;
    void remove(std::uint64_t id, const Caller &caller) const;

    v1::Calibration with_id(std::uint64_t id, const Caller &caller) const;
    // These two leave the curves out.
    v1::Calibration chosen(v1::CalibrationChoice choice, const Caller &caller) const;
    void for_each(const Caller &caller, const std::function<void(v1::Calibration)> &visit) const;

  private:
    Store &store_;
    const Node &node_;
    const Configuration &configuration_;
    const Right admin_right_;
};

// By the best reference that covers those CPUs, which are sorted. Throws Error.
std::optional<Rates> reference_ceilings(Store &store, const Node &node, const std::vector<int> &cpus);

}  // namespace hwtally::daemon
