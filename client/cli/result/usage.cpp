#include "client/cli/result/usage.hpp"

#include <algorithm>
#include <set>

#include "client/cli/result/result.hpp"

namespace hwtally::cli {
namespace {

// Parts that lack the figure make the sum a lower bound.
Value usage_sum(std::span<const RunUsage> parts, std::size_t count, Value RunUsage::*figure) {
    Value sum{0};
    std::size_t known = 0;
    for (const RunUsage &part : parts) {
        const Value &value = part.*figure;
        known += value.number ? 1 : 0;
        sum.number = sum.number.value_or(0) + value.number.value_or(0);
        sum.coverage += value.coverage;
        sum.is_lower_bound = sum.is_lower_bound || value.is_lower_bound;
    }
    sum.coverage /= static_cast<double>(count);
    sum.is_lower_bound = sum.is_lower_bound || known < count;
    return known == 0 ? parts.front().*figure : sum;
}

// The figures are sums; the load and the threads are means.
RunUsage usage_sum(std::span<const RunUsage> parts, std::size_t count) {
    const auto size = static_cast<double>(parts.size());
    RunUsage sum{.io_calls = 0, .page_faults = 0, .cpu_load = 0};
    const auto add = [](std::optional<double> &to, const std::optional<double> &part, double weight) {
        to = to && part ? std::optional(*to + *part * weight) : std::nullopt;
    };
    for (const UsageFigure &figure : usage_figures) sum.*figure.value = usage_sum(parts, count, figure.value);
    for (const RunUsage &part : parts) {
        add(sum.io_calls, part.io_calls, 1);
        add(sum.page_faults, part.page_faults, 1);
        add(sum.cpu_load, part.cpu_load, 1 / size);
        sum.threads.resize(std::max(sum.threads.size(), part.threads.size()));
        for (std::size_t i = 0; i < part.threads.size(); ++i) {
            sum.threads[i].cpu_s += part.threads[i].cpu_s / size;
            sum.threads[i].wait_s += part.threads[i].wait_s / size;
        }
    }
    return sum;
}

// A run that has not used a GPU has 0 there.
std::vector<GpuUsage> gpus_of_mean_run(std::span<const RunUsage> runs) {
    std::vector<GpuUsage> means;
    for (const RunUsage &run : runs) {
        for (const GpuUsage &gpu : run.gpus) {
            auto mean = std::ranges::find(means, gpu.uuid, &GpuUsage::uuid);
            if (mean == means.end())
                mean = means.insert(
                    mean, {gpu.index, gpu.uuid, gpu.name, gpu.memory_bytes, {0, 1}, {0, 1}, {0, 1}});
            for (const auto figure : {&GpuUsage::use, &GpuUsage::peak_memory, &GpuUsage::energy}) {
                Value &sum = (*mean).*figure;
                const Value &part = gpu.*figure;
                if (!part.number) sum = part;
                if (!sum.number) continue;
                sum = {*sum.number + part.number.value_or(0) / static_cast<double>(runs.size()),
                       std::min(sum.coverage, part.coverage), "", sum.is_lower_bound || part.is_lower_bound};
            }
        }
    }
    return means;
}

}  // namespace

std::optional<double> RunUsage::cpu_s() const {
    if (!user_s.number || !system_s.number || user_s.coverage < 0.95) return std::nullopt;
    return *user_s.number + *system_s.number;
}

void RunUsage::cover_only(double share) {
    for (const UsageFigure &figure : usage_figures) {
        Value &value = this->*figure.value;
        if (!value.number) continue;
        if (!value.is_lower_bound) value.number = *value.number * value.coverage;  // takes an estimate back
        value = {value.number, std::min(value.coverage, share), "", true};
    }
}

RunUsage usage_of_mean_run(std::span<const RunUsage> runs) {
    const auto count = static_cast<double>(runs.size());
    RunUsage mean = usage_sum(runs, runs.size());
    for (const UsageFigure &figure : usage_figures) {
        if (auto &number = (mean.*figure.value).number) *number /= count;
    }
    if (mean.io_calls) *mean.io_calls /= count;
    if (mean.page_faults) *mean.page_faults /= count;
    mean.cpus = runs.front().cpus;
    mean.gpus = gpus_of_mean_run(runs);
    return mean;
}

std::optional<RunUsage> usage_of_ranks(std::span<const Result> ranks, std::size_t rank_count) {
    std::vector<RunUsage> parts;
    std::set<std::pair<std::string, int>> cpus;
    std::optional<double> peak;
    std::vector<GpuUsage> gpus;
    for (const Result &rank : ranks) {
        if (!rank.usage) continue;
        parts.push_back(*rank.usage);
        peak = std::max(peak, rank.usage->peak_rss_bytes.number);
        for (const GpuUsage &gpu : rank.usage->gpus) gpus.emplace_back(gpu).host = rank.origin.host;
        for (const int cpu : rank.usage->cpus) cpus.emplace(rank.origin.host, cpu);
    }
    if (parts.empty()) return std::nullopt;
    RunUsage sum = usage_sum(parts, rank_count);
    sum.peak_rss_bytes.number = peak;
    sum.gpus = std::move(gpus);
    for (const auto &[host, cpu] : cpus) sum.cpus.push_back(cpu);
    return sum;
}

}  // namespace hwtally::cli
