// Does a piece of work on each of several CPUs, all at once. The kernel interrupts a CPU for every call on
// one of its counters from elsewhere; a thread that runs there disturbs it once for all of them.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "daemon/threads/condition.hpp"

namespace hwtally::daemon {

// Not thread-safe. It keeps a sleeping thread for each CPU of the latest call.
class CpuVisitors {
  public:
    using Work = std::map<int, std::function<void()>>;

    CpuVisitors();
    ~CpuVisitors();

    // Returns when all is done; the work must not throw. Where the daemon may not run, or does not get the
    // CPU soon, as beside a real-time job, it is done elsewhere.
    void visit(const Work &work);

  private:
    class Visitor;

    // No lock, which a visitor could hold when it loses its CPU.
    Condition all_done_;
    std::atomic<std::size_t> pending_ = 0;
    std::map<int, std::unique_ptr<Visitor>> visitors_;
};

}  // namespace hwtally::daemon
