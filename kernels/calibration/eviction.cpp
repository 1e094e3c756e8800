#include "kernels/calibration/eviction.hpp"

#include <cmath>
#include <map>

#include "kernels/calibration/statistics.hpp"

namespace hwtally::calibration {
namespace {

using PageSet = std::vector<std::uint32_t>;

constexpr std::size_t most_ways = 32;
// For all attempts together. Sets that never shrink would take minutes.
constexpr std::uint64_t most_pages_loaded = 2'500'000;

struct AttemptOutcome {
    int ways;
    double colours;  // an estimate
};

class EvictionAttempt {
  public:
    EvictionAttempt(CacheProbes &probes, int cpu, const Rise &rise, std::uint64_t seed,
                    std::uint64_t &pages_loaded)
        : probes_(probes),
          cpu_(cpu),
          hit_ns_(rise.low_ns),
          pages_loaded_(pages_loaded),
          cache_pages_(static_cast<std::size_t>(rise.onset_size) / probes.page_bytes() + 1) {
        const std::size_t count = std::min(std::max<std::size_t>(24 * cache_pages_, 4096),
                                           probes.room_bytes() / probes.page_bytes());
        in_scrambled_order(count, seed,
                           [&](std::uint64_t page) { unused_.push_back(static_cast<std::uint32_t>(page)); });
        victim_ = take(1).front();
    }

    std::optional<AttemptOutcome> run() {
        if (!find_threshold() || !shrink()) return std::nullopt;
        const std::vector<std::size_t> needed = needed_members();
        // A set that only just evicts would seem to need every member.
        if (needed.size() < 2 || !evicts(set_) || !evicts(set_)) return std::nullopt;
        const auto colours = count_colours(needed.front());
        if (!colours) return std::nullopt;
        return AttemptOutcome{static_cast<int>(needed.size()), *colours};
    }

  private:
    PageSet take(std::size_t count) {
        PageSet taken(unused_.end() - static_cast<std::ptrdiff_t>(std::min(count, unused_.size())),
                      unused_.end());
        unused_.resize(unused_.size() - taken.size());
        return taken;
    }

    // Noise makes a reload slow far more often than fast, so one fast reload settles it.
    bool evicts(const PageSet &pages) {
        for (int trial = 0; trial < 4; ++trial) {
            pages_loaded_ += pages.size();
            if (probes_.reload(cpu_, victim_, pages) < threshold_ns_) return false;
        }
        return true;
    }

    // A reload includes the clock and the TLB, so the curve's latencies would not do.
    bool find_threshold() {
        set_ = take(3 * cache_pages_);
        const auto usual_ns = [&](std::size_t count) {
            std::vector<double> samples(7);
            for (double &ns : samples)
                ns = probes_.reload(cpu_, victim_, {set_.data(), std::min(count, set_.size())});
            return lower_median(samples);
        };
        const double kept_ns = usual_ns(cache_pages_ / 4), evicted_ns = usual_ns(set_.size());
        // So many pages may push the victim out of the next level too.
        threshold_ns_ = kept_ns + std::min(0.6 * (evicted_ns - kept_ns), 2 * hit_ns_);
        return evicted_ns > 1.5 * kept_ns;
    }

    void drop_pieces(std::size_t piece, std::vector<PageSet> &earlier) {
        for (std::size_t first = 0; first < set_.size();) {
            PageSet rest = set_;
            rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(first),
                       rest.begin() + static_cast<std::ptrdiff_t>(std::min(first + piece, rest.size())));
            if (evicts(rest)) {
                earlier.push_back(std::exchange(set_, std::move(rest)));
            } else {
                first += piece;
            }
        }
    }

