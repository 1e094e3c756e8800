// hwtally bench map: bandwidth and latency over size and thread count, and from each NUMA node to each.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "client/cli/commands/bench/choices.hpp"
#include "client/cli/commands/bench/result.hpp"
#include "client/cli/commands/options/amounts.hpp"
#include "client/cli/commands/options/output_options.hpp"
#include "client/cli/commands/tuning/lease_watch.hpp"
#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/process/interruption.hpp"
#include "client/cli/measure/process/launch.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/forms.hpp"
#include "client/cli/render/terminal/progress.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"
#include "kernels/catalog.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;

struct MapOptions {
    std::vector<std::string> kernels;
    std::optional<std::string> cpus, threads, smallest, largest, seconds;
    bool no_matrix = false;
    KernelOptions choice;
    OutputOptions destination;

    explicit MapOptions(const Arguments &arguments) {
        CommandLine line(
            "bench map",
            "Measures bandwidth and latency over working-set size and thread count, and between NUMA nodes.",
            "  hwtally bench map\n"
            "  hwtally bench map -o map.svg\n"
            "  hwtally bench map -t copy -t triad --best -c S0 --threads 1,8 --max 1GB --csv");
        line.repeatable("-t,--test", "KERNEL", kernels,
                        "Repeatable (the widest load and stream, and latency)");
        line.option("-c,--cpus", "EXPR", cpus,
                    "The CPUs, in the order in which they get threads (all, cores first)");
        line.option("--threads", "LIST", threads,
                    "The thread counts (1, 2, 4 and so on, all cores, all CPUs)");
        line.option("--min", "SIZE", smallest, "The smallest working set of all threads together (4KiB)");
        line.option("--max", "SIZE", largest,
                    "The largest (eight times their last-level caches, 256MiB at least)");
        line.option("-s,--runtime", "TIME", seconds, "For each point (25ms)");
        line.flag("--no-numa", no_matrix, "Leave out the node-to-node matrix");
        choice.add_to(line);
        destination.add_to(line);
        line.parse(arguments);
    }
};

// What is to be measured with each kernel.
struct PlannedCurve {
    std::vector<int> cpus;
    std::vector<std::uint64_t> sizes;
};

class Mapper {
  public:
    explicit Mapper(const MapOptions &options)
        : pages_(options.choice.pages()),
          seconds_(
              std::chrono::duration<double>(parse_duration(options.seconds.value_or("25ms"), "-s")).count()),
          smallest_(parse_size(options.smallest.value_or("4KiB"))),
          cpus_(resolve_cpus(
              options.cpus.value_or(formatted("N:0-{}", topology_.machine().allowed.count - 1)), topology_)) {
        if (options.largest) largest_ = parse_size(*options.largest);
        if (smallest_ > largest_.value_or(smallest_))
            throw Error(Fault::usage, "--max is below --min, which is 4KiB unless given", "raise --max");
        if (distinct(cpus_).size() < cpus_.size())
            throw Error(Fault::usage, "-c names a CPU twice", "name each once");
        for (const auto &name : options.kernels) kernels_.push_back(options.choice.choose(name));
        for (const char *name : {"load", "stream", "latency"}) {
            if (options.kernels.empty()) kernels_.push_back(kernels::widest_variant(name));
        }
        plan_curves(thread_counts(options.threads));
        if (!options.no_matrix) plan_matrix();
    }

    Document measure() {
        LeaseWatch leases(cpus_);
        const Interruption interruption;
        Document bandwidth = Document::array(), latency = Document::array();
        for (const Kernel &kernel : kernels_) {
            for (const PlannedCurve &curve : curves_)
                (kernel.pattern == kernels::Pattern::chase ? latency : bandwidth)
                    .push_back(measure_curve(kernel, curve));
        }
        for (Document &pair : matrix_) measure_pair(pair);
        progress_.clear();
        leases.add_warnings(warnings_);
        if (disturbed_ > 0) {
            warnings_.push_back(formatted(
                "other work shared the CPUs during {} of the points, which may be off", disturbed_));
        }
        if (lacks_huge_pages_) warnings_.emplace_back("some of the data got no huge pages");
        if (is_misplaced_)
            warnings_.emplace_back("some of the curves' data was not on its threads' NUMA nodes");
        const auto cache_mark = [](const hwtally_cache *cache) -> Document {
            return {{"level", cache->level}, {"size_bytes", cache->size_bytes}};
        };
        return new_document(
            "bandwidth_map",
            {{"host", current_launch().host},
             {"cpu_name", topology_.cpu_name()},
             {"version", HWTALLY_VERSION},
             {"pages", std::array{"usual", "small", "huge"}[static_cast<std::size_t>(pages_)]},
             {"partial", Interruption::flag().load()},
             {"warnings", warnings_},
             {"caches", array_of(data_caches(topology_, cpus_.front()), cache_mark)},
             {"bandwidth", bandwidth},
             {"latency", latency},
             {"numa", matrix_}});
    }

