#include "client/cli/commands/bench/result.hpp"

#include <cerrno>
#include <cmath>

#include "client/cli/measure/process/launch.hpp"
#include "client/cli/result/result_json.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using kernels::Pattern;

constexpr double enough_share = 0.9;

std::size_t thread_count(const kernels::Benchmark &benchmark) {
    std::size_t threads = 0;
    for (const auto &workload : benchmark.workloads()) threads += workload->group().cpus.size();
    return threads;
}

double millions_per_s(std::uint64_t per_iteration, std::uint64_t iterations, double seconds) {
    return static_cast<double>(per_iteration) * static_cast<double>(iterations) / seconds / 1e6;
}

Document only_if(bool is_known, const Document &value) {
    return is_known ? value : Document();
}

Document scaled(std::optional<double> value, double factor) {
    return only_if(value.has_value(), value.value_or(0) * factor);
}

// Whole, unless it is too large for that.
Document count(double number) {
    return number < 0x1p63 ? Document(static_cast<std::uint64_t>(std::round(number))) : Document(number);
}

Document time_figures(const BenchResult &result) {
    const auto &timing = result.timing;
    const kernels::Kernel &kernel = result.benchmark.kernel();
    const kernels::Work work = result.benchmark.work();
    const double seconds = timing.median().seconds;
    const double update_seconds = 1e-6 / millions_per_s(work.updates, timing.iterations, seconds);
    const double per_line = kernel.pattern == Pattern::chase
                                ? 1
                                : kernels::line_bytes / static_cast<double>(kernel.element_bytes());
    const auto core_hz = timing.core_hz() > 0 ? std::optional(timing.core_hz()) : std::nullopt;
    return {
        {"time_s", seconds},
        {"tsc_hz", count(timing.tick_hz)},
        {"tsc_cycles", count(seconds * timing.tick_hz)},
        {"tsc_cycles_per_update", update_seconds * timing.tick_hz},
        {"tsc_cycles_per_cacheline", update_seconds * timing.tick_hz * per_line},
        {"core_hz", or_null(count(timing.core_hz()))},
        {"core_cycles", or_null(count(seconds * timing.core_hz()))},
        {"core_cycles_per_update", scaled(core_hz, update_seconds)},
        {"core_cycles_per_cacheline", scaled(core_hz, update_seconds * per_line)},
    };
}

Document work_figures(const BenchResult &result) {
    const kernels::Kernel &kernel = result.benchmark.kernel();
    const kernels::Work work = result.benchmark.work();
    const auto iterations = static_cast<double>(result.timing.iterations);
    const std::size_t threads = thread_count(result.benchmark);
    const kernels::Cost cost = result.benchmark.cost(result.timing.iterations);
    const std::uint64_t elements = result.benchmark.workloads().front()->work().thread_elements;
    const auto [passes, tails] = kernel.loops(elements);
    const auto element_bytes = static_cast<double>(kernel.element_bytes());
    const bool has_ratio = kernel.loads && kernel.stores.value_or(0) > 0;
    return {
        {"iterations", result.timing.iterations * threads},
        {"iterations_per_thread", result.timing.iterations},
        {"inner_loop_executions", only_if(kernel.pattern == Pattern::streams, passes + tails)},
        {"size_bytes", work.size_bytes},
        {"size_per_thread_bytes", work.size_bytes / threads},
        {"updates", count(static_cast<double>(work.updates) * iterations)},
        {"flops", count(static_cast<double>(work.updates) * iterations * kernel.flops)},
        {"data_volume_bytes", count(static_cast<double>(work.bytes) * iterations)},
        {"loads_per_update", kernel.loads},
        {"stores_per_update", kernel.stores},
        {"load_bytes_per_update", scaled(kernel.loads, element_bytes)},
        {"store_bytes_per_update", scaled(kernel.stores, element_bytes)},
        {"load_store_ratio", only_if(has_ratio, scaled(kernel.loads, 1 / kernel.stores.value_or(1)))},
        {"instructions", cost.instructions},
        {"micro_ops", cost.micro_ops},
    };
}

Document rate_figures(const BenchResult &result) {
    const auto &timing = result.timing;
    const kernels::Kernel &kernel = result.benchmark.kernel();
    const kernels::Work work = result.benchmark.work();
    const double mupdates = millions_per_s(work.updates, timing.iterations, timing.median().seconds);
    const auto bandwidth = [&](double share) {
        return millions_per_s(work.bytes, timing.iterations, timing.quantile(share).seconds);
    };
    const bool is_chase = kernel.pattern == Pattern::chase;
    const bool is_stencil = kernel.dimensions > 1 && kernel.pattern != Pattern::sparse;
    const double latency = update_ns(result.benchmark, timing);
    const bool has_spread = timing.repetitions.size() > 1;
    return {
        {"mbyte_per_s", bandwidth(0.5)},
        {"mflop_per_s", mupdates * kernel.flops},
        {"mlup_per_s", only_if(is_stencil, mupdates)},
        {"latency_ns", only_if(is_chase, latency)},
        {"latency_cycles", only_if(is_chase && timing.core_hz() > 0, latency * timing.core_hz() / 1e9)},
        {"repetitions", timing.counted().size()},
        {"spread", only_if(has_spread, timing.spread())},
        {"lowest_mbyte_per_s", bandwidth(1)},
        {"highest_mbyte_per_s", bandwidth(0)},
        {"time_lost", timing.time_lost},
    };
}

