// The groups and events that the daemon offers a caller by name.
#pragma once

#include <string>
#include <vector>

#include "daemon/planning/planner.hpp"
#include "groups/search_path.hpp"

namespace hwtally::daemon {

class Catalog {
  public:
    Catalog(const Planner &planner, const std::string &site_folder);

    const Planner &planner() const { return planner_; }
    void set_purpose(Purpose purpose) { planner_.set_purpose(std::move(purpose)); }

    GroupPlan examine(const GroupRequest &request, const Caller &caller) const;
    // The fullest first look that can be counted.
    GroupPlan overview(const Caller &caller) const;
    // Throws if nothing of the group can be counted, and names the groups that can.
    void require_countable(const GroupPlan &plan, const Caller &caller) const;

    std::vector<GroupPlan> groups(const Caller &caller) const;
    std::vector<Event> events(const std::string &pattern, const Caller &caller) const;
    std::vector<Ability> abilities(const Caller &caller) const;

  private:
    // name is a group's, or a list of events.
    GroupPlan find(const std::string &name, const Caller &caller) const;
    GroupPlan load(const std::string &path, const Caller &caller) const;
    std::string working_groups(const Caller &caller) const;
    std::optional<Error> cost_of_watchdog(const Caller &caller) const;

    Planner planner_;
    const Processor &processor_;
    SearchPath path_;
};

}  // namespace hwtally::daemon
