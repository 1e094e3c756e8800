#include "client/cli/measure/markers/read_regions.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "common/saturating.hpp"
#include "groups/region_tree.hpp"
#include "hwtally/marker.h"

namespace hwtally::cli {
namespace {

static_assert(MarkedGroup::cost_pairs == MARKER_COST_PAIRS);
static_assert(Group::most_events <= MARKER_MOST_EVENTS);

constexpr const char *no_turn = "the thread was in the region only in the turns of other groups";

// A region's calls by one thread, in one group or in all.
struct CallSums {
    std::uint64_t calls = 0;
    std::uint64_t ticks = 0;
    std::uint64_t exclusive_ticks = 0;
    DeclaredWork declared;

    void add(const marker_cell &cell, marker_shape shape) {
        const marker_work work = *marker_work_of(&cell, shape);
        const auto sane = [](double amount) { return amount > 0 && amount < 1e30 ? amount : 0; };
        calls += cell.calls;
        ticks += cell.sums.ticks;
        exclusive_ticks += cell.sums.ticks - cell.inner_ticks;
        declared += {sane(work.dp_flops), sane(work.sp_flops), sane(work.bytes)};
    }
};

// Without a log, all that is known is that the calls lay within the thread's life.
ThreadTimes times_of(const MarkerMemory &memory, const Track &track, const marker_log *shared_log,
                     std::uint64_t ticks) {
    ThreadTimes times{.inside = ticks, .pinned_cpu = track.thread().cpu};
    const marker_log log = shared_log != nullptr ? *shared_log : marker_log{};
    if (log.count == 0 || log.count > MARKER_LOGGED_CALLS || log.shift >= 64) {
        times.span = track.life_ticks();
        return times;
    }
    for (const marker_call &call : std::span(log.calls, log.count))
        times.calls.push_back({call.start_ticks, call.stop_ticks});
    times.span = {log.calls[0].start_ticks, log.latest_ticks};
    times.shift = log.shift;
    const auto *shared_grid = log.grid == 0 ? nullptr : memory.at<marker_grid>(log.grid, sizeof(marker_grid));
    if (shared_grid == nullptr) return times;
    const marker_grid grid = *shared_grid;
    times.grid_shift = grid.shift % 64;
    times.grid_first = grid.first;
    times.grid.resize(MARKER_GRID_POINTS);
    for (std::size_t i = 0; i < MARKER_GRID_POINTS; ++i)
        times.grid[i] = (grid.bits[i / 64] >> i % 64 & 1) != 0;
    return times;
}

// Merges the threads' records of one group by name.
class RegionList {
  public:
    RegionList(const MarkerMemory &memory, std::size_t group, const MarkedEvents &events)
        : memory_(memory), group_(group), events_(events), ns_per_tick_(memory.ns_per_tick()) {}

    void add_thread(const Track &track, std::vector<std::string> &left_open) {
        const marker_shape shape = memory_.shape();
        const std::size_t name_offset = marker_cell_offset(shape, shape.group_count);
        for (const marker_offset offset : memory_.list(track.thread().latest_region, name_offset)) {
            const marker_region record = *memory_.at<marker_region>(offset, name_offset);
            const char *text = memory_.at<char>(offset + name_offset, record.name_length);
            // Each record has one owner; lists that run into each other would take quadratic time.
            if (text == nullptr || record.name_length > HWTALLY_MARKER_NAME_MAX || owners_.contains(offset))
                return memory_.note_damage();
            Merged &merged = merged_[{std::string(text, record.name_length), track.id().tid == 0}];
            owners_[offset] = &merged;
            merged.first_use = std::min(merged.first_use, offset);
            merged.has_other_parents = merged.has_other_parents || record.has_other_parents != 0;
            if (record.parent != 0) merged.parents.push_back(record.parent);
            if (cell_at(offset, group_).is_open != 0) left_open.emplace_back(text, record.name_length);
            add_record(track, offset, record, merged);
        }
    }

    std::vector<Region> regions() {
        std::vector<std::pair<const Key, Merged> *> used;
        for (auto &entry : merged_) {
            if (!entry.second.threads.empty()) used.push_back(&entry);
        }
        std::ranges::sort(used, {}, [](const auto *entry) { return entry->second.first_use; });
        std::vector<Region> regions;
        for (auto *entry : used) {
            entry->second.place = regions.size();
            Region &region = regions.emplace_back(Region{entry->first.first, entry->first.second});
            region.has_other_parents = entry->second.has_other_parents;
            for (auto &[id, thread] : entry->second.threads) region.threads.push_back(std::move(thread));
            set_times(region, entry->second.times);
            region.shared_events = entry->second.shared_events;
            for (ThreadRegion &thread : region.threads)
                thread.row.is_one_of_several_threads = region.threads.size() > 1;
        }
        RegionLinker linker(regions);
        for (std::size_t place = 0; place < regions.size(); ++place) {
            for (const marker_offset offset : used[place]->second.parents) {
                const auto owner = owners_.find(offset);
                const auto parent = owner == owners_.end() ? std::nullopt : owner->second->place;
                if (parent) linker.set_parent(place, *parent);
            }
        }
        return regions;
    }

  private:
    using Key = std::pair<std::string, bool>;
    struct Merged {
        marker_offset first_use = -1;
        std::vector<marker_offset> parents;
        bool has_other_parents = false;
        std::map<ThreadId, ThreadRegion> threads;
        std::vector<ThreadTimes> times;  // in ticks, and in all groups
        std::set<std::size_t> shared_events;
        std::optional<std::size_t> place;
    };

