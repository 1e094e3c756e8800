// The meter that is a session in the daemon, or several with gaps between them.

#include <algorithm>

#include "client/cli/measure/counting/resumption.hpp"
#include "client/cli/measure/counting/usage_check.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;

double in_seconds(std::chrono::nanoseconds time) {
    return std::chrono::duration<double>(time).count();
}

class DaemonMeter final : public Meter {
  public:
    DaemonMeter(DaemonLink &link, const CountRequest &request)
        : link_(link),
          request_(request),
          session_(std::make_unique<DaemonSession>(link, link.client_for_session(), request)) {
        Account &account = account_to_fill();
        account.groups = session_->groups();
        account.notes = session_->notes();
        if (request.has_markers || request.profile) account.marker_access = session_->marker_access();
    }

    void start() override {
        session_->start();
        usage_check_.emplace(request_);
        started_at_ = session_->started_at();
    }

    int descriptor() const override { return session_ ? session_->descriptor() : -1; }

    Clock::time_point next_due() const override {
        constexpr auto never = Clock::time_point::max();
        return std::min({session_ ? session_->next_due() : never,
                         resumption_ ? resumption_->next_due() : never,
                         usage_check_ ? usage_check_->next_look() : never});
    }

    void serve(const SampleSink &sink) override {
        if (usage_check_ && Clock::now() >= usage_check_->next_look()) usage_check_->look();
        if (resumption_) resume();
        try {
            if (session_) session_->serve(held_for_check());
            if (usage_check_) usage_check_->pass_samples(account(), sink);
        } catch (const Error &error) {
            collect_session(error);
            if (usage_check_) usage_check_->look();
            if (usage_check_) usage_check_->pass_last_samples(account(), std::nullopt, sink);
            // A private daemon does not come back, markers keep the hardware counters that they have, and
            // sampling starts only at exec.
            if (!link_.is_private() && account().marker_access.groups_of_markers.empty() && !request_.profile)
                resumption_.emplace(link_, request_, account().groups);
        }
    }

    Reading stop(const std::optional<CommandEnd> &end, const SampleSink &sink) override {
        const auto elapsed = end ? end->time : Clock::now() - started_at_;
        if (usage_check_ && !end) usage_check_->look();
        if (resumption_) resume();
        resumption_.reset();
        try {
            if (session_) session_->stop(end ? end->time : 0ns, held_for_check());
            if (session_) collect_session(std::nullopt);
        } catch (const Error &error) {
            collect_session(error);
        }
        if (usage_check_) usage_check_->pass_last_samples(account(), end, sink);
        if (gap_cause_) warn_of_gap(formatted("the end at {:.3f} s", in_seconds(elapsed)));
        Reading reading = whole_run(was_interrupted_ ? std::max(elapsed, counted_until_) : counted_time_);
        if (usage_check_) usage_check_->apply(reading, account_to_fill(), end, was_interrupted_);
        return reading;
    }

  private:
    std::chrono::nanoseconds start_of_session() const { return session_->started_at() - started_at_; }

    SampleSink held_for_check() {
        return [this, offset_ns = start_of_session().count()](Reading sample) {
            sample.elapsed_ns += offset_ns;
            if (usage_check_) usage_check_->hold(sample);
        };
    }

    void collect_session(const std::optional<Error> &failure) {
        const Reading reading = session_->reading();
        sum_.add(reading);
        counted_time_ += std::chrono::nanoseconds(reading.elapsed_ns);
        counted_until_ = start_of_session() + std::chrono::nanoseconds(reading.elapsed_ns);
        Account &account = account_to_fill();
        add_notes(account.notes, session_->notes());
        add_notes(account.warnings, session_->gaps());
        was_interrupted_ = was_interrupted_ || failure;
        account.has_gap = account.has_gap || failure || !session_->gaps().empty();
        if (!failure) return;
        gap_cause_ = failure->what();
        session_.reset();
    }

    void resume() {
        session_ = resumption_->advance();
        if (!session_) return;
        resumption_.reset();
        link_.replace_client(session_->client());
        warn_of_gap(formatted("{:.3f} s", in_seconds(start_of_session())));
        gap_cause_.reset();
        if (usage_check_) usage_check_->skip_gap();
    }

    void warn_of_gap(const std::string &end) {
        account_to_fill().warnings.push_back(
            {"gap", formatted("the counts have a gap from {:.3f} s to {}: {}", in_seconds(counted_until_),
                              end, gap_cause_.value_or(""))});
    }

    GroupReading lost_rows(const CountedGroup &counted, std::uint64_t elapsed_ns) const {
        const bool is_of_whole_run = account().groups.size() == 1 || !request_.counts_turns_alone;
        const Count lost = Count::missing("lost: " + gap_cause_.value_or("the daemon was away in its turns"));
        GroupReading rows{
            Row{is_of_whole_run ? elapsed_ns : 0, std::vector(counted.group.events.size(), lost)}};
        for (const int cpu : request_.cpus) rows.cpus.emplace_back(rows.total).cpu = cpu;
        return rows;
    }

    Reading whole_run(std::chrono::nanoseconds elapsed) const {
        const auto with_gaps = [&](std::uint64_t ns) {
            if (!was_interrupted_ || counted_time_ == 0ns) return ns;
            return static_cast<std::uint64_t>(static_cast<double>(ns) * in_seconds(elapsed) /
                                              in_seconds(counted_time_));
        };
        Reading reading = sum_.reading();
        reading.elapsed_ns = elapsed.count();
        for (std::uint64_t *ns : {&reading.on_cpu_ns, &reading.elsewhere_ns, &reading.unseen_ns})
            *ns = with_gaps(*ns);
        reading.groups.resize(account().groups.size());
        for (std::size_t g = 0; g < reading.groups.size(); ++g) {
            GroupReading &rows = reading.groups[g];
            if (was_interrupted_ && rows.total.time_ns == 0) {
                rows = lost_rows(account().groups[g], reading.elapsed_ns);
            } else {
                rows = rows.scaled_to(request_.counts_turns_alone ? with_gaps(rows.total.time_ns)
                                                                  : reading.elapsed_ns);
            }
        }
        return reading;
    }

    DaemonLink &link_;
    const CountRequest request_;
    std::unique_ptr<DaemonSession> session_;  // null in a gap
    std::optional<Resumption> resumption_;
    std::optional<UsageCheck> usage_check_;  // from the start on
    Clock::time_point started_at_;
    // Of the sessions that have ended.
    RunSum sum_;
    std::chrono::nanoseconds counted_time_{};
    std::chrono::nanoseconds counted_until_{};
    bool was_interrupted_ = false;
    std::optional<std::string> gap_cause_;  // while there is one
};

}  // namespace

std::unique_ptr<Meter> open_daemon_meter(DaemonLink &link, const CountRequest &request) {
    return std::make_unique<DaemonMeter>(link, request);
}

}  // namespace hwtally::cli
