// Reads the records that the kernel writes into a profile's rings; proto/samples.h has their format.
#pragma once

#include <linux/perf_event.h>

#include <functional>
#include <span>
#include <vector>

#include "client/cli/measure/symbols/object_file.hpp"

namespace hwtally::cli {

struct Record {
    enum class Kind : std::uint8_t {
        sample,
        map,
        name,
        exec,
        fork,
        exit,
        switch_in,
        switch_out,
        lost,
        throttle
    };

    Kind kind = Kind::sample;
    std::uint32_t ring = 0;
    pid_t pid = 0, tid = 0;
    std::uint64_t time_ns = 0;
    std::uint64_t sampler = 0;  // the id of a sample's event
    std::uint64_t amount = 0;  // a sample's period, a mapping's size, lost records, or the thread that forked
    Registers registers = {};  // of a mapping, just its address
    std::uint64_t file_offset = 0, device = 0, inode = 0, generation = 0;
    std::string bytes = {};  // a stack, a file's path or a thread's name
};

// Each ring is in the order of time, but a sample in one may rest on a mapping in another.
class Rings {
  public:
    using Sink = std::function<void(const Record &)>;

    // The data's size must be a power of two. Both must outlast this.
    void add(perf_event_mmap_page &control, std::span<const char> data) {
        rings_.push_back({&control, data});
    }
    // Passes on the records in the order of time, and frees their room first. Unless it is the last time, it
    // keeps those back that a record which is still being written might have to precede.
    void drain(const Sink &sink, bool is_last = false);

  private:
    struct Ring {
        perf_event_mmap_page *control;
        std::span<const char> data;
    };

    void read(std::uint32_t ring);

    std::vector<Ring> rings_;
    std::vector<Record> pending_;
    std::string joined_;  // a record that wraps around the end
};

}  // namespace hwtally::cli
