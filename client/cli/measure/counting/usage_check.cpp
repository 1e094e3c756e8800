#include "client/cli/measure/counting/usage_check.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "client/cli/measure/process/child.hpp"
#include "common/os/cpu_time.hpp"
#include "common/saturating.hpp"
#include "common/text/format.hpp"
#include "groups/run_sum.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

// /proc has the user and system time of children that have ended in whole ticks.
constexpr std::int64_t longest_lag_ns = 20'000'000;

// It tells nobody.
constexpr const char *uncounted_programs =
    "the kernel stops counting a program that is setuid, setgid or unreadable";

bool is_setuid(const std::string &program) {
    struct stat file {};
    if (stat(find_program(program).value_or("").c_str(), &file) != 0) return false;
    return ((file.st_mode & S_ISUID) != 0 && file.st_uid != getuid()) ||
           ((file.st_mode & S_ISGID) != 0 && file.st_gid != getgid());
}

void replace_counts(Reading &reading, const std::string &reason) {
    for (GroupReading &group : reading.groups) {
        for (Count &count : group.total.counts) count = count.reason.empty() ? Count::missing(reason) : count;
        for (Row &row : group.cpus) row.counts = group.total.counts;
    }
}

bool follows_threads(const Meter::Account &account) {
    const auto is_of_threads = [](const EventMeaning &meaning) {
        return !meaning.mode.empty() && meaning.shared_by.empty();
    };
    const auto with_events = std::ranges::count_if(account.groups, [&](const auto &counted) {
        return std::ranges::any_of(counted.meanings, is_of_threads);
    });
    return std::cmp_not_equal(with_events, account.marker_access.groups_of_markers.size());
}

// A program whose switches were not counted either is really missing.
std::uint64_t ns_in_switches(const Reading &reading, const Meter::Account &account, const Usage &usage) {
    std::optional<std::uint64_t> switches = usage.switches;
    for (std::size_t g = 0; g < account.groups.size(); ++g) {
        const auto &events = account.groups[g].group.events;
        for (std::size_t i = 0; i < events.size(); ++i) {
            const auto counted = reading.groups[g].total.counts[i].value().number;
            if (counted && account_of(events[i].name) == MARKER_SWITCHES)
                switches = std::min(switches.value_or(UINT64_MAX), static_cast<std::uint64_t>(*counted));
        }
    }
    return switches.value_or(usage.least_switches) * most_uncounted_ns_of_switch;
}

// An unprivileged daemon can't count context switches, and a lost one counts nothing.
void fill_missing(CountedGroup &counted, Row &total, const Usage &usage, std::uint64_t counted_cpu_ns) {
    const bool lacks_orphans = counters_missed_cpu_time(counted_cpu_ns, usage.cpu_ns);
    for (std::size_t i = 0; i < total.counts.size(); ++i) {
        const auto count = usage.count_of(counted.group.events[i].name, total.time_ns);
        if (total.counts[i].reason.empty() || !count || !count->reason.empty()) continue;
        total.counts[i] = lacks_orphans ? count->at_least(usage.cpu_ns, counted_cpu_ns) : *count;
        counted.meanings[i].mode = "user+kernel";
        counted.meanings[i].source = "wait4";
    }
}

// What the counters missed, in a gap or in other groups' turns, need not be guessed. wait4 lacks children
// that nobody waited for, so it may be less.
void replace_estimates(const CountedGroup &counted, Row &total, const Usage &usage) {
    for (std::size_t i = 0; i < total.counts.size(); ++i) {
        Count &count = total.counts[i];
        const auto known = usage.count_of(counted.group.events[i].name, total.time_ns);
        if (known && known->reason.empty() && count.missed_ns > 0 && known->raw >= count.raw)
            count.missed_estimate = static_cast<double>(known->raw - count.raw);
    }
}

// An unprivileged daemon counts only the faults in user mode, and not those in read() and its kin.
bool is_user_faults(const CountedGroup &counted, std::size_t event) {
    const marker_account account = account_of(counted.group.events[event].name);
    return counted.meanings[event].mode == "user" && account != MARKER_UNACCOUNTED &&
           account != MARKER_CPU_NS && account != MARKER_SWITCHES;
}

// The accounts can't tell in which part of the rows the faults fell. exec takes a few of its own.
std::optional<Meter::Share> share_of_faults(const std::string &event, const Count &count,
                                            const Usage &usage) {
    const std::uint64_t all = usage.count_of(event, 1).value_or(Count()).raw;
    const auto seen = static_cast<std::uint64_t>(count.value().number.value_or(0));
    if (all <= seen + seen / 50 + 100) return std::nullopt;
    return Meter::Share{std::max<std::uint64_t>(seen, 1), all};
}

