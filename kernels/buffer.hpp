// Memory for measurements: its pages' size, and the NUMA node that they are on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

namespace hwtally::kernels {

enum class Pages {
    usual,  // what any program gets on this node
    small,
    huge,
};

// Whether the kernel gives huge pages to those who ask, without a reserved pool.
bool has_transparent_pages();
// The unit in which such memory is taken. For usual pages it is the small one.
std::size_t page_bytes(Pages pages);

constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
    return (value + unit - 1) / unit * unit;
}

// Untouched memory that starts on a huge page's boundary, with inaccessible pages on both sides.
class Buffer {
  public:
    // Throws if there is no room, or no huge pages.
    Buffer(std::size_t bytes, Pages pages);
    Buffer(const Buffer &) = delete;
    ~Buffer();

    std::byte *data() const { return data_; }
    std::size_t size() const { return size_; }

  private:
    void *reserved_;
    std::size_t reserved_bytes_;
    std::byte *data_;
    std::size_t size_;
};

// Has untouched pages come from a NUMA node, whoever touches them, and stay there. When that node is full
// they come from another, unless strictly.
void place_on_numa_node(void *data, std::size_t bytes, int numa_node, bool strictly = false);

// Asks the kernel about an even sample of the pages, and counts them by node. On failure errno says why.
std::optional<std::map<int, std::size_t>> sample_numa_nodes(const void *data, std::size_t bytes);

// The anonymous memory that this process has touched.
struct Resident {
    std::uint64_t bytes;
    std::uint64_t huge_bytes;
};
std::optional<Resident> resident_memory();

}  // namespace hwtally::kernels
