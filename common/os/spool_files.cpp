#include "common/os/spool_files.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "common/os/files.hpp"
#include "common/os/input_file.hpp"
#include "common/os/job_names.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally {
namespace {

constexpr std::size_t largest_spool_file = 16 << 20;

// A daemon that can't give its files away keeps them, and then owns the spool too.
void check_record_owner(const std::string &spool, uid_t of_file, uid_t of_job) {
    struct stat root {};
    if (of_file != of_job && (stat(spool.c_str(), &root) != 0 || root.st_uid != of_file))
        throw unusable_record("the file does not belong to the job's owner");
}

}  // namespace

SpoolFolderReport read_spool_folder(
    const std::string &spool, const std::string &folder,
    const std::function<void(const std::string &bytes, const OwnerCheck &)> &take) {
    const std::string path = spool + "/" + folder;
    auto names = list_folder(path);
    if (!names && (errno == ENOENT || errno == ENOTDIR)) return {};
    if (!names) {
        throw Error(Fault::system, formatted("can't read {}: {}", in_quotes(path), errno_text(errno)),
                    "check that the spool is mounted here, and that you may enter it");
    }
    const auto is_current = [](const std::string &name) { return name.ends_with(spool_suffix); };
    std::ranges::stable_partition(*names, is_current);
    SpoolFolderReport report;
    for (const std::string &name : *names) {
        if (!is_current(name) && !is_current(name.substr(0, name.rfind('.')))) continue;
        const std::string file = formatted("{}/{}", path, name);
        try {
            struct stat facts {};
            if (lstat(file.c_str(), &facts) != 0 || !S_ISREG(facts.st_mode))
                throw unusable_record("it is no plain file");
            const auto bytes = read_file(file, largest_spool_file);
            if (bytes) {
                take(*bytes, [&](uid_t owner) { check_record_owner(spool, facts.st_uid, owner); });
            } else if (errno == EACCES) {
                ++report.forbidden;
            } else {
                throw unusable_record(errno == EFBIG ? "it is larger than " + exact_size(largest_spool_file)
                                                     : errno_text(errno));
            }
        } catch (const Error &error) {
            (is_current(name) ? report.faults : report.earlier_faults)
                .push_back(formatted("{} is left out: {}", file, error.what()));
        }
    }
    return report;
}

}  // namespace hwtally
