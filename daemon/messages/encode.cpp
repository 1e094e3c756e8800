#include "daemon/messages/encode.hpp"

#include <limits>
#include <set>

#include "common/text/text.hpp"

namespace hwtally::daemon {
namespace {

void encode_value(const Value &value, const std::string &name, const std::string &unit, v1::Value &message) {
    message.set_name(name);
    message.set_unit(unit);
    message.set_coverage(value.coverage);
    message.set_value(value.number.value_or(std::numeric_limits<double>::quiet_NaN()));
    if (!value.number) message.set_reason(value.reason.empty() ? "not measured" : value.reason);
    if (value.code != ReasonCode::none) message.set_reason_code(std::string(name_of(value.code)));
}

}  // namespace

void encode(const Row &row, const CountedGroup &counted, v1::Row &message) {
    const RowValues values = counted.evaluate(row);
    message.set_cpu(row.cpu);
    message.set_time_ns(row.time_ns);
    for (std::size_t i = 0; i < values.events.size(); ++i) {
        v1::Value &event = *message.add_events();
        encode_value(values.events[i], counted.group.events[i].name, counted.meanings[i].unit, event);
        event.set_shared_by(counted.meanings[i].shared_by);
        const Count &count = row.counts[i];
        if (!count.reason.empty()) continue;
        v1::Count &raw = *event.mutable_count();
        raw.set_raw(count.raw);
        raw.set_running_ns(count.running_ns);
        raw.set_missed_ns(count.missed_ns);
        raw.set_missed_estimate(count.missed_estimate);
        raw.set_blind_ns(count.blind_ns);
    }
    for (std::size_t i = 0; i < values.metrics.size(); ++i) {
        const Metric &metric = counted.group.metrics[i];
        v1::Value &added = *message.add_metrics();
        encode_value(values.metrics[i], metric.name, metric.unit, added);
        added.set_shared_by(counted.shared_by(metric));
    }
}

v1::Fault encode(Fault fault) {
    switch (fault) {
        case Fault::usage:
        case Fault::invalid:
            return v1::FAULT_INVALID;
        case Fault::not_found:
            return v1::FAULT_NOT_FOUND;
        case Fault::denied:
            return v1::FAULT_DENIED;
        case Fault::perf_denied:
            return v1::FAULT_PERF_DENIED;
        case Fault::unsupported:
            return v1::FAULT_UNSUPPORTED;
        case Fault::exhausted:
            return v1::FAULT_EXHAUSTED;
        case Fault::wrong_state:
            return v1::FAULT_WRONG_STATE;
        case Fault::unavailable:
            return v1::FAULT_UNAVAILABLE;
        case Fault::system:
            break;
    }
    return v1::FAULT_UNSPECIFIED;
}

void encode(const Error &error, v1::Obstacle &message) {
    message.set_fault(encode(error.fault()));
    message.set_cause(printable(error.what()));
    message.set_remedy(printable(error.remedy()));
}

void encode(const Event &event, v1::Event &message) {
    message.set_name(valid_utf8(event.name));
    message.set_description(valid_utf8(event.description));
    message.set_pmu(event.pmu);
    message.set_config(event.encoding.config[0]);
    message.set_config1(event.encoding.config[1]);
    message.set_unit(event.unit);
    message.set_scale(event.scale);
    message.set_mode(event.mode());
    message.set_shared_by(event.shared_by);
    message.set_source(event.meaning().source);
    message.set_most_per_ns(event.most_per_ns);
    message.set_is_never_zero(event.is_never_zero);
    message.set_is_on_some_cores(event.is_on_some_cores);
    std::set<std::vector<int>> domains;
    for (const EventPart &part : event.parts) {
        if (event.is_shared() && domains.insert(part.cpus).second)
            message.add_shared_cpus(range_list(part.cpus));
    }
    if (event.obstacle) encode(*event.obstacle, *message.mutable_obstacle());
}

void encode(const GroupPlan &plan, v1::Group &message) {
    const Group &group = plan.counted.group;
    message.set_name(valid_utf8(group.name));
    message.set_summary(group.summary);
    message.set_description(group.description);
    message.set_origin(valid_utf8(group.origin));
    for (const auto &note : group.notes) message.add_notes(note);
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        v1::Event &event = *message.add_events();
        encode(plan.events[i], event);
        for (const auto &variable : group.events[i].variables) event.add_variables(variable);
    }
    add_metrics_and_constants(plan.counted, message);
    if (plan.obstacle) encode(*plan.obstacle, *message.mutable_obstacle());
}

void encode(const Reading &reading, const std::vector<GroupPlan> &plans, v1::Reading &message) {
    message.set_elapsed_ns(reading.elapsed_ns);
    message.set_on_cpu_ns(reading.on_cpu_ns);
    message.set_elsewhere_ns(reading.elsewhere_ns);
    message.set_unseen_ns(reading.unseen_ns);
    for (std::size_t g = 0; g < plans.size(); ++g) {
        v1::GroupReading &group = *message.add_groups();
        group.set_name(valid_utf8(plans[g].counted.group.name));
        encode(reading.groups[g].total, plans[g].counted, *group.mutable_total());
        for (const Row &row : reading.groups[g].cpus) encode(row, plans[g].counted, *group.add_cpus());
    }
}

int decode_number(std::uint32_t number) {
    return static_cast<int>(std::min<std::uint32_t>(number, std::numeric_limits<int>::max()));
}

std::chrono::nanoseconds decode_duration(std::uint64_t ns) {
    return std::chrono::nanoseconds(std::min<std::uint64_t>(ns, std::numeric_limits<std::int64_t>::max()));
}

GroupRequest decode(const v1::GroupSpec &message) {
    if (message.has_file()) return {message.file().path(), message.file().text()};
    return {message.name()};
}

}  // namespace hwtally::daemon
