// Tells the runs of a job apart. An id comes again, as when a job is requeued.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

namespace hwtally {

// Of one node's record.
struct RunPart {
    std::string_view host;
    std::uint32_t uid = 0;
    std::uint64_t started_unix_ns = 0, elapsed_ns = 0;
    std::string_view attempt, nodes;
    std::uint64_t spool_order = 0;
};

// The places of each run's records, in the order of their hosts; the newest run comes first. Of two copies of
// a record it takes the longer, or else the earlier in the list.
std::vector<std::vector<std::size_t>> runs_among(std::span<const RunPart> parts);

}  // namespace hwtally
