#include "daemon/jobs/stored_group.hpp"

#include <algorithm>

#include "common/text/text.hpp"
#include "daemon/messages/encode.hpp"

namespace hwtally::daemon {

stored::Group stored_group(const GroupPlan &plan) {
    const Group &group = plan.counted.group;
    stored::Group result;
    result.set_name(valid_utf8(group.name));
    result.set_summary(valid_utf8(group.summary));
    for (std::size_t i = 0; i < plan.events.size(); ++i) {
        const Event &event = plan.events[i];
        auto &added = *result.add_events();
        added.set_name(valid_utf8(group.events[i].name));
        added.mutable_variables()->Assign(group.events[i].variables.begin(), group.events[i].variables.end());
        added.set_unit(event.unit);
        added.set_scale(event.scale);
        added.set_pmu(event.pmu);
        added.set_type(event.encoding.type);
        added.mutable_config()->Assign(event.encoding.config.begin(), event.encoding.config.end());
        added.set_user(event.encoding.user);
        added.set_kernel(event.encoding.kernel);
        added.set_shared_by(event.shared_by);
        added.set_source(event.source);
        added.set_most_per_ns(event.most_per_ns);
        added.set_is_never_zero(event.is_never_zero);
        if (!event.obstacle) continue;
        added.set_obstacle(printable(event.obstacle->what()));
        added.set_remedy(printable(event.obstacle->remedy()));
    }
    add_metrics_and_constants(plan.counted, result);
    return result;
}

GroupPlan plan_of(const stored::Group &group) {
    GroupPlan plan{.counted = {{.name = group.name(), .summary = group.summary()}}};
    for (const auto &kept : group.events()) {
        Event event{.name = kept.name(),
                    .pmu = kept.pmu(),
                    .encoding = {kept.type(), {}, kept.user(), kept.kernel()},
                    .unit = kept.unit(),
                    .scale = kept.scale(),
                    .shared_by = kept.shared_by(),
                    .source = kept.source(),
                    .most_per_ns = kept.most_per_ns(),
                    .is_never_zero = kept.is_never_zero()};
        std::copy_n(kept.config().begin(), std::min(kept.config_size(), 3), event.encoding.config.begin());
        if (!kept.obstacle().empty())
            event.obstacle = Error(Fault::unsupported, kept.obstacle(), kept.remedy());
        plan.counted.group.events.push_back(
            {kept.name(), {kept.variables().begin(), kept.variables().end()}});
        plan.counted.meanings.push_back(event.meaning());
        plan.events.push_back(std::move(event));
    }
    for (const auto &metric : group.metrics())
        plan.counted.group.add_metric(metric.name(), metric.unit(), metric.formula());
    for (const auto &constant : group.constants())
        plan.counted.set_constant(constant.name(), constant.value());
    return plan;
}

}  // namespace hwtally::daemon
