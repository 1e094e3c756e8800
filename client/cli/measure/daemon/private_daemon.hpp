// A daemon that is started for one client with the user's own rights.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "common/os/descriptor.hpp"

namespace hwtally::cli {

class PrivateDaemon {
  public:
    // Only listens. The client connects before start(), so the daemon never waits for one that has died.
    PrivateDaemon();
    PrivateDaemon(const PrivateDaemon &) = delete;
    // Ends the daemon and removes its folder.
    ~PrivateDaemon();

    const std::string &socket_path() const { return socket_path_; }
    pid_t pid() const { return pid_; }
    void start(const std::vector<int> &cpus_to_avoid);
    // Why it has ended. Call it once the connection has broken.
    Error cause_of_end();

  private:
    void end();

    std::string folder_;
    std::string socket_path_;
    Descriptor listener_;
    Descriptor complaints_;  // its standard error
    pid_t pid_ = -1;
    int wait_status_ = 0;
};

}  // namespace hwtally::cli
