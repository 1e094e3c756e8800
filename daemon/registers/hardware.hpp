#pragma once

#include "daemon/policy/configuration.hpp"
#include "daemon/registers/access.hpp"
#include "daemon/registers/undo_log.hpp"

namespace hwtally::daemon {

// The registers, as far as this daemon may use them.
struct Hardware {
    Hardware(DeviceFiles &files, const Node &node, const Configuration &of_daemon, Store &store);

    const Configuration &configuration;
    const std::optional<Error> obstacle_to_reading;
    const std::optional<Error> obstacle_to_changing;
    const RegisterAccess access;
    UndoLog undo_log;
};

}  // namespace hwtally::daemon
