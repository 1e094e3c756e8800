#include "kernels/team.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

#include "common/error.hpp"
#include "common/text/format.hpp"

extern "C" {
#include "common/topology/cpu_list.h"
}

namespace hwtally::kernels {

struct Team::Threads {
    std::mutex mutex;
    std::condition_variable started, finished;
    const Task *task = nullptr;  // null ends the threads
    std::size_t round = 0;
    std::size_t busy = 0;
    std::exception_ptr failure;
    std::vector<std::thread> all;

    void start(const Task *next) {
        {
            const std::lock_guard lock(mutex);
            task = next;
            busy = all.size();
            ++round;
        }
        started.notify_all();
    }

    void serve(std::size_t thread) {
        std::unique_lock lock(mutex);
        for (std::size_t done = 0;; ++done) {
            started.wait(lock, [&] { return round > done; });
            if (task == nullptr) return;
            lock.unlock();
            std::exception_ptr thrown;
            try {
                (*task)(thread);
            } catch (...) {
                thrown = std::current_exception();
            }
            lock.lock();
            if (!failure) failure = thrown;
            if (--busy == 0) finished.notify_one();
        }
    }

    ~Threads() {
        start(nullptr);
        for (auto &thread : all) thread.join();
    }
};

Team::Team(const std::vector<int> &cpus) : threads_(std::make_unique<Threads>()), numa_nodes_(cpus.size()) {
    try {
        for (std::size_t thread = 0; thread < cpus.size(); ++thread)
            threads_->all.emplace_back(&Threads::serve, threads_.get(), thread);
    } catch (const std::system_error &error) {
        throw Error(Fault::exhausted, formatted("can't start {} threads: {}", cpus.size(), error.what()),
                    "use fewer, or raise the limits on processes and memory ('ulimit -a' shows them)");
    }
    run([&](std::size_t thread) {
        if (const int status = cpu_list_set_affinity({&cpus[thread], 1}); status < 0) {
            throw Error(Fault::denied,
                        formatted("can't pin a thread to CPU {}: {}", cpus[thread], errno_text(-status)),
                        "choose CPUs that 'hwtally bench -p' lists");
        }
        unsigned numa_node = 0;
        syscall(SYS_getcpu, nullptr, &numa_node, nullptr);
        numa_nodes_[thread] = static_cast<int>(numa_node);
    });
}

Team::~Team() = default;

void Team::run(const Task &task, const std::function<void()> &on_wait) {
    threads_->start(&task);
    std::unique_lock lock(threads_->mutex);
    const auto all_done = [this] { return threads_->busy == 0; };
    while (on_wait && !threads_->finished.wait_for(lock, std::chrono::milliseconds(250), all_done)) on_wait();
    threads_->finished.wait(lock, all_done);
    if (threads_->failure) std::rethrow_exception(std::exchange(threads_->failure, nullptr));
}

}  // namespace hwtally::kernels
