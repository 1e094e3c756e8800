#include "kernels/calibration/votes.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "kernels/calibration/conflicts.hpp"
#include "kernels/calibration/eviction.hpp"

namespace hwtally::calibration {
namespace {

struct Winner {
    std::size_t ways, colours;
    double confidence;
};

// A cache has a power of two of sets, and so of colours. The attempts' estimates must bear that out.
std::optional<Winner> hold_vote(const std::function<std::optional<Geometry>(std::uint64_t)> &attempt) {
    constexpr std::uint64_t most_attempts = 40, most_in_vain = 20;
    constexpr int decisive_lead = 4;
    constexpr double most_bits_off = 0.2;
    struct Tally {
        int votes = 0;
        double bits_off = 0;
    };
    std::map<std::pair<std::size_t, std::size_t>, Tally> tallies;
    std::optional<Winner> winner;
    int cast = 0;
    for (std::uint64_t seed = 0; seed < (cast > 0 ? most_attempts : most_in_vain); ++seed) {
        const auto found = attempt(seed);
        if (!found) continue;
        const double bits = std::log2(found->colours);
        Tally &tally = tallies[{found->ways, std::size_t{1} << std::lround(bits)}];
        ++tally.votes;
        tally.bits_off += bits - std::round(bits);
        ++cast;

        const auto &[geometry, most] =
            *std::ranges::max_element(tallies, {}, [](const auto &entry) { return entry.second.votes; });
        // Each vote for anything else takes away two.
        const int lead = most.votes - 2 * (cast - most.votes);
        winner.reset();
        if (2 * most.votes <= cast || std::abs(most.bits_off) > most_bits_off * most.votes) continue;
        // Noise that spoils nearly every attempt leads the rest to agree on too few ways.
        const bool is_swamped = std::cmp_less(4 * cast, seed + 1);
        // Less than the shares that were right in simulations and real runs; see docs/figures.md.
        winner = {geometry.first, geometry.second,
                  lead >= decisive_lead && !is_swamped ? 0.95
                  : lead >= 2                          ? 0.6
                                                       : 0.3};
        if (lead >= decisive_lead) break;
    }
    return winner;
}

}  // namespace

std::optional<Cache> vote_on_first_level(CacheProbes &probes, int cpu) {
    const auto winner = hold_vote([&](std::uint64_t seed) {
        const auto blocks = count_first_level_blocks(probes, cpu, seed);
        return blocks ? std::optional(Geometry{*blocks, 1}) : std::nullopt;
    });
    if (!winner) return std::nullopt;
    return Cache{.level = 1,
                 .size_bytes = winner->ways * block_bytes,
                 .confidence = winner->confidence,
                 .method = "set conflicts",
                 .rated = true};
}

std::optional<Cache> vote_on_second_level(CacheProbes &probes, int cpu, std::uint64_t first_level_bytes) {
    const auto winner = hold_vote([&](std::uint64_t seed) {
        return find_geometry(probes, cpu, first_level_bytes / block_bytes, seed);
    });
    if (!winner) return std::nullopt;
    const std::uint64_t way_bytes = winner->colours * block_bytes;
    return Cache{
        .level = 2,
        .size_bytes = winner->ways * way_bytes,
        .confidence = winner->confidence,
        .method = "eviction sets",
        .ways = static_cast<int>(winner->ways),
        .page_colours = static_cast<int>(std::max<std::uint64_t>(way_bytes / probes.page_bytes(), 1)),
        .rated = true};
}

}  // namespace hwtally::calibration
