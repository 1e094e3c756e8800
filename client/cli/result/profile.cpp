#include "client/cli/result/profile.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "client/cli/result/evaluate.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// As that of nine samples. A percentage near 0 is worth knowing whatever its relative error.
bool is_sure_enough(double number, double error, const std::string &unit) {
    return error <= std::abs(number) / 3 || (unit == "%" && error <= 2);
}

// The row after one of its independent estimates has grown by its error. The last is the time.
Row with_error_of(std::size_t input, const SampledRow &sampled, const CountedGroup &counted) {
    Row row = sampled.row;
    if (input < row.counts.size()) {
        row.counts[input].raw += std::llround(std::ceil(sampled.errors[input]));
        return row;
    }
    row.time_ns += nanoseconds_of(sampled.time_error_s);
    for (std::size_t i = 0; i < row.counts.size(); ++i) {
        if (counted.meanings[i].unit == "ns") row.counts[i].raw += nanoseconds_of(sampled.time_error_s);
    }
    return row;
}

// A fault's time is the kernel's, and so not in its function's.
bool is_rate_of_faults(const Metric &metric, const CountedGroup &counted) {
    bool has_faults = false, has_time = false;
    for (const std::size_t input : metric.formula.inputs()) {
        const bool is_event = input < counted.meanings.size();
        has_faults = has_faults || (is_event && contains(counted.group.events[input].name, "faults"));
        has_time =
            has_time || (is_event ? counted.meanings[input].unit == "ns" : input == counted.meanings.size());
    }
    return has_faults && has_time;
}

}  // namespace

const char *name_of(Category category) {
    constexpr std::array names{"program", "mpi", "openmp", "blas", "kernel", "unsampled"};
    return names.at(static_cast<std::size_t>(category));
}

double TimeSplit::total() const {
    return std::reduce(seconds.begin(), seconds.end());
}

TimeSplit &TimeSplit::operator+=(const TimeSplit &other) {
    for (const Category category : all_categories) (*this)[category] += other[category];
    return *this;
}

std::uint64_t Profile::samples() const {
    std::uint64_t sum = 0;
    for (const Function &function : functions) sum += function.samples;
    return sum;
}

std::vector<TimedPart> Profile::ranks() const {
    std::vector<TimedPart> ranks;
    for (const TimedPart &thread : threads) {
        if (thread.id.rank < 0) continue;
        if (ranks.empty() || ranks.back().id.rank != thread.id.rank)
            ranks.push_back({{.rank = thread.id.rank}});
        ranks.back().split += thread.split;
    }
    return ranks;
}

void Profile::rank_functions() {
    const double whole_s = split.total();
    for (Function &function : functions) function.share = whole_s > 0 ? function.time_s() / whole_s : 0;
    std::ranges::stable_sort(functions, std::greater(), &Function::share);
}

int CallAdder::add(int caller, const Frame &frame, double own_s) {
    const auto [known, is_new_frame] = frames_.try_emplace(frame, profile_.frames.size());
    if (is_new_frame) profile_.frames.push_back(frame);
    const auto [call, is_new] = calls_.try_emplace({caller, known->second}, profile_.calls.size());
    if (is_new) profile_.calls.push_back({caller, known->second});
    profile_.calls[call->second].own_s += own_s;
    return call->second;
}

void SampledRow::add(const SampledRow &other) {
    row.add_consecutive(other.row);
    time_error_s = std::hypot(time_error_s, other.time_error_s);
    errors.resize(other.errors.size());
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = std::hypot(errors[i], other.errors[i]);
}

ResultRow evaluate_samples(const CountedGroup &counted, const SampledRow &sampled) {
    ResultRow result = evaluated(counted, sampled.row, Scope::function);
    result.time_s = seconds_of(sampled.row.time_ns);
    const std::size_t events = sampled.errors.size();
    std::vector<double> variances(result.values.size());
    for (std::size_t input = 0; input <= events; ++input) {
        if (input < events && sampled.errors[input] == 0) continue;
        const RowValues moved = counted.evaluate(with_error_of(input, sampled, counted));
        for (std::size_t f = 0; f < variances.size(); ++f) {
            const auto &number = (f < events ? moved.events[f] : moved.metrics[f - events]).number;
            variances[f] += number ? std::pow(*number - result.values[f].number.value_or(0), 2) : HUGE_VAL;
        }
    }
    for (std::size_t f = 0; f < variances.size(); ++f) {
        Value &value = result.values[f];
        const double error = std::sqrt(variances[f]);
        // An event keeps its error in any case, as ranks that have too few samples may have enough together.
        auto &kept = result.errors.emplace_back();
        if (f >= events && is_rate_of_faults(counted.group.metrics[f - events], counted))
            value = Value::missing("a function's time lacks that of its faults, which is the kernel's");
        if (!value.number) continue;
        const bool is_sure =
            is_sure_enough(*value.number, error, f < events ? "" : counted.group.metrics[f - events].unit);
        if (std::isfinite(error) && (is_sure || f < events)) kept = error;
        value.is_lower_bound = value.is_lower_bound && f < events && counted.meanings[f].unit == "ns";
        if (!is_sure) value = Value::missing("too few samples fell into the function");
    }
    return result;
}

}  // namespace hwtally::cli
