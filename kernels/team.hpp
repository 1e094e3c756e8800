// Pinned threads that work in step.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/cpu.hpp"

namespace hwtally::kernels {

// For threads that have a CPU each.
class SpinBarrier {
  public:
    explicit SpinBarrier(std::size_t threads) : threads_(threads) {}

    void wait() {
        const std::size_t round = round_.load(std::memory_order_relaxed);
        if (arrived_.fetch_add(1, std::memory_order_acq_rel) + 1 == threads_) {
            arrived_.store(0, std::memory_order_relaxed);
            round_.store(round + 1, std::memory_order_release);
        }
        while (round_.load(std::memory_order_acquire) == round) relax();
    }

  private:
    std::size_t threads_;
    // Apart, so that an arrival does not disturb those who wait.
    alignas(128) std::atomic<std::size_t> arrived_ = 0;
    alignas(128) std::atomic<std::size_t> round_ = 0;
};

// A thread on each of some CPUs. They sleep between tasks.
class Team {
  public:
    using Task = std::function<void(std::size_t thread)>;

    // Throws if a thread can't be started or pinned.
    explicit Team(const std::vector<int> &cpus);
    Team(const Team &) = delete;
    ~Team();

    std::size_t size() const { return numa_nodes_.size(); }
    // The NUMA node of a thread's CPU.
    int numa_node(std::size_t thread) const { return numa_nodes_[thread]; }

    // Has every thread do the task, and throws what one of them threw. The caller sleeps meanwhile, but wakes
    // four times a second for on_wait, if there is one.
    void run(const Task &task, const std::function<void()> &on_wait = {});

  private:
    struct Threads;

    std::unique_ptr<Threads> threads_;
    std::vector<int> numa_nodes_;
};

}  // namespace hwtally::kernels
