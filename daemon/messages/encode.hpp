// Between the daemon's types and the API's messages, which the spool holds too.
#pragma once

#include <chrono>

#include "daemon/sources/plan.hpp"
#include "groups/evaluation.hpp"
#include "hwtally/v1/counters.pb.h"

namespace hwtally::daemon {

// A number that no process or CPU can have stays one.
int decode_number(std::uint32_t number);
std::chrono::nanoseconds decode_duration(std::uint64_t ns);
GroupRequest decode(const v1::GroupSpec &message);

v1::Fault encode(Fault fault);
void encode(const Error &error, v1::Obstacle &message);
void encode(const Event &event, v1::Event &message);
void encode(const GroupPlan &plan, v1::Group &message);
// With the values and metrics evaluated.
void encode(const Row &row, const CountedGroup &counted, v1::Row &message);
void encode(const Reading &reading, const std::vector<GroupPlan> &plans, v1::Reading &message);

// To the API's message of a group or to the stored one, which have these fields alike.
template <typename Message>
void add_metrics_and_constants(const CountedGroup &counted, Message &message) {
    for (const Metric &metric : counted.group.metrics) {
        auto &added = *message.add_metrics();
        added.set_name(metric.name);
        added.set_unit(metric.unit);
        added.set_formula(metric.formula.text());
    }
    for (std::size_t i = 0; i < Group::constant_names.size(); ++i) {
        const auto &value = counted.constants.at(i);
        if (!value) continue;
        auto &added = *message.add_constants();
        added.set_name(std::string(Group::constant_names.at(i)));
        added.set_value(*value);
    }
}

}  // namespace hwtally::daemon
