#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/error.hpp"
#include "daemon/policy/caller.hpp"
#include "daemon/threads/published.hpp"

namespace hwtally::daemon {

enum class Right { count_own, count_kernel_mode, count_whole_cpus, tune, administer, monitor, sample_own };

// As in the configuration, in the order of Right.
inline constexpr std::array<std::string_view, 7> right_names{
    "count_own_processes", "count_kernel_mode", "count_whole_cpus",    "tune",
    "administer",          "monitor",           "sample_own_processes"};

// Something that a caller may want to do, for doctor.
struct Ability {
    std::string name;
    std::optional<Error> obstacle;
};

// Those who have a right.
struct Holders {
    bool everyone = false;
    bool everyone_with_perf_event = false;  // while the kernel itself gives that to users
    std::set<uid_t> users;
    std::set<gid_t> groups;
    std::vector<std::string> names;  // for messages

    // A default group that the admin has not made has no members.
    static Holders default_group(const std::string &name);
    // Takes "everyone", "user:NAME" or "group:NAME"; a name may be a number. Throws if it is unknown.
    void add(const std::string &entry);
    bool include(const Caller &caller) const;
};

// Who may do what. Once it is set up, it may be replaced while other threads ask it.
class Policy {
  public:
    // The defaults of a system daemon.
    static Policy of_system();
    // A private daemon serves its own user alone, and leaves the limits to the kernel.
    static Policy of_private();

    // For setting it up.
    void set(Right right, Holders holders);
    void replace_with(const Policy &other) { holders_ = other.holders_; }
    bool allows(const Caller &caller, Right right) const;
    // The refusal, if the caller lacks the right. action is like "counting whole CPUs".
    std::optional<Error> refusal(const Caller &caller, Right right, std::string_view action) const;
    // Throws it.
    void require(const Caller &caller, Right right, std::string_view action) const {
        if (auto refused = refusal(caller, right, action)) throw Error(*refused);
    }
    // The user to whose own things the caller is confined, for lack of that right.
    std::optional<uid_t> only_own(const Caller &caller, Right for_all) const {
        return allows(caller, for_all) ? std::nullopt : std::optional(caller.uid);
    }

  private:
    Published<std::array<Holders, right_names.size()>> holders_;
};

}  // namespace hwtally::daemon
