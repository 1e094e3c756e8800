// Compares a session's counts with what the kernel has accounted, and mends them from that.
#pragma once

#include "client/cli/measure/counting/meter.hpp"

namespace hwtally::cli {

class UsageCheck {
  public:
    // When counting starts. The request must outlive it.
    explicit UsageCheck(const CountRequest &request);

    // A process that is not our child takes its accounts with it when it ends.
    Clock::time_point next_look() const;
    void look();
    // Samples are held for a moment. They are lower bounds if the accounts then show more than they do.
    void hold(const Reading &sample) { held_.push_back(sample); }
    void pass_samples(const Meter::Account &account, const SampleSink &sink);
    void pass_last_samples(const Meter::Account &account, const std::optional<CommandEnd> &end,
                           const SampleSink &sink);
    // After a time without a session, which no sample stands for.
    void skip_gap();
    // Of the totals of the whole run. is_interrupted says that a part of it had no session.
    void apply(Reading &reading, Meter::Account &account, const std::optional<CommandEnd> &end,
               bool is_interrupted) const;

  private:
    void judge_samples(const Meter::Account &account, const SampleSink &sink);
    std::uint64_t unseen_since_last_samples(std::uint64_t counted_ns, std::uint64_t switching_ns);

    const CountRequest &request_;
    const std::shared_ptr<Family> family_ = request_.family();
    const Clock::time_point started_at_ = Clock::now();
    std::optional<Usage> first_;  // none unless there is a need to look
    Usage used_;                  // at the latest look
    bool is_gone_ = false;
    Clock::time_point looked_at_ = started_at_;
    Clock::duration pause_{};  // which keeps looking under 1% of a CPU

    std::vector<Reading> held_;
    Usage judged_;
    std::chrono::nanoseconds judged_until_{};
    std::uint64_t sampled_cpu_ns_ = 0;
    std::int64_t usual_lead_ns_ = 0;
    bool is_missing_time_ = false;
};

}  // namespace hwtally::cli
