#include "client/cli/measure/roofline/points.hpp"

#include <sys/resource.h>

#include <cmath>
#include <map>
#include <set>

#include "client/cli/measure/counting/usage.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "groups/verdict.hpp"

namespace hwtally::cli {
namespace {

// What the groups of one measurement, which may have taken turns, tell of the run or of a region.
struct RateEvidence : Rates {
    DeclaredWork declared;
    double seconds = 0;
    std::size_t threads = 0;    // side by side
    std::set<int> pinned_cpus;  // -1 among them if a thread was not pinned

    void add_region(const CountedGroup &counted, const Region &region) {
        const RowValues values = counted.evaluate(region.total());
        add(counted, values);
        seconds += values.time_s;
        if (!region.covers_process) threads = std::max(threads, region.threads_at_once());
        for (const ThreadRegion &thread : region.threads) {
            declared += thread.declared;
            if (region.covers_process) continue;
            pinned_cpus.insert(thread.pinned_cpu);
        }
    }

    bool fill(RooflinePoint &point) const {
        if (memory && (dp || sp || mixed)) {
            point.mixed_mflop_per_s = mixed.value_or(0);
            // A site's CPU may count both precisions in events that are not known here, so the two are never
            // added.
            if (!mixed)
                (dp >= sp ? point.dp_mflop_per_s : point.sp_mflop_per_s) =
                    std::max(dp.value_or(0), sp.value_or(0));
            point.mflop_per_s = point.mixed_mflop_per_s + point.dp_mflop_per_s + point.sp_mflop_per_s;
            point.mbyte_per_s = *memory;
            point.coverage = coverage;
            return true;
        }
        if (seconds <= 0 || declared.dp_flops + declared.sp_flops + declared.bytes <= 0) return false;
        point.is_declared = true;
        point.dp_mflop_per_s = declared.dp_flops / seconds / 1e6;
        point.sp_mflop_per_s = declared.sp_flops / seconds / 1e6;
        point.mflop_per_s = point.dp_mflop_per_s + point.sp_mflop_per_s;
        point.mbyte_per_s = declared.bytes / seconds / 1e6;
        return true;
    }
};

// How many CPUs the program kept busy on average, rounded up; 0 if that is not known.
std::size_t mean_busy_cpus(const RawCounts &raw, const Provenance &origin) {
    auto cpu_ns = static_cast<double>(raw.sum.on_cpu_ns);
    if (rusage usage{};
        cpu_ns == 0 && origin.mode == Mode::command && getrusage(RUSAGE_CHILDREN, &usage) == 0) {
        cpu_ns = static_cast<double>(Usage::of_ended(usage).cpu_ns);
    }
    if (cpu_ns == 0 || raw.sum.elapsed_ns == 0) return 0;
    return static_cast<std::size_t>(
        std::max(std::ceil(cpu_ns / static_cast<double>(raw.sum.elapsed_ns) - 0.1), 1.0));
}

// A function's rates are one thread's, and its point is that of all the threads that were inside.
void add_function_points(const Profile &profile, const CountedGroup &counted,
                         const RooflinePoint &like_the_run, std::vector<RooflinePoint> &points) {
    constexpr std::size_t most_functions = 10;
    for (const Function &function :
         std::span(profile.functions).first(std::min(profile.functions.size(), most_functions))) {
        const auto &values = function.total.values;
        RowValues scaled{
            .metrics = {values.begin() + static_cast<std::ptrdiff_t>(counted.meanings.size()), values.end()}};
        for (Value &value : scaled.metrics) {
            if (value.number) *value.number *= function.threads;
        }
        RateEvidence evidence;
        evidence.add(counted, scaled);
        RooflinePoint point = like_the_run;
        point.region = function.symbol.empty() ? function.object : function.name;
        point.is_function = true;
        point.cores = std::max(std::lround(function.threads), 1L);
        if (point.cores != point.cpus.size()) point.cpus.clear();
        if (function.threads > 0 && evidence.fill(point)) points.push_back(point);
    }
}

}  // namespace

std::vector<RooflinePoint> roofline_points(const RawCounts &raw, const Provenance &origin) {
    RateEvidence run;
    std::vector<std::pair<std::string, bool>> in_order;
    std::map<std::pair<std::string, bool>, RateEvidence> regions;
    for (std::size_t g = 0; g < raw.groups.size(); ++g) {
        run.add(raw.groups[g], raw.groups[g].evaluate(raw.sum.groups[g].total, raw.runs.size()));
        if (raw.marked.empty()) continue;
        for (const Region &region : raw.marked[g].regions) {
            const auto [entry, is_new] = regions.try_emplace({region.name, region.covers_process});
            if (is_new) in_order.push_back(entry->first);
            entry->second.add_region(raw.groups[g], region);
        }
    }
    const RooflinePoint like_the_run{.cpus = distinct(origin.cpus), .cores = mean_busy_cpus(raw, origin)};
    std::vector<RooflinePoint> points;
    if (RooflinePoint point = like_the_run; run.fill(point)) points.push_back(point);
    for (const auto &key : in_order) {
        const RateEvidence &region = regions[key];
        RooflinePoint point = like_the_run;
        point.region = key.first;
        if (region.threads > 0) {
            point.cpus.assign(region.pinned_cpus.begin(), region.pinned_cpus.end());
            if (region.pinned_cpus.contains(-1)) point.cpus.clear();
            point.cores = region.threads;
        }
        if (region.fill(point)) points.push_back(point);
    }
    if (raw.profile) add_function_points(*raw.profile, raw.groups[0], like_the_run, points);
    return points;
}

}  // namespace hwtally::cli
