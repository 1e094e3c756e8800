#include "kernels/workloads/chase.hpp"

#include <bit>

namespace hwtally::kernels {
namespace {

// A permutation of the numbers of that many bits: each step can be undone. It needs no table, so unlike in a
// shuffle the stores that link the lines don't wait for one another.
std::uint64_t scrambled(std::uint64_t number, int bits) {
    const std::uint64_t mask = (std::uint64_t{1} << bits) - 1;
    for (const std::uint64_t odd : {0x9e3779b97f4a7c15U, 0xd1342543de82ef95U, 0xaf251af3b0f025b5U}) {
        number = (number * odd + (odd >> 32)) & mask;
        number ^= number >> (bits / 2 + 1);
    }
    return number;
}

// Links count places, spacing bytes apart, into one cycle in an order that no prefetcher can guess: each
// holds the address of the next. Returns the one that was written first.
void *link_at_random(std::byte *data, std::size_t count, std::size_t spacing) {
    const auto bits = static_cast<int>(std::bit_width(count - 1));
    void *first = nullptr;
    void **last = &first;
    for (std::uint64_t number = 0; number >> bits == 0; ++number) {
        const std::uint64_t index = scrambled(number, bits);
        if (index >= count) continue;
        *last = data + index * spacing;
        last = reinterpret_cast<void **>(data + index * spacing);
    }
    *last = first;
    return first;
}

void *follow_links(void *place, std::uint64_t steps) {
#pragma GCC unroll 8
    for (; steps > 0; --steps) place = *static_cast<void **>(place);
    return place;
}

}  // namespace

Chase::Chase(const Kernel &kernel, const Workgroup &group, Pages pages)
    : Workload(kernel, group, pages), positions_(threads()) {
    require_size(line_bytes * threads());
    work_.thread_elements = group.size_bytes / threads() / line_bytes;
    const std::size_t part_bytes = work_.thread_elements * line_bytes;
    work_.size_bytes = part_bytes * threads();
    work_.updates = steps_per_iteration * threads();
    work_.bytes = work_.updates * line_bytes;
    for (std::size_t thread = 0; thread < threads(); ++thread)
        parts_.push_back({0, thread, allocate_stream(0, part_bytes), part_bytes});
}

void Chase::initialise(std::size_t thread) {
    // In order first, so that the pages are given out as to any program.
    Workload::initialise(thread);
    positions_[thread] = link_at_random(parts_[thread].data, work_.thread_elements, line_bytes);
}

void Chase::run(std::size_t thread, std::uint64_t iterations) {
    positions_[thread] = follow_links(positions_[thread], iterations * steps_per_iteration);
}

}  // namespace hwtally::kernels
