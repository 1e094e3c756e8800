// Reads the records that nodes have left in the spool.
#pragma once

#include "client/cli/measure/jobs/job_result.hpp"

namespace hwtally::cli {

// Empty if there is no system daemon, or it has none.
std::string spool_of_daemon();
// That of HWTALLY_SPOOL, of the daemon, or the default one.
std::string usual_spool();
bool daemon_has_spool(const std::string &spool);

struct SpooledJob {
    JobRecords records;  // one for each node
    Notes warnings;
};

// None if the spool has no record of that job that the user may read. earlier counts its runs back from
// the newest, which is 0.
std::optional<SpooledJob> read_spool(const std::string &spool, const std::string &id, std::size_t earlier);

}  // namespace hwtally::cli
