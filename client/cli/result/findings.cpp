#include "client/cli/result/findings.hpp"

#include <algorithm>

#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/verdict.hpp"

namespace hwtally::cli {
namespace {

// Below these, start-up and the kernel's clock ticks would decide.
constexpr double shortest_judged_run_s = 0.2, least_judged_cpu_s = 0.1;
constexpr double least_gpu_use = 0.3;

struct WeighedFinding {
    double weight;  // roughly the share of the run's time that is at stake
    Note note;
};
using RuleOutcome = std::optional<WeighedFinding>;

double rank_count_of(const Result &result) {
    return result.mpi ? static_cast<double>(result.mpi->ranks.size()) : 1;
}

// The accounts of a program whose CPU time is known in full.
struct KnownUsage : RunUsage {
    double elapsed_s, ranks, used_s, waited_s, cpu_count;

    static std::optional<KnownUsage> of(const Result &result, double least_cpu_s = least_judged_cpu_s) {
        const auto &usage = result.usage;
        const double used_s = usage ? usage->cpu_s().value_or(-1) : -1;
        if (!usage || used_s < least_cpu_s || result.origin.mode == Mode::system) return std::nullopt;
        return KnownUsage{*usage,
                          result.elapsed_s,
                          rank_count_of(result),
                          used_s,
                          usage->cpu_wait_s.number.value_or(0),
                          static_cast<double>(usage->cpus.size())};
    }

    // The share of the run in which it ran or was ready to.
    double active_share() const { return std::min((used_s + waited_s) / (elapsed_s * ranks), 1.0); }

    // The others only help, or spin for a moment as their pool starts.
    std::span<const ThreadTime> busy_threads() const {
        const auto is_busy = [&](const ThreadTime &thread) {
            return thread.cpu_s >= std::max(0.1 * threads[0].cpu_s, least_judged_cpu_s / 2);
        };
        return {threads.begin(), std::ranges::find_if_not(threads, is_busy)};
    }

