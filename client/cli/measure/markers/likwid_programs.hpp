// Makes a program that uses LIKWID's library report its regions to hwtally.
#pragma once

#include <string>

#include "client/cli/measure/counting/meter.hpp"

namespace hwtally::cli {

class LikwidStandIn {
  public:
    // cpus are those that the program is given, if any.
    LikwidStandIn(const std::vector<GroupChoice> &groups, const std::vector<int> &cpus);
    LikwidStandIn(const LikwidStandIn &) = delete;
    ~LikwidStandIn();

    // In the process that is about to exec it, after any other change to LD_PRELOAD.
    void apply() const;

  private:
    std::string groups_, cpus_;
    std::string marker_file_;  // which the program may make; empty if the user has named one
};

}  // namespace hwtally::cli
