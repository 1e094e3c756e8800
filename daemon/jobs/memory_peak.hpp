// The most memory that a job has needed. The kernel keeps a peak only with the page cache, which grows with
// every file and is given back at need.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "common/saturating.hpp"

namespace hwtally::daemon {

// A cgroup at one moment. The default is a new one.
struct MemoryLook {
    std::optional<std::uint64_t> peak_bytes;  // with the cache; v2 has none before Linux 5.19
    std::uint64_t used_bytes = 0;             // anonymous and shared
    std::uint64_t cache_bytes = 0;            // what the kernel can take back
    std::uint64_t faulted_bytes = 0;          // the most that page faults can have added so far
};

// Between two looks. A new peak of the kernel's lies there, so what of it can't have been cache was in use.
inline std::uint64_t most_used_between(const MemoryLook &before, const MemoryLook &now) {
    if (now.peak_bytes <= before.peak_bytes) return now.used_bytes;
    const std::uint64_t beside_cache =
        saturating_sub(now.peak_bytes.value_or(0), std::max(now.cache_bytes, before.cache_bytes));
    // A file may have been written and deleted meanwhile, which takes no faults.
    const std::uint64_t by_faults =
        before.used_bytes + saturating_sub(now.faulted_bytes, before.faulted_bytes);
    return std::max(std::min(beside_cache, by_faults), now.used_bytes);
}

}  // namespace hwtally::daemon
