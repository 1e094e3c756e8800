#include "client/cli/commands/validate/trials.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "client/cli/commands/validate/kernel_run.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/catalog.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;
using kernels::Pages;
using Expectations = std::vector<Expectation>;

// Counts of instructions are exact but for the runner's own; caches keep some lines, and prefetch others.
constexpr double exact = 0.01, by_clock = 0.05, traffic = 0.1, rough = 0.25;

Expectation near(const std::string &figure, double tolerance,
                 const std::function<double(const Known &)> &value) {
    return {figure, [=](const Known &known) { return Target{value(known), tolerance}; }};
}

// Where the answer depends on the core, this holds for any.
Expectation between(const std::string &figure, double least, double most) {
    return {figure, [=](const Known &) { return Target::between(least, most); }};
}

// Counts that took turns can make a share a little more than all.
Expectation share_above(const std::string &figure, double percent) {
    return between(figure, percent, 105);
}

Expectation below(const std::string &figure, double most) {
    return {figure, [=](const Known &) { return Target{0, 1, most, true}; }};
}

Expectation volume(const std::string &level, double in, double out, double tolerance = traffic) {
    return near(level + " data volume", tolerance,
                [=](const Known &known) { return (in * known.bytes_in + out * known.bytes_out) / 1e9; });
}

// Every load of the latency kernel misses.
Expectation miss_rate(const std::string &place) {
    return near(place + " miss rate", rough,
                [](const Known &known) { return known.loads / 1e6 / known.seconds; });
}

// Each load fetches its line, and a prefetcher may add the neighbour.
Expectation lines_read(const std::string &place) {
    return {place + " read data volume", [](const Known &known) {
                const double gigabytes = known.loads * kernels::line_bytes / 1e9;
                return Target::between((1 - rough) * gigabytes, (2 + rough) * gigabytes);
            }};
}

class Planner {
  public:
    Planner(const Topology &topology, int cpu, double seconds)
        : topology_(topology), cpu_(cpu), seconds_(seconds) {
        for (const auto *cache : data_caches(topology, cpu)) {
            if (cache->level == 1) beyond_l1_ = 6 * cache->size_bytes;
            if (cache->level == 2) beyond_l2_ = 16 * cache->size_bytes;
            beyond_all_ = std::max(beyond_all_, 16 * cache->size_bytes);
        }
        for (const int other : numbers(topology.machine().allowed))
            other_cpu_ = other == cpu ? other_cpu_ : other;
    }

    std::vector<Trial> plan() {
        add_software_events();
        add_instructions();
        add_flops();
        add_traffic("L2", "load", "evict", run_of(scalar("load"), beyond_l1_));
        add_traffic("L3", "load", "evict", run_of(scalar("load"), beyond_l2_));
        add_misses();
        add_pipeline();
        const std::size_t of_core = trials_.size();
        add_memory();
        add_remote_memory();
        add_energy();
        for (Trial &trial : std::span(trials_).subspan(of_core)) trial.is_of_domain = true;
        return std::move(trials_);
    }

  private:
    KernelRun run_of(const Kernel &kernel, std::uint64_t size_bytes, Pages pages = Pages::usual) const {
        return {&kernel, cpu_, size_bytes, seconds_, pages};
    }

    // On data in the memory of that node, or else of the CPU's own.
    KernelRun run_in_memory(const Kernel &kernel, const hwtally_numa_node *numa_node = nullptr) const {
        KernelRun run =
            run_of(kernel, beyond_all_, kernel.operation == "latency" ? Pages::huge : Pages::usual);
        run.binds = numa_node != nullptr;
        if (topology_.numa_nodes().size() > 1)
            run.numa_node = numa_node != nullptr ? numa_node->number : topology_.cpu(cpu_).numa_node;
        return run;
    }

    Trial &add(const KernelRun &run, Expectations expectations) {
        const std::string place = run.binds ? formatted(" on node {}", run.numa_node.value_or(0)) : "";
        return trials_.emplace_back(Trial{run.kernel->name + place, run, std::move(expectations)});
    }

    Trial &add(const Kernel &kernel, std::uint64_t size_bytes, Expectations expectations) {
        return add(run_of(kernel, size_bytes), std::move(expectations));
    }

    // work returns how many events it caused.
    Trial &add_event(const std::string &name, const std::string &event, const std::function<double()> &work) {
        const auto run = [work, cpu = cpu_](OwnCounters &counters) {
            kernels::Team team({cpu});
            Known known;
            counters.start();
            team.run([&](std::size_t) { known.events = work(); });
            counters.stop();
            return known;
        };
        return trials_.emplace_back(Trial{name, run, {near(event, 0.03, &Known::events)}});
    }

