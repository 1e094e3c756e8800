#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "client/cli/commands/bench/choices.hpp"
#include "client/cli/commands/bench/result.hpp"
#include "client/cli/commands/likwid/flags.hpp"
#include "client/cli/commands/likwid/layout.hpp"
#include "client/cli/commands/likwid/tools.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/tuning/lease_watch.hpp"
#include "client/cli/render/model/cells.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "client/cli/result/json_value.hpp"
#include "common/os/files.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/ptt/dialect.hpp"
#include "proto/marker_memory.h"

namespace hwtally::cli::likwid {
namespace {

struct ResultLine {
    std::string_view label;
    const char *key;  // of hwtally bench's field
    int decimals = 0;
};

constexpr ResultLine result_lines[] = {{"Cycles:", "tsc_cycles"},
                                       {"CPU Clock:", "core_hz"},
                                       {"Cycle Clock:", "tsc_hz"},
                                       {"Time:", "time_s"},
                                       {"Iterations:", "iterations"},
                                       {"Iterations per thread:", "iterations_per_thread"},
                                       {"Inner loop executions:", "inner_loop_executions"},
                                       {"Size (Byte):", "size_bytes"},
                                       {"Size per thread:", "size_per_thread_bytes"},
                                       {"Number of Flops:", "flops"},
                                       {"MFlops/s:", "mflop_per_s", 2},
                                       {"Data volume (Byte):", "data_volume_bytes"},
                                       {"MByte/s:", "mbyte_per_s", 2},
                                       {"Cycles per update:", "tsc_cycles_per_update", 6},
                                       {"Cycles per cacheline:", "tsc_cycles_per_cacheline", 6},
                                       {"Loads per update:", "loads_per_update"},
                                       {"Stores per update:", "stores_per_update"},
                                       {"Load bytes per element:", "load_bytes_per_update"},
                                       {"Store bytes per elem.:", "store_bytes_per_update"},
                                       {"Load/store ratio:", "load_store_ratio", 2},
                                       {"Instructions:", "instructions"},
                                       {"UOPs:", "micro_ops"}};

std::string result_value(const Document &value, const ResultLine &line) {
    if (value.is_number_integer()) return value.dump();
    if (value.is_null()) return std::string(no_value);
    const double number = value;
    if (line.key == std::string_view("time_s")) return formatted("{:.6e} sec", number);
    return line.decimals == 0 ? formatted("{}", number) : formatted("{:.{}f}", number, line.decimals);
}

std::string thread_lines(const kernels::Benchmark &benchmark) {
    std::string text;
    for (std::size_t group = 0, global = 0; group < benchmark.workloads().size(); ++group) {
        const kernels::Workload &workload = *benchmark.workloads()[group];
        const std::uint64_t length = workload.work().thread_elements;
        for (std::size_t thread = 0; thread < workload.group().cpus.size(); ++thread, ++global) {
            text += formatted("Group: {} Thread {} Global Thread {} running on hwthread {}", group, thread,
                              global, workload.group().cpus[thread]);
            text +=
                length == 0 ? "\n" : formatted(" - Vector length {} Offset {}\n", length, thread * length);
        }
    }
    return text;
}

std::string kernels_text() {
    const Document list = kernel_list();
    std::string text;
    for (const JsonValue &kernel : JsonValue(list)["kernels"].items()) {
        text += printable(kernel["name"].text() + " - " +
                          with_unit(kernel["description"].text(), kernel["obstacle"].text())) +
                "\n";
    }
    return text;
}

std::string domains_text(const Topology &topology, const std::string &separator) {
    const auto domains = known_domains(topology);
    std::string text = formatted("Number of Domains {}\n", domains.size());
    for (std::size_t i = 0; i < domains.size(); ++i) {
        text += formatted("Domain {}:\n\tTag {}: {}\n", i, domains[i]->name,
                          listed(numbers(domains[i]->allowed), separator));
    }
    return text;
}

std::string properties_text(const kernels::Kernel &kernel) {
    constexpr std::array types{"Double precision float", "Single precision float", "Integer"};
    std::string text = formatted(
        "Name: {}\nDescription: {}\nNumber of streams: {}\nLoop stride: {}\nData Type: {}\n"
        "Flops per element: {}\nBytes per element: {}\n",
        printable(kernel.name), printable(kernel_summary(kernel)), kernel.streams, kernel.stride,
        types.at(static_cast<std::size_t>(kernel.type)), kernel.flops, kernel.bytes);
    const auto add = [&](std::string_view label, const auto &value, std::size_t factor = 1) {
        if (value)
            text += formatted("{}: {}\n", label, static_cast<double>(*value) * static_cast<double>(factor));
    };
    add("Load bytes per element", kernel.loads, kernel.element_bytes());
    add("Store bytes per element", kernel.stores, kernel.element_bytes());
    add("Load Ops", kernel.loads);
    add("Store Ops", kernel.stores);
    add("Constant instructions", kernel.costs.call.instructions);
    add("Loop instructions", kernel.costs.pass.instructions);
    add("Loop micro Ops (μOPs)", kernel.costs.pass.micro_ops);
    return text;
}

std::string result_text(const BenchResult &result) {
    const Document figures = result.document();
    std::string text =
        rule() + formatted("LIKWID MICRO BENCHMARK\nTest: {}\n", printable(result.benchmark.kernel().name)) +
        rule() +
        formatted("Using {} work groups\nUsing {} threads\n", result.workgroups.size(),
                  figures["threads"].dump()) +
        rule() + thread_lines(result.benchmark) + rule();
    for (const ResultLine &line : result_lines)
        text += labelled(line.label, result_value(figures[line.key], line));
    return text + rule();
}

struct BenchFlags {
    bool lists_kernels = false, lists_domains = false;
    std::optional<std::string> described, kernel, seconds, iterations, assembly_file, separator;
    std::vector<std::string> placed_by_first, placed_by_each;
    KernelOptions choice;

