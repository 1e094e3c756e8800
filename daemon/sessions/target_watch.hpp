// The kernel takes the counters off a process that gains privileges by exec, and tells nobody.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "daemon/policy/process.hpp"
#include "groups/note.hpp"

namespace hwtally::daemon {

// Looks for signs of that in a session's target and its children. It can until the target has been reaped.
class TargetWatch {
  public:
    struct Look {
        bool has_other_privileges = false;
        // Since the start, with that of the older descendants, and of all that were waited for.
        std::uint64_t cpu_ns = 0, system_ns = 0;
    };

    TargetWatch(Process process, std::vector<Process> older_descendants);

    // Once the counters are on.
    void start();
    Look look() const;
    // Given the CPU time that the counters had seen a moment after the look.
    void judge(const Look &look, std::uint64_t counted_cpu_ns);
    // For the user. It stays, since a target that has been reaped can no longer be asked.
    std::optional<Note> note() const;
    std::uint64_t unseen_ns() const { return unseen_ns_; }

  private:
    std::optional<Look> accounts() const;
    std::uint64_t most_ns_in_switches() const;

    Process process_;
    std::vector<Process> older_descendants_;  // parents first
    std::string ids_;
    std::optional<uid_t> owner_;
    std::optional<Look> first_;
    bool had_other_privileges_ = false;
    std::uint64_t unseen_ns_ = 0;  // 0 until it has once been much
};

}  // namespace hwtally::daemon