    // Whether the listed threads have done the work, and the busiest has set the run's length.
    bool threads_tell_all() const {
        double sum_s = 0;
        for (const ThreadTime &thread : threads) sum_s += thread.cpu_s;
        return sum_s >= 0.8 * used_s / ranks && threads[0].cpu_s + threads[0].wait_s >= 0.5 * elapsed_s;
    }
};

// The share of the run in which a CPU may have slept or spun only because it waited for a GPU.
double share_waiting_for_gpus(const RunUsage &usage) {
    double most = 0;
    for (const GpuUsage &gpu : usage.gpus)
        most = std::max(most, gpu.use.is_lower_bound ? 1 : gpu.use.number.value_or(1));
    return most;
}

RuleOutcome mostly_waiting(const Result &result) {
    const auto usage = KnownUsage::of(result, 0);
    if (!usage || !usage->cpu_wait_s.number) return {};
    // On a crowded node, threads that were never seen may have waited for a CPU far longer than they ran.
    const double unseen_s =
        usage->cpu_wait_s.is_lower_bound ? (1 - usage->cpu_wait_s.coverage) * usage->used_s : 0;
    const double asleep = 1 - usage->active_share();
    const double explained =
        10 * unseen_s / (usage->elapsed_s * usage->ranks) + share_waiting_for_gpus(*usage);
    if (asleep - explained < 0.5) return {};
    return {
        {asleep,
         {"mostly_waiting",
          formatted("Mostly waiting: it slept for {:.0f}% of its {:.2f} s, and used {:.3f} s of CPU time. "
                    "Look for slow files, the network, locks or timers; 'strace -f -c -w' shows which.",
                    100 * asleep, usage->elapsed_s, usage->used_s)}}};
}

std::string cause_of_kernel_time(const KnownUsage &usage, double system_s) {
    const double bytes = usage.read_bytes.number.value_or(0) + usage.written_bytes.number.value_or(0);
    // Either takes some tenths of a microsecond at least, so this many are no small part of the time.
    const double many = 1e5 * system_s;
    const double calls = usage.io_calls.value_or(0), faults = usage.page_faults.value_or(0);
    if (calls >= std::max(many, faults) && bytes < 16384 * calls) {
        return formatted(
            ", with {:.0f} reads and writes of {:.0f} bytes on average. Use larger blocks, or a buffer.",
            calls, bytes / calls);
    }
    if (faults >= many)
        return formatted(", with {:.0f} page faults. Reuse memory, start fewer processes, or try huge pages.",
                         faults);
    return ". 'strace -f -c' shows which system calls take it.";
}

RuleOutcome mostly_in_kernel(const Result &result) {
    const auto usage = KnownUsage::of(result);
    if (!usage) return {};
    // Entering and leaving the kernel count as user time, so a program that does nothing else is near a half.
    const double system_s = usage->system_s.number.value_or(0), share = system_s / usage->used_s;
    if (share < 0.3) return {};
    return {
        {share * usage->active_share(),
         {"mostly_kernel", formatted("{} in the kernel: {:.0f}% of its {:.2f} s of CPU time is system time{}",
                                     share > 0.5 ? "Mostly" : "Often", 100 * share, usage->used_s,
                                     cause_of_kernel_time(*usage, system_s))}}};
}

RuleOutcome one_busy_thread(const Result &result) {
    constexpr std::size_t fewest_threads = 4;  // runtimes and MPI have a helper or two
    const auto usage = KnownUsage::of(result);
    if (!usage || usage->threads.size() < fewest_threads || !usage->threads_tell_all()) return {};
    const double share = std::min(usage->threads[0].cpu_s * usage->ranks / usage->used_s, 1.0);
    const double room = std::min(usage->cpu_count / usage->ranks, static_cast<double>(usage->threads.size()));
    if (usage->busy_threads().size() != 1 || room < 2 || share_waiting_for_gpus(*usage) >= least_gpu_use)
        return {};
    return {
        {(1 - 1 / room) * usage->active_share(),
         {"one_busy_thread",
          formatted(
              "One busy thread of {}{}: it used {:.0f}% of the CPU time. Look for a serial part, a lock, or "
              "too little work to share; or ask for fewer CPUs.",
              usage->threads.size(), result.mpi ? " in each rank" : "", 100 * share)}}};
}

RuleOutcome more_threads_than_cpus(const Result &result) {
    const auto usage = KnownUsage::of(result);
    if (!usage || usage->cpus.empty()) return {};
    const double ready = (usage->used_s + usage->waited_s) / usage->elapsed_s;
    if (ready < 1.3 * usage->cpu_count || usage->waited_s < 0.25 * usage->used_s) return {};
    return {
        {(1 - usage->cpu_count / ready) / 2,
         {"more_threads_than_cpus",
          formatted("More threads than CPUs: on average {}{:.1f} were ready to run on {} {}, and they waited "
                    "{:.2f} s for their turns. Start fewer threads, ranks or jobs, or allow more CPUs.",
                    usage->cpu_wait_s.is_lower_bound ? "at least " : "", ready, usage->cpus.size(),
                    usage->cpus.size() == 1 ? "CPU" : "CPUs", usage->waited_s)}}};
}

RuleOutcome slowed_by_neighbours(const Result &result) {
    const auto usage = KnownUsage::of(result);
    if (!usage || !usage->cpu_load) return {};
    // A thread that may move waits beside idle CPUs for another reason, such as a cgroup's quota.
    if (!result.origin.placement && *usage->cpu_load < 0.6) return {};
    // What it would have got alone, as far as others have really taken that.
    const double others_s = *usage->cpu_load * usage->cpu_count * usage->elapsed_s - usage->used_s;
    const double lost_s = std::min(usage->waited_s, others_s), share = lost_s / (usage->used_s + lost_s);
    if (lost_s < 0.25 * usage->used_s) return {};
    return {
        {share * usage->active_share(),
         {"slowed_by_neighbours",
          formatted(
              "Slowed by neighbours: it ran for {:.2f} s and waited {:.2f} s for a CPU, while other programs "
              "ran there for {:.2f} s. 'ps' shows them; use CPUs that are free, or a node of your own.",
              usage->used_s, usage->waited_s, others_s)}}};
}

double time_share_of_region(const Result &result, const std::string &name) {
    double longest_s = 0;
    for (const ResultGroup &group : result.groups) {
        for (const ResultRegion &region : group.regions) {
            if (region.name == name) longest_s = std::max(longest_s, region.total.time_s.value_or(0));
        }
    }
    for (const Function &function :
         result.profile ? std::span(result.profile->functions) : std::span<const Function>()) {
        if (function.name == name) return function.share;
    }
    return longest_s / result.elapsed_s;
}

void keep_heavier(RuleOutcome &kept, RuleOutcome other) {
    if (other && (!kept || other->weight > kept->weight)) kept = std::move(other);
}

RuleOutcome memory_bound_at(const RooflinePoint &point, double time_share) {
    const auto &roof = point.roof;
    if (!roof || roof->bound != "memory" || roof->share < 0.7 || roof->share > 1.1 || time_share < 0.2)
        return {};
    const std::string text = formatted(
        "Memory-bound{} at {:.0f}% of the measured bandwidth: {:.1f} of {:.1f} GB/s, {}. Faster arithmetic "
        "won't help; move less data, by blocking for the caches, fusing loops or smaller types.",
        point.region ? (point.is_function ? " in function " : " in region ") + in_quotes(*point.region) : "",
        100 * roof->share, point.mbyte_per_s / 1000, roof->mbyte_per_s / 1000,
        point.is_declared ? "as declared" : "counted for whole sockets");
    return {{roof->share * time_share, {"memory_bound", text}}};
}

RuleOutcome memory_bound(const Result &result) {
    RuleOutcome found;
    for (const RooflinePoint &point : result.roofline.points)
        keep_heavier(found,
                     memory_bound_at(point, point.region ? time_share_of_region(result, *point.region) : 1));
    return found;
}

std::optional<double> well_counted(const ResultGroup &group, const std::string &metric) {
    const auto figure = std::ranges::find(group.figures, metric, &Figure::name);
    if (figure == group.figures.end()) return std::nullopt;
    const Value &value = group.total.values[figure - group.figures.begin()];
    return value.coverage >= Rates::least_coverage ? value.number : std::nullopt;
}

RuleOutcome hardly_vectorised(const Result &result) {
    double all = 0, in_vectors = 0;  // MFLOP/s
    std::vector<std::string> precisions;
    for (const auto &[prefix, precision] : {std::pair{"DP", "double"}, {"SP", "single"}}) {
        for (const ResultGroup &group : result.groups) {
            const auto rate = well_counted(group, formatted("{} FLOP rate", prefix));
            const auto percent = well_counted(group, formatted("{} vectorization ratio", prefix));
            if (!rate || !percent) continue;
            all += *rate;
            in_vectors += *rate * *percent / 100;
            precisions.emplace_back(precision);
            break;
        }
    }
    // With fewer operations than this, or with memory as the limit, their width does not matter.
    const double cpu_s = result.usage ? result.usage->cpu_s().value_or(0) : 0;
    if (all < 100 * std::max(cpu_s / result.elapsed_s, 1.0) || in_vectors >= 0.2 * all ||
        memory_bound(result))
        return {};
    return {{0.4,
             {"hardly_vectorised",
              formatted(
                  "Hardly vectorised: vector instructions did {:.0f}% of its {:.0f} MFLOP/s in {} precision. "
                  "Compile with -O3 -march=native, and see what GCC's -fopt-info-vec-missed says of the hot "
                  "loops.",
                  100 * in_vectors / all, all, joined(precisions, " and "))}}};
}

// Against the lower median, so that a main thread which only sets things up makes no imbalance.
RuleOutcome imbalance_among(std::vector<double> seconds, const std::string &who, const char *what,
                            double weight) {
    if (seconds.size() < 2) return {};
    std::ranges::sort(seconds);
    const double most = seconds.back(), typical = seconds[(seconds.size() - 1) / 2];
    if (most < least_judged_cpu_s || most < 1.5 * typical) return {};
    return {{weight * (1 - typical / most),
             {"imbalanced", formatted("Imbalanced: of {} {}, the busiest {} {:.2f} s, and half of them "
                                      "{:.2f} s or less. Look for a serial part, share the work "
                                      "more evenly, or hand it out in smaller pieces.",
                                      seconds.size(), who, what, most, typical)}}};
}

RuleOutcome imbalanced_threads(const Result &result) {
    constexpr double longest_spin_s = 0.15;  // of OpenBLAS's workers as they start, also if they get no work
    const auto usage = KnownUsage::of(result);
    if (!usage || !usage->threads_tell_all()) return {};
    std::vector<double> used, active;
    for (const ThreadTime &thread : usage->busy_threads()) {
        if (thread.cpu_s < longest_spin_s) continue;
        used.push_back(thread.cpu_s);
        active.push_back(thread.cpu_s + thread.wait_s);
    }
    // A thread that got less of a crowded CPU, but was never out of work, is no sign of it.
    if (!imbalance_among(active, "", "", 0)) return {};
    return imbalance_among(used, result.mpi ? "busy threads in the mean rank" : "busy threads",
                           "computed for", 0.7);
}

RuleOutcome imbalanced_ranks(const Result &result) {
    if (!result.mpi || !KnownUsage::of(result)) return {};
    std::vector<double> used;
    for (const Result &rank : result.mpi->ranks)
        used.push_back(rank.usage ? rank.usage->cpu_s().value_or(0) : 0);
    return imbalance_among(used, "ranks", "computed for", 0.7);
}

RuleOutcome imbalanced_region(const Result &result, const ResultGroup &group, const ResultRegion &region) {
    const double wall_s = region.total.time_s.value_or(0);
    if (region.total.is_too_short || wall_s < 0.2 * result.elapsed_s) return {};
    const bool is_of_ranks = region.total.rows(Scope::rank).size() > 1;
    const auto clock = std::ranges::find(group.figures, "task-clock", &Figure::name);
    std::vector<double> inside, computed;
    for (const ResultRow &row : region.total.rows(is_of_ranks ? Scope::rank : Scope::thread)) {
        inside.push_back(row.time_s.value_or(0));
        if (const auto ns = clock == group.figures.end() ? std::nullopt
                                                         : row.values[clock - group.figures.begin()].number)
            computed.push_back(*ns / 1e9);
    }
    // With equal work, one has only waited longer for its CPU.
    if (!inside.empty() && computed.size() == inside.size() &&
        std::ranges::min(computed) > least_judged_cpu_s / 2 &&
        std::ranges::max(computed) < 1.2 * std::ranges::min(computed))
        return {};
    const bool were_side_by_side = !inside.empty() && wall_s < 1.1 * std::ranges::max(inside);
    if (!were_side_by_side) return {};
    return imbalance_among(
        inside, formatted("{} in region {}", is_of_ranks ? "ranks" : "threads", in_quotes(region.name)),
        "was there for", wall_s / result.elapsed_s);
}

// Only where the time that some lack is spent waiting, or a pipeline's stages would count.
RuleOutcome imbalanced_profile(const Result &result) {
    if (!result.profile || result.profile->coverage() < 0.8) return {};
    const Profile &profile = *result.profile;
    const bool is_of_ranks = result.mpi && result.mpi->ranks.size() > 1 && profile.split[Category::mpi] > 0;
    std::vector<double> worked;
    for (const auto &[id, split] : is_of_ranks ? profile.ranks() : profile.threads) {
        const bool is_of_team =
            id.pid == profile.threads[0].id.pid && split.total() > 0.05 * profile.threads[0].split.total();
        if (is_of_ranks || (is_of_team && profile.split[Category::openmp] > 0.05 * profile.split.total()))
            worked.push_back(split.work());
    }
    return imbalance_among(worked, is_of_ranks ? "ranks" : "OpenMP threads", "worked, without waiting, for",
                           0.9);
}

// Threads and ranks that spin while they wait have equal CPU times, and only regions or a profile show it.
RuleOutcome imbalanced(const Result &result) {
    RuleOutcome found = imbalanced_threads(result);
    keep_heavier(found, imbalanced_ranks(result));
    keep_heavier(found, imbalanced_profile(result));
    for (const ResultGroup &group : result.groups) {
        for (const ResultRegion &region : group.regions)
            keep_heavier(found, imbalanced_region(result, group, region));
    }
    return found;
}

RuleOutcome idle_gpus(const Result &result) {
    if (!result.usage || result.usage->gpus.empty() || result.elapsed_s < 2)
        return {};  // starting CUDA takes that
    double mean = 0;
    for (const GpuUsage &gpu : result.usage->gpus) {
        if (!gpu.use.number || gpu.use.is_lower_bound) return {};
        mean += *gpu.use.number / static_cast<double>(result.usage->gpus.size());
    }
    if (mean >= least_gpu_use) return {};
    return {{1 - mean,
             {"idle_gpus",
              formatted("Idle GPUs: a kernel ran for only {:.0f}% of the time. Look for work on the CPU, "
                        "files or copies between the kernels.",
                        100 * mean)}}};
}

RuleOutcome waiting_in_runtime(const Result &result) {
    if (!result.profile || result.profile->split.total() < least_judged_cpu_s || imbalanced(result))
        return {};
    const TimeSplit &split = result.profile->split;
    const bool is_mpi = split[Category::mpi] >= split[Category::openmp];
    const double share = split[is_mpi ? Category::mpi : Category::openmp] / split.total();
    if (share < 0.25) return {};
    return {{share,
             {is_mpi ? "waiting_in_mpi" : "waiting_in_openmp",
              formatted("{}: {:.0f}% of its {:.2f} s of CPU time. {}",
                        is_mpi ? "Much time in MPI" : "Much waiting in OpenMP", 100 * share, split.total(),
                        is_mpi ? "Send fewer and larger messages, overlap them with work, or use fewer ranks."
                               : "Look for serial parts and short parallel loops, or use fewer threads.")}}};
}

}  // namespace

Notes findings_of(const Result &result, const std::optional<RooflinePoint> &traffic_alone) {
    if (result.elapsed_s < shortest_judged_run_s) return {};
    std::vector<WeighedFinding> found;
    for (const auto rule :
         {mostly_waiting, mostly_in_kernel, one_busy_thread, more_threads_than_cpus, slowed_by_neighbours,
          memory_bound, hardly_vectorised, imbalanced, waiting_in_runtime, idle_gpus}) {
        if (auto finding = rule(result); finding && finding->weight >= 0.05)
            found.push_back(std::move(*finding));
    }
    if (auto finding = traffic_alone ? memory_bound_at(*traffic_alone, 1) : std::nullopt)
        found.push_back(std::move(*finding));
    std::ranges::stable_sort(found, std::greater(), &WeighedFinding::weight);
    Notes findings(found.size());
    std::ranges::transform(found, findings.begin(), &WeighedFinding::note);
    return findings;
}

}  // namespace hwtally::cli
