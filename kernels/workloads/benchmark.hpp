// Runs a kernel on workgroups of pinned threads, and times it.
#pragma once

#include <atomic>
#include <functional>
#include <map>

#include "common/error.hpp"
#include "kernels/team.hpp"
#include "kernels/workloads/workload.hpp"

namespace hwtally::kernels {

struct Schedule {
    double seconds = 1;                        // of all repetitions together, at least
    std::optional<std::uint64_t> iterations;   // per thread and repetition; else chosen to suit
    std::optional<std::uint64_t> repetitions;  // else as many as fill the time, and three at least
    double repetition_seconds = 0.02;          // what to aim at, if neither is given
    const std::atomic<bool> *stop = nullptr;   // ends the run after the repetition in progress
    // For counters: called just before and after the timed part, while the threads sleep. With them, that
    // part holds nothing but the kernel, and the core clock is measured before it.
    std::function<void()> before_timing, after_timing;
    std::function<void(double share_done)> on_progress;
};

// From the first thread's start to the last one's end.
struct Repetition {
    double seconds;
    double core_hz;  // the mean of the threads, right afterwards; 0 unless each could be measured
    std::vector<double> workgroup_seconds;
    double longest_thread_seconds = 0;  // from its own start, so without the wait for one that was held up
    bool was_interrupted = false;       // a thread was off its CPU
};

struct Measurement {
    std::uint64_t iterations = 0;
    std::vector<Repetition> repetitions;  // in order; one at least
    double tick_hz = 0;                   // of read_ticks()
    double time_lost = 0;  // the greatest share of the timed part for which a thread was off its CPU
    bool partial = false;
    // Other work took the CPUs, so the figures below are of the repetitions that it left alone.
    bool skips_interrupted = false;

    std::vector<const Repetition *> counted() const;
    // 0 is the fastest repetition, and 1 the slowest.
    const Repetition &quantile(double share) const;
    const Repetition &median() const { return quantile(0.5); }
    // The range of the middle half of the repetitions' rates, over the median.
    double spread() const;
    // The median of those that are known; 0 if none is.
    double core_hz() const;
};

// Where the pages of a workgroup's stream were found, in a sample.
struct StreamPlacement {
    std::map<int, std::size_t> pages_by_numa_node;
    double share_as_intended = 0;
};

class Benchmark {
  public:
    // Checks that the CPU runs the kernel and that there is memory; pins threads; has each touch its own
    // data.
    Benchmark(const Kernel &kernel, const std::vector<Workgroup> &groups, Pages pages = Pages::usual,
              const std::function<void()> &on_wait = {});

    Measurement measure(const Schedule &schedule);
    // Times exactly that many iterations, once.
    Repetition run(std::uint64_t iterations);
    void on_each_thread(const Team::Task &task);

    const Kernel &kernel() const { return kernel_; }
    const std::vector<std::unique_ptr<Workload>> &workloads() const { return workloads_; }
    // Of one iteration, summed over the workgroups: size_bytes, updates and bytes.
    Work work() const;
    // Of a repetition, summed over the threads.
    Cost cost(std::uint64_t iterations) const;
    // None if the kernel does not tell; errno then says why.
    std::optional<StreamPlacement> placement(std::size_t group, std::size_t stream) const;
    // Of the data; none if the kernel does not tell.
    std::optional<double> huge_page_share() const { return huge_page_share_; }

  private:
    struct Member {
        std::size_t group;
        std::size_t thread;  // within the group
    };

    Measurement repeat(std::uint64_t iterations, bool measures_clock,
                       const std::function<bool(const Repetition &)> &wants_more,
                       const std::function<void()> &on_wait = {});
    Measurement warm_up(double repetition_seconds);

    Kernel kernel_;
    std::vector<std::unique_ptr<Workload>> workloads_;
    std::vector<Member> members_;
    std::optional<Team> team_;
    std::optional<double> huge_page_share_;
};

// Thrown by Benchmark's constructor for a workgroup that does not suit the kernel.
struct UnsuitableWorkgroup : Error {
    UnsuitableWorkgroup(const Error &error, std::size_t which) : Error(error), index(which) {}
    std::size_t index;
};

}  // namespace hwtally::kernels
