// How much memory can be taken without swapping or meeting the out-of-memory killer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/os/files.hpp"

namespace hwtally::kernels {

struct Room {
    std::uint64_t bytes;  // free, or page cache that would give way
    std::string limit;    // what bounds it, for a message
};

// The tighter of the machine's available memory and the limits of this process's cgroups.
Room memory_room(const FileRoots &roots = {});

struct NumaNodeMemory {
    std::uint64_t total_bytes;
    std::uint64_t free_bytes;
    std::uint64_t page_cache_bytes;  // without tmpfs and shared memory, which can't be dropped
};
std::optional<NumaNodeMemory> numa_node_memory(int numa_node, const FileRoots &roots = {});

// By the whole machine, since it started.
std::uint64_t pages_swapped_out(const FileRoots &roots = {});

// In bytes, the value of a line like "MemFree: 4 kB".
std::optional<std::uint64_t> kib_field(std::string_view text, std::string_view key);

}  // namespace hwtally::kernels
