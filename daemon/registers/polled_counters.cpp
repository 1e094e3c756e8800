#include "daemon/registers/polled_counters.hpp"

#include <algorithm>
#include <cerrno>

namespace hwtally::daemon {
namespace {

// Above the kernel's types, and its descriptors.
constexpr std::uint32_t first_direct_type = 1U << 30;
constexpr int trial_event = 1 << 30;
constexpr std::chrono::seconds poll_period(1);

}  // namespace

std::vector<Pmu> PolledCounters::pmus() const {
    std::vector<Pmu> described;
    for (const DirectPmu &direct : pmus_) {
        described.push_back(direct.pmu);
        described.back().type = first_direct_type + static_cast<std::uint32_t>(described.size() - 1);
    }
    return described;
}

int PolledCounters::open(const perf_event_attr &attr, pid_t pid, int cpu, int leader) {
    if (attr.type < first_direct_type || attr.type - first_direct_type >= pmus_.size())
        return kernel_.open(attr, pid, cpu, leader);
    const DirectPmu &direct = pmus_[attr.type - first_direct_type];
    if (pid != -1 || leader >= 0 || !std::ranges::binary_search(direct.pmu.cpumask, cpu)) return -EINVAL;
    if (const int refusal = direct.check(attr.config, cpu); refusal != 0) return -refusal;
    if (attr.disabled) return trial_event;

    Polled event{direct.open(attr.config, cpu)};
    event.asked_at = clock_.now();
    event.latest = event.counter->read();
    event.polled_at = clock_.now();
    const std::lock_guard lock(mutex_);
    int number = trial_event + 1;
    while (events_.contains(number)) ++number;
    events_[number] = std::move(event);
    timer_.run_at(Timer::Clock::now() + poll_period);
    return number;
}

void PolledCounters::close(int event) {
    if (event < trial_event) return kernel_.close(event);
    std::unique_lock lock(mutex_);
    const auto closing = events_.extract(event);
    lock.unlock();  // releasing it may wait for the disk
}

int PolledCounters::set_enabled(int event, bool enabled) {
    return event < trial_event ? kernel_.set_enabled(event, enabled) : -EOPNOTSUPP;
}

ssize_t PolledCounters::read(int event, std::span<std::uint64_t> buffer) {
    if (event < trial_event) return kernel_.read(event, buffer);
    const std::lock_guard lock(mutex_);
    const auto found = events_.find(event);
    if (found == events_.end() || buffer.size() < 4) return -EINVAL;
    Polled &polled = found->second;
    poll(polled);
    const std::uint64_t group[] = {1, static_cast<std::uint64_t>(polled.enabled.count()),
                                   static_cast<std::uint64_t>(polled.running.count()), polled.total};
    std::ranges::copy(group, buffer.begin());
    return sizeof group;
}

void PolledCounters::poll(Polled &event) {
    const std::optional<std::uint64_t> before = std::exchange(event.latest, std::nullopt);
    const auto asked_before = std::exchange(event.asked_at, clock_.now());
    try {
        event.latest = event.counter->read();
    } catch (const Error &) {  // NOLINT(bugprone-empty-catch): the coverage shows it
    }
    const auto now = clock_.now();
    const auto gap = now - std::exchange(event.polled_at, now);
    event.enabled += gap;
    if (!before || !event.latest) return;
    const RawCounter::Shape &shape = event.counter->shape;
    const std::uint64_t step = (*event.latest - *before) & ((std::uint64_t{1} << shape.width) - 1);
    if (now - asked_before > shape.longest_gap || step > shape.largest_step) return;
    event.running += gap;
    event.total += step << shape.shift;
}

void PolledCounters::poll_all() {
    const std::lock_guard lock(mutex_);
    for (auto &entry : events_) poll(entry.second);
    if (!events_.empty()) timer_.run_at(Timer::Clock::now() + poll_period);
}

}  // namespace hwtally::daemon
