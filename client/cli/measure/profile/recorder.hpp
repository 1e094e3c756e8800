// Adds a profile's records up as they come, so that memory grows with the addresses and not with the run.
#pragma once

#include "client/cli/measure/profile/call_tree.hpp"
#include "client/cli/measure/profile/shared_counts.hpp"
#include "client/cli/measure/profile/threads.hpp"
#include "proto/side_socket.h"

namespace hwtally::cli {

// What the whole run has counted.
struct ProfileTotals {
    Row row;
    double cpu_s = 0;
    std::optional<double> system_s = {};
    bool had_sockets_alone = false;
    double share_on_its_cpus = 1;  // of the CPU time, which is what the counters saw
};

class Recorder {
  public:
    Recorder(CountedGroup counted, pid_t command, std::uint64_t period_ns);

    void add_sampler(const side_sampler &sampler);
    // In the order of time.
    void add(const Record &record);
    // Of the session's timeline, which it needs for shared events.
    void add_period(const Reading &reading) { shared_.add_period(reading, period_ns_); }
    Profile finish(const ProfileTotals &totals, Notes &warnings);

  private:
    // The periods of an event's samples.
    struct Weights {
        double sum = 0, squares = 0;
    };
    struct Tally {
        std::uint64_t samples = 0;
        std::vector<Weights> events = {};

        void add(const Tally &other);
    };

    void add_sample(const Record &sample, SampledThreads::Thread &thread);
    SampledRow estimate(const Tally &own, const Tally &all, const ProfileTotals &totals) const;

    const CountedGroup counted_;
    const pid_t command_;
    const std::uint64_t period_ns_;
    const bool has_shared_events_;
    std::unordered_map<std::uint64_t, side_sampler> samplers_;
    std::vector<bool> is_sampled_, is_counted_by_sampler_;  // by event
    std::optional<Record> first_;
    CodeMap code_;
    CallTree calls_;
    SampledThreads threads_;
    SharedCounts shared_;
    std::vector<Tally> tallies_;  // by FunctionId
    Profile profile_;
};

bool has_shared_events(const CountedGroup &counted);

}  // namespace hwtally::cli
