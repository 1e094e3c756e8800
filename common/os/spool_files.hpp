// The files of the spool: SPOOL/JOB/NODE.job for each record, and SPOOL/.log/NODE, in which a node lists the
// jobs' folders as it writes to them.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include "common/error.hpp"

namespace hwtally {

inline constexpr const char *spool_logs = ".log";

struct SpoolFolderReport {
    std::size_t forbidden = 0;  // files that the caller may not open
    // Files that are no good records, each with its path and cause; those of earlier runs come apart.
    std::vector<std::string> faults, earlier_faults;
};

// Whether a record with that owner may be believed, by whom its file belongs to.
using OwnerCheck = std::function<void(uid_t owner)>;

// Hands the bytes of each record in a job's folder to take, which checks its owner, and throws Error for a
// bad one. The current files come first. Throws if the folder is there and can't be read.
SpoolFolderReport read_spool_folder(
    const std::string &spool, const std::string &folder,
    const std::function<void(const std::string &bytes, const OwnerCheck &)> &take);

inline Error unusable_record(const std::string &why) {
    return {Fault::invalid, why, "ask on that node, or have an admin look at the file"};
}

}  // namespace hwtally
