#include "daemon/sources/kernel_group.hpp"

#include <cerrno>
#include <chrono>
#include <thread>
#include <utility>

#include "common/error.hpp"
#include "daemon/events/pmu.hpp"
#include "proto/samples.h"

namespace hwtally::daemon {
namespace {

perf_event_attr counting_attr(const Encoding &encoding, bool inherit) {
    perf_event_attr attr{};
    attr.size = sizeof attr;
    attr.type = encoding.type;
    attr.config = encoding.config[0];
    attr.config1 = encoding.config[1];
    attr.config2 = encoding.config[2];
    attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    attr.inherit = inherit;
    // PMUs that can't tell the modes apart refuse every exclude bit.
    attr.exclude_user = !encoding.user;
    attr.exclude_kernel = !encoding.kernel;
    attr.exclude_hv = !encoding.user || !encoding.kernel;
    return attr;
}

// The driver has the last word. Intel's slots would sample, but then their metrics would not open.
int open_sampling(PerfEvent &perf, perf_event_attr attr, const KernelGroup::Place &place, int leader) {
    if (place.sampling_hz == 0 || attr.type == PERF_TYPE_SOFTWARE || attr.exclude_kernel == 0 ||
        (attr.type == PERF_TYPE_RAW && attr.config == Pmu::slots_config))
        return -EOPNOTSUPP;
    set_sample_format(attr);
    attr.sample_type |= PERF_SAMPLE_PERIOD;
    attr.freq = 1;
    attr.sample_freq = place.sampling_hz;
    return perf.open(attr, place.tid, place.cpu, leader);
}

}  // namespace

void set_sample_format(perf_event_attr &attr) {
    attr.sample_type = SAMPLE_TYPE;
    attr.sample_regs_user = SAMPLE_REGISTERS;
    attr.sample_id_all = 1;
}

KernelGroup::KernelGroup(PerfEvent &perf, std::span<const Encoding> events, Place place, Start start)
    : perf_(&perf), inherit_(place.inherit) {
    events_.reserve(events.size());
    for (const Encoding &encoding : events) {
        const std::size_t first = first_of_same(events, places_.size());
        places_.push_back(first < places_.size() ? places_[first] : events_.size());
        if (places_.back() < events_.size()) continue;
        perf_event_attr attr = counting_attr(encoding, place.inherit);
        attr.disabled = events_.empty() && start != Start::now;
        attr.enable_on_exec = events_.empty() && start == Start::on_exec;
        attr.inherit_thread = place.leaves_out_children;
        attr.sample_period = place.is_alarm ? 1 : 0;
        const int leader = events_.empty() ? -1 : events_.front();
        if (const int sampling = open_sampling(perf, attr, place, leader); sampling >= 0) {
            sampling_events_.emplace_back(places_.size() - 1, events_.emplace_back(sampling));
            continue;
        }
        int event = place.cgroup >= 0 ? perf.open_in_cgroup(attr, place.cgroup, place.cpu, leader)
                                      : perf.open(attr, place.tid, place.cpu, leader);
        if (event == -EINVAL && leader < 0 && std::exchange(place.leaves_out_children, false)) {
            attr.inherit_thread = 0;
            event = perf.open(attr, place.tid, place.cpu, leader);
        }
        if (event < 0) {
            close_all();
            throw OpenFailure{-event};
        }
        events_.push_back(event);
    }
}

std::size_t KernelGroup::first_of_same(std::span<const Encoding> events, std::size_t position) {
    const Encoding &event = events[position];
    const bool is_metric = event.type == PERF_TYPE_RAW && events.front().config[0] == Pmu::slots_config &&
                           Pmu::is_slot_metric(event.config[0]);
    return is_metric ? std::ranges::find(events, event) - events.begin() : position;
}

KernelGroup::~KernelGroup() {
    close_all();
}

void KernelGroup::close_all() {
    for (; !events_.empty(); events_.pop_back()) perf_->close(events_.back());
}

std::span<const int> KernelGroup::descriptors() const {
    if (perf_->gives_descriptors()) return events_;
    throw Error(Fault::unsupported, "this daemon's counters can't be handed over",
                "use regions of all threads");
}

void KernelGroup::set_enabled(bool enabled) {
    // A thread that is born during the first call can inherit the old state.
    for (int pass = 0; pass < (inherit_ ? 2 : 1); ++pass) {
        if (const int status = perf_->set_enabled(events_.front(), enabled); status < 0) {
            throw Error(Fault::system, "can't switch a counter: " + errno_text(-status), "measure again");
        }
    }
}

KernelGroup::Values KernelGroup::read(const RetryPause &pause) const {
    constexpr std::size_t header = 3;  // number of events, time enabled, time running
    constexpr std::chrono::milliseconds longest_wait(500);
    std::vector<std::uint64_t> buffer(header + events_.size());
    ssize_t size = perf_->read(events_.front(), buffer);
    if (size == -ECHILD) {
        // A thread is half-way through starting or exiting, and has only a part of the group. Sleeping
        // lets it finish even if it needs this CPU.
        const auto deadline = std::chrono::steady_clock::now() + longest_wait;
        while (size == -ECHILD && std::chrono::steady_clock::now() < deadline) {
            pause ? pause() : std::this_thread::sleep_for(std::chrono::microseconds(10));
            size = perf_->read(events_.front(), buffer);
        }
    }
    if (size < 0) {
        throw Error(Fault::unavailable, "can't read a counter: " + errno_text(static_cast<int>(-size)),
                    "measure again");
    }
    // The kernel has broken the group up, for good.
    if (size != static_cast<ssize_t>(buffer.size() * sizeof buffer[0])) {
        throw Error(Fault::wrong_state, "the kernel has dropped the counters of a CPU that went offline",
                    "measure again");
    }
    Values values{buffer[1], buffer[2]};
    if (places_.size() == events_.size()) {
        buffer.erase(buffer.begin(), buffer.begin() + header);
        values.counts = std::move(buffer);
        return values;
    }
    values.counts.reserve(places_.size());
    for (const std::size_t place : places_) values.counts.push_back(buffer[header + place]);
    return values;
}

}  // namespace hwtally::daemon
