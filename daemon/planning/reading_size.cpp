// Groups, events, metrics and CPUs multiply in a reading, so their product has a limit of its own.
#include "common/text/format.hpp"
#include "daemon/planning/planner.hpp"

namespace hwtally::daemon {
namespace {

// With these, a reading fits the message that clients accept, and its formulas take a bounded time.
constexpr std::size_t most_figures_in_reading = 1 << 20, text_per_figure = 128;

std::size_t figures_in_row(const GroupPlan &plan) {
    std::size_t figures = 0;
    const auto add = [&](std::size_t text) { figures += 1 + text / text_per_figure; };
    // A figure that can't be counted repeats why in every row.
    std::vector<std::size_t> reasons;
    for (const Event &event : plan.events) {
        reasons.push_back(event.obstacle ? std::string_view(event.obstacle->what()).size() : 0);
        add(event.name.size() + event.unit.size() + reasons.back());
    }
    for (const Metric &metric : plan.counted.group.metrics) {
        std::size_t reason = 0;
        for (const std::size_t input : metric.formula.inputs()) {
            if (input < reasons.size()) reason = std::max(reason, reasons[input]);
        }
        add(metric.name.size() + metric.unit.size() + metric.formula.text().size() + reason);
    }
    return figures;
}

}  // namespace

void check_reading_size(const std::vector<GroupPlan> &plans, std::size_t cpus) {
    std::size_t figures = 0;
    for (const GroupPlan &plan : plans) figures += figures_in_row(plan) * (cpus + 1);
    if (figures <= most_figures_in_reading) return;
    throw Error(Fault::exhausted,
                formatted("a reading would count as {} figures, which is more than {}", figures,
                          most_figures_in_reading),
                "count fewer groups or CPUs at a time, or shorten the formulas");
}

}  // namespace hwtally::daemon