  private:
    std::vector<int> thread_counts(const std::optional<std::string> &list) const {
        std::vector<int> counts, cores;
        if (list) {
            for (const auto part : split(*list, ','))
                counts.push_back(static_cast<int>(parse_count(part, "a thread count", 1, cpus_.size())));
            return distinct(counts);
        }
        for (const int cpu : cpus_) cores.push_back(topology_.cpu(cpu).core);
        counts = {static_cast<int>(distinct(cores).size()), static_cast<int>(cpus_.size())};
        for (int count = 1; count < counts.front(); count *= 2) counts.push_back(count);
        return distinct(counts);
    }

    // A working set that is in main memory.
    std::uint64_t largest_for(const std::vector<int> &cpus) {
        if (largest_) return *largest_;
        const auto caches = last_level_caches(topology_, cpus);
        const std::uint64_t cache_bytes = std::accumulate(caches.begin(), caches.end(), std::uint64_t{0});
        const std::uint64_t wanted =
            std::max({std::bit_ceil(8 * cache_bytes), std::uint64_t{256} << 20, smallest_});
        if (wanted <= room_.bytes / 2) return wanted;
        const std::string warning = formatted("sizes end at {}, to keep within {}",
                                              short_size(std::bit_floor(room_.bytes / 2)), room_.limit);
        if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(warning);
        return std::bit_floor(room_.bytes / 2);
    }

    void plan_curves(const std::vector<int> &counts) {
        if (largest_.value_or(0) > room_.bytes) {
            throw Error(Fault::exhausted,
                        formatted("not enough memory for --max: {} leaves {}", room_.limit,
                                  decimal_size(room_.bytes)),
                        "choose a smaller size");
        }
        for (const int count : counts) {
            PlannedCurve &curve = curves_.emplace_back(PlannedCurve{{cpus_.begin(), cpus_.begin() + count}});
            const std::uint64_t largest = largest_for(curve.cpus);
            // Powers of two, and the sizes halfway between them.
            for (std::uint64_t size = smallest_; size < largest;) {
                if (size >= std::uint64_t{1024} * count) curve.sizes.push_back(size);
                const std::uint64_t step = std::max<std::uint64_t>(std::bit_floor(size) / 2, 1);
                size = (size / step + 1) * step;
            }
            curve.sizes.push_back(largest);
            for (const std::uint64_t size : curve.sizes)
                planned_ += effort(size) * static_cast<double>(kernels_.size());
        }
    }

    void plan_matrix() {
        for (const auto *from : topology_.numa_nodes()) {
            std::vector<int> cpus = cpus_;
            std::erase_if(cpus, [&](int cpu) { return topology_.cpu(cpu).numa_node != from->number; });
            for (const auto *to : topology_.numa_nodes()) {
                if (cpus.empty() || !kernels::numa_node_memory(to->number)) continue;
                matrix_.push_back({{"cpu_node", from->number},
                                   {"memory_node", to->number},
                                   {"kernel", kernels::widest_variant("load").name},
                                   {"cpus", cpus},
                                   {"size_bytes", largest_for(cpus)},
                                   {"mbyte_per_s", nullptr},
                                   {"latency_ns", nullptr},
                                   {"reason", or_null(to->allowed ? "" : "its memory is not allowed")}});
                planned_ += 2 * effort(largest_for(cpus));
            }
        }
    }

    // In seconds, roughly; only for the progress line.
    double effort(std::uint64_t size_bytes) const {
        return 1.3 * seconds_ + 1e-9 * static_cast<double>(size_bytes);
    }

