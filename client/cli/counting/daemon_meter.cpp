// The meter that is a session in the daemon.

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "client/cli/counting/meter.hpp"
#include "client/cli/counting/usage.hpp"
#include "client/cli/daemon/records.hpp"
#include "client/cli/messages.hpp"
#include "client/pin/program_file.h"
#include "common/cpu_time.hpp"
#include "common/format.hpp"
#include "common/text.hpp"
#include "proto/side_socket.h"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;
using Request = std::unique_ptr<hwtally_request, decltype(&hwtally_request_free)>;

Request request_of(const CountRequest &wanted) {
    hwtally_request *made = nullptr;
    check(hwtally_request_new(wanted.target, wanted.pid, &made));
    Request request(made, hwtally_request_free);
    for (const GroupChoice &group : wanted.groups) group.add_to(made);
    for (const int cpu : wanted.cpus) check(hwtally_request_add_cpu(made, cpu));
    check(hwtally_request_set_rotation(made, wanted.rotation.count()));
    check(hwtally_request_set_sampling(made, wanted.sample_period.count()));
    if (wanted.has_markers) check(hwtally_request_serve_markers(made));
    return request;
}

void replace_counts(Reading &reading, const std::string &reason) {
    for (GroupReading &group : reading.groups) {
        for (Count &count : group.total.counts) count = count.reason.empty() ? Count::missing(reason) : count;
        for (Row &row : group.cpus) row.counts = group.total.counts;
    }
}

// Where it was another group's turn, a sample's counts are missing, and would make the sum so too.
Reading only_turns_of(Reading sample) {
    for (GroupReading &group : sample.groups) {
        if (group.total.time_ns == 0) group = {};
    }
    return sample;
}

bool is_setuid(const std::string &program) {
    const char *obstacle = inspect_program(program.c_str(), true).obstacle;
    return obstacle != nullptr && contains(obstacle, "setuid");
}

MarkerAccess marker_access_of(const hwtally_session *session, const std::string &socket_path) {
    // The program may change its folder.
    const std::unique_ptr<char, decltype(&std::free)> whole_path(realpath(socket_path.c_str(), nullptr),
                                                                 std::free);
    const auto left = items(*hwtally_session_groups_of_markers(session));
    MarkerAccess access{(whole_path ? whole_path.get() : socket_path) + SIDE_SOCKET_SUFFIX,
                        hwtally_session_marker_token(session),
                        {left.begin(), left.end()}};
    for (const hwtally_group *group : items(*hwtally_session_groups(session))) {
        auto &obstacles = access.obstacles.emplace_back();
        for (const hwtally_event *event : items(group->events))
            obstacles.emplace_back(event->obstacle == nullptr ? "" : event->obstacle->cause);
    }
    return access;
}

constexpr const char *uncounted_programs =
    "the kernel stops counting a program that is setuid, setgid or unreadable";

class DaemonMeter final : public Meter {
  public:
    DaemonMeter(DaemonLink &link, const CountRequest &request) : link_(link), request_(request) {
        link_.check(hwtally_session_open(link_.client(), request_of(request).get(), &session_));
        Account &account = account_to_fill();
        for (const auto *group : items(*hwtally_session_groups(session_)))
            account.groups.push_back(counted_group_of(*group));
        account.notes = strings(*hwtally_session_notes(session_));
        if (request.has_markers) account.marker_access = marker_access_of(session_, link.socket_path());
    }
    DaemonMeter(const DaemonMeter &) = delete;
    ~DaemonMeter() override { hwtally_session_close(session_); }

    void start() override {
        link_.check(hwtally_session_start(session_));
        if (request_.target == HWTALLY_TARGET_COMMAND) before_exec_ = Usage::of_new_process(request_.pid);
        if (request_.target == HWTALLY_TARGET_PROCESS) first_cpu_ns_ = cpu_ns_of_process(request_.pid);
        started_at_ = looked_at_ = Clock::now();
    }

    int descriptor() const override {
        return has_samples() && !failure_ ? hwtally_client_descriptor(link_.client()) : -1;
    }

    void serve(const SampleSink &sink) override {
        if (Clock::now() >= next_look()) look_at_process();
        try {
            if (!failure_) pass_samples(sink, 0);
        } catch (const Error &error) {
            failure_ = error;
        }
    }

    Reading stop(const std::optional<CommandEnd> &end, const SampleSink &sink) override {
        const auto elapsed = end ? end->time : Clock::now() - started_at_;
        look_at_process();
        try {
            if (failure_) throw Error(*failure_);
            const hwtally_reading *record = nullptr;
            link_.check(hwtally_session_stop(session_, end ? end->time.count() : 0, &record));
            const Answer<hwtally_reading> answer(record, hwtally_result_free);
            Reading reading = reading_of(*answer);
            std::ranges::copy(strings(answer->notes), std::back_inserter(account_to_fill().notes));
            pass_samples(sink, patience_ms);
            if (end && before_exec_)
                compare_with_usage(reading, Usage::of_ended(end->usage).since(*before_exec_));
            if (first_cpu_ns_ && follows_threads()) warn_of_unseen_time(reading, used_cpu_ns_);
            return reading;
        } catch (const Error &error) {
            return reading_before_gap(error, elapsed);
        }
    }

  private:
    static constexpr int patience_ms = 30'000;

