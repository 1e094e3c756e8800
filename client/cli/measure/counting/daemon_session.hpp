// One session in the daemon, and what its stream has saved in case it is cut short.
#pragma once

#include "client/cli/measure/counting/meter.hpp"
#include "client/cli/measure/daemon/link.hpp"
#include "groups/run_sum.hpp"

namespace hwtally::cli {

// Its readings are unscaled.
class DaemonSession {
  public:
    // Opens it.
    DaemonSession(DaemonLink &link, Client client, const CountRequest &request);
    DaemonSession(const DaemonSession &) = delete;
    ~DaemonSession();

    const std::vector<CountedGroup> &groups() const { return groups_; }
    MarkerAccess marker_access() const;
    const Client &client() const { return client_; }

    void start();
    Clock::time_point started_at() const { return started_at_; }
    // As a Meter's. serve() and stop() throw once the session is lost.
    int descriptor() const { return is_streaming_ ? hwtally_client_descriptor(client_.get()) : -1; }
    Clock::time_point next_due() const;
    void serve(const SampleSink &sink);
    void stop(std::chrono::nanoseconds command_time, const SampleSink &sink);

    // All that has been received: after stop() everything. It has no groups if that is nothing.
    Reading reading() const;
    Notes notes() const;
    const Notes &gaps() const { return gaps_; }

  private:
    // False if none came in time, or the stream has ended.
    bool take_next(const SampleSink &sink, int timeout_ms);
    void take_remarks(const hwtally_reading &record);
    void save_rest_of_stream(const SampleSink &sink);

    DaemonLink &link_;
    const Client client_;
    const bool has_samples_;
    bool holds_little_;  // which no other measurement could be waiting for, once it has stopped
    hwtally_session *session_ = nullptr;
    std::vector<CountedGroup> groups_;
    Clock::time_point started_at_;
    bool wants_checkpoints_ = true;
    bool is_streaming_ = false;
    bool is_stopped_ = false;
    bool has_backlog_ = false;
    RunSum samples_;
    std::uint64_t sampled_ns_ = 0;
    Reading latest_;  // a checkpoint, or the final reading
    Notes latest_notes_;
    Notes gaps_;
};

}  // namespace hwtally::cli