    // Drops ever smaller pieces that the eviction does not need. Other work on the core can make a set seem
    // to evict for a while, so steps are undone when it no longer does.
    bool shrink() {
        constexpr int most_passes = 40;
        std::vector<PageSet> earlier;
        std::size_t parts = 8;
        for (int pass = 0; pass < most_passes && pages_loaded_ < most_pages_loaded; ++pass) {
            const std::size_t before = set_.size(), piece = before / (parts + 1) + 1;
            drop_pieces(piece, earlier);
            if (!evicts(set_) && !evicts(set_)) {
                for (; !earlier.empty() && !evicts(set_); earlier.pop_back()) set_ = earlier.back();
            } else if (set_.size() == before) {
                if (piece == 1 || parts > most_ways) return before <= most_ways;
                parts *= 2;
            }
        }
        return false;
    }

    PageSet with_member(std::size_t place, std::uint32_t page) const {
        PageSet pages = set_;
        pages[place] = page;
        return pages;
    }

    // Where the level before has more ways, some members only push the victim out of that; any page can.
    std::vector<std::size_t> needed_members() {
        std::vector<std::size_t> needed;
        for (std::size_t place = 0; place < set_.size(); ++place) {
            const auto stands_in = [&](std::uint32_t page) { return evicts(with_member(place, page)); };
            const auto most_do = [&] { return std::ranges::count_if(take(8), stands_in) >= 7; };
            // Twice, since with two colours every other page can stand in for a needed member too.
            const bool replaceable = most_do();
            if (!replaceable || !most_do()) needed.push_back(place);
        }
        return needed;
    }

    // A page has the victim's colour if it can stand in for a needed member.
    std::optional<double> count_colours(std::size_t place) {
        constexpr int enough = 200, fewest = 30;
        int tried = 0, alike = 0;
        for (; alike < enough && !unused_.empty(); ++tried)
            alike += evicts(with_member(place, take(1).front()));
        if (alike < fewest) return std::nullopt;
        return static_cast<double>(tried) / alike;
    }

    CacheProbes &probes_;
    int cpu_;
    double hit_ns_;
    std::uint64_t &pages_loaded_;
    std::size_t cache_pages_;  // roughly
    PageSet unused_, set_;
    std::uint32_t victim_;
    double threshold_ns_ = 0;
};

}  // namespace

std::optional<Geometry> find_geometry(CacheProbes &probes, int cpu, const Rise &rise) {
    constexpr int most_attempts = 30, attempts_in_vain = 16, decisive_lead = 3;
    std::map<int, std::vector<double>> votes;  // the colours, by ways
    int finished = 0, lead = 0, best = 0;
    std::uint64_t pages_loaded = 0;
    for (int attempt = 0; attempt < (finished > 0 ? most_attempts : attempts_in_vain) && lead < decisive_lead;
         ++attempt) {
        if (pages_loaded >= most_pages_loaded) break;
        const auto found = EvictionAttempt(probes, cpu, rise, attempt, pages_loaded).run();
        if (!found) continue;
        const double size = static_cast<double>(probes.page_bytes()) * found->ways * found->colours;
        // Other work on the core makes the colours seem fewer, but the cache is no smaller than its plateau.
        if (!are_alike(size, rise.onset_size, 0.9) || size < 0.85 * rise.first_size) continue;
        ++finished;
        votes[found->ways].push_back(found->colours);
        best =
            std::ranges::max_element(votes, {}, [](const auto &vote) { return vote.second.size(); })->first;
        std::size_t second = 0;
        for (const auto &[ways, colours] : votes) {
            if (ways != best) second = std::max(second, colours.size());
        }
        lead = static_cast<int>(votes[best].size() - second);
    }
    if (lead == 0 || votes[best].size() < 2) return std::nullopt;
    // A number of colours that is no power of two can't be counted exactly.
    const double bits = std::log2(lower_median(votes[best]));
    if (std::abs(bits - std::round(bits)) > 0.22) return std::nullopt;
    return Geometry{best, 1 << std::lround(bits), static_cast<double>(votes[best].size()) / finished};
}

}  // namespace hwtally::calibration
