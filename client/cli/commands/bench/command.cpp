#include <algorithm>

#include "client/cli/commands/bench/choices.hpp"
#include "client/cli/commands/bench/own_counters.hpp"
#include "client/cli/commands/bench/result.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/tuning/lease_watch.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/terminal/progress.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/ptt/dialect.hpp"

namespace hwtally::cli {
namespace {

struct BenchOptions {
    bool list_kernels = false;
    bool list_domains = false;
    bool show_assembly = false;
    std::optional<std::string> described, kernel, seconds, iterations, repetitions;
    std::vector<std::string> workgroups, groups;
    KernelOptions choice;
    OutputOptions destination;

    explicit BenchOptions(const Arguments &arguments);
    kernels::Schedule schedule() const;
};

BenchOptions::BenchOptions(const Arguments &arguments) {
    CommandLine line(
        "bench",
        "Runs a micro-benchmark on pinned threads. 'hwtally bench map' measures all sizes and thread counts.",
        "  hwtally bench -t stream --best -w S0:1GB\n"
        "  hwtally bench -t copy_mem_avx -w S0:1GB:2-0:S0,1:S1 -g MEM\n"
        "  hwtally bench -t latency -w N:256MB:1 --huge-pages\n"
        "  hwtally bench -t ./mine.ptt -w N:20kB:1\n"
        "  hwtally bench map -o map.svg");
    line.action("map");
    line.option("-t,--test", "KERNEL", kernel, "The kernel: a name, or a .ptt file");
    line.repeatable("-w,-W,--workgroup", "WORKGROUP", workgroups,
                    "DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-STREAM:DOMAIN[:OFFSET],...]; repeatable");
    line.option("-s,--runtime", "TIME", seconds, "Measure for that long (1s)");
    line.option("-i,--iterations", "N", iterations, "Instead, do N iterations per thread in each repetition");
    line.option("-r,--repetitions", "N", repetitions,
                "Take the median of N repetitions (about 50; 5 with -i)");
    line.repeatable("-g,--group", "GROUP", groups, "Count the timed part; several groups take turns");
    choice.add_to(line);
    line.flag("-a,--all", list_kernels, "List the kernels");
    line.option("-l,--list", "KERNEL", described, "Show a kernel's properties");
    line.flag("--assembly", show_assembly, "With -l and a .ptt kernel: show what goes to the assembler");
    line.flag("-p,--domains", list_domains, "List the domains and their CPUs");
    destination.add_to(line);
    line.parse(arguments);

    const bool runs =
        kernel || !workgroups.empty() || seconds || iterations || repetitions || !groups.empty();
    if (int{list_kernels} + int{list_domains} + int{described.has_value()} + int{runs} != 1) {
        throw Error(Fault::usage, "give one of -t, -a, -l, -p and map",
                    "for instance 'hwtally bench -t stream --best -w S0:1GB'");
    }
    if (runs && !kernel) throw Error(Fault::usage, "no kernel is named", "add -t KERNEL; -a lists them");
    if (runs && workgroups.empty())
        throw Error(Fault::usage, "no workgroup is given", "add one, like -w S0:1GB");
    if (seconds && iterations) throw Error(Fault::usage, "-s and -i both set the length", "give one of them");
    if (show_assembly && !described) throw Error(Fault::usage, "--assembly needs a kernel", "add -l KERNEL");
}

kernels::Schedule BenchOptions::schedule() const {
    kernels::Schedule result{.stop = &Interruption::flag()};
    if (seconds) result.seconds = std::chrono::duration<double>(parse_duration(*seconds, "-s")).count();
    if (iterations) result.iterations = parse_count(*iterations, "-i", 1, 1'000'000'000'000);
    if (iterations || repetitions)
        result.repetitions = parse_count(repetitions.value_or("5"), "-r", 1, 100'000);
    return result;
}

void describe(const BenchOptions &options, const std::string &name, Output &output) {
    const kernels::Kernel kernel = options.choice.choose(name, false);
    if (!options.show_assembly) return write_document(output, kernel_properties(kernel));
    if (kernel.file.empty()) {
        throw Error(Fault::usage, kernel.name + " is built in",
                    "'objdump -d' on this program shows the assembly kernels as hwtally_kernel_NAME");
    }
    output.write(translate(kernels::read_ptt_file(kernel.file)).text);
    output.flush();
}

int run_benchmark(const BenchOptions &options, const std::string &name, Output &output) {
    kernels::Schedule schedule = options.schedule();
    const kernels::Pages pages = options.choice.pages();
    const kernels::Kernel kernel = options.choice.choose(name);
    const Topology topology;
    std::vector<kernels::Workgroup> workgroups;
    std::vector<int> cpus;
    std::vector<std::string> warnings;
    for (const auto &text : options.workgroups) {
        const auto &group = workgroups.emplace_back(parse_workgroup(text, kernel, topology));
        cpus.insert(cpus.end(), group.cpus.begin(), group.cpus.end());
        if (kernel.pattern == kernels::Pattern::wavefront &&
            last_level_caches(topology, group.cpus).size() > 1)
            warnings.push_back("the threads of " + text +
                               " share no cache, which the wavefront needs; use C0");
    }

    std::optional<DaemonLink> link;
    std::optional<OwnCounters> counters;
    if (!options.groups.empty()) {
        std::vector<GroupChoice> groups(options.groups.size());
        std::ranges::transform(options.groups, groups.begin(), GroupChoice::of);
        counters.emplace(link.emplace(cpus), groups, distinct(cpus), true).attach_to(schedule);
    }

    LeaseWatch leases(cpus);
    Progress progress;
    std::optional<kernels::Benchmark> benchmark;
    try {
        benchmark.emplace(kernel, workgroups, pages, progress.ticker("initialising"));
    } catch (const kernels::UnsuitableWorkgroup &error) {
        throw workgroup_error(options.workgroups[error.index], error);
    }
    if (progress.is_visible())
        schedule.on_progress = [&](double share) { progress.show(kernel.name, share); };
    const kernels::Measurement timing = [&] {
        const Interruption interruption;
        return benchmark->measure(schedule);
    }();
    progress.clear();
    leases.add_warnings(warnings);

    BenchResult result{*benchmark,
                       timing,
                       pages,
                       options.workgroups,
                       topology.cpu_name(),
                       counters ? &counters->result() : nullptr,
                       warnings};
    result.check();
    write_measurement(output, result.document());
    return Interruption::exit_status();
}

}  // namespace

int run_bench(const Arguments &arguments) {
    if (!arguments.empty() && arguments.front() == "map")
        return run_bench_map({arguments.begin() + 1, arguments.end()});
    const BenchOptions options(arguments);
    Output output(options.destination, STDOUT_FILENO);
    if (options.kernel) return run_benchmark(options, *options.kernel, output);
    if (options.described) describe(options, *options.described, output);
    if (options.list_kernels) write_document(output, kernel_list());
    if (options.list_domains) write_document(output, domain_list(Topology()));
    return 0;
}

}  // namespace hwtally::cli
