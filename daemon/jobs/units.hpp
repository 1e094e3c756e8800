// systemd's services and scopes as jobs.
#pragma once

#include <map>
#include <set>

#include "daemon/jobs/jobs.hpp"

struct sd_bus_message;

namespace hwtally::daemon {

class Bus;

// Starts it in the cgroup of a running unit, with its user and name unless the request has an owner or an id,
// and gives the id. A name without a suffix is a service's. Throws Error.
std::string start_job_in_unit(const v1::StartJobRequest &request, Jobs &jobs);

// Starts a job for each unit that matches a pattern, and ends the job of any unit with it.
class UnitFollower {
  public:
    // The bus must not be used once this object has gone.
    UnitFollower(const Bus &bus, Jobs &jobs, const Engine &engine)
        : bus_(bus), jobs_(jobs), table_(engine.jobs()), patterns_(engine.configuration().jobs.units) {}
    UnitFollower(const UnitFollower &) = delete;

    // Throws Error; Fault::not_found where systemd is not on the bus.
    void subscribe();
    // Looks at the units of which signals have told. Returns whether there were any.
    bool catch_up();

  private:
    void note_signal(sd_bus_message *signal);
    bool matches(const std::string &unit) const;
    void follow(const std::string &unit);

    const Bus &bus_;
    Jobs &jobs_;
    const JobTable &table_;
    const std::vector<std::string> &patterns_;
    std::set<std::string> changed_;
    // The run of each matching unit that has had its job, so that a job which an admin stops stays stopped.
    std::map<std::string, std::string> invocations_;
};

}  // namespace hwtally::daemon