    const marker_cell &cell_at(marker_offset record, std::size_t group) const {
        return *memory_.at<marker_cell>(record + marker_cell_offset(memory_.shape(), group), 0);
    }

    void add_record(const Track &track, marker_offset offset, const marker_region &record,
                    Merged &merged) const {
        const marker_shape shape = memory_.shape();
        const marker_cell &cell = cell_at(offset, group_);
        const marker_offset log_offset = marker_log_offset(&record);
        const auto *log = log_offset == 0 ? nullptr : memory_.at<marker_log>(log_offset, sizeof(marker_log));
        CallSums turns, whole;
        turns.add(cell, shape);
        for (std::size_t group = 0; group < shape.group_count; ++group)
            whole.add(cell_at(offset, group), shape);
        if (whole.calls == 0) return;
        if (log != nullptr) whole.calls -= std::min(log->splits, whole.calls - 1);
        // Calls that the program has dealt to a group itself are no sample of the others.
        const bool shows_turns = events_.counts_turns_alone || memory_.header().has_chosen_groups != 0;
        const CallSums &shown = shows_turns ? turns : whole;
        ThreadRegion thread{track.id(), track.thread().cpu, shown.calls,
                            ticks_to_ns(shown.exclusive_ticks, ns_per_tick_)};
        const std::uint64_t time_ns = ticks_to_ns(shown.ticks, ns_per_tick_);
        thread.had_turn = cell.calls != 0;
        thread.row = thread.had_turn
                         ? track.row_of(cell, ns_per_tick_, record.has_sockets != 0).scaled_to(time_ns)
                         : Row{time_ns, std::vector(events_.meanings.size(),
                                                    Count::missing(no_turn, ReasonCode::no_turn))};
        thread.sockets = track.record().sockets;
        thread.has_sockets = record.has_sockets != 0;
        thread.declared = shown.declared;

        ThreadTimes &times = merged.times.emplace_back(times_of(memory_, track, log, whole.ticks));
        const double cpus = track.id().tid == 0 ? static_cast<double>(MarkerMemory::host_cpus()) : 1;
        const double busy =
            std::min(cpu_time_ns(thread.row, events_.meanings) / static_cast<double>(time_ns + 1), cpus);
        times.on_cpu = static_cast<std::uint64_t>(std::min(busy * static_cast<double>(whole.ticks), 1e18));
        for (std::size_t event = 0; event < thread.row.counts.size(); ++event) {
            if (track.is_shared(event)) merged.shared_events.insert(event);
        }
        if (shown.calls != 0) add_to(merged.threads, std::move(thread));
    }

    // A process that calls exec has a second record under the same number.
    static void add_to(std::map<ThreadId, ThreadRegion> &threads, ThreadRegion thread) {
        const auto [entry, is_new] = threads.try_emplace(thread.id, thread);
        if (is_new) return;
        ThreadRegion &sum = entry->second;
        if (thread.had_turn) std::swap(sum, thread);
        sum.calls += thread.calls;
        sum.exclusive_ns += thread.exclusive_ns;
        sum.declared += thread.declared;
        if (thread.had_turn) return sum.row.add_consecutive(thread.row);
        sum.row = sum.row.scaled_to(sum.row.time_ns + thread.row.time_ns);
    }

    // Of a group's turns alone, the wall time has the share that the threads' times have.
    void set_times(Region &region, const std::vector<ThreadTimes> &times) const {
        Interval span = times.front().span;
        double whole_ticks = 0, shown_ns = 0;
        for (const ThreadTimes &thread : times) {
            span = {std::min(span.begin, thread.span.begin), std::max(span.end, thread.span.end)};
            whole_ticks += static_cast<double>(thread.inside);
        }
        for (const ThreadRegion &thread : region.threads) shown_ns += static_cast<double>(thread.row.time_ns);
        region.span = {memory_.clock_ns(span.begin, ns_per_tick_), memory_.clock_ns(span.end, ns_per_tick_)};
        if (region.threads.size() > 1 && whole_ticks > 0)
            region.wall_ns = ticks_to_ns(wall_time(times, memory_.usable_cpus()), shown_ns / whole_ticks);
        const auto start_ns = events_.timeline_start_ns;
        if (!start_ns) return;
        for (const ThreadTimes &thread : times) region.active.add(ActiveTimes::of(thread));
        for (Interval &period : region.active.periods) {
            for (std::uint64_t *edge : {&period.begin, &period.end})
                *edge = saturating_sub(memory_.clock_ns(*edge, ns_per_tick_), *start_ns);
        }
    }

    const MarkerMemory &memory_;
    std::size_t group_;
    const MarkedEvents &events_;
    double ns_per_tick_;
    std::map<Key, Merged> merged_;
    std::map<marker_offset, Merged *> owners_;
};

}  // namespace

MarkedGroup read_regions(const MarkerMemory &memory, std::size_t group, const MarkedEvents &events,
                         std::vector<std::string> &left_open) {
    MarkedGroup marked{.host_cpus = MarkerMemory::host_cpus()};
    RegionList list(memory, group, events);
    for (const marker_offset thread : threads_in(memory)) {
        const Track track(memory, thread, group, events);
        list.add_thread(track, left_open);
        if (track.record().has_cost == 0) continue;
        // Of several processes, the one that was disturbed least.
        const Row cost =
            track.row_of(track.sums(MARKER_COST), memory.ns_per_tick(), "it is no cost of the markers");
        auto &least = track.id().tid == 0 ? marked.process_cost : marked.thread_cost;
        if (!least || cost.time_ns < least->time_ns) least = cost;
    }
    marked.regions = list.regions();
    return marked;
}

}  // namespace hwtally::cli
