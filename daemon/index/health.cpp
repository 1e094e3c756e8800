#include "daemon/index/health.hpp"

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/calibrations/last_check.hpp"
#include "daemon/messages/encode.hpp"

namespace hwtally::daemon {
namespace {

std::optional<Error> trouble_of_store(Store &store, const JobWriter &writer) {
    try {
        store.probe();
        return writer.store_failure();
    } catch (const Error &error) {
        return error;
    }
}

std::optional<Error> trouble_if(bool is_so, const std::string &cause, const char *remedy) {
    return is_so ? std::optional(Error(Fault::system, cause, remedy)) : std::nullopt;
}

}  // namespace

void tell_health(Store &store, Jobs &jobs, const SpoolIndex *index, v1::GetHealthResponse &health) {
    const auto add_part = [&](const char *name, const std::optional<Error> &trouble) {
        v1::Ability &part = *health.add_parts();
        part.set_name(name);
        if (trouble) encode(*trouble, *part.mutable_obstacle());
    };
    const auto failure = trouble_of_store(store, jobs.writer());
    const std::vector<std::string> damaged = store.damaged_files();
    health.set_store_is_up(!failure);
    health.set_damaged_databases(damaged.size());
    add_part("store", failure
                          ? failure
                          : trouble_if(!damaged.empty(),
                                       "a database was damaged, and may have lost records; it is kept as " +
                                           printable(joined(damaged, ", ")),
                                       "check the disk, recover what you need, and remove that file"));
    if (index != nullptr) {
        health.set_has_spool(true);
        health.set_spool_backlog(jobs.writer().spool_backlog());
        const auto stuck = jobs.writer().spool_failure();
        add_part("spool", stuck ? stuck->at(formatted("with a backlog of {}", health.spool_backlog()))
                                : index->failure());
    }
    health.set_jobs_with_failed_counters(jobs.count_failed());
    add_part("counters", trouble_if(health.jobs_with_failed_counters() > 0,
                                    formatted("they can't be opened for {} of the running jobs",
                                              health.jobs_with_failed_counters()),
                                    "'hwtally job show' and the daemon's log tell why"));
    add_last_check(store, health);
    if (health.checked_unix_ns() == 0) return;
    add_part(
        "calibrate check",
        trouble_if(!health.check_has_passed(),
                   health.check_performance() > 0 ? formatted("a figure had only {:.0f}% of its reference",
                                                              100 * health.check_performance())
                                                  : "the reference is of other hardware",
                   "run 'hwtally calibrate check' as an admin, which shows the figures"));
}

}  // namespace hwtally::daemon
