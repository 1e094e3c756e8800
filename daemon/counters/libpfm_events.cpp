#include "daemon/counters/libpfm_events.hpp"

#include <mutex>

#include "common/format.hpp"
#include "common/text.hpp"

// libpfm4's own copy of the kernel's header gives way to the real one, included above.
#define __PERFMON_PERF_EVENT_H__
#include <perfmon/pfmlib_perf_event.h>

namespace hwtally::daemon {
namespace {

std::mutex libpfm_mutex;  // the library is not thread-safe

bool libpfm_is_ready() {
    static const bool ready = pfm_initialize() == PFM_SUCCESS;
    return ready;
}

std::optional<pfm_pmu_info_t> pmu_info(pfm_pmu_t pmu) {
    pfm_pmu_info_t info{};
    info.size = sizeof info;
    return pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS ? std::optional(info) : std::nullopt;
}

pfm_event_info_t event_info(int index) {
    pfm_event_info_t info{};
    info.size = sizeof info;
    pfm_get_event_info(index, PFM_OS_PERF_EVENT, &info);
    return info;
}

std::string text_or_empty(const char *text) {
    return text == nullptr ? "" : text;
}

void list_event(int index, std::vector<Event> &events) {
    const pfm_event_info_t info = event_info(index);
    const std::size_t before = events.size();
    for (int i = 0; i < info.nattrs; ++i) {
        pfm_event_attr_info_t mask{};
        mask.size = sizeof mask;
        if (pfm_get_event_attr_info(index, i, PFM_OS_PERF_EVENT, &mask) != PFM_SUCCESS) continue;
        if (mask.type != PFM_ATTR_UMASK) continue;
        events.push_back(
            {.name = formatted("{}:{}", info.name, mask.name), .description = text_or_empty(mask.desc)});
    }
    if (events.size() == before)
        events.push_back({.name = info.name, .description = text_or_empty(info.desc)});
}

std::vector<Event> list_core_events() {
    std::vector<Event> events;
    for (int id = PFM_PMU_NONE; libpfm_is_ready() && id < PFM_PMU_MAX; ++id) {
        const auto pmu = pmu_info(static_cast<pfm_pmu_t>(id));
        if (!pmu || !pmu->is_present || pmu->type != PFM_PMU_TYPE_CORE) continue;
        for (int index = pmu->first_event; index != -1; index = pfm_get_event_next(index))
            list_event(index, events);
    }
    return events;
}

}  // namespace

std::optional<Event> find_libpfm_event(const std::string &name) {
    const std::lock_guard lock(libpfm_mutex);
    if (!libpfm_is_ready() || contains(name, ",")) return std::nullopt;
    perf_event_attr attr{};
    attr.size = sizeof attr;
    pfm_perf_encode_arg_t argument{.attr = &attr, .size = sizeof argument};
    const int status = pfm_get_os_event_encoding(name.c_str(), PFM_PLM3, PFM_OS_PERF_EVENT, &argument);
    if (status == PFM_ERR_NOTFOUND) return std::nullopt;
    if (status != PFM_SUCCESS) {
        throw Error(Fault::invalid,
                    formatted("libpfm4 can't encode {}: {}", in_quotes(name), pfm_strerror(status)),
                    "'hwtally events PATTERN' lists the names with their unit masks");
    }
    const pfm_event_info_t info = event_info(argument.idx);
    const auto pmu = pmu_info(info.pmu);
    Event event{.encoding = {attr.type,
                             {attr.config, attr.config1, attr.config2},
                             !attr.exclude_user,
                             !attr.exclude_kernel},
                .description = text_or_empty(info.desc)};
    event.modes_are_chosen = event.encoding.kernel;
    // Without their own PMU in sysfs, libpfm4 gives some uncore events the type of core events.
    if (!pmu || pmu->type == PFM_PMU_TYPE_UNCORE) {
        event.obstacle = Error(Fault::unsupported, "libpfm4's names serve for core events only",
                               "'hwtally events' lists what can be counted");
    }
    return event;
}

const std::vector<Event> &libpfm_event_names() {
    const std::lock_guard lock(libpfm_mutex);
    static const std::vector<Event> events = list_core_events();
    return events;
}

}  // namespace hwtally::daemon
