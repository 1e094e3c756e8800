#include "client/cli/measure/roofline/roofline.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "client/cli/measure/counting/usage.hpp"
#include "client/cli/measure/daemon/stored_calibration.hpp"
#include "client/cli/measure/topology/topology.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/verdict.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"

namespace hwtally::cli {
namespace {

// What the groups of one measurement, which may have taken turns, tell of the run or of a region.
struct RateEvidence : Rates {
    DeclaredWork declared;
    double seconds = 0;
    std::size_t threads = 0;    // side by side
    std::set<int> pinned_cpus;  // -1 among them if a thread was not pinned

    void add_region(const CountedGroup &counted, const RegionRuns &runs) {
        const RowValues values = counted.evaluate(runs.total());
        add(counted, values);
        seconds += values.time_s;
        for (const Region *region : runs.runs) {
            if (region == nullptr) continue;
            if (!region->covers_process) threads = std::max(threads, region->threads_at_once());
            for (const ThreadRegion &thread : region->threads) {
                declared += thread.declared;
                if (!region->covers_process) pinned_cpus.insert(thread.pinned_cpu);
            }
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

using calibration::Ceiling;

// Some cores can do no more than each alone, than their NUMA domains, or than the node.
class CeilingOfCores {
  public:
    CeilingOfCores(const CalibrationRecord &record, const RooflinePoint &point) : record_(record) {
        // Threads that may run anywhere are granted the best place.
        const calibration::Cpus all = calibration::first_of_each(record.cores);
        calibration::Cpus used =
            calibration::first_of_each(calibration::restricted(record.cores, point.cpus));
        if (point.cpus.empty()) {
            used = calibration::spread_order(all, {record.domains});
            used.resize(std::min(point.cores, all.size()));
        }
        cores = used.size();
        for (const auto &domain : calibration::restricted(record.domains, used))
            cores_by_domain_.push_back(domain.size());
    }

    // rate gives 0 for a ceiling that lacks the figure. If all do, the limit is infinite.
    double limit(const std::function<double(const Ceiling &)> &rate) const {
        const auto of = [&](std::string_view scope) {
            const auto found = std::ranges::find(record_.ceilings, scope, &Ceiling::scope);
            return found == record_.ceilings.end() ? 0 : rate(*found);
        };
        return ceiling_of_cores(cores_by_domain_, of("core"), of("domain"), of("node"));
    }

    double bandwidth(const std::string &level) const {
        return limit([&](const Ceiling &ceiling) {
            const auto found = std::ranges::find(ceiling.bandwidths, level, &calibration::Bandwidth::level);
            return found == ceiling.bandwidths.end() ? 0 : found->mbyte_per_s;
        });
    }

    std::size_t cores;

  private:
    const CalibrationRecord &record_;
    std::vector<std::size_t> cores_by_domain_;
};

void add_roof(const CalibrationRecord &record, RooflinePoint &point) {
    constexpr double margin = 1.1;
    const auto is_covered = [&](int cpu) { return calibration::group_of(record.cores, cpu) != nullptr; };
    const CeilingOfCores ceiling(record, point);
    if (!std::ranges::all_of(point.cpus, is_covered))
        return void(point.reason = "the calibration covers only " + cpus_text(record.cpus));
    if (ceiling.cores == 0)
        return void(point.reason = "the cores that it used are not known; name them with -c");
    if (!std::isfinite(ceiling.bandwidth("memory")))
        return void(point.reason =
                        "the calibration has no ceiling for memory; run 'hwtally calibrate --only ceilings'");
    point.cores = ceiling.cores;

    // Declared bytes that memory can't have delivered came from a cache.
    const auto &levels = record.ceilings.front().bandwidths;
    auto level = levels.rbegin();
    while (level + 1 != levels.rend() && point.mbyte_per_s > margin * ceiling.bandwidth(level->level))
        ++level;
    const std::string source = point.is_declared ? level->level : "memory";
    const double bandwidth = ceiling.bandwidth(source), dp_peak = ceiling.limit(&Ceiling::dp_mflop_per_s);
    const double sp_peak = ceiling.limit(&Ceiling::sp_mflop_per_s);
    if (point.mixed_mflop_per_s > 0) {
        point.roof = Roof::of_either_precision(point.mixed_mflop_per_s, dp_peak, sp_peak, point.mbyte_per_s,
                                               bandwidth, source);
        return;
    }
    const double compute_share = point.dp_mflop_per_s / dp_peak + point.sp_mflop_per_s / sp_peak;
    const double data_share = point.mbyte_per_s / bandwidth;
    point.roof = Roof{compute_share > 0 ? point.mflop_per_s / compute_share : dp_peak, bandwidth, source,
                      compute_share >= data_share ? "compute" : source, std::max(compute_share, data_share)};
}

RateEvidence evidence_of_run(const RawCounts &raw) {
    RateEvidence run;
    for (std::size_t g = 0; g < raw.groups.size(); ++g)
        run.add(raw.groups[g], raw.groups[g].evaluate(raw.sum.groups[g].total, raw.runs.size()));
    return run;
}

RooflinePoint on_the_cpus_of(const RawCounts &raw, const Provenance &origin) {
    return {.cpus = distinct(origin.cpus), .cores = mean_busy_cpus(raw, origin)};
}

Roofline with_roofs(std::vector<RooflinePoint> points, DaemonLink &link) {
    Roofline roofline{std::move(points)};
    if (roofline.points.empty()) return roofline;
    try {
        CalibrationRecord record = trusted(fetch_calibration(link));
        calibration::drop_misplaced_bandwidths(record);
        if (record.ceilings.empty() || record.ceilings.front().bandwidths.empty())
            throw Error(Fault::not_found, "the calibration has no ceilings",
                        "run 'hwtally calibrate --only ceilings'");
        roofline.calibration = record.id;
        for (RooflinePoint &point : roofline.points) add_roof(record, point);
    } catch (const Error &error) {
        for (RooflinePoint &point : roofline.points)
            point.reason = formatted("{}; {}", error.what(), error.remedy());
    }
    for (RooflinePoint &point : roofline.points) point.cores = point.roof ? point.cores : 0;
    roofline.add_notes_on_points();
    return roofline;
}

}  // namespace

std::vector<RooflinePoint> roofline_points(const RawCounts &raw, const Provenance &origin) {
    std::vector<std::pair<std::string, bool>> in_order;
    std::map<std::pair<std::string, bool>, RateEvidence> regions;
    for (std::size_t g = 0; g < raw.marked.size(); ++g) {
        for (const RegionRuns &region : raw.regions_over_runs(g)) {
            const auto [entry, is_new] =
                regions.try_emplace({region.first->name, region.first->covers_process});
            if (is_new) in_order.push_back(entry->first);
            entry->second.add_region(raw.groups[g], region);
        }
    }
    const RooflinePoint like_the_run = on_the_cpus_of(raw, origin);
    std::vector<RooflinePoint> points;
    if (RooflinePoint point = like_the_run; evidence_of_run(raw).fill(point)) points.push_back(point);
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

Roofline find_roofline(const RawCounts &raw, const Provenance &origin, DaemonLink &link) {
    return with_roofs(roofline_points(raw, origin), link);
}

std::optional<RooflinePoint> find_traffic_alone(const RawCounts &raw, const Provenance &origin,
                                                DaemonLink &link) {
    const RateEvidence run = evidence_of_run(raw);
    RooflinePoint point = on_the_cpus_of(raw, origin);
    if (!run.memory || run.fill(point)) return std::nullopt;
    point.mbyte_per_s = *run.memory;
    return with_roofs({point}, link).points.front();
}

}  // namespace hwtally::cli
