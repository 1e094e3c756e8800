// Decides how a group is counted for a caller: what each event is, whether it may and can be counted, and
// which events share a kernel group.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/planning/probe.hpp"
#include "daemon/planning/recipes.hpp"
#include "daemon/policy/job_table.hpp"
#include "daemon/policy/rights.hpp"
#include "daemon/sources/plan.hpp"

namespace hwtally::daemon {

class Planner {
  public:
    Planner(const Processor &processor, const Policy &policy, const JobTable &jobs, Probe &probe)
        : processor_(processor), node_(processor.node), policy_(policy), jobs_(jobs), probe_(probe) {}

    const Processor &processor() const { return processor_; }
    void set_purpose(Purpose purpose) { purpose_ = std::move(purpose); }
    // Throws for a name that is unknown or malformed.
    Event examine_event(const std::string &name, const Caller &caller) const;
    // Both fill in all but the kernel groups.
    GroupPlan examine_group(Group group, const Caller &caller) const;
    GroupPlan examine_file(const std::string &path, std::string_view text, const Caller &caller) const;
    // Fills in those. Side figures that would cost the group's subject its coverage get an obstacle.
    void pack(GroupPlan &plan) const;
    // What a job lets its owner count somewhere, it may not on a session's CPUs. Without any, shared events
    // are kept to the sockets of the target's job.
    void confine(GroupPlan &plan, const Caller &caller, const std::vector<int> &cpus,
                 const std::vector<int> &cpus_of_job) const;
    // Without CPUs: whether there are any that the caller can count.
    std::optional<Error> obstacle_to_whole_cpus(const Caller &caller,
                                                const std::vector<int> &cpus = {}) const;
    std::optional<Error> refusal_of_whole_cpus(const Caller &caller, std::vector<int> cpus) const;
    // cpus are those of a session, empty for all; null asks whether the event can be counted on some.
    std::optional<Error> obstacle_in_policy(const Event &event, const Caller &caller,
                                            const std::vector<int> *cpus = nullptr) const;

  private:
    // Unless the caller has the right count_whole_cpus, or jobs that hold those CPUs.
    std::optional<Error> refusal_to_see(const Caller &caller, const std::vector<int> &cpus,
                                        std::string_view action) const;
    std::optional<Error> refusal_of_shared(const Event &event, const Caller &caller,
                                           const std::vector<int> *cpus) const;
    std::optional<Error> refusal_of_siblings(const Caller &caller, const std::vector<int> *cpus) const;
    std::optional<Error> obstacle_in_kernel(Event &event) const;
    std::optional<Error> obstacle_to_group(const Group &group, const std::vector<Event> &events) const;
    Event examine_recipe_event(const std::string &name, const Caller &caller) const;
    Drawback drawback_of(const std::string &name, const Caller &caller) const;
    bool holds(Recipe::When condition) const;
    void add_leaders(Group &group, std::vector<Event> &events, const Caller &caller) const;

    const Processor &processor_;
    const Node &node_;
    const Policy &policy_;
    const JobTable &jobs_;
    Probe &probe_;
    Purpose purpose_;
};

// Throws if a reading of these groups, with a row for so many CPUs, would be too large.
void check_reading_size(const std::vector<GroupPlan> &plans, std::size_t cpus);

}  // namespace hwtally::daemon