    void add_software_events() {
        add(scalar("sum"), in_l1,
            {near("task-clock", by_clock, [](const Known &known) { return known.cpu_seconds * 1e9; })});
        add(scalar("sum"), in_l1, {near("Runtime", by_clock, &Known::seconds)}).only_group = "TIME";
        add_event("touching pages", "page-faults", [] {
            constexpr std::size_t pages = 4000;
            const std::size_t page = kernels::page_bytes(Pages::small);
            const kernels::Buffer buffer(pages * page, Pages::small);
            for (std::size_t i = 0; i < pages; ++i) buffer.data()[i * page] = std::byte{1};
            return pages;
        });
        // A short sleep may be over before the switch, and other programs add some: so the kernel is asked.
        add_event("sleeping", "context-switches", [] {
            constexpr long switches = 400;
            const auto so_far = [] {
                rusage usage{};
                getrusage(RUSAGE_THREAD, &usage);
                return usage.ru_nvcsw + usage.ru_nivcsw;
            };
            const long start = so_far();
            while (so_far() - start < switches) usleep(20);
            return static_cast<double>(so_far() - start);
        });
        add_event("changing CPUs", "cpu-migrations", [cpu = cpu_, other = other_cpu_] {
            constexpr int moves = 200;
            if (other < 0) throw Error(Fault::unsupported, "it needs two CPUs", "allow a second one");
            for (int move = 0; move < moves; ++move) check(hwtally_pin_thread(move % 2 == 0 ? other : cpu));
            return moves;
        }).moves = true;
    }

    // The cache-line kernels have plain loads and stores on every architecture, where others have pairs.
    void add_instructions() {
        const auto per_instruction = [](const std::string &what, double Known::*count) {
            return near(what + " per instruction", 2 * exact,
                        [count](const Known &known) { return known.*count / known.instructions; });
        };
        add(scalar("clload"), in_l1,
            {near("instructions", exact, &Known::instructions),
             near("branch-instructions", exact, &Known::branches),
             per_instruction("Branches", &Known::branches)});
        add(scalar("clload"), in_l1, {per_instruction("Loads", &Known::loads)});
        add(scalar("clstore"), in_l1, {per_instruction("Stores", &Known::stores)});
        add(scalar("triad"), in_l1, {near("Load to store ratio", 2 * exact, [](const Known &known) {
                return known.loads / known.stores;
            })});
        add(scalar("sum"), in_l1,
            {near("Clock", by_clock, [](const Known &known) { return known.core_hz / 1e6; })})
            .only_group = "CLOCK";
    }

    void add_flops() {
        for (const Kernel &kernel : kernels::built_in_kernels()) {
            if (kernel.operation != "stream" || kernel.non_temporal || !kernel.missing_feature().empty())
                continue;
            const std::string precision = kernel.element_bytes() == 8 ? "DP" : "SP";
            const bool is_avx = contains(kernel.name, "_avx");
            const auto avx_rate = [is_avx](const Known &known) {
                const double rate = known.flops / 1e6 / known.seconds;
                return Target{is_avx ? rate : 0, by_clock, rate};
            };
            Trial &trial = add(
                kernel, in_l1,
                {near(precision + " operations", exact, [](const Known &known) { return known.flops / 1e9; }),
                 {precision + " vectorization ratio",
                  [](const Known &known) {
                      return Target{100 * known.vector_share, exact, 100};
                  }},
                 {precision + " AVX FLOP rate", avx_rate}});
            // No kernel computes in half precision, so only what must not be counted is known.
            if (&kernel == &kernels::widest_variant("stream_sp")) {
                trial.expectations.push_back({"HP operations", [](const Known &known) {
                                                  return Target{0, exact, known.flops / 1e9};
                                              }});
            }
        }
    }

    // daxpy writes only lines that it reads, so it does not matter whether a store alone would fetch its
    // line.
    void add_traffic(const std::string &level, const std::string &in, const std::string &out, KernelRun run) {
        run.kernel = &kernels::widest_variant("load");
        add(run, {volume(level + " " + in, 1, 0)});
        run.kernel = &kernels::widest_variant("daxpy");
        add(run, {volume(level + " " + in, 1, 0), volume(level + " " + out, 0, 1), volume(level, 1, 1)});
    }

    void add_misses() {
        add(scalar("clload"), beyond_l1_, {near("L1 miss ratio", traffic, [](const Known &) { return 1; })});
        add(run_in_memory(scalar("latency")), {miss_rate("L2")});
        add(run_of(scalar("latency"), 65536 * kernels::page_bytes(Pages::small), Pages::small),
            {miss_rate("Data TLB"), between("Cycles per data page walk", 5, 5000)});
        // The loop is a few lines of code in one page.
        add(scalar("sum"), in_l1,
            {below("L1I misses", 1), below("L1I miss stalls", 2), below("Instruction TLB misses", 0.1)});
    }