    bool has_samples() const { return request_.sample_period > 0ns; }

    void pass_samples(const SampleSink &sink, int timeout_ms) {
        // Bounded while the run goes on, or a period too short to keep up with would hide its end.
        for (int passed = 0; has_samples() && (timeout_ms != 0 || passed < 256); ++passed) {
            const hwtally_reading *record = nullptr;
            const int status = hwtally_session_next_sample(session_, timeout_ms, &record);
            has_backlog_ = status == 0;
            if (status == -ETIMEDOUT && timeout_ms == 0) return;
            link_.check(status);
            if (record == nullptr) return;
            const Reading sample = reading_of(*Answer<hwtally_reading>(record, hwtally_result_free));
            sampled_.add_consecutive(only_turns_of(sample));
            sampled_.elapsed_ns = sample.elapsed_ns;
            sink(sample);
        }
    }

    Clock::time_point next_due() const override {
        return has_backlog_ && !failure_ ? started_at_ : next_look();
    }

    // A process that is not our child takes its accounts with it when it ends.
    Clock::time_point next_look() const {
        return first_cpu_ns_ ? looked_at_ + 100ms : Clock::time_point::max();
    }

    void look_at_process() {
        if (!first_cpu_ns_) return;
        looked_at_ = Clock::now();
        if (const auto now_ns = cpu_ns_of_process(request_.pid); now_ns > first_cpu_ns_)
            used_cpu_ns_ = *now_ns - *first_cpu_ns_;
    }

    // What the samples have saved.
    Reading reading_before_gap(const Error &error, std::chrono::nanoseconds elapsed) {
        Account &account = account_to_fill();
        account.has_gap = true;
        account.warnings.push_back(formatted("the counts have a gap from {:.3f} s to the end at {:.3f} s: {}",
                                             static_cast<double>(sampled_.elapsed_ns) / 1e9,
                                             std::chrono::duration<double>(elapsed).count(), error.what()));
        Reading reading = sampled_;
        reading.groups.resize(account.groups.size());
        for (std::size_t g = 0; g < account.groups.size(); ++g) {
            if (reading.groups[g].total.time_ns > 0) continue;
            const Count lost = Count::missing(formatted("lost: {}", error.what()));
            Row row{account.groups.size() == 1 ? static_cast<std::uint64_t>(elapsed.count()) : 0,
                    std::vector(account.groups[g].group.events.size(), lost)};
            GroupReading &rows = reading.groups[g] = GroupReading{row};
            for (const int cpu : request_.cpus) rows.cpus.emplace_back(row).cpu = cpu;
        }
        reading.elapsed_ns = elapsed.count();
        return reading;
    }

    bool follows_threads() const {
        const auto is_of_threads = [](const EventMeaning &meaning) {
            return !meaning.mode.empty() && meaning.shared_by.empty();
        };
        const auto with_events = std::ranges::count_if(account().groups, [&](const auto &counted) {
            return std::ranges::any_of(counted.meanings, is_of_threads);
        });
        return std::cmp_not_equal(with_events, account().marker_access.groups_of_markers.size());
    }

    // The kernel takes the counters off a process that gains privileges, and tells nobody.
    void warn_of_unseen_time(const Reading &reading, std::uint64_t cpu_ns) {
        if (!is_much_unseen(cpu_ns, reading.on_cpu_ns)) return;
        account_to_fill().warnings.push_back(
            formatted("the counters saw only {:.3f} s of {:.3f} s of CPU time: {}",
                      static_cast<double>(reading.on_cpu_ns) / 1e9, static_cast<double>(cpu_ns) / 1e9,
                      uncounted_programs));
    }

    void compare_with_usage(Reading &reading, const Usage &usage) {
        if (!follows_threads()) return;
        if (reading.on_cpu_ns == 0 || (reading.on_cpu_ns < usage.cpu_ns / 2 && is_setuid(request_.program)))
            return replace_counts(reading, uncounted_programs);
        warn_of_unseen_time(reading, usage.cpu_ns);
        Account &account = account_to_fill();
        if (account.groups.size() == 1 && reading.elsewhere_ns == 0)
            fill_from_usage(account.groups[0], reading.groups[0].total, usage);
    }

    // An unprivileged daemon can't count context switches, but wait4 tells their total.
    static void fill_from_usage(CountedGroup &counted, Row &total, const Usage &usage) {
        for (std::size_t i = 0; i < total.counts.size(); ++i) {
            const auto count = usage.count_of(counted.group.events[i].name, total.time_ns);
            if (total.counts[i].reason.empty() || !count) continue;
            total.counts[i] = *count;
            counted.meanings[i].mode = "user+kernel";
            counted.meanings[i].source = "wait4";
        }
    }

    DaemonLink &link_;
    const CountRequest request_;
    hwtally_session *session_ = nullptr;
    std::optional<Usage> before_exec_;
    Clock::time_point started_at_;
    std::optional<std::uint64_t> first_cpu_ns_;  // of a running process
    std::uint64_t used_cpu_ns_ = 0;
    Clock::time_point looked_at_;
    Reading sampled_;
    bool has_backlog_ = false;
    std::optional<Error> failure_;
};

}  // namespace

std::unique_ptr<Meter> open_daemon_meter(DaemonLink &link, const CountRequest &request) {
    return std::make_unique<DaemonMeter>(link, request);
}

}  // namespace hwtally::cli
