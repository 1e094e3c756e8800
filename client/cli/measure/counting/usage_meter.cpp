// The meter for machines that deny perf_event: what of SW the kernel accounts anyway.
#include <algorithm>

#include "client/cli/measure/counting/meter.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "groups/event_list.hpp"
#include "groups/group_file.hpp"
#include "groups/search_path.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

Group load_group(const GroupChoice &choice) {
    if (choice.text) return parse_group_file(choice.name, *choice.text);
    const auto path = SearchPath::of_node().find(choice.name);
    return path ? parse_group_file(*path, read_group_file(*path)) : group_of_events(choice.name);
}

bool is_accounted(const GroupEvent &event) {
    return account_of(event.name) != MARKER_UNACCOUNTED;
}

CountedGroup counted_by_usage(Group group, const Error &denial) {
    if (!group.events.empty() && std::ranges::none_of(group.events, is_accounted)) {
        throw Error(Fault::perf_denied, formatted("can't count {}: {}", in_quotes(group.name), denial.what()),
                    denial.remedy() + "; groups that work here: SW, TIME");
    }
    CountedGroup counted{std::move(group)};
    for (const GroupEvent &event : counted.group.events) {
        EventMeaning &meaning = counted.meanings.emplace_back();
        if (!is_accounted(event)) continue;
        meaning.unit = account_of(event.name) == MARKER_CPU_NS ? "ns" : "";
        meaning.mode = "user+kernel";
        meaning.source = "wait4 and /proc";
    }
    return counted;
}

class UsageMeter final : public Meter {
  public:
    UsageMeter(const CountRequest &request, const Error &denial) : request_(request) {
        Account &account = account_to_fill();
        if (request_.groups.empty()) request_.groups.push_back({"SW"});
        for (const auto &choice : request_.groups)
            account.groups.push_back(counted_by_usage(load_group(choice), denial));
        account.warnings.push_back(
            {"no_counters", formatted("these figures come from wait4 and /proc, not from counters, since {}. "
                                      "To enable counters, {}",
                                      denial.what(), denial.remedy())});
    }

    void start() override {
        const bool is_command = request_.target == HWTALLY_TARGET_COMMAND;
        const auto usage = is_command ? Usage::of_process(request_.pid) : family_->usage();
        if (!usage && !is_command) {
            throw Error(Fault::not_found, formatted("/proc shows no process {}", request_.pid),
                        "count one that is running");
        }
        if (!is_command) {
            account_to_fill().notes.push_back(
                {"unwaited_children", "processes that outlive their parent can't be followed here"});
        }
        at_start_ = usage.value_or(Usage{.switches = 0});
        started_at_ = seen_at_ = Clock::now();
    }

    Clock::time_point next_due() const override {
        // A process that is not our child takes its account with it when it ends.
        const auto period = request_.sample_period > 0ns || request_.target == HWTALLY_TARGET_COMMAND
                                ? request_.sample_period
                                : std::chrono::nanoseconds(100ms);
        if (period == 0ns || is_gone_) return Clock::time_point::max();
        return started_at_ + ((seen_at_ - started_at_) / period + 1) * period;
    }

    void serve(const SampleSink &sink) override {
        if (Clock::now() >= next_due()) advance(used(), Clock::now(), sink);
    }

    Reading stop(const std::optional<CommandEnd> &end, const SampleSink &sink) override {
        const auto now = end ? std::max(seen_at_, started_at_ + end->time) : Clock::now();
        advance(end ? end->usage : used(), now, sink);
        if (end) so_far_.switches = end->usage.switches;
        if (is_gone_)
            account_to_fill().notes.push_back(
                {"process_ended", "the process ended; the figures are those of the last look before"});
        return reading_of(so_far_, seen_at_ - started_at_);
    }

  private:
    std::optional<Usage> used() const {
        const auto usage = family_->usage();
        return usage ? std::optional(usage->since(at_start_)) : std::nullopt;
    }

    void advance(const std::optional<Usage> &usage, Clock::time_point now, const SampleSink &sink) {
        is_gone_ = !usage;
        if (!usage) return;
        const Usage step = usage->since(so_far_);
        const auto time = now - std::exchange(seen_at_, now);
        so_far_ += step;
        if (request_.sample_period > 0ns) sink(reading_of(step, time));
    }

    Reading reading_of(const Usage &usage, std::chrono::nanoseconds time) const {
        Reading reading{.elapsed_ns = static_cast<std::uint64_t>((seen_at_ - started_at_).count()),
                        .on_cpu_ns = usage.cpu_ns};
        for (const CountedGroup &counted : account().groups) {
            Row total{static_cast<std::uint64_t>(time.count())};
            for (const GroupEvent &event : counted.group.events) {
                total.counts.push_back(usage.count_of(event.name, total.time_ns)
                                           .value_or(Count::missing("it needs perf_event")));
            }
            GroupReading &rows = reading.groups.emplace_back(GroupReading{total});
            for (const int cpu : request_.cpus) {
                Row &row = rows.cpus.emplace_back(total);
                row.cpu = cpu;
                if (request_.cpus.size() > 1)
                    std::ranges::fill(row.counts, Count::missing("a count per CPU needs perf_event"));
            }
        }
        return reading;
    }

    CountRequest request_;
    const std::shared_ptr<Family> family_ = request_.family();
    Usage at_start_;
    Usage so_far_;
    Clock::time_point started_at_;
    Clock::time_point seen_at_;
    bool is_gone_ = false;
};

}  // namespace

std::unique_ptr<Meter> open_usage_meter(const CountRequest &request, const Error &denial) {
    if (request.target == HWTALLY_TARGET_CPUS) throw Error(denial);
    if (!request.cpus.empty() && !request.is_pinned) {
        throw Error(Fault::perf_denied, formatted("can't count on chosen CPUs: {}", denial.what()),
                    denial.remedy() + "; or leave out -c");
    }
    return std::make_unique<UsageMeter>(request, denial);
}

}  // namespace hwtally::cli
