#include "daemon/threads/cpu_visitors.hpp"

#include <pthread.h>
#include <sched.h>

#include <array>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

namespace hwtally::daemon {
namespace {

// Enough for the most CPUs that Linux supports.
using CpuMask = std::array<cpu_set_t, 8192 / CPU_SETSIZE>;

}  // namespace

class CpuVisitors::Visitor {
  public:
    Visitor(CpuVisitors &all, int cpu) : all_(all), cpu_(cpu), thread_([this] { run(); }) {}
    Visitor(const Visitor &) = delete;

    ~Visitor() {
        set_free();
        is_ending_ = true;
        wakeup_.notify();
        thread_.join();
    }

    // Its affinity does not outlast a CPU that goes offline, or a new cpuset.
    void send(const std::function<void()> &task) {
        CpuMask mask{};
        CPU_SET_S(cpu_, sizeof mask, mask.data());
        if (!is_in_place_) pthread_setaffinity_np(thread_.native_handle(), sizeof mask, mask.data());
        task_ = &task;
        wakeup_.notify();
    }

    // To the CPU of the caller, who is about to wait.
    void set_free() {
        CpuMask mask{};
        CPU_SET_S(sched_getcpu(), sizeof mask, mask.data());
        pthread_setaffinity_np(thread_.native_handle(), sizeof mask, mask.data());
        is_in_place_ = false;
    }

  private:
    void run() {
        for (;;) {
            wakeup_.wait_until(Condition::Clock::time_point::max(),
                               [this] { return task_ != nullptr || is_ending_; });
            if (is_ending_) return;
            is_in_place_ = sched_getcpu() == cpu_;
            (*task_)();
            task_ = nullptr;
            if (--all_.pending_ == 0) all_.all_done_.notify();
        }
    }

    CpuVisitors &all_;
    const int cpu_;
    Condition wakeup_;
    std::atomic<const std::function<void()> *> task_ = nullptr;
    std::atomic<bool> is_in_place_ = false, is_ending_ = false;
    std::thread thread_;
};

CpuVisitors::CpuVisitors() = default;
CpuVisitors::~CpuVisitors() = default;

void CpuVisitors::visit(const Work &work) {
    constexpr std::chrono::milliseconds patience(20);  // some slices of the scheduler's
    std::erase_if(visitors_, [&](const auto &visitor) { return !work.contains(visitor.first); });
    CpuMask allowed{};
    sched_getaffinity(0, sizeof allowed, allowed.data());
    std::vector<const std::function<void()> *> own;
    std::vector<std::pair<Visitor *, const std::function<void()> *>> sent;
    for (const auto &[cpu, task] : work) {
        try {
            if (CPU_ISSET_S(cpu, sizeof allowed, allowed.data()) && cpu != sched_getcpu()) {
                if (!visitors_.contains(cpu)) visitors_.emplace(cpu, std::make_unique<Visitor>(*this, cpu));
                sent.emplace_back(visitors_.at(cpu).get(), &task);
                continue;
            }
        } catch (const std::system_error &) {  // NOLINT(bugprone-empty-catch): no further thread can be had
        }
        own.push_back(&task);
    }
    pending_ = sent.size();
    for (const auto &[visitor, task] : sent) visitor->send(*task);
    for (const auto *task : own) (*task)();
    while (!all_done_.wait_until(Condition::Clock::now() + patience, [&] { return pending_ == 0; })) {
        for (const auto &[visitor, task] : sent) visitor->set_free();
    }
}

}  // namespace hwtally::daemon
