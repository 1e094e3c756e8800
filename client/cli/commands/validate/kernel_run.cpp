#include "client/cli/commands/validate/kernel_run.hpp"

#include <cmath>
#include <ctime>

#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;

double process_cpu_seconds() {
    return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

void add_work(Known &known, const kernels::Benchmark &benchmark, const kernels::Measurement &timing) {
    const Kernel &kernel = benchmark.kernel();
    const auto repetitions = static_cast<double>(timing.repetitions.size());
    known.size_bytes = benchmark.work().size_bytes;
    known.iterations = timing.iterations * timing.repetitions.size();
    known.core_hz = timing.core_hz() > 0 ? timing.core_hz() : std::nan("");
    const kernels::Cost cost = benchmark.cost(timing.iterations);
    known.instructions = static_cast<double>(cost.instructions.value_or(0)) * repetitions;
    known.branches = static_cast<double>(cost.branches.value_or(0)) * repetitions;

    const double updates =
        static_cast<double>(benchmark.work().updates) * static_cast<double>(known.iterations);
    const auto element_bytes = static_cast<double>(kernel.element_bytes());
    const double accesses =
        kernel.operation.starts_with("cl") ? updates * element_bytes / kernels::line_bytes : updates;
    known.flops = updates * kernel.flops;
    known.vector_share = kernel.instruction_set == kernels::InstructionSet::scalar ? 0 : 1;
    known.loads = accesses * kernel.loads.value_or(0);
    known.stores = accesses * kernel.stores.value_or(0);
    known.bytes_in = updates * element_bytes * kernel.loads.value_or(0);
    known.bytes_out = updates * element_bytes * kernel.stores.value_or(0);
}

double joules_in(const std::string &zone, const char *file) {
    return zone.empty() ? 0 : parse_real(read_setting(zone + file)).value_or(std::nan("")) / 1e6;
}

// Traffic to other memory would be counted elsewhere, and make right counters look wrong.
void require_placement(const kernels::Benchmark &benchmark, std::size_t stream, int numa_node) {
    auto placement = benchmark.placement(0, stream);
    if (!placement) return;
    std::size_t pages = 0;
    for (const auto &entry : placement->pages_by_numa_node) pages += entry.second;
    if (placement->pages_by_numa_node[numa_node] * 20 >= pages * 19) return;
    throw Error(Fault::unsupported, formatted("its data did not get onto NUMA node {}", numa_node),
                "run it without a memory policy, when that node has memory free");
}

}  // namespace

Known KernelRun::operator()(OwnCounters &counters) const {
    kernels::Workgroup group{{cpu}, size_bytes};
    if (binds) group.streams.assign(kernel->streams, {numa_node});
    kernels::Benchmark benchmark(*kernel, {group}, pages);
    if (pages == kernels::Pages::huge && benchmark.huge_page_share().value_or(0) < 0.9)
        throw Error(Fault::unsupported, "it got too few huge pages", "try again when more memory is free");
    for (std::size_t stream = 0; numa_node && std::cmp_less(stream, kernel->streams); ++stream)
        require_placement(benchmark, stream, *numa_node);
    Known known;
    kernels::Schedule schedule{.seconds = seconds};
    schedule.before_timing = [&] {
        counters.start();
        known.joules = -joules_in(powercap, "/energy_uj");
        known.seconds = -kernels::monotonic_seconds();
        known.cpu_seconds = -process_cpu_seconds();
    };
    schedule.after_timing = [&] {
        known.cpu_seconds += process_cpu_seconds();
        known.seconds += kernels::monotonic_seconds();
        known.joules += joules_in(powercap, "/energy_uj");
        counters.stop();
    };
    add_work(known, benchmark, benchmark.measure(schedule));
    if (known.joules < 0) known.joules += joules_in(powercap, "/max_energy_range_uj");
    return known;
}

std::string powercap_zone(int socket_id) {
    const std::string folder = FileRoots().sys + "/class/powercap/";
    for (const std::string &name : list_folder(folder).value_or(std::vector<std::string>())) {
        std::string zone = folder + name;
        if (name.starts_with("intel-rapl:") &&
            read_setting(zone + "/name") == formatted("package-{}", socket_id) &&
            !std::isnan(joules_in(zone, "/energy_uj")))
            return zone;
    }
    return "";
}

}  // namespace hwtally::cli
