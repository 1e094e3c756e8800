// bench-check results     runs each built-in kernel that this CPU can, and compares it with reference.c
// bench-check declared    prints what each generated kernel declares for one call
// bench-check room        prints the memory that may be taken, with the working directory in place of /proc
// bench-check FILE.ptt    runs a user's kernel on streams that hold their number, and prints each one's sum
#include <sched.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <set>
#include <thread>

#include "kernels/catalog.hpp"
#include "kernels/memory_room.hpp"
#include "kernels/ptt/user_code.hpp"
#include "kernels/workloads/benchmark.hpp"
#include "kernels/workloads/chase.hpp"
#include "kernels/workloads/sparse.hpp"
#include "kernels/workloads/stencils.hpp"
#include "kernels/workloads/streams.hpp"

extern "C" {
#include "tests/programs/bench/reference.h"
}

namespace {

using namespace hwtally::kernels;

void expect(bool holds, const char *what) {
    if (!holds) throw std::runtime_error(what);
}

// The real runner where there are CPUs enough, and else plain threads.
class Trial {
  public:
    Trial(const Kernel &tried, std::size_t threads, std::uint64_t size_bytes) : kernel(tried) {
        cpu_set_t allowed;
        sched_getaffinity(0, sizeof allowed, &allowed);
        Workgroup group{{}, size_bytes, {}, 100'000};
        for (int cpu = 0; cpu < CPU_SETSIZE && group.cpus.size() < threads; ++cpu) {
            if (CPU_ISSET(cpu, &allowed)) group.cpus.push_back(cpu);
        }
        if (group.cpus.size() == threads) {
            workload = benchmark_.emplace(kernel, std::vector{group}).workloads().front().get();
        } else {
            group.cpus.resize(threads);
            own_ = make_workload(kernel, group, Pages::usual);
            workload = own_.get();
            for (std::size_t thread = 0; thread < threads; ++thread) workload->initialise(thread);
        }
        std::uint64_t touched = 0;
        for (const Part &part : workload->parts()) touched += part.bytes;
        expect(touched == workload->work().size_bytes && touched <= size_bytes,
               "the size is not the one used");
    }

    void run(std::uint64_t iterations) {
        if (benchmark_) benchmark_->run(iterations);
        std::vector<std::jthread> threads;
        for (std::size_t thread = 0; own_ && thread < own_->group().cpus.size(); ++thread)
            threads.emplace_back(&Workload::run, workload, thread, iterations);
    }

    double get(const void *data, std::size_t index) const {
        return is_single() ? static_cast<const float *>(data)[index]
                           : static_cast<const double *>(data)[index];
    }
    void set(void *data, std::size_t index, double value) const {
        kernel.fill(static_cast<char *>(data) + index * kernel.element_bytes(), kernel.element_bytes(),
                    value);
    }
    bool agree(double found, double expected) const {
        return std::abs(found - expected) <= std::abs(expected) * (is_single() ? 1e-6 : 1e-13);
    }
    // Small whole numbers, with which sums are exact in any order.
    double next_value() {
        state_ = state_ * 6364136223846793005U + 1442695040888963407U;
        return static_cast<double>((state_ >> 40) % 13 + 1);
    }

    const Kernel &kernel;
    Workload *workload;

  private:
    bool is_single() const { return kernel.type == ElementType::single_precision; }

    std::optional<Benchmark> benchmark_;
    std::unique_ptr<Workload> own_;
    std::uint64_t state_ = 1;
};

std::size_t per_vector(const Kernel &kernel) {
    const std::string_view set = name_of(kernel.instruction_set);
    if (set == "scalar") return 1;
    return (set.starts_with("avx512") ? 64 : set.starts_with("avx") ? 32 : 16) / kernel.element_bytes();
}

void check_registers(const Trial &trial, const Call &call, const reference_streams &expected) {
    const std::size_t lanes = expected.per_vector;
    const bool multiplies = trial.kernel.operation == "peakflops" && !expected.fused;
    double sum = 0, product = 1;
    bool holds_last = false;
    for (std::size_t index = 0; index < call.accumulators.size() * lanes; ++index) {
        const double value = trial.get(&call.accumulators[index / lanes], index % lanes);
        holds_last |= value == expected.last;
        if (multiplies && index / lanes % 2 == 1) {
            product *= value;
        } else {
            sum += value - 1;
        }
    }
    if (trial.kernel.operation.find("load") != std::string::npos)
        return expect(holds_last, "the last element was not loaded");
    expect(sum == expected.sum && product == expected.product, "a sum or a product is wrong");
}

void check_streams(Trial &trial) {
    const Kernel &kernel = trial.kernel;
    const auto &streams = dynamic_cast<const Streams &>(*trial.workload);
    const std::size_t length = streams.work().thread_elements, threads = streams.group().cpus.size();
    std::vector<std::vector<double>> copies(threads * kernel.streams);
    for (const Part &part : streams.parts()) {
        for (std::size_t i = 0; i < length; ++i) {
            expect(trial.get(part.data, i) == 1, "a stream does not start as ones");
            double value = trial.next_value();
            if (kernel.operation.find("load") != std::string::npos) value = static_cast<double>(i + 2);
            if (kernel.operation == "peakflops") value = i % 37 == 0 ? 2 : i % 41 == 0 ? 0.5 : 1;
            trial.set(part.data, i, copies[part.thread * kernel.streams + part.stream].emplace_back(value));
        }
    }
    trial.run(3);
    for (std::size_t thread = 0; thread < threads; ++thread) {
        reference_streams expected = {kernel.operation.c_str(),
                                      length,
                                      line_bytes / kernel.element_bytes(),
                                      per_vector(kernel),
                                      kernel.name.ends_with("fma"),
                                      Streams::constant};
        expected.product = 1;
        for (std::size_t stream = 0; stream < kernel.streams; ++stream)
            expected.stream[stream] = copies[thread * kernel.streams + stream].data();
        for (int iteration = 0; iteration < 3; ++iteration)
            expect(reference_iterate(&expected), "no reference");
        for (std::size_t i = 0; i < length * kernel.streams; ++i) {
            const double found = trial.get(streams.call(thread).streams[i / length], i % length);
            expect(trial.agree(found, expected.stream[i / length][i % length]), "an element is wrong");
        }
        check_registers(trial, streams.call(thread), expected);
    }
}

void check_stencil(Trial &trial) {
    const auto &stencil = dynamic_cast<const Stencil &>(*trial.workload);
    const std::vector<long> shape(stencil.work().shape.begin(), stencil.work().shape.end());
    const long width = shape[0], rows = shape[1], planes = shape.size() == 3 ? shape[2] : 0;
    const auto point = [&](std::size_t grid, std::size_t index) {
        const auto at = static_cast<long>(index);
        const long x = at % (width + 2) - 1, y = at / (width + 2) % (rows + 2) - 1,
                   z = at / (width + 2) / (rows + 2) - 1;
        return planes == 0 ? stencil.point(grid, x, 0, y) : stencil.point(grid, x, y, z);
    };
    std::vector<double> now((width + 2) * (rows + 2) * (planes == 0 ? 1 : planes + 2));
    for (std::size_t i = 0; i < now.size(); ++i) {
        now[i] = trial.next_value();
        for (std::size_t grid = 0; grid < trial.kernel.streams; ++grid) *point(grid, i) = now[i];
    }
    trial.run(1);
    trial.run(2);

    std::vector<double> other = now;
    const std::size_t steps = 3 * stencil.work().time_steps;
    const bool in_place = trial.kernel.streams == 1;
    for (std::size_t step = 0; step < steps; ++step) {
        reference_smooth(now.data(), in_place ? now.data() : other.data(), width, rows, planes);
        if (!in_place) now.swap(other);
    }
    for (std::size_t i = 0; i < now.size(); ++i)
        expect(trial.agree(*point(in_place ? 0 : steps % 2, i), now[i]), "a point is wrong");
    expect(3 * stencil.work().updates == steps * width * rows * std::max(planes, 1L),
           "the updates are miscounted");
}

void check_sparse(Trial &trial) {
    const auto &product = dynamic_cast<const SparseProduct &>(*trial.workload);
    const std::vector<long> shape(product.work().shape.begin(), product.work().shape.end());
    std::vector<double> expected(shape[0] * shape[1] * shape[2]);
    auto *x = product.array<double>(SparseProduct::x);
    std::generate_n(x, expected.size(), [&] { return trial.next_value(); });
    trial.run(2);
    const std::size_t nonzeros = reference_sparse(x, expected.data(), shape[0], shape[1], shape[2]);
    expect(std::equal(expected.begin(), expected.end(), product.array<double>(SparseProduct::y)),
           "y is wrong");
    expect(nonzeros == product.work().updates, "the nonzeros are miscounted");
}

void check_chase(Trial &trial) {
    const auto &chase = dynamic_cast<const Chase &>(*trial.workload);
    std::vector<const void *> expected;
    for (const Part &part : chase.parts()) {
        std::vector<const std::byte *> cycle{static_cast<const std::byte *>(chase.position(part.thread))};
        const std::size_t lines = part.bytes / line_bytes;
        std::set<std::ptrdiff_t> distances;
        for (std::size_t step = 0; step < lines; ++step) {
            expect(cycle[step] >= part.data && cycle[step] < part.data + part.bytes,
                   "a link leaves the part");
            cycle.push_back(*reinterpret_cast<const std::byte *const *>(cycle[step]));
            distances.insert(cycle[step + 1] - cycle[step]);
        }
        expect(cycle.front() == cycle.back() && std::set(cycle.begin(), cycle.end()).size() == lines,
               "it is no full cycle");
        expect(distances.size() > lines / 3, "a prefetcher could follow it");
        expected.push_back(cycle[3 * chase.work().updates / chase.parts().size() % lines]);
    }
    trial.run(1);
    trial.run(2);
    for (std::size_t thread = 0; thread < expected.size(); ++thread)
        expect(chase.position(thread) == expected[thread], "it took the wrong number of steps");
}

void check(const Kernel &kernel, std::size_t threads, std::uint64_t size_bytes) {
    Trial trial(kernel, threads, size_bytes);
    if (kernel.pattern == Pattern::streams) return check_streams(trial);
    if (kernel.pattern == Pattern::chase) return check_chase(trial);
    if (kernel.pattern == Pattern::sparse) return check_sparse(trial);
    check_stencil(trial);
}

void check_results() {
    for (const Kernel &kernel : built_in_kernels()) {
        std::printf("%s ", kernel.name.c_str());
        if (!kernel.missing_feature().empty()) {
            std::puts("skipped");
            continue;
        }
        const std::uint64_t least = kernel.pattern == Pattern::streams
                                        ? kernel.granule * kernel.element_bytes() * kernel.streams
                                        : 2500;
        check(kernel, 1, least);
        check(kernel, 1, 4096 * kernel.streams);
        check(kernel, 1, kernel.dimensions == 1 ? 7777 * kernel.streams : 654'321);
        // Threads that wait for each other are slow where they share CPUs.
        if (kernel.dimensions == 1 || &widest_variant(kernel) == &kernel) {
            check(kernel, 2, 33'333);
            check(kernel, 3, 20'011);
        }
        std::puts("right");
    }
}

void print_declared() {
    for (const Kernel &kernel : built_in_kernels()) {
        if (kernel.entry == nullptr || kernel.pattern == Pattern::wavefront) continue;
        const std::uint64_t elements = 3 * kernel.stride - kernel.granule, repeats = 2;
        const Call call = kernel.prepare(elements, 0);
        const Cost cost = kernel.cost(elements, repeats);
        std::printf("%s %s %zu %lu %lu %lu %lu %g %g %g %g %lu %lu\n", kernel.code.c_str(),
                    kernel.operation.c_str(), kernel.element_bytes(), elements, repeats, call.passes,
                    call.tails, kernel.flops, kernel.bytes, kernel.loads.value_or(0),
                    kernel.stores.value_or(0), cost.instructions.value_or(0), cost.branches.value_or(0));
    }
}

void run_user_kernel(const std::string &path) {
    const Kernel kernel = load_user_kernel(read_ptt_file(path), "");
    Trial trial(kernel, 2, std::uint64_t{2} * 80 * kernel.element_bytes() * kernel.streams);
    for (const Part &part : trial.workload->parts())
        kernel.fill(part.data, part.bytes, static_cast<double>(part.stream));
    trial.run(3);
    std::vector<double> sums(kernel.streams);
    for (const Part &part : trial.workload->parts()) {
        for (std::size_t i = 0; i < part.bytes / kernel.element_bytes(); ++i)
            sums[part.stream] += trial.get(part.data, i);
    }
    for (const double sum : sums) std::printf("%g\n", sum);
}

}  // namespace

int main(int argc, char **argv) try {
    const std::string task = argc == 2 ? argv[1] : "";
    if (task == "results") {
        check_results();
    } else if (task == "declared") {
        print_declared();
    } else if (task == "room") {
        std::printf("%lu\n", memory_room({.proc = "."}).bytes);
    } else {
        run_user_kernel(task);
    }
    return 0;
} catch (const std::exception &error) {
    std::printf("WRONG: %s\n", error.what());
    return 1;
}
