// Writes the records of ended jobs to a shared folder. A file server may hang for ever, so only a task in
// the background touches that folder, and nobody waits for it.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "daemon/jobs/stored_job.pb.h"
#include "daemon/store/job_rows.hpp"

namespace hwtally::daemon {

struct SpoolFile {
    JobLifetime job;
    std::string id;
    std::string host;
    uid_t uid;
    std::string bytes;
    bool has_just_ended = false;  // and so is of the newest run that the spool has seen
    stored::Job record;           // of which the bytes were made
    std::string spare;            // empty if the store has it
};

struct SpoolOutcome {
    std::vector<JobLifetime> written;
    std::optional<Error> failure;  // of any of the others
};

// A spool that is not mounted is an empty folder. So a node notes, beside its store, that it has seen logs
// there. Gives an error if they are gone.
std::optional<Error> check_spool_is_mounted(const std::string &folder, const std::string &store_path);
// Without files, it tells whether it could write.
SpoolOutcome write_to_spool(const std::string &folder, const std::vector<SpoolFile> &files);

}  // namespace hwtally::daemon