    explicit BenchFlags(const Arguments &arguments) {
        Flags flags("likwid-bench", "bench", "Runs a micro-benchmark on pinned threads.",
                    "  likwid-bench -t copy -w S0:100kB\n  likwid-bench -t stream_mem_avx -W N:2GB:8:1:2");
        flags.option("-t,--test", "KERNEL", kernel, "The kernel: built in, or NAME.ptt");
        flags.repeatable("-w,--workgroup", "WORKGROUP", placed_by_first,
                         "DOMAIN:SIZE[:THREADS[:CHUNK:STRIDE]][-STREAM:DOMAIN[:OFFSET],...]; repeatable");
        flags.repeatable("-W,--Workgroup", "WORKGROUP", placed_by_each,
                         "The same, with each thread's data on its own NUMA node and not on the first's");
        flags.option("-s,--runtime", "SECONDS", seconds, "Run for about that long (1)");
        flags.option("-i,--iters", "N", iterations, "Instead, do N iterations on each thread");
        flags.flag("-a,--all", lists_kernels, "List the kernels");
        flags.option("-l,--list", "KERNEL", described, "Show a kernel's properties");
        flags.flag("-p,--printdomains", lists_domains, "List the domains and their CPUs");
        flags.option("-d,--delim", "TEXT", separator, "What -p puts between two CPUs (a blank)");
        flags.option("-f,--tempdir", "FOLDER", choice.cache_folder, "Where .ptt kernels are assembled");
        flags.option("-o,--asmout", "FILE", assembly_file, "Save what a .ptt kernel is translated into");
        flags.parse_or_help(arguments);
    }
};

// Under 'likwid-perfctr -C', this thread is pinned already; the benchmark may use all CPUs of that list.
Topology topology_for_bench() {
    const char *pinned_to = std::getenv("LIKWID_PIN");
    return Topology({.allowed = pinned_to != nullptr ? std::optional<std::string>(pinned_to) : std::nullopt});
}

void place_with_first_thread(kernels::Workgroup &group, const kernels::Kernel &kernel,
                             const Topology &topology) {
    const int numa_node = topology.cpu(group.cpus.front()).numa_node;
    const bool spans_numa_nodes =
        std::ranges::any_of(group.cpus, [&](int cpu) { return topology.cpu(cpu).numa_node != numa_node; });
    if (group.streams.empty() && spans_numa_nodes) group.streams.assign(kernel.streams, {numa_node});
}

// Under -m, the timed part is each thread's region "bench". Only then is the library worth loading.
void mark_timed_part(kernels::Benchmark &benchmark, kernels::Schedule &schedule) {
    if (std::getenv(MARKER_MEMORY_VARIABLE) == nullptr) return;
    void *library = dlopen(installed_path("lib/libhwtally-marker.so.1").c_str(), RTLD_NOW);
    const auto on_each_thread = [&](const char *name) {
        auto *call =
            reinterpret_cast<int (*)(const char *)>(library == nullptr ? nullptr : dlsym(library, name));
        if (call == nullptr)
            throw Error(Fault::system, formatted("can't load the markers: {}", dlerror()),
                        "install hwtally again");
        return [&benchmark, call] { benchmark.on_each_thread([call](std::size_t) { call("bench"); }); };
    };
    on_each_thread("hwtally_marker_register")();
    schedule.before_timing = on_each_thread("hwtally_marker_start");
    schedule.after_timing = on_each_thread("hwtally_marker_stop");
}

void save_assembly(const kernels::Kernel &kernel, const std::string &file) {
    if (kernel.file.empty()) {
        throw Error(Fault::unsupported, "-o is not supported for a built-in kernel",
                    "'objdump -d' on hwtally shows it as hwtally_kernel_" + kernel.code);
    }
    Output output({.file = file}, STDOUT_FILENO);
    output.write(translate(kernels::read_ptt_file(kernel.file)).text);
    output.flush();
}

int time_kernel(const BenchFlags &typed, const kernels::Kernel &kernel) {
    std::vector<std::string> texts = typed.placed_by_first;
    texts.insert(texts.end(), typed.placed_by_each.begin(), typed.placed_by_each.end());
    refuse_if(texts.empty(), "no workgroup is given", "add one, like -w S0:1GB");
    // One repetition, so that the totals are those that a wrapping likwid-perfctr counts.
    kernels::Schedule schedule{.repetitions = 1};
    if (typed.seconds)
        schedule.seconds = std::chrono::duration<double>(parse_duration(*typed.seconds, "-s")).count();
    if (typed.iterations) schedule.iterations = parse_count(*typed.iterations, "-i", 1, 1'000'000'000'000);

    const Topology topology = topology_for_bench();
    std::vector<kernels::Workgroup> groups;
    std::vector<int> cpus;
    for (const std::string &text : texts) {
        groups.push_back(parse_workgroup(text, kernel, topology));
        cpus.insert(cpus.end(), groups.back().cpus.begin(), groups.back().cpus.end());
        if (groups.size() <= typed.placed_by_first.size())
            place_with_first_thread(groups.back(), kernel, topology);
    }
    try {
        LeaseWatch leases(cpus);
        kernels::Benchmark benchmark(kernel, groups);
        mark_timed_part(benchmark, schedule);
        const kernels::Measurement timing = benchmark.measure(schedule);
        BenchResult result{benchmark, timing, kernels::Pages::usual, texts};
        result.check();
        leases.add_warnings(result.warnings);
        print_text(result_text(result));
        for (const auto &warning : result.warnings) print_warning(warning);
        return 0;
    } catch (const kernels::UnsuitableWorkgroup &error) {
        throw workgroup_error(texts[error.index], error);
    }
}

}  // namespace

int run_bench(const Arguments &arguments) {
    const BenchFlags typed(arguments);
    if (typed.lists_kernels) return print_text(kernels_text());
    if (typed.lists_domains)
        return print_text(domains_text(topology_for_bench(), typed.separator.value_or(" ")));
    if (typed.described) return print_text(properties_text(typed.choice.choose(*typed.described, false)));
    if (!typed.kernel) throw Error(Fault::usage, "no kernel is named", "add -t KERNEL; -a lists them");
    const kernels::Kernel kernel = typed.choice.choose(*typed.kernel);
    if (typed.assembly_file) save_assembly(kernel, *typed.assembly_file);
    return time_kernel(typed, kernel);
}

}  // namespace hwtally::cli::likwid
