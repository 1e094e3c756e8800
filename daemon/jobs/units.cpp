#include "daemon/jobs/units.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "common/text/text.hpp"
#include "daemon/jobs/unit_run.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::string_view unit_source = "unit ";

std::string start_in(const UnitRun &run, uid_t owner, v1::StartJobRequest request, Jobs &jobs) {
    if (request.id().empty()) request.set_id(run.name);
    request.set_uid(owner);
    request.set_cgroup(run.cgroup);
    jobs.start(request, std::string(unit_source) + run.name);
    return request.id();
}

}  // namespace

std::string start_job_in_unit(const v1::StartJobRequest &request, Jobs &jobs) {
    const std::string &unit = request.unit();
    constexpr std::size_t longest_name = 255;
    const auto is_allowed = [](unsigned char c) {
        return c < 128 && (std::isalnum(c) != 0 || contains(":-_.\\@", std::string(1, static_cast<char>(c))));
    };
    if (unit.empty() || unit.size() > longest_name || !std::ranges::all_of(unit, is_allowed))
        throw Error(Fault::invalid, in_quotes(unit) + " is no unit's name", "see 'systemctl list-units'");
    const std::string name = is_service_or_scope(unit) ? unit : unit + ".service";
    const auto run = run_of_unit(Bus(), name);
    if (!run || !(run->uid || request.has_uid())) {
        throw Error(Fault::not_found, "no service or scope " + in_quotes(name) + " is running",
                    "start it first; for a slice or a user's own unit, give its cgroup instead");
    }
    return start_in(*run, request.has_uid() ? request.uid() : run->uid.value(), request, jobs);
}

void UnitFollower::subscribe() {
    const auto on_signal = [](sd_bus_message *signal, void *follower, sd_bus_error *) {
        static_cast<UnitFollower *>(follower)->note_signal(signal);
        return 0;
    };
    bus_result(SD(bus_add_match)(bus_.get(), nullptr,
                                 "type='signal',sender='org.freedesktop.systemd1',member='PropertiesChanged',"
                                 "path_namespace='/org/freedesktop/systemd1/unit',"
                                 "arg0='org.freedesktop.systemd1.Unit'",
                                 on_signal, this));
    bus_.call(manager_method("Subscribe"));
    // What has happened while nobody listened.
    for (const JobInfo &job : table_.running()) {
        if (job.source.starts_with(unit_source)) changed_.insert(job.source.substr(unit_source.size()));
    }
    if (patterns_.empty()) return;
    for (std::string &unit : loaded_units(bus_)) changed_.insert(std::move(unit));
}

void UnitFollower::note_signal(sd_bus_message *signal) {
    const char *path = SD(bus_message_get_path)(signal);
    char *unit = nullptr;
    if (SD(bus_path_decode)(path, "/org/freedesktop/systemd1/unit", &unit) > 0) changed_.emplace(unit);
    std::free(unit);
}

bool UnitFollower::matches(const std::string &unit) const {
    return is_service_or_scope(unit) && std::ranges::any_of(patterns_, [&](const std::string &pattern) {
               return fnmatch(pattern.c_str(), unit.c_str(), FNM_NOESCAPE) == 0;
           });
}

// A signal only says where to look: by the time that it is read, the unit may have moved on.
void UnitFollower::follow(const std::string &unit) {
    auto its_jobs = table_.running();
    std::erase_if(its_jobs,
                  [&](const JobInfo &job) { return job.source != std::string(unit_source) + unit; });
    if (its_jobs.empty() && !matches(unit)) return;

    const auto run = run_of_unit(bus_, unit);
    const auto known = invocations_.find(unit);
    if (!run || (known != invocations_.end() && known->second != run->invocation)) {
        for (const JobInfo &job : its_jobs) jobs_.stop(job.id, "its unit has ended");
        its_jobs.clear();
        invocations_.erase(unit);
    }
    if (!run || !run->uid || !matches(unit) || !invocations_.emplace(unit, run->invocation).second) return;
    // Nobody has given it its CPUs, so it gives its user no rights.
    v1::StartJobRequest request;
    request.set_if_absent(true);
    request.set_without_rights(true);
    if (its_jobs.empty()) start_in(*run, *run->uid, request, jobs_);
}

bool UnitFollower::catch_up() {
    const auto units = std::exchange(changed_, {});
    for (const std::string &unit : units) {
        try {
            follow(unit);
        } catch (const Error &error) {
            journal(Priority::warning, "unit-not-followed", error.at(unit), {{"UNIT", unit}});
        }
    }
    return !units.empty();
}

}  // namespace hwtally::daemon
