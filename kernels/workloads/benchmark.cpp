#include "kernels/workloads/benchmark.hpp"

#include <algorithm>
#include <cmath>

#include "common/text/format.hpp"
#include "common/text/sizes.hpp"
#include "kernels/memory_room.hpp"

namespace hwtally::kernels {
namespace {

void check_cpus_distinct(std::vector<int> cpus) {
    std::ranges::sort(cpus);
    const auto twice = std::ranges::adjacent_find(cpus);
    if (twice == cpus.end()) return;
    throw Error(Fault::usage, formatted("two threads would share CPU {}", *twice),
                "give each workgroup CPUs of its own: other domains, or CPU numbers as in -w 0:1GB -w 1:1GB");
}

void check_room(const Kernel &kernel, const std::vector<Workgroup> &groups, Pages pages) {
    double wanted = 0, rounding = 0;
    for (const auto &group : groups) {
        wanted += static_cast<double>(group.size_bytes);
        const std::size_t pieces =
            kernel.pattern == Pattern::streams && group.streams.empty() ? 1 : kernel.streams;
        rounding += static_cast<double>(group.cpus.size() * pieces * page_bytes(pages));
    }
    const Room room = memory_room();
    constexpr double with_page_tables = 1.005;
    if ((wanted + rounding) * with_page_tables <= static_cast<double>(room.bytes)) return;
    throw Error(Fault::exhausted,
                formatted("not enough memory for {}: {} leaves {}",
                          decimal_size(static_cast<std::uint64_t>(std::min(wanted + rounding, 1e19))),
                          room.limit, decimal_size(room.bytes)),
                "choose a smaller size");
}

double undisturbed_seconds(const Measurement &trial) {
    return std::ranges::min(trial.repetitions, {}, &Repetition::longest_thread_seconds)
        .longest_thread_seconds;
}

// One thread's times in a repetition.
struct alignas(128) Lap {
    double start = 0, end = 0, core_hz = 0;
    double lost_seconds = 0;                   // since the last one ended
    double cpu_seconds = 0, wall_seconds = 0;  // of all repetitions
    std::uint64_t ticks = 0;
    std::exception_ptr failure;
};

}  // namespace

std::vector<const Repetition *> Measurement::counted() const {
    std::vector<const Repetition *> chosen;
    for (const auto &repetition : repetitions) {
        if (!skips_interrupted || !repetition.was_interrupted) chosen.push_back(&repetition);
    }
    return chosen;
}

const Repetition &Measurement::quantile(double share) const {
    std::vector<const Repetition *> sorted = counted();
    const auto chosen = sorted.begin() + std::lround(share * static_cast<double>(sorted.size() - 1));
    std::ranges::nth_element(sorted, chosen, {}, &Repetition::seconds);
    return **chosen;
}

double Measurement::spread() const {
    // With so few, rounding would put a quartile on the median.
    const double outer = counted().size() < 5 ? 0 : 0.25;
    return median().seconds * (1 / quantile(outer).seconds - 1 / quantile(1 - outer).seconds);
}

double Measurement::core_hz() const {
    std::vector<double> clocks;
    for (const auto &repetition : repetitions)
        if (repetition.core_hz > 0) clocks.push_back(repetition.core_hz);
    if (clocks.empty()) return 0;
    std::ranges::sort(clocks);
    return clocks[clocks.size() / 2];
}

Benchmark::Benchmark(const Kernel &kernel, const std::vector<Workgroup> &groups, Pages pages,
                     const std::function<void()> &on_wait)
    : kernel_(kernel) {
    if (const auto feature = kernel.missing_feature(); !feature.empty()) {
        throw Error(Fault::unsupported, formatted("{} needs {}, which this CPU lacks", kernel.name, feature),
                    "add --best for the widest variant that it runs");
    }
    std::vector<int> cpus;
    for (const auto &group : groups) cpus.insert(cpus.end(), group.cpus.begin(), group.cpus.end());
    check_cpus_distinct(cpus);
    check_room(kernel, groups, pages);
    for (std::size_t group = 0; group < groups.size(); ++group) {
        try {
            workloads_.push_back(make_workload(kernel, groups[group], pages));
        } catch (const Error &error) {
            throw UnsuitableWorkgroup(error, group);
        }
        for (std::size_t thread = 0; thread < groups[group].cpus.size(); ++thread)
            members_.push_back({group, thread});
    }

    team_.emplace(cpus);
    const auto before = resident_memory();
    team_->run(
        [this](std::size_t index) { workloads_[members_[index].group]->initialise(members_[index].thread); },
        on_wait);
    const auto after = resident_memory();
    if (before && after && after->bytes > before->bytes) {
        const double huge = static_cast<double>(after->huge_bytes) - static_cast<double>(before->huge_bytes);
        huge_page_share_ = std::clamp(huge / static_cast<double>(after->bytes - before->bytes), 0.0, 1.0);
    }
}

Measurement Benchmark::repeat(std::uint64_t iterations, bool measures_clock,
                              const std::function<bool(const Repetition &)> &wants_more,
                              const std::function<void()> &on_wait) {
    Measurement result{.iterations = iterations};
    std::vector<Lap> laps(members_.size());
    const auto record = [&] {
        const double start = std::ranges::min_element(laps, {}, &Lap::start)->start;
        Repetition done{0, 0, std::vector<double>(workloads_.size())};
        for (std::size_t index = 0; index < laps.size(); ++index) {
            if (laps[index].failure) return false;
            double &group_seconds = done.workgroup_seconds[members_[index].group];
            group_seconds = std::max({group_seconds, laps[index].end - start, 1e-9});
            done.seconds = std::max(done.seconds, group_seconds);
            done.longest_thread_seconds =
                std::max({done.longest_thread_seconds, laps[index].end - laps[index].start, 1e-9});
            done.core_hz += laps[index].core_hz / static_cast<double>(laps.size());
        }
        done.was_interrupted =
            std::ranges::max_element(laps, {}, &Lap::lost_seconds)->lost_seconds > 0.02 * done.seconds;
        if (std::ranges::min_element(laps, {}, &Lap::core_hz)->core_hz == 0) done.core_hz = 0;
        return wants_more(result.repetitions.emplace_back(std::move(done)));
    };

    SpinBarrier barrier(members_.size());
    bool goes_on = true;
    const auto task = [&](std::size_t index) {
        Lap &lap = laps[index];
        Workload &workload = *workloads_[members_[index].group];
        barrier.wait();
        const double cpu_start = thread_cpu_seconds(), wall_start = monotonic_seconds();
        const std::uint64_t first_tick = read_ticks();
        double off_cpu = wall_start - cpu_start;
        for (barrier.wait(); goes_on; barrier.wait()) {
            lap.start = monotonic_seconds();
            try {
                workload.run(members_[index].thread, iterations);
            } catch (...) {
                lap.failure = std::current_exception();  // the others would wait for this thread for ever
            }
            drain_stores();
            lap.end = monotonic_seconds();
            const double off_cpu_before = std::exchange(off_cpu, monotonic_seconds() - thread_cpu_seconds());
            lap.lost_seconds = off_cpu - off_cpu_before;
            if (measures_clock) lap.core_hz = measure_core_hz();
            barrier.wait();
            if (index == 0) goes_on = record();
        }
        lap.ticks = read_ticks() - first_tick;
        lap.wall_seconds = monotonic_seconds() - wall_start;
        lap.cpu_seconds = thread_cpu_seconds() - cpu_start;
        if (lap.failure) std::rethrow_exception(lap.failure);
    };
    team_->run(task, on_wait);

    result.tick_hz = static_cast<double>(laps.front().ticks) / laps.front().wall_seconds;
    for (const auto &lap : laps) {
        result.time_lost = std::max(result.time_lost, 1 - lap.cpu_seconds / lap.wall_seconds);
    }
    return result;
}

Repetition Benchmark::run(std::uint64_t iterations) {
    return repeat(iterations, true, [](const Repetition &) { return false; }).repetitions.front();
}

void Benchmark::on_each_thread(const Team::Task &task) {
    team_->run(task);
}

// Raises the iterations until they take a good part of a repetition. A count is tried twice, since one
// interruption would otherwise end the search far too early.
Measurement Benchmark::warm_up(double repetition_seconds) {
    const double enough = std::min(repetition_seconds / 3, 0.01);
    for (std::uint64_t iterations = 1;;) {
        int tries = 0;
        Measurement trial = repeat(iterations, true, [&](const Repetition &last) {
            return ++tries < 2 && last.longest_thread_seconds >= enough && last.seconds < 0.1;
        });
        const double seconds = undisturbed_seconds(trial);
        if (seconds >= enough) return trial;
        iterations = static_cast<std::uint64_t>(static_cast<double>(iterations) *
                                                std::clamp(1.2 * enough / seconds, 2.0, 1000.0));
    }
}

Measurement Benchmark::measure(const Schedule &schedule) {
    // Many short repetitions, so that the median is one that nothing interrupted.
    double repetition_seconds =
        schedule.repetitions
            ? schedule.seconds / static_cast<double>(*schedule.repetitions)
            : std::min(schedule.seconds / 5, std::max(schedule.repetition_seconds, schedule.seconds / 5000));
    const Measurement trial = warm_up(schedule.iterations ? 0 : repetition_seconds);
    // Beside other work, only those that are shorter than a time slice are left alone.
    constexpr double harmless_loss = 0.1, within_slice_seconds = 0.0005;
    const bool is_free = !schedule.iterations && !schedule.repetitions;
    if (is_free && trial.time_lost > harmless_loss)
        repetition_seconds =
            std::min(repetition_seconds, std::max(within_slice_seconds, schedule.seconds / 5000));
    const double fitting =
        repetition_seconds * static_cast<double>(trial.iterations) / undisturbed_seconds(trial);
    const std::uint64_t iterations =
        schedule.iterations.value_or(static_cast<std::uint64_t>(std::ceil(fitting)));

    std::atomic<double> share_done = 0;
    double count = 0, seconds = 0;
    const auto wants_more = [&](const Repetition &last) {
        ++count;
        seconds += last.seconds;
        share_done = schedule.repetitions ? count / static_cast<double>(*schedule.repetitions)
                                          : std::min(count / 3, seconds / schedule.seconds);
        return share_done < 1 && !(schedule.stop != nullptr && *schedule.stop);
    };
    std::function<void()> on_wait;
    if (schedule.on_progress) on_wait = [&] { schedule.on_progress(share_done); };

    const bool is_counted = static_cast<bool>(schedule.before_timing);
    if (is_counted) schedule.before_timing();
    Measurement result = repeat(iterations, !is_counted, wants_more, on_wait);
    if (is_counted) {
        schedule.after_timing();
        for (auto &repetition : result.repetitions) repetition.core_hz = trial.core_hz();
    }
    result.partial = share_done < 1;
    result.skips_interrupted =
        is_free && result.time_lost > harmless_loss &&
        std::ranges::count(result.repetitions, false, &Repetition::was_interrupted) >= 3;
    return result;
}

Work Benchmark::work() const {
    Work total;
    for (const auto &workload : workloads_) {
        total.size_bytes += workload->work().size_bytes;
        total.updates += workload->work().updates;
        total.bytes += workload->work().bytes;
    }
    return total;
}

Cost Benchmark::cost(std::uint64_t iterations) const {
    Cost total;
    for (const auto &member : members_) {
        const Cost cost = kernel_.cost(workloads_[member.group]->work().thread_elements, iterations);
        for (const auto count : {&Cost::instructions, &Cost::micro_ops, &Cost::branches}) {
            if (const auto value = cost.*count) total.*count = (total.*count).value_or(0) + *value;
        }
    }
    return total;
}

std::optional<StreamPlacement> Benchmark::placement(std::size_t group, std::size_t stream) const {
    const Workload &workload = *workloads_[group];
    const auto first_member = std::ranges::find(members_, group, &Member::group) - members_.begin();
    const auto &places = workload.group().streams;
    const auto chosen_numa_node = places.empty() ? std::nullopt : places[stream].numa_node;
    StreamPlacement found;
    double all = 0, as_intended = 0;
    for (const auto &part : workload.parts()) {
        if (part.stream != stream) continue;
        const auto sample = sample_numa_nodes(part.data, part.bytes);
        if (!sample) return std::nullopt;
        for (const auto &[numa_node, pages] : *sample) {
            found.pages_by_numa_node[numa_node] += pages;
            all += static_cast<double>(pages);
            if (numa_node == chosen_numa_node.value_or(team_->numa_node(first_member + part.thread)))
                as_intended += static_cast<double>(pages);
        }
    }
    errno = ENOENT;
    if (all == 0) return std::nullopt;
    found.share_as_intended = as_intended / all;
    return found;
}

}  // namespace hwtally::kernels
