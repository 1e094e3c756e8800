#include "client/cli/measure/markers/memory.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <set>

#include "client/cli/measure/counting/usage.hpp"
#include "client/cli/measure/markers/group_definition.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "common/error.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "proto/marker_clock.h"

namespace hwtally::cli {
namespace {

// The kernel withdraws the TSC as a clock source if it is not steady, or differs between CPUs.
bool can_trust_cycle_clock() {
#if defined(__x86_64__)
    const std::string sources =
        read_setting("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    return std::ranges::count(words(sources), "tsc") != 0;
#else
    return true;
#endif
}

}  // namespace

MarkerMemory::MarkerMemory() : usable_cpus_(affinity_of(0).size()) {
    const int id = shmget(IPC_PRIVATE, MARKER_MEMORY_SIZE, SHM_NORESERVE | 0600);
    void *address = id < 0 ? MAP_FAILED : shmat(id, nullptr, 0);
    const int cause = errno;
    if (id >= 0) shmctl(id, IPC_RMID, nullptr);
    if (address == MAP_FAILED) {
        throw Error(Fault::system, "can't make shared memory for the markers: " + errno_text(cause),
                    "it takes 256 MiB of addresses; check ulimit -v, and kernel.shmmax and kernel.shmmni");
    }
    const marker_moment now = marker_both_clocks();
    trusted_.key = now.ns ^ now.ticks << 20;
    trusted_.format = MARKER_FORMAT;
    trusted_.uses_cycle_clock = can_trust_cycle_clock() ? 1 : 0;
    trusted_.first_ticks = now.ticks;
    trusted_.first_ns = now.ns;
    trusted_.used = sizeof trusted_;
    header_ = static_cast<marker_header *>(address);
    address_ = formatted("{:x}:{:x}", id, trusted_.key);
}

MarkerMemory::~MarkerMemory() {
    shmdt(header_);
}

void MarkerMemory::prepare_program(const std::string &address) {
    setenv(MARKER_MEMORY_VARIABLE, address.c_str(), 1);
    setenv("HWTALLY_MARKER_LIBRARY", installed_path("lib/libhwtally-marker.so.1").c_str(), 1);
    reserve_descriptors(4096);  // for its threads' counters
}

marker_offset MarkerMemory::append(const void *data, std::size_t size) {
    const marker_offset offset = trusted_.used;
    if (size > 0) std::memcpy(reinterpret_cast<char *>(header_) + offset, data, size);
    trusted_.used += (size + MARKER_ALIGNMENT - 1) / MARKER_ALIGNMENT * MARKER_ALIGNMENT;
    return offset;
}

void MarkerMemory::describe(const std::vector<CountedGroup> &groups, const std::string &socket,
                            std::uint64_t token) {
    std::vector<marker_group> described;
    std::string definitions;
    for (const CountedGroup &counted : groups) {
        definitions += definition_of(counted) + '\0';
        std::vector<marker_event> events;
        for (std::size_t i = 0; i < counted.meanings.size(); ++i) {
            const std::string &name = counted.group.events[i].name;
            events.push_back(
                {append(name.c_str(), name.size() + 1), account_of(name), counted.meanings[i].scale});
        }
        const auto count = static_cast<std::uint32_t>(events.size());
        described.push_back({count, append(events.data(), count * sizeof(marker_event))});
        const auto slots = count + std::ranges::count_if(counted.meanings, &EventMeaning::is_on_some_cores);
        trusted_.shape.most_events = std::max<std::uint32_t>(trusted_.shape.most_events, slots);
    }
    trusted_.shape.group_count = described.size();
    trusted_.groups = append(described.data(), described.size() * sizeof(marker_group));
    trusted_.definitions = append(definitions.data(), definitions.size());
    trusted_.token = token;
    socket.copy(trusted_.socket, sizeof trusted_.socket - 1);
    *header_ = trusted_;
}

void MarkerMemory::set_turn(std::size_t group) {
    __atomic_store_n(&header_->turn, group, __ATOMIC_RELAXED);
}

double MarkerMemory::ns_per_tick() const {
    return marker_ns_per_tick(&trusted_);
}

std::uint64_t MarkerMemory::clock_ns(std::uint64_t ticks, double ns_per_tick) const {
    const std::uint64_t first = trusted_.uses_cycle_clock != 0 ? trusted_.first_ticks : trusted_.first_ns;
    const double ns = static_cast<double>(ticks - std::min(first, ticks)) * ns_per_tick;
    return trusted_.first_ns + static_cast<std::uint64_t>(std::min(ns, 1e17));
}

std::size_t MarkerMemory::host_cpus() {
    static const std::size_t count = std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
    return count;
}

std::vector<marker_offset> MarkerMemory::list(const marker_offset &latest, std::size_t record_size) const {
    std::set<marker_offset> found;
    for (marker_offset offset = __atomic_load_n(&latest, __ATOMIC_ACQUIRE); offset != 0;) {
        const auto *previous = at<marker_offset>(offset, record_size);
        if (previous == nullptr || offset % MARKER_ALIGNMENT != 0 || offset < trusted_.used ||
            !found.insert(offset).second) {
            note_damage();
            break;
        }
        offset = *previous;
    }
    return {found.begin(), found.end()};
}

bool MarkerMemory::is_damaged() const {
    return is_damaged_ || std::memcmp(header_, &trusted_, offsetof(marker_header, groups)) !=
                              0;  // NOLINT(bugprone-suspicious-memory-comparison): no padding
}

}  // namespace hwtally::cli
