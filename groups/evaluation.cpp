#include "groups/evaluation.hpp"

#include <algorithm>
#include <cmath>

#include "common/text/format.hpp"
#include "groups/plausibility.hpp"
#include "groups/row_time.hpp"

namespace hwtally {
namespace {

// A volume or a rate of counts that may be larger is a lower bound too. A ratio of such counts is none.
bool is_lower_bound(const Formula &formula, const std::vector<Value> &inputs,
                    const std::vector<double> &numbers, double value) {
    return std::ranges::all_of(formula.inputs(), [&](std::size_t input) {
        if (inputs[input].coverage >= 1) return true;
        if (!inputs[input].is_lower_bound && numbers[input] != 0) return false;
        std::vector<double> larger = numbers;
        larger[input] = 2 * larger[input] + 1;
        const auto outcome = formula.evaluate(larger);
        return outcome.failure == nullptr && outcome.value >= value;
    });
}

Value evaluate_metric(const Formula &formula, const std::vector<Value> &inputs,
                      const std::vector<double> &numbers) {
    double coverage = 1;
    for (const std::size_t input : formula.inputs()) {
        if (!inputs[input].number) return inputs[input];
        coverage = std::min(coverage, inputs[input].coverage);
    }
    const auto outcome = formula.evaluate(numbers);
    if (outcome.failure != nullptr) return Value::missing(outcome.failure);
    const bool has_bound = std::ranges::any_of(
        formula.inputs(), [&](std::size_t input) { return inputs[input].is_lower_bound; });
    return {outcome.value, coverage, "",
            has_bound && is_lower_bound(formula, inputs, numbers, outcome.value)};
}

// One CPU's operations over a whole socket's bytes would look like a figure, and be none.
bool mixes_shared_with_own(const Formula &formula, const std::vector<EventMeaning> &meanings) {
    bool has_shared = false;
    bool has_own = false;
    for (const std::size_t input : formula.inputs()) {
        if (input < meanings.size()) (meanings[input].shared_by.empty() ? has_own : has_shared) = true;
    }
    return has_shared && has_own;
}

}  // namespace

void CountedGroup::set_constant(std::string_view name, double value) {
    for (std::size_t i = 0; i < constants.size(); ++i) {
        if (Group::constant_names.at(i) == name) constants.at(i) = value;
    }
}

std::string CountedGroup::shared_by(const Metric &metric) const {
    for (const std::size_t input : metric.formula.inputs()) {
        if (input < meanings.size() && !meanings[input].shared_by.empty()) return meanings[input].shared_by;
    }
    return "";
}

RowValues CountedGroup::evaluate(const Row &row, std::size_t runs) const {
    const auto divisor = static_cast<double>(runs);
    RowValues values{static_cast<double>(row.time_ns) / 1e9 / divisor};
    for (std::size_t i = 0; i < group.events.size(); ++i) {
        Value &value = values.events.emplace_back(row.counts.at(i).value());
        if (value.number) *value.number = *value.number * meanings.at(i).scale / divisor;
        if (value.number && row.lacks_parts) value.is_lower_bound = true;
    }

    std::vector<Value> inputs = values.events;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].number && meanings[i].mode == mode_with_idle) {
            inputs[i] = Value::missing(
                "on whole CPUs, task-clock also counts idle time; count only the program (--execpid in "
                "likwid-perfctr), or see the user and system time of 'hwtally stat'");
        }
    }
    inputs.push_back(row.time_ns == 0 ? unmeasured_time() : Value{values.time_s, 1});
    for (std::size_t i = 0; i < constants.size(); ++i) {
        inputs.push_back(
            constants[i] || !group.uses_constant(i)
                ? Value{constants[i], 1}
                : Value::missing(formatted("this node does not tell {}", Group::constant_names[i])));
    }
    std::vector<double> numbers(inputs.size());
    std::transform(inputs.begin(), inputs.end(), numbers.begin(),
                   [](const Value &input) { return input.number.value_or(0); });
    for (const Metric &metric : group.metrics) {
        values.metrics.push_back(
            (row.cpu >= 0 || row.is_one_of_several_threads) && mixes_shared_with_own(metric.formula, meanings)
                ? Value::missing(
                      "it relates the counts of one CPU, thread or rank to shared ones; see the total")
                : evaluate_metric(metric.formula, inputs, numbers));
    }
    withhold_impossible_metrics(*this, row, runs, values);
    return values;
}

std::optional<Spread> spread_of(std::span<const Value> values) {
    Spread spread;
    double squares = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
        if (!values[i].number) continue;
        const double number = *values[i].number;
        if (++spread.count == 1 || number < spread.min) {
            spread.min = number;
            spread.min_index = i;
        }
        if (spread.count == 1 || number > spread.max) {
            spread.max = number;
            spread.max_index = i;
        }
        // Welford's update, which does not cancel large counts.
        const double step = number - spread.mean;
        spread.mean += step / static_cast<double>(spread.count);
        squares += step * (number - spread.mean);
    }
    if (spread.count == 0) return std::nullopt;
    if (spread.count > 1) spread.deviation = std::sqrt(squares / static_cast<double>(spread.count - 1));
    return spread;
}

}  // namespace hwtally
