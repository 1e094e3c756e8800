#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "common/error.hpp"
#include "daemon/events/encoding.hpp"
#include "groups/evaluation.hpp"

namespace hwtally::daemon {

// One of several counters that add up to an event: on one kind of core, or in one unit of one socket.
struct EventPart {
    std::string pmu;
    Encoding encoding;
    std::vector<int> cpus;  // that it sees; empty for all
    int home_cpu = -1;      // on which a shared one is opened

    // These are for a shared one.
    bool sees(int cpu) const { return std::ranges::binary_search(cpus, cpu); }
    bool sees_any(const std::vector<int> &others) const {
        return std::ranges::any_of(others, [this](int cpu) { return sees(cpu); });
    }
    // The unit whose counters it takes, such as one memory channel.
    using Unit = std::pair<std::uint32_t, int>;
    Unit unit() const { return {encoding.type, home_cpu}; }
    bool operator==(const EventPart &) const = default;
};

// An event, resolved for this node.
struct Event {
    std::string name;
    std::string pmu;
    Encoding encoding;  // of its first part, if it has parts
    std::string description;
    std::string unit;
    double scale = 1;
    bool modes_are_chosen = false;  // by a modifier in its name
    std::optional<Error> obstacle;

    std::vector<EventPart> parts;
    std::string shared_by;        // such as "socket", if it counts for all that runs there
    std::string source;           // as in its Pmu
    std::vector<int> blind_cpus;  // whose kind of core lacks it
    // As in EventMeaning.
    double most_per_ns = 0;
    bool is_never_zero = false;
    bool is_on_some_cores = false;

    // For one in LIKWID's spelling, or with a ScaleUnit from a vendor's list.
    enum class InFormulas { count, zero, share_of_slots, unscaled };
    InFormulas in_formulas = InFormulas::count;
    std::string note;
    bool includes_idle = false;  // it stands for CPU time, but runs on while a CPU is idle

    std::string mode() const { return includes_idle ? std::string(mode_with_idle) : encoding.mode(); }
    EventMeaning meaning() const {
        EventMeaning meaning{.unit = unit,
                             .scale = scale,
                             .mode = mode(),
                             .shared_by = shared_by,
                             .most_per_ns = most_per_ns,
                             .is_never_zero = is_never_zero,
                             .is_on_some_cores = is_on_some_cores};
        if (!source.empty()) meaning.source = source;
        return meaning;
    }
    bool is_shared() const { return !shared_by.empty(); }
    // Also true if its PMU is missing.
    bool is_beyond_cores() const {
        return is_shared() || (encoding.type == PERF_TYPE_MAX && !pmu.starts_with("cpu"));
    }
    bool is_energy() const { return pmu.starts_with("power"); }
    bool is_hardware() const { return !encoding.is_software() && pmu != "msr"; }
    // Whether it competes for the counters of its target's cores.
    bool is_multiplexed() const { return is_hardware() && !is_shared(); }
    std::vector<EventPart> all_parts() const {
        return parts.empty() ? std::vector{EventPart{pmu, encoding}} : parts;
    }
};

}  // namespace hwtally::daemon
