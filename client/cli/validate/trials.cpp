#include "client/cli/validate/trials.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "client/cli/messages.hpp"
#include "client/cli/topology/caches.hpp"
#include "common/format.hpp"
#include "kernels/catalog.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;
using kernels::Pages;
using Expectations = std::vector<Expectation>;

// Counts of instructions are exact but for the runner's own; caches keep some lines, and prefetch others.
constexpr double exact = 0.01, by_clock = 0.05, traffic = 0.1, rough = 0.25;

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

Expectation volume(const std::string &level, double in, double out) {
    return {level + " data volume", traffic,
            [=](const Known &known) { return (in * known.bytes_in + out * known.bytes_out) / 1e9; }};
}

Expectation operations(const std::string &precision) {
    return {precision + " operations", exact, [](const Known &known) { return known.flops / 1e9; }};
}

// Every load of the latency kernel misses.
Expectation miss_rate(const std::string &place) {
    return {place + " miss rate", rough,
            [](const Known &known) { return known.loads / 1e6 / known.seconds; }};
}

class Planner {
  public:
    Planner(const Topology &topology, int cpu, double seconds) : cpu_(cpu), seconds_(seconds) {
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
        add_traffic("L2", "load", "evict", beyond_l1_);
        add_traffic("L3", "load", "evict", beyond_l2_);
        add_traffic("Memory", "read", "write", beyond_all_);
        add_misses();
        return std::move(trials_);
    }

  private:
    Trial &add(const Kernel &kernel, std::uint64_t size_bytes, Expectations expectations,
               Pages pages = Pages::usual) {
        const auto run = [&kernel, group = kernels::Workgroup{{cpu_}, size_bytes}, pages,
                          seconds = seconds_](OwnCounters &counters) {
            kernels::Benchmark benchmark(kernel, {group}, pages);
            if (pages == Pages::huge && benchmark.huge_page_share().value_or(0) < 0.9)
                throw Error(Fault::unsupported, "it got too few huge pages",
                            "try again when more memory is free");
            Known known;
            kernels::Schedule schedule{.seconds = seconds};
            schedule.before_timing = [&] {
                counters.start();
                known.seconds = -kernels::monotonic_seconds();
                known.cpu_seconds = -process_cpu_seconds();
            };
            schedule.after_timing = [&] {
                known.cpu_seconds += process_cpu_seconds();
                known.seconds += kernels::monotonic_seconds();
                counters.stop();
            };
            add_work(known, benchmark, benchmark.measure(schedule));
            return known;
        };
        return trials_.emplace_back(Trial{kernel.name, run, std::move(expectations)});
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
        return trials_.emplace_back(Trial{name, run, {{event, 0.03, &Known::events}}});
    }

    void add_software_events() {
        add(scalar("sum"), in_l1,
            {{"task-clock", by_clock, [](const Known &known) { return known.cpu_seconds * 1e9; }}});
        add(scalar("sum"), in_l1, {{"Runtime", by_clock, &Known::seconds}}).only_group = "TIME";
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
            return Expectation{what + " per instruction", 2 * exact,
                               [count](const Known &known) { return known.*count / known.instructions; }};
        };
        add(scalar("clload"), in_l1,
            {{"instructions", exact, &Known::instructions},
             {"branch-instructions", exact, &Known::branches},
             per_instruction("Branches", &Known::branches)});
        add(scalar("clload"), in_l1, {per_instruction("Loads", &Known::loads)});
        add(scalar("clstore"), in_l1, {per_instruction("Stores", &Known::stores)});
        add(scalar("triad"), in_l1, {{"Load to store ratio", 2 * exact, [](const Known &known) {
                                          return known.loads / known.stores;
                                      }}});
        add(scalar("sum"), in_l1,
            {{"Clock", by_clock, [](const Known &known) { return known.core_hz / 1e6; }}})
            .only_group = "CLOCK";
    }

    void add_flops() {
        for (const Kernel &kernel : kernels::built_in_kernels()) {
            if (kernel.operation != "stream" || kernel.non_temporal || !kernel.missing_feature().empty())
                continue;
            const std::string precision = kernel.element_bytes() == 8 ? "DP" : "SP";
            add(kernel, in_l1,
                {operations(precision),
                 {precision + " vectorization ratio", exact,
                  [](const Known &known) { return 100 * known.vector_share; }, 100}});
        }
    }

    // daxpy writes only lines that it reads, so it does not matter whether a store alone would fetch its
    // line.
    void add_traffic(const std::string &level, const std::string &in, const std::string &out,
                     std::uint64_t size_bytes) {
        add(kernels::widest_variant("load"), size_bytes, {volume(level + " " + in, 1, 0)});
        add(kernels::widest_variant("daxpy"), size_bytes,
            {volume(level + " " + in, 1, 0), volume(level + " " + out, 0, 1), volume(level, 1, 1)});
    }

    void add_misses() {
        for (const auto &[precision, name] : {std::pair{"DP", "daxpy"}, {"SP", "daxpy_sp"}}) {
            add(kernels::widest_variant(name), beyond_all_,
                {{formatted("{} operational intensity", precision), traffic,
                  [](const Known &known) { return known.flops / (known.bytes_in + known.bytes_out); }}});
        }
        add(scalar("clload"), beyond_l1_, {{"L1 miss ratio", traffic, [](const Known &) { return 1; }}});
        add(scalar("latency"), beyond_all_, {miss_rate("L2"), miss_rate("L3")}, Pages::huge);
        add(scalar("latency"), 65536 * kernels::page_bytes(Pages::small), {miss_rate("Data TLB")},
            Pages::small);
    }

    static const Kernel &scalar(std::string_view name) { return *kernels::find_built_in(name); }

    static constexpr std::uint64_t in_l1 = 16 << 10;
    int cpu_, other_cpu_ = -1;
    double seconds_;
    std::uint64_t beyond_l1_ = 384 << 10, beyond_l2_ = 32 << 20, beyond_all_ = 512 << 20;
    std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> all_trials(const Topology &topology, int cpu, double seconds) {
    return Planner(topology, cpu, seconds).plan();
}

}  // namespace hwtally::cli
