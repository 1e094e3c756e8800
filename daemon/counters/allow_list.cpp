#include "daemon/counters/allow_list.hpp"

#include <algorithm>

#include "common/format.hpp"
#include "daemon/counters/event_names.hpp"
#include "daemon/counters/generic_events.hpp"

namespace hwtally::daemon {
namespace {

// Fields that choose what a counter counts. Left out are those that drive pins or allow user-space reads.
constexpr std::string_view selecting_fields[] = {"event", "umask",    "edge",     "inv",      "cmask",
                                                 "eq",    "any",      "in_tx",    "ldlat",    "offcore_rsp",
                                                 "long",  "frontend", "in_tx_cp", "snoop_rsp"};

// On K8 and K10, these event codes count for the whole northbridge.
constexpr std::string_view cpus_with_northbridge_events[] = {
    "AuthenticAMD-15-", "AuthenticAMD-16-", "AuthenticAMD-17-", "AuthenticAMD-18-", "AuthenticAMD-20-"};
constexpr std::uint64_t northbridge_codes = 0xe0;

constexpr std::uint64_t last_msr_clock = 2;  // tsc, aperf, mperf

Verdict refuse(const std::string &cause) {
    return {Error(Fault::denied, cause, "'hwtally events' lists what can be counted")};
}

Verdict check_core_event(const Encoding &encoding, const Pmu &pmu, const Node &node) {
    ConfigWords allowed{};
    for (const auto name : selecting_fields) {
        const auto field = pmu.fields.find(name);
        if (field != pmu.fields.end()) allowed.at(field->second.word) |= field->second.mask;
    }
    for (std::size_t word = 0; word < allowed.size(); ++word) {
        if (const std::uint64_t stray = encoding.config[word] & ~allowed[word]) {
            return refuse(formatted("the daemon does not allow the bits {:#x} in config{}", stray,
                                    word == 0 ? "" : std::to_string(word)));
        }
    }
    const auto any = pmu.fields.find("any");
    const bool any_thread =
        any != pmu.fields.end() && (encoding.config.at(any->second.word) & any->second.mask) != 0;
    const bool northbridge = (encoding.config[0] & northbridge_codes) == northbridge_codes &&
                             std::ranges::any_of(cpus_with_northbridge_events,
                                                 [&](auto id) { return node.cpu_id().starts_with(id); });
    return {std::nullopt, any_thread || northbridge};
}

}  // namespace

Verdict check_allow_list(const Encoding &encoding, const Node &node) {
    const auto &cores = node.pmus().cores();
    const auto core = std::ranges::find(cores, encoding.type, &Pmu::type);
    const bool is_generic = std::ranges::any_of(generic_events(), [&](const Event &event) {
        return event.encoding.type == encoding.type && event.encoding.config == encoding.config;
    });
    if (is_generic && encoding.is_software()) return {};
    if (is_generic || core != cores.end() || encoding.type == PERF_TYPE_RAW) {
        if (cores.empty()) return {no_core_pmu(node)};
        if (cores.size() > 1) {
            return {Error(Fault::unsupported,
                          "hardware events on a CPU with several kinds of core are not supported",
                          "use the group SW")};
        }
        return is_generic ? Verdict() : check_core_event(encoding, cores.front(), node);
    }
    const auto msr = node.pmus().find("msr");
    if (msr && msr->type == encoding.type && encoding.config <= ConfigWords{last_msr_clock} &&
        encoding.config[1] == 0 && encoding.config[2] == 0) {
        return {};
    }
    return refuse(
        "the daemon counts only software events, the cores' events, and tsc, aperf and mperf of msr");
}

}  // namespace hwtally::daemon
