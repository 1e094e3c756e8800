#include "daemon/jobs/spool.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>

#include "common/os/descriptor.hpp"
#include "common/os/files.hpp"
#include "common/os/job_names.hpp"
#include "common/os/spool_files.hpp"
#include "common/os/write_all.hpp"
#include "common/text/checksum.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "daemon/jobs/archive.hpp"
#include "daemon/jobs/spare_records.hpp"

namespace hwtally::daemon {
namespace {

// None if there is no such file; empty if it is no record.
std::optional<stored::SpooledJob> record_in_place(int folder, const std::string &name) {
    struct stat facts {};
    if (fstatat(folder, name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
    stored::SpooledJob job;
    const auto bytes = S_ISREG(facts.st_mode) ? read_file(name, 16 << 20, folder) : std::nullopt;
    if (!bytes || !job.ParseFromString(*bytes)) job.Clear();
    return job;
}

// Clocks can be set back, so the nodes count on together in a file of the job's folder. A record that comes
// late may be of an earlier run than the others there, and must go by its start.
std::uint64_t take_spool_order(int folder, const SpoolFile &file, std::uint64_t least) {
    least = std::max(least, file.job.first);
    if (!file.has_just_ended) return least;
    const Descriptor counter(openat(folder, ".order", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
    std::string text(20, '0');
    const bool is_read = pread(counter.get(), text.data(), text.size(), 0) == std::ssize(text);
    const std::uint64_t order = std::max(least, is_read ? parse_unsigned(text).value_or(0) + 1 : 0);
    text = formatted("{:020}", order);
    return pwrite(counter.get(), text.data(), text.size(), 0) == std::ssize(text) ? order : least;
}

// Makes it if it is missing. On failure errno says why.
Descriptor open_own_folder(int root, const std::string &name, struct stat &facts) {
    if (mkdirat(root, name.c_str(), 0755) != 0 && errno != EEXIST) return {};
    Descriptor folder(openat(root, name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    struct stat of_root {};
    if (!folder || fstat(folder.get(), &facts) != 0 || fstat(root, &of_root) != 0) return {};
    errno = EPERM;
    // A file server that squashes root gives the daemon's files to another user, whose spool it then is.
    if (facts.st_uid != geteuid() && facts.st_uid != of_root.st_uid) return {};
    // Whatever the umask. A group that the spool passes on stays; but a sandbox may forbid setting that bit.
    if ((facts.st_mode & 0755) != 0755 && fchmod(folder.get(), (facts.st_mode & S_ISGID) | 0755) != 0)
        return {};
    return folder;
}

// Tells the indexes which folder to read. Each log has one writer, as NFS can't append for several. Its first
// line tells it from an earlier log with its inode.
int add_to_log(int root, const SpoolFile &file) {
    constexpr off_t longest_log = 64 << 10;
    struct stat facts {};
    const Descriptor folder = open_own_folder(root, spool_logs, facts);
    if (!folder) return errno;
    const std::string name = spool_name(file.host);
    if (fstatat(folder.get(), name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) == 0 && facts.st_size > longest_log)
        renameat(folder.get(), name.c_str(), folder.get(), (name + "~").c_str());
    const Descriptor log(
        openat(folder.get(), name.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0644));
    if (!log || fstat(log.get(), &facts) != 0) return errno;
    if (facts.st_size == 0) fchmod(log.get(), 0644);
    // A line that a full disk has cut short must not spoil the next.
    const std::string lines =
        (facts.st_size == 0 ? formatted(".{}", unix_time_ns()) : "") + "\n" + spool_name(file.id) + "\n";
    return write_all(log.get(), lines) ? 0 : errno;
}

// Readers believe a file of the job's owner, and one of the spool's.
bool give_away(int root, int file, uid_t owner) {
    struct stat of_root {
    }, of_file{};
    if (fchown(file, owner, -1) == 0) return true;
    const bool is_believed =
        fstat(root, &of_root) == 0 && fstat(file, &of_file) == 0 && of_root.st_uid == of_file.st_uid;
    errno = EPERM;
    return is_believed;
}

// Gives 0 or an errno value. The file is whole before it has its name, and its owner's if that can be.
int write_spool_file(const std::string &spool, const SpoolFile &file) {
    const Descriptor root(open(spool.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (!root) return errno;
    struct stat facts {};
    const Descriptor folder = open_own_folder(root.get(), spool_name(file.id), facts);
    if (!folder) return errno;

    const std::string name = spool_name(file.host) + std::string(spool_suffix), draft = "." + name + ".new";
    const auto before = record_in_place(folder.get(), name);
    const bool is_same_run = before && before->started_unix_ns() == file.job.first;
    const stored::SpooledJob &old = before ? *before : stored::SpooledJob::default_instance();
    // After a restart, a store that had failed knows less of the job than the spool does.
    if (is_same_run && knows_less(file.record, old.elapsed_ns(), old.watched_ns() > 0)) return 0;
    stored::SpooledJob order;
    order.set_spool_order(take_spool_order(
        folder.get(), file, std::max(old.spool_order(), old.started_unix_ns()) + (is_same_run ? 0 : 1)));
    const std::string bytes = file.bytes + order.SerializeAsString();  // which adds the field
    const auto make_way = [&] {
        const std::string earlier =
            formatted("{}.{:08x}", name, checksum_of(std::to_string(old.started_unix_ns())));
        return !before || is_same_run ||
               renameat(folder.get(), name.c_str(), folder.get(), earlier.c_str()) == 0;
    };

    unlinkat(folder.get(), draft.c_str(), 0);
    const Descriptor out(openat(folder.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400));
    if (!out) return errno;
    errno = ENOSPC;
    if (::write(out.get(), bytes.data(), bytes.size()) == std::ssize(bytes) && fsync(out.get()) == 0 &&
        fchmod(out.get(), (facts.st_mode & S_ISGID) != 0 ? 0440 : 0400) == 0 &&
        give_away(root.get(), out.get(), file.uid) && make_way() &&
        renameat(folder.get(), draft.c_str(), folder.get(), name.c_str()) == 0)
        return add_to_log(root.get(), file);
    const int failure = errno;
    unlinkat(folder.get(), draft.c_str(), 0);
    return failure;
}

}  // namespace

std::optional<Error> check_spool_is_mounted(const std::string &folder, const std::string &store_path) {
    const std::string note = store_path.substr(0, store_path.rfind('/')) + "/spool-seen",
                      logs = formatted("{}/{}", folder, spool_logs);
    const bool was_seen = read_file(note) == folder;
    if (access(logs.c_str(), F_OK) != 0) {
        if (!was_seen || errno != ENOENT || access(folder.c_str(), F_OK) != 0) return std::nullopt;
        return Error(
            Fault::unavailable,
            formatted("the spool {} lacks its folder {}, as if it were not mounted", in_quotes(folder),
                      spool_logs),
            "mount it; if you have emptied it on purpose, make that folder again, with the spool's owner");
    }
    if (was_seen) return std::nullopt;
    const Descriptor file(open(note.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    if (file) write_all(file.get(), folder);
    return std::nullopt;
}

SpoolOutcome write_to_spool(const std::string &folder, const std::vector<SpoolFile> &files) {
    SpoolOutcome outcome;
    if (files.empty() && faccessat(AT_FDCWD, folder.c_str(), W_OK | X_OK, AT_EACCESS) != 0) {
        outcome.failure = Error(
            Fault::system, formatted("can't write to the spool {}: {}", in_quotes(folder), errno_text(errno)),
            "it must be mounted, and belong to the daemon's user as the file server sees it; the service "
            "needs the drop-in spool.conf");
    }
    for (const SpoolFile &file : files) {
        const int spare_failure = update_spare(folder, file.record, file.spare);
        const int file_failure = write_spool_file(folder, file);
        if (const int failure = file_failure != 0 ? file_failure : spare_failure; failure == 0) {
            outcome.written.push_back(file.job);
        } else {
            outcome.failure =
                Error(Fault::system,
                      formatted("can't write the record of job {} to {}: {}", in_quotes(file.id),
                                in_quotes(folder), errno_text(failure)),
                      "the spool and the job's folder must belong to the daemon's user, as the file "
                      "server sees it; it will try again");
        }
    }
    return outcome;
}

}  // namespace hwtally::daemon
