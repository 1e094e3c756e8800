#include "kernels/buffer.hpp"

#include <linux/mempolicy.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::kernels {
namespace {

std::string transparent_pages_setting(const char *name) {
    return read_setting(std::string("/sys/kernel/mm/transparent_hugepage/") + name);
}

std::size_t find_huge_page_bytes() {
    const auto bytes = has_transparent_pages() ? parse_unsigned(transparent_pages_setting("hpage_pmd_size"))
                                               : kib_field(read_setting("/proc/meminfo"), "Hugepagesize");
    return bytes.value_or(2 << 20);
}

bool has_one_numa_node() {
    return parse_range_list(read_setting("/sys/devices/system/node/online")).value_or(std::vector{0}).size() <
           2;
}

}  // namespace

bool has_transparent_pages() {
    const std::string mode = transparent_pages_setting("enabled");
    return !mode.empty() && !contains(mode, "[never]");
}

std::size_t page_bytes(Pages pages) {
    static const std::size_t huge = find_huge_page_bytes();
    return pages == Pages::huge ? huge : static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
}

Buffer::Buffer(std::size_t bytes, Pages pages) : size_(round_up(bytes, page_bytes(pages))) {
    const std::size_t boundary = page_bytes(Pages::huge);
    const bool from_pool = pages == Pages::huge && !has_transparent_pages();
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    reserved_bytes_ = size_ + 2 * boundary;
    reserved_ = mmap(nullptr, reserved_bytes_, PROT_NONE, flags, -1, 0);
    if (reserved_ != MAP_FAILED) {
        data_ = reinterpret_cast<std::byte *>(
            round_up(reinterpret_cast<std::uintptr_t>(reserved_) + 1, boundary));
        const int kind = flags | MAP_FIXED | (from_pool ? MAP_HUGETLB : 0);
        if (mmap(data_, size_, PROT_READ | PROT_WRITE, kind, -1, 0) != MAP_FAILED) {
            // This is advice; what came of it is seen in resident_memory().
            if (pages != Pages::usual)
                madvise(data_, size_, pages == Pages::huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
            return;
        }
    }
    const std::string reason = errno_text(errno);
    if (reserved_ != MAP_FAILED) munmap(reserved_, reserved_bytes_);
    if (from_pool) {
        throw Error(Fault::unsupported,
                    formatted("no {} of huge pages: transparent ones are off, and too few are reserved",
                              decimal_size(size_)),
                    "do without, or ask an admin to set transparent_hugepage=madvise or vm.nr_hugepages");
    }
    throw Error(Fault::exhausted, formatted("can't allocate {}: {}", decimal_size(size_), reason),
                "choose a smaller size, or raise the limit that 'ulimit -v' or 'ulimit -d' shows");
}

Buffer::~Buffer() {
    munmap(reserved_, reserved_bytes_);
}

void place_on_numa_node(void *data, std::size_t bytes, int numa_node, bool strictly) {
    constexpr std::size_t word_bits = 8 * sizeof(unsigned long);
    std::vector<unsigned long> mask(numa_node / word_bits + 1);
    mask.back() = 1UL << numa_node % word_bits;
    // The kernel reads one bit fewer than it is told.
    const int policy = strictly ? MPOL_BIND : MPOL_PREFERRED;
    if (syscall(SYS_mbind, data, bytes, policy, mask.data(), mask.size() * word_bits + 1, 0) == 0) return;
    const int failure = errno;
    if (failure != EINVAL && has_one_numa_node()) return;
    throw Error(Fault::denied,
                formatted("can't take memory from NUMA node {}: {}", numa_node, errno_text(failure)),
                "choose a node whose memory is allowed ('hwtally topology'); a container must permit mbind");
}

std::optional<std::map<int, std::size_t>> sample_numa_nodes(const void *data, std::size_t bytes) {
    const std::size_t count = std::clamp<std::size_t>(bytes / page_bytes(Pages::small), 1, 256);
    std::vector<const std::byte *> places;
    for (std::size_t i = 0; i < count; ++i)
        places.push_back(static_cast<const std::byte *>(data) + bytes / count * i + bytes / count / 2);
    std::vector<int> numa_nodes(count);
    if (syscall(SYS_move_pages, 0, count, places.data(), nullptr, numa_nodes.data(), 0) < 0)
        return std::nullopt;
    std::map<int, std::size_t> counts;
    for (const int numa_node : numa_nodes) {
        if (numa_node >= 0) ++counts[numa_node];
    }
    return counts;
}

std::optional<Resident> resident_memory() {
    const std::string text = read_setting("/proc/self/smaps_rollup");
    const auto anonymous = kib_field(text, "Anonymous");
    if (!anonymous) return std::nullopt;
    const std::uint64_t from_pool = kib_field(text, "Private_Hugetlb").value_or(0);
    return Resident{*anonymous + from_pool, kib_field(text, "AnonHugePages").value_or(0) + from_pool};
}

}  // namespace hwtally::kernels
