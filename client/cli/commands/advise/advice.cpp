#include "client/cli/commands/advise/advice.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/render/model/cells.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "common/text/text.hpp"
#include "kernels/calibration/groups.hpp"

namespace hwtally::cli {
namespace {

using calibration::Cpus;
using calibration::Groups;
using calibration::restricted;

Error missing_part(std::string_view part) {
    return {Fault::not_found, formatted("the calibration lacks the part '{}'", part),
            formatted("run 'hwtally calibrate --only {}'", part)};
}

// The fewest groups of the partitions, which go from fine to coarse. Threads get a core each if they can.
Cpus packed_cpus(const CalibrationRecord &record, const Cpus &usable, std::size_t threads,
                 const std::vector<Groups> &partitions) {
    const Cpus cores = calibration::first_of_each(restricted(record.cores, usable));
    const Cpus &candidates = threads <= cores.size() ? cores : usable;
    Cpus chosen = candidates;
    for (auto groups = partitions.rbegin(); groups != partitions.rend(); ++groups) {
        const Groups available = restricted(*groups, candidates);
        const auto roomy =
            std::ranges::find_if(available, [&](const Cpus &group) { return group.size() >= threads; });
        if (roomy != available.end()) chosen = *roomy;
    }
    chosen = calibration::compact_order(chosen, {partitions.rbegin(), partitions.rend()});
    chosen.resize(threads);
    return chosen;
}

std::size_t most_in_a_group(const Groups &groups, const Cpus &cpus) {
    std::size_t most = 1;
    for (const Cpus &group : restricted(groups, cpus)) most = std::max(most, group.size());
    return most;
}

// Why no size of the cache is fit for a tile.
std::optional<std::string> doubt_about(const calibration::Cache &cache, const CalibrationRecord &record) {
    if (cache.best().is_sure()) return std::nullopt;
    if (!cache.nominal_bytes && record.caches.front().nominal_bytes)
        return "its size is unsure, and hwloc knows no such level";
    // hwloc tells a guest the size of the host's last level.
    if (cache.level > 2 && cache.size_bytes < cache.best().bytes / 2)
        return formatted("only a part of hwloc's {} was to be had, as when other guests use it",
                         binary_size(cache.best().bytes));
    return std::nullopt;
}

// The ceiling is the roofline's. Without the reason, the two figures would seem to contradict each other.
std::string what_memory_gives(const CalibrationRecord &record, double copy_mbyte_per_s) {
    const std::string copy = formatted("{:.1f} GB/s", copy_mbyte_per_s / 1e3);
    const auto node = std::ranges::find(record.ceilings, "node", &calibration::Ceiling::scope);
    if (node == record.ceilings.end() || node->bandwidths.empty() ||
        node->bandwidths.back().level != "memory")
        return "A plain copy moves up to " + copy + ".";
    return formatted(
        "Memory delivers at most {:.1f} GB/s; a plain copy moves {}, partly as its stores read each line "
        "first.",
        node->bandwidths.back().mbyte_per_s / 1e3, copy);
}

}  // namespace

PlacementAdvice place_memory_bound(const CalibrationRecord &record, const Cpus &usable, std::size_t threads) {
    if (!record.memory) throw missing_part("memory");
    const calibration::Memory &memory = *record.memory;
    std::vector<Groups> partitions{record.cores, record.domains};
    for (auto level = memory.overheads.rbegin(); level != memory.overheads.rend(); ++level)
        partitions.push_back(level->groups);
    for (auto level = record.sharing.rbegin(); level != record.sharing.rend(); ++level)
        partitions.push_back(level->groups);
    Cpus cpus = calibration::spread_order(usable, partitions);
    cpus.resize(threads);

    std::vector<std::string> sentences;
    if (record.domains.size() > 1 && threads > 1) {
        sentences.push_back(formatted("The threads are spread over {} of the {} NUMA domains.",
                                      restricted(record.domains, cpus).size(), record.domains.size()));
    }
    for (const auto &level : memory.overheads) {
        if (threads == 1) break;
        const double percent = 100 * level.pair_share;
        sentences.push_back(
            level.groups.size() == 1
                ? formatted("Any two cores slow each other, to {:.0f}% of the bandwidth of one alone.",
                            percent)
                : formatted(
                      "Cores slow each other, to {:.0f}% of the bandwidth of one alone, within each of {} "
                      "sets; the threads use {} of those.",
                      percent, level.groups.size(), restricted(level.groups, cpus).size()));
    }
    const auto enough = memory.node.saturates_at;
    const int all_cores = memory.node.cores.back();
    if (all_cores > 1) {
        sentences.push_back(
            enough ? formatted("Bandwidth saturates at {}; more gain little.", count_of(*enough, "thread"))
                   : formatted("Bandwidth grows up to all {} cores.", all_cores));
    }
    sentences.push_back(what_memory_gives(record, std::ranges::max(memory.node.mbyte_per_s)));
    return {cpus, joined(sentences, " ")};
}

PlacementAdvice place_cache_sharing(const CalibrationRecord &record, const Cpus &usable,
                                    std::size_t threads) {
    if (record.sharing.empty()) throw missing_part("sharing");
    std::vector<Groups> partitions;
    partitions.reserve(record.sharing.size() + 1);
    for (const auto &level : record.sharing) partitions.push_back(level.groups);
    const bool caches_are_in_domains = record.sharing.back().groups.size() >= record.domains.size();
    if (caches_are_in_domains) partitions.push_back(record.domains);
    const Cpus cpus = packed_cpus(record, usable, threads, partitions);
    if (threads == 1) return {cpus, "One thread shares its caches with none, so any CPU will do."};
    for (const auto &level : record.sharing) {
        if (restricted(level.groups, cpus).size() == 1)
            return {cpus, formatted("They all share one L{}, the innermost cache that has CPUs for them.",
                                    level.level)};
    }
    const auto &last = record.sharing.back();
    return {cpus, formatted("No cache is shared by so many, so they are packed into {} of the L{} caches.",
                            restricted(last.groups, cpus).size(), last.level)};
}

PlacementAdvice place_communicating(const CalibrationRecord &record, const Cpus &usable,
                                    std::size_t threads) {
    const auto transport =
        std::ranges::find(record.communication, "shared_memory", &calibration::Transport::name);
    if (transport == record.communication.end() || transport->layers.empty())
        throw missing_part("communication");
    const auto &layers = transport->layers;
    std::vector<Groups> partitions;
    partitions.reserve(layers.size());
    for (const auto &layer : layers) partitions.push_back(layer.groups);
    const Cpus cpus = packed_cpus(record, usable, threads, partitions);
    const auto widest = std::find_if(layers.begin(), layers.end() - 1, [&](const auto &layer) {
        return restricted(layer.groups, cpus).size() == 1;
    });
    if (threads == 1) return {cpus, "One thread sends no messages, so any CPU will do."};
    const std::string rest =
        widest + 1 == layers.end()
            ? ""
            : formatted(" Between other CPUs, one takes up to {:.0f} ns.", layers.back().latency_ns);
    return {
        cpus,
        formatted("A short message between them takes at most about {:.0f} ns.", widest->latency_ns) + rest};
}

Tiling advise_tiles(const CalibrationRecord &record, const Cpus &cpus, std::uint64_t arrays,
                    std::uint64_t element_bytes) {
    const std::uint64_t line_elements =
        std::max<std::uint64_t>(record.line_bytes.value_or(64) / element_bytes, 1);
    const auto in_whole_lines = [&](double count) {
        const auto whole = static_cast<std::uint64_t>(count + 1e-9);
        return whole < line_elements ? whole : whole / line_elements * line_elements;
    };
    Tiling tiling;
    bool lacks_sharing = false;
    for (const auto &cache : record.caches) {
        const auto sharing = std::ranges::find(record.sharing, cache.level, &calibration::Sharing::level);
        if (sharing == record.sharing.end() && cpus.size() > 1) {
            lacks_sharing = true;
            continue;
        }
        if (const auto doubt = doubt_about(cache, record)) {
            tiling.omissions += formatted(" L{} gets no tile: {}.", cache.level, *doubt);
            continue;
        }
        const std::size_t sharers =
            sharing == record.sharing.end() ? 1 : most_in_a_group(sharing->groups, cpus);
        // Randomly placed pages begin to conflict at about half of a physically indexed cache.
        const std::uint64_t bytes = cache.best().bytes / 4 * (cache.level == 1 ? 3 : 2) / sharers;
        const double elements = static_cast<double>(bytes) / static_cast<double>(arrays * element_bytes);
        tiling.tiles.push_back({{"level", cache.level},
                                {"cache_bytes", cache.best().bytes},
                                {"cache_source", cache.best().source},
                                {"threads", sharers},
                                {"bytes", bytes},
                                {"elements", in_whole_lines(elements)},
                                {"square_edge", in_whole_lines(std::sqrt(elements))},
                                {"cube_edge", in_whole_lines(std::cbrt(elements))}});
    }
    if (lacks_sharing)
        tiling.omissions += " Tiles depend on who shares a cache; run 'hwtally calibrate --only sharing'.";
    return tiling;
}

}  // namespace hwtally::cli
