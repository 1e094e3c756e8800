// The launcher's end of the memory in which marked programs keep their totals.
#pragma once

#include <string>
#include <vector>

#include "groups/evaluation.hpp"
#include "proto/marker_memory.h"

namespace hwtally::cli {

class MarkerMemory {
  public:
    MarkerMemory();
    MarkerMemory(const MarkerMemory &) = delete;
    ~MarkerMemory();

    const std::string &address() const { return address_; }
    // For the program that this process is about to exec: tells it where the memory is.
    static void prepare_program(const std::string &address);
    // Before the program runs. The socket is empty if perf_event is denied.
    void describe(const std::vector<CountedGroup> &groups, const std::string &socket, std::uint64_t token);
    void set_turn(std::size_t group);

    // A program can write anywhere in the memory, so the rest relies on the launcher's own copies.
    marker_shape shape() const { return trusted_.shape; }
    double ns_per_tick() const;
    // On the clock that all processes of the host share.
    std::uint64_t clock_ns(std::uint64_t ticks, double ns_per_tick) const;
    static std::size_t host_cpus();
    // How many the program was started with.
    std::size_t usable_cpus() const { return usable_cpus_; }
    const marker_header &header() const { return *header_; }
    // Null, and noted as damage, unless the bytes lie within the memory.
    template <typename Record>
    const Record *at(std::size_t offset, std::size_t size) const {
        const bool fits = offset >= sizeof(marker_header) && offset % alignof(Record) == 0 &&
                          offset + size <= MARKER_MEMORY_SIZE;
        if (!fits) note_damage();
        return fits ? reinterpret_cast<const Record *>(reinterpret_cast<const char *>(header_) + offset)
                    : nullptr;
    }
    // The records of a list, oldest first. Each has the offset of the previous one as its first field.
    std::vector<marker_offset> list(const marker_offset &latest, std::size_t record_size) const;
    void note_damage() const { is_damaged_ = true; }
    bool is_damaged() const;

  private:
    marker_offset append(const void *data, std::size_t size);

    marker_header *header_ = nullptr;
    marker_header trusted_{};
    std::string address_;
    std::size_t usable_cpus_;
    mutable bool is_damaged_ = false;
};

}  // namespace hwtally::cli
