// What the kernel accounts to a job besides CPU time and memory, and to the node that it holds.
#pragma once

#include "common/os/files.hpp"
#include "daemon/jobs/cgroup.hpp"
#include "groups/job_tally.hpp"

namespace hwtally::daemon {

class AccountReader {
  public:
    // Adds what has been used since the last call, to each account that could be read then too. With
    // only_marks, it adds nothing: that is for a cgroup that is new to the record.
    void read(const Cgroup &cgroup, const FileRoots &roots, bool holds_node, std::uint64_t now_ns,
              stored::Accounts &accounts, bool only_marks = false);

  private:
    using Readings = std::array<std::optional<std::uint64_t>, account_count>;

    std::optional<std::uint64_t> oom_kills_on_v1(const std::string &folder);

    std::map<std::pair<std::string, ino_t>, std::uint64_t> v1_oom_kills_;  // also of cgroups that are gone
};

// The time in which the job had no cgroup, and so used nothing.
void add_absence(stored::Accounts &accounts, std::uint64_t now_ns);

}  // namespace hwtally::daemon
