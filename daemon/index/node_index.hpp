// The index of this node's own jobs. It is brought up to date from the store whenever it is asked.
#pragma once

#include "daemon/index/job_index.hpp"
#include "daemon/jobs/jobs.hpp"

namespace hwtally::daemon {

// Thread-safe.
class NodeIndex {
  public:
    NodeIndex(Store &store, const Node &node, const JobSettings &settings)
        : store_(store), node_(node), settings_(settings) {}

    // Calls the function unless the index is still catching up. Throws Error.
    void ask(Jobs &jobs, std::optional<uid_t> uid, const std::function<void(Database &)> &question,
             v1::JobIndexState &state);

  private:
    bool catch_up();
    v1::Job entry_of(const JobReport &report);

    Store &store_;
    const Node &node_;
    const JobSettings &settings_;
    Store index_ = Store::beside(store_, "node-index", index_migrations());
    std::atomic<std::uint64_t> progress_ = 0;
};

}  // namespace hwtally::daemon