void lower_event(GroupReading &rows, std::size_t event, Meter::Share share) {
    rows.total.counts[event] = rows.total.counts[event].at_least(share.seen, share.all);
    for (Row &row : rows.cpus) row.counts[event] = row.counts[event].at_least(share.seen, share.all);
}

void allow_for_kernel_faults(Meter::Account &account, std::size_t group, GroupReading &rows,
                             const Usage &usage, bool has_parts) {
    CountedGroup &counted = account.groups[group];
    for (std::size_t i = 0; i < rows.total.counts.size(); ++i) {
        if (!is_user_faults(counted, i)) continue;
        Count &count = rows.total.counts[i];
        const std::string &name = counted.group.events[i].name;
        if (!has_parts) {
            if (const auto all = usage.count_of(name, rows.total.time_ns); all && all->raw >= count.raw)
                count = *all;
            counted.meanings[i].mode = "user+kernel";
            counted.meanings[i].source = "wait4";
        } else if (const auto share = share_of_faults(name, count, usage)) {
            lower_event(rows, i, *share);
            account.seen_in_user_mode[{group, i}] = *share;
        }
    }
}

}  // namespace

UsageCheck::UsageCheck(const CountRequest &request) : request_(request) {
    const bool is_command = request.target == HWTALLY_TARGET_COMMAND;
    const bool is_other_process = request.target == HWTALLY_TARGET_PROCESS && request.pid != getpid();
    if (is_other_process || (is_command && request.sample_period > 0ns)) first_ = family_->usage();
}

Clock::time_point UsageCheck::next_look() const {
    return first_ && request_.target == HWTALLY_TARGET_PROCESS
               ? looked_at_ + std::max<Clock::duration>(100ms, pause_)
               : Clock::time_point::max();
}

void UsageCheck::look() {
    if (!first_) return;
    const auto began = cpu_time_of_this_thread();
    const auto usage = family_->usage();
    is_gone_ = !usage;
    if (usage) used_ = usage->since(*first_);
    looked_at_ = Clock::now();
    pause_ = 100 * (cpu_time_of_this_thread() - began);
}

void UsageCheck::pass_samples(const Meter::Account &account, const SampleSink &sink) {
    if (held_.empty()) return;
    // The accounts move in clock ticks, so they tell nothing of a shorter time, nor of samples that are
    // stale.
    const std::chrono::nanoseconds end(held_.back().elapsed_ns), span = end - judged_until_;
    const bool is_stale = Clock::now() - started_at_ - end > span / 8 && span < 1s;
    if (first_ && (span < std::max<Clock::duration>(40ms, pause_) || is_stale)) return;
    look();
    judge_samples(account, sink);
}

void UsageCheck::pass_last_samples(const Meter::Account &account, const std::optional<CommandEnd> &end,
                                   const SampleSink &sink) {
    if (end) used_ = end->usage;
    // wait4 has what /proc has rounded off, which may be of any earlier time.
    if (end && !is_missing_time_) usual_lead_ns_ += longest_lag_ns;
    judge_samples(account, sink);
}

void UsageCheck::skip_gap() {
    look();
    judged_ = used_;
    judged_until_ = looked_at_ - started_at_;
    usual_lead_ns_ = static_cast<std::int64_t>(used_.cpu_ns - sampled_cpu_ns_);
}

// The accounts lag behind by ticks and then catch up, so only a new high of their lead over the counters is
// time that was not seen. Processes' last moments add to that lead too.
std::uint64_t UsageCheck::unseen_since_last_samples(std::uint64_t counted_ns, std::uint64_t switching_ns) {
    constexpr std::int64_t slack_ns = 5'000'000;
    sampled_cpu_ns_ += counted_ns;
    const auto lead_ns = static_cast<std::int64_t>(used_.cpu_ns - sampled_cpu_ns_);
    const auto allowed_ns = static_cast<std::int64_t>(counted_ns / 4 + switching_ns);
    const std::int64_t rise_ns = lead_ns - usual_lead_ns_;
    is_missing_time_ = rise_ns > allowed_ns + (is_missing_time_ ? 0 : slack_ns);
    usual_lead_ns_ = is_missing_time_
                         ? lead_ns
                         : std::clamp(usual_lead_ns_, std::min(lead_ns, usual_lead_ns_ + allowed_ns),
                                      lead_ns + longest_lag_ns + allowed_ns);
    return is_missing_time_ ? rise_ns : 0;
}

