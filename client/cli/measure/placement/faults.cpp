#include <algorithm>
#include <span>

#include "client/cli/measure/placement/cpus.hpp"
#include "client/cli/measure/placement/observation.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

// Less than this is start-up noise.
constexpr std::uint64_t least_busy_ns = 20'000'000;

constexpr const char *unseen_remedy =
    "the pinning library was not loaded: link the program dynamically, and keep LD_PRELOAD";
constexpr const char *own_pinning_remedy = "the program sets affinities itself: turn its own pinning off";

using Threads = std::vector<const ObservedThread *>;

std::string named(const Threads &threads) {
    constexpr std::size_t most = 4;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < std::min(threads.size(), most); ++i) {
        names.push_back(formatted("{} ({})", threads[i]->id, threads[i]->name));
    }
    return (threads.size() == 1 ? "busy thread " : "busy threads ") + joined(names, ", ") +
           (threads.size() > most ? formatted(" and {} more", threads.size() - most) : "");
}

bool has_role(const Threads &threads, thread_role role) {
    return std::ranges::any_of(threads, [role](auto *thread) { return thread->role == role; });
}

class Judge {
  public:
    Judge(const Observation &observation, const Placement &placement, const std::string &cpu_option)
        : seen_(observation), placement_(placement), cpus_(placement.cpus()), cpu_option_(cpu_option) {
        for (const auto &thread : seen_.threads) busy_ns_ = std::max(busy_ns_, thread.cpu_ns / 10);
        for (const auto &thread : seen_.threads) {
            if (thread.cpu_ns >= busy_ns_) busy_.push_back(&thread);
        }
    }

    std::vector<std::string> faults() {
        // With too few CPUs, some threads share one or have none, whatever else is changed.
        if (const std::size_t needed = needed_cpus(); needed > cpus_.size()) {
            report_too_many(needed);
        } else {
            find_shared_cpus();
            find_unpinned_threads();
        }
        find_threads_outside();
        find_idle_cpus();
        return faults_;
    }

  private:
    // The most threads that wanted a CPU at once, for a fifth of the time in which any did.
    std::size_t needed_cpus() const {
        std::uint64_t total_ns = 0, crowded_ns = 0;
        for (const auto &[threads, span_ns] : seen_.demand_ns) total_ns += span_ns;
        for (auto entry = seen_.demand_ns.rbegin(); entry != seen_.demand_ns.rend(); ++entry) {
            crowded_ns += entry->second;
            if (crowded_ns >= std::max(total_ns / 5, 2 * least_busy_ns))
                return std::min(entry->first, busy_.size());
        }
        return 0;
    }

    // A program may size its teams itself. Then it shows no team of the size that the variable gives.
    std::optional<std::size_t> fitting_team_size(std::size_t needed) const {
        const std::size_t size = placement_.team_size().value_or(cpus_.size());
        std::map<pid_t, std::size_t> workers;
        for (const auto *thread : busy_) {
            if (thread->role == ROLE_TEAM) ++workers[thread->process];
        }
        const auto has_whole_teams = [size](const auto &entry) { return entry.second % (size - 1) == 0; };
        if (size < 2 || workers.empty() || !std::ranges::all_of(workers, has_whole_teams))
            return std::nullopt;
        const std::size_t teams = (needed + size - 1) / size;
        return teams <= cpus_.size() ? std::optional(cpus_.size() / teams) : std::nullopt;
    }

    void report_too_many(std::size_t needed) {
        const auto team_size = fitting_team_size(needed);
        const std::string fewer = team_size ? formatted("set OMP_NUM_THREADS={}", *team_size)
                                            : formatted("have the program run only {} at once", cpus_.size());
        // A longer list is no remedy for a program that sizes its pools by it.
        const std::string more = team_size && placement_.team_size()
                                     ? formatted("list {} CPUs with {}, or ", needed, cpu_option_)
                                     : "";
        faults_.push_back(formatted("{} threads were busy at once, and shared {}; {}{}", needed,
                                    cpus_text(distinct(cpus_)), more, fewer));
    }

    // The pinning itself never puts two threads on a CPU that is listed once.
    std::string remedy_for_sharing(int cpu, const Threads &threads) const {
        if (std::ranges::count(cpus_, cpu) > 1) return "list it only once in " + cpu_option_;
        const auto is_unseen = [](auto *thread) { return thread->role == ROLE_UNKNOWN; };
        return std::ranges::all_of(threads, is_unseen) ? unseen_remedy : own_pinning_remedy;
    }

    void find_shared_cpus() {
        if (cpus_.size() == 1) return;
        std::map<int, Threads> hindered;
        for (const auto *thread : busy_) {
            for (const auto &[cpu, waiting_ns] : thread->hindered_ns) {
                if (waiting_ns >= busy_ns_ / 2) hindered[cpu].push_back(thread);
            }
        }
        // One warning for each remedy, not one for each CPU of a large node.
        std::map<std::string, std::vector<int>> by_remedy;
        for (const auto &[cpu, threads] : hindered) {
            if (threads.size() > 1) by_remedy[remedy_for_sharing(cpu, threads)].push_back(cpu);
        }
        for (const auto &[remedy, cpus] : by_remedy) {
            const std::vector<int> further(cpus.begin() + 1, cpus.end());
            faults_.push_back(formatted("{} shared CPU {}{}; {}", named(hindered[cpus[0]]), cpus[0],
                                        further.empty() ? "" : ", as others shared " + cpus_text(further),
                                        remedy));
        }
    }

