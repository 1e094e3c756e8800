#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"
#include "kernels/calibration/statistics.hpp"

namespace hwtally::calibration {
namespace {

// As many disjoint pairs of a layer as one of its groups has: the halves of the group face each other.
std::vector<Pair> pairs_of_layer(const PairClass &layer, const Groups &closer) {
    std::vector<Pair> pairs{layer.typical};
    const Cpus order = compact_order(*group_of(layer.groups, layer.typical.first), {closer});
    Cpus left = order;
    std::erase_if(left, [&](int end) { return end == layer.typical.first || end == layer.typical.second; });
    for (std::size_t i = 0, half = left.size() / 2; i < half; ++i) {
        if (!in_one_group(closer, left[i], left[i + half])) pairs.emplace_back(left[i], left[i + half]);
    }
    return pairs;
}

Layer measure_layer(MessageProbes &probes, const PairClass &found, const Groups &closer) {
    // The paper's message fills a first-level cache.
    constexpr std::uint64_t concurrent_bytes = 32 << 10;
    Layer layer{found.value, found.groups, {found.typical.first, found.typical.second}};
    double alone_ns = 0;
    for (const std::uint64_t bytes : message_sizes()) {
        const double ns = confirmed([&] { return probes.one_way_ns(found.typical, bytes); });
        layer.costs.push_back({bytes, ns, 1e3 * static_cast<double>(bytes) / ns});
        if (bytes == concurrent_bytes) alone_ns = ns;
    }
    const std::vector<Pair> pairs = pairs_of_layer(found, closer);
    for (const int count : rising_counts(pairs.size())) {
        const double ns = confirmed([&] {
            return probes.exchange_ns({pairs.begin(), pairs.begin() + count}, concurrent_bytes);
        });
        layer.concurrent.push_back({2 * count, concurrent_bytes, ns / alone_ns});
    }
    return layer;
}

}  // namespace

std::vector<std::uint64_t> message_sizes() {
    std::vector<std::uint64_t> sizes;
    for (std::uint64_t bytes = 8; bytes <= 2 << 20; bytes *= 4) sizes.push_back(bytes);
    return sizes;
}

void find_message_costs(MessageProbes &probes, Transport transport, const Cpus &ends,
                        const PairChoice &choice, Findings &findings) {
    const auto latency = [&](Pair pair) { return probes.one_way_ns(pair, message_sizes().front()); };
    const PairClasses found =
        classify_pairs(ends, choice, {"latency of " + transport.name, "ns", latency, 0.2}, findings);
    transport.pairs_measured = found.pairs_measured;
    Groups closer;
    for (const PairClass &layer : found.classes) {
        transport.layers.push_back(measure_layer(probes, layer, closer));
        closer = layer.groups;
    }
    findings.communication.push_back(std::move(transport));
}

}  // namespace hwtally::calibration