    void add_pipeline() {
        // Each load waits for the one before it, and the core has nothing else to do.
        add(run_of(scalar("latency"), beyond_all_),
            {share_above("Back-end bound", 70), below("Front-end bound", 20), below("Bad speculation", 20),
             below("Retiring", 10), share_above("Memory bound", 60), share_above("Stalled cycles", 70),
             share_above("Stalls on an L1 miss", 50), share_above("Stalls on an L2 miss", 50),
             share_above("Stalls on an L3 miss", 40)});
        // An instruction takes about one slot, of the 3 to 12 in a cycle.
        const auto retiring = [](const Known &known) {
            const double per_cycle = known.instructions / (known.cpu_seconds * known.core_hz);
            return Target::between(100 * per_cycle * (1 - rough) / 12, 100 * per_cycle * (1 + rough) / 3);
        };
        add(scalar("triad"), in_l1, {{"Retiring", retiring}, {"Light operations", retiring}});
        add(scalar("divide"), in_l1,
            {near("Divisions", traffic,
                  [](const Known &known) { return 1e3 * known.flops / known.instructions; }),
             share_above("Divider busy", 50), below("Memory bound", 25)});
    }

    void add_memory() {
        const Kernel &load = kernels::widest_variant("load");
        add_traffic("Memory", "read", "write", run_in_memory(load));
        for (const auto &[precision, name] : {std::pair{"DP", "daxpy"}, {"SP", "daxpy_sp"}}) {
            add(run_in_memory(kernels::widest_variant(name)),
                {near(formatted("{} operational intensity", precision), traffic,
                      [](const Known &known) { return known.flops / (known.bytes_in + known.bytes_out); })});
        }
        add(run_in_memory(scalar("latency")),
            {miss_rate("L3"), lines_read("Local"), below("Remote share", 10)});
        const auto is_hbm = [](const hwtally_numa_node &numa_node) {
            return numa_node.memory_type != nullptr && std::string_view(numa_node.memory_type) == "HBM";
        };
        if (const auto *hbm = nearest_numa_node(is_hbm))
            add_traffic("HBM", "read", "write", run_in_memory(load, hbm));
    }

    // Whether another domain of the same socket is remote differs between CPUs; another socket's always is.
    void add_remote_memory() {
        const auto *remote = nearest_numa_node([this](const hwtally_numa_node &numa_node) {
            return numa_node.cpus.count > 0 &&
                   topology_.cpu(numa_node.cpus.cpus[0]).socket != topology_.cpu(cpu_).socket;
        });
        if (remote == nullptr) return;
        add(run_in_memory(scalar("latency"), remote),
            {lines_read("Remote"), share_above("Remote share", 90)});
        add(run_in_memory(kernels::widest_variant("daxpy"), remote),
            {volume("Link receive", 1, 0, rough), volume("Link send", 0, 1, rough)});
    }

    // Only root can read the meter through another driver. For others, what a package can draw has to do.
    void add_energy() {
        constexpr double several_periods = 0.6;
        KernelRun run = run_of(kernels::widest_variant("peakflops"), in_l1);
        run.seconds = std::max(seconds_, several_periods);
        run.powercap = powercap_zone(topology_.cpu(cpu_).socket_id);
        const auto part_of_package = [](const Known &known) {
            const auto package = known.figures.find("Package power");
            return Target::between(0.05, package == known.figures.end()
                                             ? std::nan("")
                                             : std::max(0.1, (1 + by_clock) * package->second));
        };
        Trial &trial = add(run, {between("Package power", 0.5, 1500),
                                 {"Cores power", part_of_package},
                                 between("DRAM power", 0.05, 1000)});
        if (!run.powercap.empty())
            trial.expectations.push_back(near("Package energy", traffic, &Known::joules));
    }

    // Of those that suit, and that memory can be taken from; null if there is none.
    const hwtally_numa_node *nearest_numa_node(
        const std::function<bool(const hwtally_numa_node &)> &suits) const {
        const auto numa_nodes = topology_.numa_nodes();
        const auto own =
            std::ranges::find(numa_nodes, topology_.cpu(cpu_).numa_node, &hwtally_numa_node::number);
        if (own == numa_nodes.end()) return nullptr;
        const std::uint64_t *distances = (*own)->distances;
        std::optional<std::size_t> best;
        for (std::size_t i = 0; i < numa_nodes.size(); ++i) {
            if (!numa_nodes[i]->allowed || numa_nodes[i]->memory_bytes == 0 || !suits(*numa_nodes[i]))
                continue;
            if (!best || (distances != nullptr && distances[i] < distances[*best])) best = i;
        }
        return best ? numa_nodes[*best] : nullptr;
    }

    static const Kernel &scalar(std::string_view name) { return *kernels::find_built_in(name); }

    static constexpr std::uint64_t in_l1 = 16 << 10;
    const Topology &topology_;
    int cpu_, other_cpu_ = -1;
    double seconds_;
    std::uint64_t beyond_l1_ = 384 << 10, beyond_l2_ = 32 << 20, beyond_all_ = 256 << 20;
    std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> all_trials(const Topology &topology, int cpu, double seconds) {
    return Planner(topology, cpu, seconds).plan();
}

}  // namespace hwtally::cli