    // The mask that leaves the slots to the busiest threads, if one process has them all and they fit.
    std::optional<SkipMask> mask_for_busy_threads() const {
        constexpr int widest = 256;
        const pid_t process = busy_.front()->process;
        if (busy_.size() > cpus_.size() || seen_.omitted_threads > 0 ||
            std::ranges::any_of(busy_, [process](auto *thread) { return thread->process != process; }))
            return std::nullopt;
        Threads ranked;
        for (const auto &thread : seen_.threads) {
            if (thread.process == process) ranked.push_back(&thread);
        }
        std::ranges::sort(ranked, std::greater(), &ObservedThread::cpu_ns);
        // Beside a long serial phase, a real worker is not busy. It keeps a slot if one is left.
        const auto has_worked = [](auto *thread) { return thread->cpu_ns >= least_busy_ns; };
        const std::size_t kept =
            std::min<std::size_t>(cpus_.size(), std::ranges::count_if(ranked, has_worked));
        SkipMask mask("0");
        for (const auto *thread : std::span(ranked).subspan(kept)) {
            // Without a clear gap, the next run may rank them otherwise.
            const bool is_close = has_worked(thread) && 3 * thread->cpu_ns > ranked[kept - 1]->cpu_ns;
            if (is_close || thread->ordinal >= widest) return std::nullopt;
            if (thread->ordinal >= 0) mask.set(static_cast<std::size_t>(thread->ordinal), true);
        }
        return mask;
    }

    // None where no option would give the thread a CPU of its own: the kernel's placing is then the best.
    std::optional<std::string> remedy_for_unpinned(const ObservedThread &thread) const {
        if (thread.role == ROLE_UNKNOWN) return unseen_remedy;
        if (thread.cpus.size() > 1 && thread.cpus != distinct(cpus_)) return own_pinning_remedy;
        const auto mask = mask_for_busy_threads();
        if (!mask || has_role(busy_, ROLE_GO)) return std::nullopt;
        const bool is_new_mask = mask->text() != placement_.skip_mask().text();
        const bool needs_every_thread = !placement_.takes_every_thread() &&
                                        (has_role(busy_, ROLE_BESIDE_TEAM) || has_role(busy_, ROLE_RUNTIME));
        if (needs_every_thread) {
            return formatted(
                "by default only workers and OpenMP teams take slots: use 'hwtally pin -t pthreads{}'",
                mask->any() ? " -s " + mask->text() : "");
        }
        if (thread.role == ROLE_SKIPPED)
            return "the skip mask leaves it out: " + (mask->any() ? "use -s " + mask->text() : "drop -s");
        if (is_new_mask && mask->any() && thread.lost_cpu)
            return "idle threads took slots: skip them with -s " + mask->text();
        return std::nullopt;
    }

    void find_unpinned_threads() {
        std::map<std::string, Threads> by_remedy;
        for (const auto *thread : busy_) {
            if (thread->unpinned_ns < busy_ns_ || thread->outside_ns >= busy_ns_) continue;
            if (const auto remedy = remedy_for_unpinned(*thread)) by_remedy[*remedy].push_back(thread);
        }
        for (const auto &[remedy, threads] : by_remedy)
            faults_.push_back(named(threads) + " ran unpinned; " + remedy);
    }

    void find_threads_outside() {
        Threads outside = busy_;
        std::erase_if(outside, [this](auto *thread) { return thread->outside_ns < busy_ns_; });
        if (!outside.empty())
            faults_.push_back(named(outside) + " left the listed CPUs; " + own_pinning_remedy);
    }

    void find_idle_cpus() {
        std::uint64_t most_ns = 0;
        for (const auto &[cpu, used_ns] : seen_.used_ns) most_ns = std::max(most_ns, used_ns);
        // The remedy for another fault changes what is idle.
        if (most_ns < 2 * least_busy_ns || !faults_.empty()) return;
        const std::uint64_t idle_ns = std::max(most_ns / 20, least_busy_ns / 2);
        std::vector<int> idle, used;
        for (const int cpu : cpus_) {
            const auto found = seen_.used_ns.find(cpu);
            (found == seen_.used_ns.end() || found->second < idle_ns ? idle : used).push_back(cpu);
        }
        // Threads with the whole list avoid a CPU only while somebody else uses it.
        if (idle.empty() || used.empty() || used.size() < needed_cpus()) return;
        const bool is_team_too_small = placement_.team_size().value_or(cpus_.size()) < cpus_.size();
        faults_.push_back(
            formatted("{} stayed idle; use {} {}, or run more threads{}", cpus_text(distinct(idle)),
                      cpu_option_, std::ranges::is_sorted(used) ? range_list(used) : comma_list(used),
                      is_team_too_small ? formatted(" (OMP_NUM_THREADS={} for OpenMP)", cpus_.size()) : ""));
    }

    const Observation &seen_;
    const Placement &placement_;
    const std::vector<int> &cpus_;
    const std::string &cpu_option_;
    std::uint64_t busy_ns_ = least_busy_ns;  // a thread is busy from a tenth of the busiest one's time
    Threads busy_;
    std::vector<std::string> faults_;
};

}  // namespace

std::vector<std::string> placement_faults(const Observation &observation, const Placement &placement,
                                          const std::string &cpu_option) {
    return Judge(observation, placement, cpu_option).faults();
}

}  // namespace hwtally::cli
