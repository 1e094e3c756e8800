#include "tests/programs/calibrate/simulator.hpp"

#include <algorithm>
#include <list>

namespace simulation {

Simulator::Simulator(Design design, std::uint64_t seed)
    : design_(std::move(design)), random_(seed), frames_(design_.caches.front().instance.size()) {
    for (const CacheDesign &cache : design_.caches) lines_.emplace_back(cache.instance.size());
}

// Of a long walk, only the sets of each page's first line are replayed. No set affects another.
const Simulator::Trace &Simulator::trace_of(const Walk &walk) {
    Trace &trace = traces_[{static_cast<std::uint64_t>(walk.shape), walk.start, walk.bytes, walk.step}];
    if (!trace.empty()) return trace;
    const bool is_sampled = walk.shape == Walk::Shape::lines && walk.bytes > 128 << 10;
    const std::uint64_t ignored_bits = is_sampled ? design_.page_bytes - 1 : 0;
    if (is_sampled && walk.start != 0) {
        for (const std::uint64_t address : trace_of({.bytes = walk.bytes}))
            trace.push_back(walk.start + address);
        return trace;
    }
    walk.for_each_address([&](std::uint64_t address) {
        if ((address & ignored_bits) == 0) trace.push_back(address);
    });
    return trace;
}

double Simulator::load_ns(int cpu, std::uint64_t address) {
    auto &frames = frames_[cpu];
    const std::uint64_t page = address / design_.page_bytes;
    while (frames.size() <= page) frames.push_back(random_() >> 24);
    const std::uint64_t physical = frames[page] * design_.page_bytes + address % design_.page_bytes;
    for (std::size_t level = 0; level < design_.caches.size(); ++level) {
        const CacheDesign &cache = design_.caches[level];
        auto &lines = lines_[level][cache.instance[cpu]];
        if (lines.empty()) lines.resize(cache.bytes / cache.line_bytes);
        const std::uint64_t line = physical / cache.line_bytes;
        const std::uint64_t set =
            (level == 0 ? address / cache.line_bytes : line) % (lines.size() / cache.ways);
        std::uint64_t *ways = &lines[set * cache.ways], moved = line;
        for (std::uint64_t way = 0; way < cache.ways; ++way) {
            std::swap(moved, ways[way]);
            if (moved == line) return cache.ns;
        }
    }
    return design_.memory_ns;
}

double Simulator::round_ns(int cpu, const Trace &trace) {
    double sum = 0;
    for (const std::uint64_t address : trace) sum += load_ns(cpu, address);
    return sum / static_cast<double>(trace.size());
}

double Simulator::translation_ns(const Trace &trace) const {
    std::list<std::uint64_t> pages;
    double misses = 0;
    for (int round = 0; round < 2; ++round) {
        misses = 0;
        for (const std::uint64_t address : trace) {
            misses += pages.remove(address / design_.page_bytes) == 0;
            pages.push_front(address / design_.page_bytes);
            if (pages.size() > design_.tlb_entries) pages.pop_back();
        }
    }
    return design_.tlb_miss_ns * misses / static_cast<double>(trace.size());
}

// Some jitter always, and now and then an interruption.
double Simulator::noisy(double time) {
    const double jitter = std::normal_distribution(1.0, 0.01)(random_);
    return time * jitter * (random_() % 25 == 0 ? std::uniform_real_distribution(1.2, 3.0)(random_) : 1);
}

double Simulator::latency(int cpu, const Walk &walk) {
    const Trace &trace = trace_of(walk);
    round_ns(cpu, trace);
    return noisy(round_ns(cpu, trace) + (walk.shape == Walk::Shape::pages ? translation_ns(trace) : 0));
}

double Simulator::reload(int cpu, std::uint32_t victim, std::span<const std::uint32_t> pages) {
    load_ns(cpu, victim * design_.page_bytes);
    for (int round = 0; round < 2; ++round) {
        for (const std::uint32_t page : pages) load_ns(cpu, page * design_.page_bytes);
    }
    return noisy(load_ns(cpu, victim * design_.page_bytes));
}

std::pair<double, double> Simulator::rivalry(Pair cpus, const Walk &walk, const Walk &rival) {
    const double alone = latency(cpus.first, walk);
    const Trace &own = trace_of(walk), &other = trace_of(rival);
    double sum = 0;
    for (std::size_t step = 0; step < 3 * own.size(); ++step) {
        const double ns = load_ns(cpus.first, own[step % own.size()]);
        load_ns(cpus.second, other[step % other.size()]);
        if (step >= 2 * own.size()) sum += ns;
    }
    return {alone, noisy(sum / static_cast<double>(own.size()))};
}

// A core does 4 GFLOP/s in double precision. A cache that holds the data gives it 64 bytes in its latency.
Rates Simulator::stream(const std::string &kernel, const Cpus &cpus, std::uint64_t thread_bytes) {
    double total = 0;
    for (const int cpu : cpus) {
        const auto sharers = [&](const std::vector<int> &instance) {
            return static_cast<std::uint64_t>(
                std::ranges::count_if(cpus, [&](int other) { return instance[other] == instance[cpu]; }));
        };
        const auto cache = std::ranges::find_if(design_.caches, [&](const CacheDesign &level) {
            return thread_bytes * sharers(level.instance) <= level.bytes;
        });
        double rate = design_.core_mbyte_per_s;
        for (const Channel &channel : design_.channels)
            rate = std::min(rate, channel.mbyte_per_s / static_cast<double>(sharers(channel.instance)));
        total += cache == design_.caches.end() ? rate : 64e3 / cache->ns;
    }
    const double core_mflop_per_s = kernel == "peakflops_sp" ? 8000 : 4000;
    return {kernel, total / noisy(1), core_mflop_per_s * static_cast<double>(cpus.size()) / noisy(1)};
}

const Link &Simulator::link_of(Pair ends) const {
    return *std::ranges::find_if(design_.links, [&](const Link &link) {
        return link.instance[ends.first] == link.instance[ends.second];
    });
}

double Simulator::one_way_ns(Pair ends, std::uint64_t bytes) {
    return noisy(link_of(ends).ns + 1e3 * static_cast<double>(bytes) / link_of(ends).mbyte_per_s);
}

// Messages on one link take turns.
double Simulator::exchange_ns(const std::vector<Pair> &pairs, std::uint64_t bytes) {
    return one_way_ns(pairs.front(), 2 * pairs.size() * bytes);
}

}  // namespace simulation