void UsageCheck::judge_samples(const Meter::Account &account, const SampleSink &sink) {
    if (held_.empty()) return;
    const Usage step = used_.since(std::exchange(judged_, used_));
    const std::uint64_t step_ns = saturating_sub(held_.back().elapsed_ns, judged_until_.count());
    judged_until_ = std::chrono::nanoseconds(held_.back().elapsed_ns);
    RunSum sum;
    for (const Reading &sample : held_) sum.add(sample);
    const Reading all = sum.reading();
    const std::uint64_t unseen_ns =
        unseen_since_last_samples(all.on_cpu_ns, ns_in_switches(all, account, step));
    for (std::size_t g = 0; g < all.groups.size() && first_ && follows_threads(account); ++g) {
        const CountedGroup &counted = account.groups[g];
        const Row total = all.groups[g].total.scaled_to(step_ns);
        for (std::size_t i = 0; i < counted.meanings.size(); ++i) {
            std::optional<Meter::Share> share;
            if (is_user_faults(counted, i) && all.elsewhere_ns == 0)
                share = share_of_faults(counted.group.events[i].name, total.counts[i], step);
            const std::uint64_t seen_ns = std::max<std::uint64_t>(all.on_cpu_ns, 1);
            if (unseen_ns > 0 && counted.meanings[i].shared_by.empty())
                share = {seen_ns, seen_ns + unseen_ns};
            for (Reading &sample : held_) {
                if (share) lower_event(sample.groups[g], i, *share);
            }
        }
    }
    for (const Reading &sample : std::exchange(held_, {})) sink(sample);
}

void UsageCheck::apply(Reading &reading, Meter::Account &account, const std::optional<CommandEnd> &end,
                       bool is_interrupted) const {
    if (!follows_threads(account)) return;
    const Usage &usage = end ? end->usage : used_;
    if (end && !is_interrupted &&
        (reading.on_cpu_ns == 0 || (reading.on_cpu_ns < usage.cpu_ns / 2 && is_setuid(request_.program))))
        return replace_counts(reading, uncounted_programs);

    // The daemon's own check knows less: it can't see the switches of children that have ended.
    if (!is_interrupted && (end || first_)) {
        reading.unseen_ns = 0;
        std::erase_if(account.notes, [](const Note &note) { return note.code == "unseen_time"; });
    }
    const std::uint64_t countable_ns = saturating_sub(usage.cpu_ns, ns_in_switches(reading, account, usage));
    if (!is_interrupted && counters_missed_cpu_time(countable_ns, reading.on_cpu_ns)) {
        reading.unseen_ns = usage.cpu_ns - reading.on_cpu_ns;
        account.warnings.push_back(
            {"unseen_time", formatted("the counters saw only {:.3f} s of {:.3f} s of CPU time: {}",
                                      static_cast<double>(reading.on_cpu_ns) / 1e9,
                                      static_cast<double>(usage.cpu_ns) / 1e9, uncounted_programs)});
    }
    const bool has_holes = is_interrupted || reading.unseen_ns > 0;
    // The accounts know neither CPUs nor turns.
    const bool is_of_all_cpus =
        reading.elsewhere_ns == 0 && (!has_holes || request_.cpus.empty() || request_.is_pinned);
    const bool is_of_whole_run = account.groups.size() == 1 || !request_.counts_turns_alone;
    const bool lacks_some =
        counters_missed_cpu_time(reading.on_cpu_ns, usage.cpu_ns) || (!end && (is_gone_ || !first_));
    const bool has_parts = !request_.cpus.empty() || request_.has_markers || request_.sample_period > 0ns;
    for (std::size_t g = 0; g < account.groups.size(); ++g) {
        allow_for_unseen(reading, g, account.groups[g]);
        Row &total = reading.groups[g].total;
        const bool is_left_to_markers = std::ranges::count(account.marker_access.groups_of_markers, g) != 0;
        if (!is_of_all_cpus || !is_of_whole_run || is_left_to_markers || total.time_ns == 0) continue;
        if (end && (has_holes || (request_.cpus.empty() && !lacks_some)))
            replace_estimates(account.groups[g], total, usage);
        if (end) fill_missing(account.groups[g], total, usage, reading.on_cpu_ns);
        allow_for_kernel_faults(account, g, reading.groups[g], usage, has_parts || lacks_some);
    }
}

}  // namespace hwtally::cli
