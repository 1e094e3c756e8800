#include "kernels/workloads/streams.hpp"

#include "kernels/ptt/user_code.hpp"

namespace hwtally::kernels {
namespace {

// Prefetching stalls at the end of each page. Beyond L2, Zen 3 gains up to 8% if the streams get there at
// different times: each that is only read a quarter of a page after the last. Non-temporal copy loses by it.
std::vector<StreamPlace> usual_places(const Kernel &kernel, std::uint64_t stream_bytes) {
    std::vector<StreamPlace> places(kernel.streams);
    const bool gains = kernel.file.empty() && (kernel.streams > 2 || !kernel.non_temporal);
    if (!is_zen3() || !gains || stream_bytes * kernel.streams < 1 << 20) return places;
    for (std::size_t stream = 1; stream < kernel.streams; ++stream)
        places[stream].offset_bytes = 1024 * (kernel.streams == 2 ? 1 : 4 - stream);
    return places;
}

}  // namespace

Streams::Streams(const Kernel &kernel, const Workgroup &group, Pages pages) : Workload(kernel, group, pages) {
    const std::uint64_t bytes_per_index = kernel.element_bytes() * kernel.streams * threads();
    require_size(bytes_per_index * kernel.granule);
    work_.thread_elements = group.size_bytes / bytes_per_index / kernel.granule * kernel.granule;
    work_.size_bytes = work_.thread_elements * bytes_per_index;
    work_.updates = work_.thread_elements * threads();
    work_.bytes = static_cast<std::uint64_t>(static_cast<double>(work_.updates) * kernel.bytes);
    if (group_.streams.empty())
        group_.streams = usual_places(kernel, work_.thread_elements * kernel.element_bytes());
    calls_.assign(threads(), kernel.prepare(work_.thread_elements, constant));
    for (std::size_t thread = 0; thread < threads(); ++thread) lay_out(thread, calls_[thread]);
}

// A thread's parts are together and away from the other threads'. So no prefetcher fetches a line that
// another core writes, no page belongs to two threads, and small streams don't collide in AMD's L1 way
// predictor.
void Streams::lay_out(std::size_t thread, Call &call) {
    // A user's kernel may look a little beyond its streams.
    const std::size_t page = page_bytes(group_.streams.front().numa_node ? pages_ : Pages::small);
    const std::size_t margin = kernel_.user_code ? page : 0;
    const auto extent = [&](const StreamPlace &place) {
        return round_up(place.offset_bytes + call.bytes, page);
    };
    std::size_t total = 2 * margin;
    for (const auto &place : group_.streams) total += extent(place);

    std::byte *next = allocate(total) + margin;
    for (std::size_t stream = 0; stream < kernel_.streams; ++stream) {
        const StreamPlace &place = group_.streams[stream];
        if (place.numa_node) place_on_numa_node(next, extent(place), *place.numa_node);
        call.streams[stream] = next + place.offset_bytes;
        parts_.push_back({stream, thread, next + place.offset_bytes, call.bytes});
        next += extent(place);
    }
}

void Streams::run(std::size_t thread, std::uint64_t iterations) {
    Call &call = calls_[thread];
    call.repeats = iterations;
    if (kernel_.user_code) {
        kernel_.user_code->run(call);
    } else {
        kernel_.entry(&call);
    }
}

}  // namespace hwtally::kernels