    Document measure_point(const Kernel &kernel, const kernels::Workgroup &group, double seconds,
                           bool &is_placed) {
        progress_.show(
            formatted("{}, {} on {} CPUs", kernel.name, short_size(group.size_bytes), group.cpus.size()),
            done_ / planned_);
        done_ += effort(group.size_bytes);
        kernels::Benchmark benchmark(kernel, {group}, pages_);
        const kernels::Schedule schedule{
            .seconds = seconds, .repetition_seconds = 0.001, .stop = &Interruption::flag()};
        const auto is_spoilt = [](const kernels::Measurement &timing) {
            return timing.time_lost > 0.1 && !timing.skips_interrupted;
        };
        auto timing = benchmark.measure(schedule);
        if (is_spoilt(timing)) {
            auto again = benchmark.measure(schedule);
            if (mbyte_per_s(benchmark, again) > mbyte_per_s(benchmark, timing)) timing = std::move(again);
        }
        const bool is_disturbed = is_spoilt(timing);
        disturbed_ += is_disturbed ? 1 : 0;
        lacks_huge_pages_ |= pages_ == kernels::Pages::huge && benchmark.huge_page_share().value_or(1) < 0.9;
        const auto placement = benchmark.placement(0, 0);
        is_placed = !placement || placement->share_as_intended >= 0.9;
        const bool is_latency = kernel.pattern == kernels::Pattern::chase;
        return {{"size_bytes", benchmark.work().size_bytes},
                {is_latency ? "latency_ns" : "mbyte_per_s",
                 is_latency ? update_ns(benchmark, timing) : mbyte_per_s(benchmark, timing)},
                {"spread", timing.spread()},
                {"disturbed", is_disturbed},
                {"asked_bytes", group.size_bytes}};
    }

    Document measure_curve(const Kernel &kernel, const PlannedCurve &curve) {
        const auto caches = last_level_caches(topology_, curve.cpus);
        Document points = Document::array();
        for (const std::uint64_t size : curve.sizes) {
            if (Interruption::flag()) break;
            try {
                bool is_placed = true;
                const kernels::Workgroup group{curve.cpus, size, {}, caches.empty() ? 0 : caches[0]};
                points.push_back(measure_point(kernel, group, seconds_, is_placed));
                is_misplaced_ |= !is_placed;
            } catch (const kernels::UnsuitableWorkgroup &error) {
                if (error.fault() != Fault::usage) throw;  // else the size is too small for the kernel
            }
        }
        return {{"kernel", kernel.name},
                {"threads", curve.cpus.size()},
                {"cpus", curve.cpus},
                {"points", points}};
    }

    // The latency is that of the first CPU.
    void measure_pair(Document &pair) {
        if (Interruption::flag()) pair["reason"] = "interrupted";
        if (!pair["reason"].is_null()) return;
        const std::vector<int> cpus = pair["cpus"], one_cpu{cpus.front()};
        const std::vector<kernels::StreamPlace> place{{pair["memory_node"].get<int>()}};
        bool is_placed = true, is_chase_placed = true;
        const Document bandwidth = measure_point(kernels::widest_variant("load"),
                                                 {cpus, largest_for(cpus), place}, 2 * seconds_, is_placed);
        const Document latency =
            measure_point(kernels::widest_variant("latency"), {one_cpu, largest_for(one_cpu), place},
                          2 * seconds_, is_chase_placed);
        if (!is_placed || !is_chase_placed) return void(pair["reason"] = "the node had no room for the data");
        pair.update({{"mbyte_per_s", bandwidth["mbyte_per_s"]}, {"latency_ns", latency["latency_ns"]}});
    }

    const Topology topology_;
    const kernels::Room room_ = kernels::memory_room();
    const kernels::Pages pages_;
    const double seconds_;
    const std::uint64_t smallest_;
    const std::vector<int> cpus_;
    std::optional<std::uint64_t> largest_;
    std::vector<Kernel> kernels_;
    std::vector<PlannedCurve> curves_;
    Document matrix_ = Document::array();
    std::vector<std::string> warnings_;
    Progress progress_{0};
    double planned_ = 0, done_ = 0;
    std::size_t disturbed_ = 0;
    bool lacks_huge_pages_ = false, is_misplaced_ = false;
};

}  // namespace

int run_bench_map(const Arguments &arguments) {
    const MapOptions options(arguments);
    Output output(options.destination, STDOUT_FILENO, Format::svg);
    write_measurement(output, Mapper(options).measure());
    return Interruption::exit_status();
}

}  // namespace hwtally::cli
