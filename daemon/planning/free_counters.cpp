#include "daemon/planning/free_counters.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

// Both are sorted, and empty stands for all.
std::vector<int> common_cpus(const std::vector<int> &left, const std::vector<int> &right) {
    if (left.empty() || right.empty()) return left.empty() ? right : left;
    std::vector<int> both;
    std::ranges::set_intersection(left, right, std::back_inserter(both));
    return both;
}

bool corrupts_sibling(const Encoding &event) {
    constexpr std::uint64_t first_code = 0xd0, last_code = 0xd3;
    const std::uint64_t code = event.config[0] & 0xff;
    return event.type == PERF_TYPE_RAW && code >= first_code && code <= last_code;
}

}  // namespace

FreeCounters::FreeCounters(Probe &probe, const Processor &processor, const Purpose &purpose,
                           const EventPart &part)
    : probe_(probe),
      processor_(processor),
      purpose_(purpose),
      kind_(processor.kinds.front().get()),
      kind_cpus_(part.cpus),
      cpus_(purpose.cpus) {
    for (const auto &kind : processor.kinds) {
        if (processor.is_hybrid() && kind->pmu()->name == part.pmu) kind_ = kind.get();
    }
    std::ranges::sort(cpus_);
    cpus_ = common_cpus(cpus_, kind_cpus_);
    is_unused_ = cpus_.empty() && !kind_cpus_.empty();
    if (const auto watched = processor.node.watchdog_cpus(); !watched.empty() && !is_unused_)
        watchdog_cpus_ = common_cpus(watched, cpus_);
}

Encoding generic_event_of(std::uint64_t id, const CoreKind &kind, const Processor &processor) {
    return {PERF_TYPE_HARDWARE, {processor.is_hybrid() ? id | std::uint64_t{kind.pmu()->type} << 32 : id}};
}

bool FreeCounters::fit_without_watchdog(std::vector<Encoding> events) const {
    // The driver applies this limit when it schedules, and not when it opens.
    if (kind_->type().has_smt_erratum && std::ranges::any_of(events, corrupts_sibling) &&
        processor_.node.smt_is_on())
        events.insert(events.end(), 2,
                      generic_event_of(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, *kind_, processor_));
    return probe_.fit_together(events);
}

bool FreeCounters::fit(std::vector<Encoding> events) const {
    if (!has_watchdog()) return fit_without_watchdog(events);
    events.push_back(generic_event_of(PERF_COUNT_HW_CPU_CYCLES, *kind_, processor_));
    if (fit_without_watchdog(events)) return true;
    events.pop_back();
    // A watchdog of the kind in which CPUs watch each other holds no counter. Only a success proves anything.
    const bool watches_this_cpu =
        std::ranges::includes(processor_.node.watchdog_cpus(), processor_.node.online_cpus());
    return watches_this_cpu && !processor_.is_hybrid() && fit_without_watchdog(events) &&
           probe_.run_now(events, {});
}

// Its kernel groups are multiplexed, so the largest stands for all.
std::vector<Encoding> FreeCounters::held_by(const Competitor &competitor) const {
    std::vector<Encoding> largest;
    if (!competitor.whole_cpus.empty() && common_cpus(competitor.whole_cpus, cpus_).empty()) return largest;
    for (const PackedGroup &group : competitor.kernel_groups) {
        if (group.cpus == kind_cpus_ && group.encodings.size() > largest.size()) largest = group.encodings;
    }
    // These need no counter of their own, and open only under their leader.
    std::erase_if(largest, [this](const Encoding &event) {
        return event.type == PERF_TYPE_RAW && kind_->pmu()->needs_slots_leader(event.config[0]);
    });
    return largest;
}

bool FreeCounters::fit_now(const std::vector<Encoding> &events) const {
    if (!purpose_.competitors || is_unused_) return fit(events);
    std::vector<Encoding> all = events;
    for (const Competitor &competitor : *purpose_.competitors)
        std::ranges::copy(held_by(competitor), std::back_inserter(all));
    return fit(all) && (purpose_.meets_collectors || probe_.run_now(events, cpus_));
}

std::string holders_of_counters(const std::vector<Competitor> &competitors, const Node &node) {
    std::set<std::string> holders;
    for (const Competitor &competitor : competitors) {
        holders.insert(competitor.whole_cpus.empty() ? "another session on this process or a parent"
                                                     : formatted("a session on all that runs on CPU{} {}",
                                                                 competitor.whole_cpus.size() == 1 ? "" : "s",
                                                                 range_list(competitor.whole_cpus)));
    }
    if (holders.empty()) holders.insert("another program (such as perf)");
    if (!node.watchdog_cpus().empty()) holders.insert("the NMI watchdog");
    return joined({holders.begin(), holders.end()}, " and ");
}

}  // namespace hwtally::daemon
