// The index of all nodes' jobs. Any daemon makes one when it is first asked; that with jobs.index keeps it up
// to date in between. Only a task in the background touches the spool, and a question waits a little for it.
#pragma once

#include "daemon/index/job_index.hpp"
#include "daemon/policy/configuration.hpp"
#include "daemon/threads/scheduler.hpp"

namespace hwtally::daemon {

// Thread-safe.
class SpoolIndex {
  public:
    // Its file lies beside the store's.
    SpoolIndex(const Store &store, const JobSettings &settings, bool is_private);

    // Calls the function unless the index is still catching up. Throws Error.
    void ask(const std::function<void(Database &)> &question, v1::JobIndexState &state);
    // Of the latest try to catch up.
    std::optional<Error> failure() const;

  private:
    struct Feed;

    void on_timer();

    const std::shared_ptr<Feed> feed_;  // outlives this object while the spool hangs
    Timer timer_{[this] { on_timer(); }};
};

// With a uid, only that user's. Gives up on a spool that hangs. Throws Error.
void read_from_spool(const std::string &spool, const std::string &id, std::optional<uid_t> uid,
                     v1::ReadSpoolResponse &response);

}  // namespace hwtally::daemon
