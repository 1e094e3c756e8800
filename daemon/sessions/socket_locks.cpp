#include "daemon/sessions/socket_locks.hpp"

#include <sched.h>

#include <algorithm>

#include "groups/regions.hpp"

namespace hwtally::daemon {

SocketLocks::SocketLocks(const SourceContext &context, std::span<const GroupPlan> plans,
                         const std::vector<int> &cpus, const Node &node,
                         const std::function<Quotas::Grant(std::size_t)> &take_descriptors)
    : sources_(nullptr, context, plans, cpus, Turns::ignored) {
    for (const SharedPart &shared : shared_parts(plans, cpus)) {
        const int home = shared.part->home_cpu;
        if (sockets_with(home) == 0) socket_cpus_.push_back(node.cpus_of_socket(home));
    }
    descriptors_ = take_descriptors(sources_.descriptors());
    sources_.open();
    sources_.start();
}

SocketSet SocketLocks::sockets_with(int cpu) const {
    constexpr std::size_t last_bit = 63;  // any further sockets are locked as one
    const auto socket = std::ranges::find_if(
        socket_cpus_, [&](const auto &cpus) { return std::ranges::binary_search(cpus, cpu); });
    return socket == socket_cpus_.end()
               ? 0
               : SocketSet{1} << std::min<std::size_t>(socket - socket_cpus_.begin(), last_bit);
}

SocketSet SocketLocks::sockets_of(pid_t tid) const {
    std::vector<cpu_set_t> allowed(tid == 0 ? 0 : 64);
    const std::size_t size = allowed.size() * sizeof(cpu_set_t);
    const bool is_known = tid != 0 && sched_getaffinity(tid, size, allowed.data()) == 0;
    SocketSet sockets = 0;
    for (const auto &cpus : socket_cpus_) {
        const auto is_allowed = [&](int cpu) { return CPU_ISSET_S(cpu, size, allowed.data()); };
        if (!is_known || std::ranges::any_of(cpus, is_allowed)) sockets |= sockets_with(cpus.front());
    }
    return sockets;
}

SocketLocks::Lock SocketLocks::lock(std::uint64_t region, SocketSet sockets) {
    const std::lock_guard guard(mutex_);
    std::erase_if(locks_, [](const auto &entry) { return entry.second.expired(); });
    const auto [first, last] = locks_.equal_range(region);
    const bool is_taken = std::any_of(first, last, [&](const auto &entry) {
        const Lock held = entry.second.lock();
        return held && (*held & sockets) != 0;
    });
    if (is_taken || sockets == 0 || locks_.size() >= Region::most_readers) return nullptr;
    auto taken = std::make_shared<const SocketSet>(sockets);
    locks_.emplace(region, taken);
    return taken;
}

std::vector<CounterReading> SocketLocks::read(std::size_t group, SocketSet sockets) const {
    const ReadRequest request{.selects = [&](std::size_t its_group, int home_cpu) {
        return its_group == group && (sockets_with(home_cpu) & sockets) != 0;
    }};
    std::map<std::uint32_t, std::pair<CounterReading, std::size_t>> sums;  // with the number of counters
    for (const auto &source : sources_.all()) {
        for (const CounterReading &counter : source->read(request).counters) {
            auto &[sum, counters] = sums[counter.event];
            sum.raw += counter.raw;
            sum.running_ns += counter.running_ns;
            sum.missed_ns += counter.missed_ns;
            ++counters;
        }
    }
    std::vector<CounterReading> events;
    events.reserve(sums.size());
    for (const auto &[event, entry] : sums) {
        const auto &[sum, counters] = entry;
        events.push_back({.event = event,
                          .raw = sum.raw,
                          .running_ns = sum.running_ns / counters,
                          .missed_ns = sum.missed_ns / counters});
    }
    return events;
}

}  // namespace hwtally::daemon
