// A kernel's data for one group of threads, and the way that they work on it.
#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/buffer.hpp"
#include "kernels/kernel.hpp"

namespace hwtally::kernels {

struct StreamPlace {
    std::optional<int> numa_node;  // without one, each part is where the thread that works on it runs
    std::size_t offset_bytes = 0;  // from the start of a page
};

struct Workgroup {
    std::vector<int> cpus;
    std::uint64_t size_bytes = 0;      // of all streams and threads
    std::vector<StreamPlace> streams;  // one for each stream; if empty, the runner chooses
    std::uint64_t cache_bytes = 0;     // of the cache that the threads share, for blocking; 0 if unknown
};

// What all threads of a workgroup do in one iteration.
struct Work {
    std::uint64_t size_bytes = 0;  // as really used
    std::uint64_t updates = 0;
    std::uint64_t bytes = 0;
    std::uint64_t thread_elements = 0;  // of one stream; 0 for a grid
    std::vector<std::size_t> shape;     // a grid's inner points, the contiguous dimension first
    std::size_t time_steps = 1;
};

// The piece of a stream that one thread touches first.
struct Part {
    std::size_t stream;
    std::size_t thread;
    std::byte *data;
    std::size_t bytes;
};

class Workload {
  public:
    Workload(const Workload &) = delete;
    virtual ~Workload() = default;

    // Each thread of the workgroup calls these for itself: the first once, and the second along with the
    // others.
    virtual void initialise(std::size_t thread);
    virtual void run(std::size_t thread, std::uint64_t iterations) = 0;

    const Workgroup &group() const { return group_; }
    const Work &work() const { return work_; }
    const std::vector<Part> &parts() const { return parts_; }

  protected:
    Workload(Kernel kernel, Workgroup group, Pages pages);

    std::size_t threads() const { return group_.cpus.size(); }
    // Where a thread's share of count things begins; the next thread's is where it ends.
    std::size_t share(std::size_t count, std::size_t thread) const { return count * thread / threads(); }
    std::byte *allocate(std::size_t bytes) { return buffers_.emplace_back(bytes, pages_).data(); }
    // Also puts it on the stream's node.
    std::byte *allocate_stream(std::size_t stream, std::size_t bytes);
    void require_size(std::uint64_t least_bytes) const;

    Kernel kernel_;
    Workgroup group_;
    Pages pages_;
    Work work_;
    std::vector<Part> parts_;

  private:
    std::deque<Buffer> buffers_;
};

// Allocates, but touches nothing. Throws if the workgroup does not suit the kernel.
std::unique_ptr<Workload> make_workload(const Kernel &kernel, const Workgroup &group, Pages pages);

}  // namespace hwtally::kernels
