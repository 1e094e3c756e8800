// Brings an index up to date with the spool: by the nodes' logs, and now and then by a look at every folder.
// All of it may hang with the file server.
#pragma once

#include <atomic>
#include <chrono>

#include "common/os/spool_files.hpp"
#include "daemon/index/job_index.hpp"
#include "daemon/policy/configuration.hpp"

namespace hwtally::daemon {

// Gives each record in a job's folder that can be believed, and the faults of the others. Throws Error.
SpoolFolderReport read_spooled_jobs(const std::string &spool, const std::string &folder,
                                    const std::function<void(v1::Job &)> &take);

// Not thread-safe. The calls throw Error.
class SpoolScan {
  public:
    // A private daemon's user may read only some records, which is no fault.
    SpoolScan(Store &index, JobSettings settings, bool is_private, std::atomic<std::uint64_t> &progress)
        : index_(index), settings_(std::move(settings)), is_private_(is_private), progress_(progress) {}

    // Takes in all that a question must wait for.
    void catch_up();
    // The look at every folder of a large spool, if it is due. It finds what nodes of 0.1.0 have written.
    void scan_if_due(const std::function<void()> &between_batches);

  private:
    struct Folder {
        std::string name;
        std::uint64_t changed_ns = 0;
        SpoolFolderReport report = {};
        std::vector<v1::Job> entries = {};
    };
    struct LastScan {
        std::chrono::seconds age;
        std::chrono::milliseconds length;
    };

    LastScan last_scan();
    void follow_logs();
    void scan(const std::function<void()> &between_batches);
    // Removes those that have not changed since expired_before_ns.
    void take_folders(const std::vector<std::string> &names, std::uint64_t expired_before_ns = 0);
    void read_folder(Folder &folder);
    void store_folders(std::vector<Folder> &folders);

    Store &index_;
    const JobSettings settings_;
    const bool is_private_;
    std::atomic<std::uint64_t> &progress_;
};

}  // namespace hwtally::daemon
