#pragma once

#include <memory>
#include <vector>

#include "daemon/events/cpu_library.hpp"
#include "daemon/planning/catalog.hpp"
#include "daemon/policy/configuration.hpp"
#include "daemon/sessions/session.hpp"

namespace hwtally::daemon {

struct SessionRequest {
    Scope scope;
    pid_t pid = 0;
    std::vector<GroupRequest> groups;
    Periods periods;  // 0 for the default
    bool serves_markers = false;
    Delivery delivery;
    std::optional<ProfileRequest> profile;
    bool yields = false;
};

// All of counting on one node, for the RPC layer to call. Thread-safe.
class Engine {
  public:
    static constexpr std::size_t most_groups = 64;

    Engine(PerfEvent &perf, const Node &node, const Configuration &configuration, Quotas &quotas);

    const Node &node() const { return node_; }
    const Configuration &configuration() const { return configuration_; }
    Quotas &quotas() const { return quotas_; }
    SourceContext sources() const { return {perf_, shared_, jobs_}; }
    JobTable &jobs() const { return jobs_; }
    // Owns the running jobs and the claims.
    TaskThread &jobs_thread() const { return jobs_thread_; }
    Claims &claims() const { return claims_; }
    // Of a type of CPU that need not be this node's; of this node if the name is empty.
    Catalog catalog_of(const std::string &arch) const;
    std::optional<Error> refusal_to_sample(const Caller &caller) const {
        return configuration_.policy.refusal(caller, Right::sample_own, "a profile");
    }
    const Processor &processor() const { return cpus_.here(); }
    // Ready to be opened, for a process of our PID namespace. With no groups, the overview.
    std::vector<GroupPlan> plan_groups(const std::vector<GroupRequest> &groups, const Caller &caller,
                                       const Purpose &purpose = {}, pid_t pid = 0) const;
    // The same events for a job, of which only the names and obstacles are known.
    GroupPlan plan_again(const GroupPlan &earlier) const;
    std::shared_ptr<Session> open_session(const SessionRequest &request, const Caller &caller) const;
    // Of a session that has stopped: who held counters that it lacked, unless it was told when it opened.
    std::optional<std::string> note_on_shortage(const Session &session, const Reading &reading) const;
    // Why the caller could not open that session now, if it has lost a right.
    std::optional<Error> objection_to(const Session &session, const Caller &caller) const;

  private:
    std::shared_ptr<const MarkerPlans> plan_markers(std::vector<GroupPlan> plans, const Scope &scope,
                                                    const Caller &caller) const;
    Periods checked_periods(Periods periods) const;
    ProfileRequest checked_profile(const SessionRequest &request, const Caller &caller) const;

    PerfEvent &perf_;
    const Node &node_;
    const Configuration &configuration_;
    Quotas &quotas_;
    mutable Probe probe_;
    mutable SharedCounters shared_;
    mutable JobTable jobs_;
    mutable TaskThread jobs_thread_;
    mutable Claims claims_{jobs_thread_};
    CpuLibrary cpus_;
    Planner planner_;
    Catalog catalog_;
};

}  // namespace hwtally::daemon
