#include "client/cli/measure/roofline/roofline.hpp"

#include <algorithm>
#include <cmath>

#include "client/cli/measure/daemon/stored_calibration.hpp"
#include "client/cli/measure/roofline/points.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/verdict.hpp"
#include "kernels/calibration/groups.hpp"
#include "kernels/calibration/parts.hpp"

namespace hwtally::cli {
namespace {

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
        return void(point.reason = "the calibration covers only CPUs " + range_list(record.cpus));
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

}  // namespace

Roofline find_roofline(const RawCounts &raw, const Provenance &origin, DaemonLink &link) {
    Roofline roofline{roofline_points(raw, origin)};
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

}  // namespace hwtally::cli