Document stream_document(const kernels::Benchmark &benchmark, std::size_t workgroup, std::size_t stream) {
    const auto &places = benchmark.workloads()[workgroup]->group().streams;
    const auto found = benchmark.placement(workgroup, stream);
    const std::string reason = found ? "" : errno_text(errno);
    return {
        {"offset_bytes", places.empty() ? 0 : places[stream].offset_bytes},
        {"nodes", found ? array_of(found->pages_by_numa_node, [](const auto &entry) { return entry.first; })
                        : Document()},
        {"share_as_intended", found ? Document(found->share_as_intended) : Document()},
        {"reason", or_null(reason)}};
}

Document workgroup_document(const BenchResult &result, std::size_t index) {
    const kernels::Workload &workload = *result.benchmark.workloads()[index];
    const kernels::Work &work = workload.work();
    Document streams = Document::array();
    for (std::size_t stream = 0; stream < result.benchmark.kernel().streams; ++stream)
        streams.push_back(stream_document(result.benchmark, index, stream));
    return {{"workgroup", result.workgroups[index]},
            {"cpus", workload.group().cpus},
            {"size_bytes", work.size_bytes},
            {"elements_per_thread", only_if(work.shape.empty(), work.thread_elements)},
            {"grid", work.shape},
            {"time_steps", work.time_steps},
            {"mbyte_per_s", millions_per_s(work.bytes, result.timing.iterations,
                                           result.timing.median().workgroup_seconds[index])},
            {"streams", streams}};
}

Document repetition_document(const kernels::Repetition &repetition) {
    return {{"time_s", repetition.seconds},
            {"core_hz", or_null(count(repetition.core_hz))},
            {"interrupted", repetition.was_interrupted}};
}

}  // namespace

double mbyte_per_s(const kernels::Benchmark &benchmark, const kernels::Measurement &timing) {
    return millions_per_s(benchmark.work().bytes, timing.iterations, timing.median().seconds);
}

double update_ns(const kernels::Benchmark &benchmark, const kernels::Measurement &timing) {
    const double mupdates =
        millions_per_s(benchmark.work().updates, timing.iterations, timing.median().seconds);
    return 1e3 * static_cast<double>(thread_count(benchmark)) / mupdates;
}

void BenchResult::check() {
    if (timing.time_lost > 1 - enough_share && !timing.skips_interrupted) {
        warnings.push_back(
            formatted("other work took {:.0f}% of a thread's time, so the rates may be too low",
                      100 * timing.time_lost));
    }
    const auto huge_share = benchmark.huge_page_share();
    if (pages == kernels::Pages::huge && huge_share && *huge_share < enough_share)
        warnings.push_back(formatted("only {:.0f}% of the data got huge pages", 100 * *huge_share));
    for (std::size_t group = 0; group < workgroups.size(); ++group) {
        for (std::size_t stream = 0; stream < benchmark.kernel().streams; ++stream) {
            const auto found = benchmark.placement(group, stream);
            if (!found || found->share_as_intended >= enough_share) continue;
            warnings.push_back(
                formatted("{:.0f}% of stream {} of {} is not on the intended NUMA node, which may be full or "
                          "ruled out by a memory policy",
                          100 * (1 - found->share_as_intended), stream, workgroups[group]));
        }
    }
    if (counters == nullptr) return;
    for (const Note &warning : counters->warnings) warnings.push_back(warning.text);
}

Document BenchResult::document() const {
    const kernels::Kernel &kernel = benchmark.kernel();
    Document result =
        new_document("benchmark", {{"kernel", kernel.name}, {"threads", thread_count(benchmark)}});
    for (const auto figures : {rate_figures, time_figures, work_figures}) result.update(figures(*this));
    result.update({{"huge_page_share", benchmark.huge_page_share()},
                   {"partial", timing.partial},
                   {"host", current_launch().host},
                   {"cpu_name", cpu_name},
                   {"version", HWTALLY_VERSION},
                   {"warnings", warnings},
                   {"workgroups", Document::array()},  // CSV has the fields before this one
                   {"samples", array_of(timing.repetitions, repetition_document)},
                   {"description", kernel_summary(kernel)}});
    for (std::size_t index = 0; index < workgroups.size(); ++index)
        result["workgroups"].push_back(workgroup_document(*this, index));
    if (counters == nullptr) return result;
    result.update({{"groups", groups_document(counters->groups)},
                   {"daemon", daemon_document(counters->origin.daemon)},
                   {"notes", texts_of(counters->notes)}});
    return result;
}

}  // namespace hwtally::cli
