#include "daemon/jobs/spare_records.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/os/job_names.hpp"
#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "daemon/systemd/journal.hpp"

namespace hwtally::daemon {
namespace {

constexpr std::size_t largest_spare = 256 << 20;

std::string spare_folder(const std::string &spool, const std::string &host) {
    return formatted("{}/.{}.unstored", spool, spool_name(host));
}

// Fails with EPERM if anyone else could have put a file there.
Descriptor open_spare_folder(const std::string &spool, const std::string &host) {
    Descriptor folder(
        open(spare_folder(spool, host).c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat facts {};
    if (!folder) return folder;
    if (fstat(folder.get(), &facts) != 0) return {};
    struct stat of_spool {};
    const bool is_own = facts.st_uid == geteuid() || (stat(spool.c_str(), &of_spool) == 0 &&
                                                      facts.st_uid == of_spool.st_uid);  // under root_squash
    if (is_own && (facts.st_mode & (S_IWGRP | S_IWOTH)) == 0) return folder;
    errno = EPERM;
    return {};
}

// None if it is damaged.
std::optional<JobRecord> record_of_spare(const std::string &bytes) {
    stored::Spare spare;
    JobRecord record;
    if (spare.ParseFromString(bytes) && spare.checksum() == checksum_of(spare.job() + spare.series()) &&
        record.job.ParseFromString(spare.job()) && record.series.ParseFromString(spare.series()))
        return record;
    return std::nullopt;
}

}  // namespace

// A job that was picked up from a store that was behind has the other's end within its gap.
bool knows_less(const stored::Job &job, std::uint64_t end_ns, bool is_real_end) {
    return job.elapsed_ns() < end_ns || std::ranges::any_of(job.gaps(), [&](const stored::Gap &gap) {
               return gap.cause() == "restart" && gap.start_ns() < end_ns && end_ns <= gap.end_ns() &&
                      (is_real_end || end_ns - gap.start_ns() > job.elapsed_ns() - gap.end_ns());
           });
}

std::string spare_bytes_of(const JobRow &row) {
    stored::Spare spare;
    spare.set_job(row.record);
    spare.set_series(row.series);
    spare.set_checksum(checksum_of(row.record + row.series));
    return spare.SerializeAsString();
}

int update_spare(const std::string &spool, const stored::Job &job, const std::string &bytes) {
    if (!bytes.empty() && mkdir(spare_folder(spool, job.host()).c_str(), 0700) != 0 && errno != EEXIST)
        return errno;
    const Descriptor folder = open_spare_folder(spool, job.host());
    if (!folder) return bytes.empty() ? 0 : errno;
    const std::string name = formatted("{:020}", job.started_unix_ns());
    const auto before = record_of_spare(read_file(name, largest_spare, folder.get()).value_or(""));
    if (before && knows_less(job, before->job)) return 0;
    if (bytes.empty()) {
        unlinkat(folder.get(), name.c_str(), 0);
        return 0;
    }
    const Descriptor out(
        openat(folder.get(), ".new", O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600));
    if (!out) return errno;
    errno = ENOSPC;
    const bool is_written = ::write(out.get(), bytes.data(), bytes.size()) == std::ssize(bytes) &&
                            fsync(out.get()) == 0 &&
                            renameat(folder.get(), ".new", folder.get(), name.c_str()) == 0;
    return is_written ? 0 : errno;
}

std::optional<std::vector<JobRecord>> read_spares(const std::string &spool, const std::string &host) {
    if (access(spool.c_str(), X_OK) != 0) return std::nullopt;
    std::vector<JobRecord> records;
    const Descriptor folder = open_spare_folder(spool, host);
    if (!folder) return errno == ENOENT || errno == EPERM ? std::optional(records) : std::nullopt;
    const auto names = list_folder(".", folder.get());
    if (!names) return std::nullopt;
    for (const std::string &name : *names) {
        if (name.starts_with('.')) continue;
        const auto bytes = read_file(name, largest_spare, folder.get());
        if (!bytes) return std::nullopt;
        if (auto record = record_of_spare(*bytes)) {
            records.push_back(std::move(*record));
        } else {
            journal(Priority::error, "job-lost",
                    formatted("{}/{} is damaged; remove it", spare_folder(spool, host), name));
        }
    }
    return records;
}

}  // namespace hwtally::daemon
