#include "client/cli/measure/counting/daemon_session.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "client/cli/measure/daemon/records.hpp"
#include "client/cli/render/terminal/messages.hpp"
#include "proto/side_socket.h"

namespace hwtally::cli {
namespace {

using namespace std::chrono_literals;
using Request = std::unique_ptr<hwtally_request, decltype(&hwtally_request_free)>;

// A shorter run is spared the call for checkpoints.
constexpr auto checkpoints_from = 50ms;

Request request_of(const CountRequest &wanted) {
    hwtally_request *made = nullptr;
    check(hwtally_request_new(wanted.target, wanted.pid, &made));
    Request request(made, hwtally_request_free);
    for (const GroupChoice &group : wanted.groups) group.add_to(made);
    for (const int cpu : wanted.cpus) check(hwtally_request_add_cpu(made, cpu));
    check(hwtally_request_set_rotation(made, wanted.rotation.count()));
    check(hwtally_request_set_sampling(made, wanted.sample_period.count()));
    check(hwtally_request_leave_unscaled(made));
    check(hwtally_request_send_checkpoints(made));
    if (wanted.has_markers) check(hwtally_request_serve_markers(made));
    if (const auto &profile = wanted.profile) {
        check(hwtally_request_serve_profile(made, profile->period.count(), profile->stack_period.count(),
                                            profile->cpus.data(), profile->cpus.size()));
    }
    return request;
}

}  // namespace

DaemonSession::DaemonSession(DaemonLink &link, Client client, const CountRequest &request)
    : link_(link),
      client_(std::move(client)),
      has_samples_(request.sample_period > 0ns),
      holds_little_(request.target == HWTALLY_TARGET_COMMAND && request.cpus.empty()) {
    link_.check(hwtally_session_open(client_.get(), request_of(request).get(), &session_));
    for (const auto *group : items(*hwtally_session_groups(session_)))
        groups_.push_back(counted_group_of(*group));
    for (const CountedGroup &group : groups_) {
        for (const EventMeaning &event : group.meanings) holds_little_ &= event.shared_by.empty();
    }
}

DaemonSession::~DaemonSession() {
    if (is_stopped_ && holds_little_) {
        link_.close_later(client_, session_);
    } else {
        hwtally_session_close(session_);
    }
}

MarkerAccess DaemonSession::marker_access() const {
    // The program may change its folder.
    const std::unique_ptr<char, decltype(&std::free)> whole_path(
        realpath(link_.socket_path().c_str(), nullptr), std::free);
    const auto left = items(*hwtally_session_groups_of_markers(session_));
    MarkerAccess access{(whole_path ? whole_path.get() : link_.socket_path()) + SIDE_SOCKET_SUFFIX,
                        hwtally_session_marker_token(session_),
                        {left.begin(), left.end()}};
    for (const hwtally_group *group : items(*hwtally_session_groups(session_))) {
        auto &obstacles = access.obstacles.emplace_back();
        for (const hwtally_event *event : items(group->events))
            obstacles.emplace_back(event->obstacle == nullptr ? "" : event->obstacle->cause);
    }
    return access;
}

void DaemonSession::start() {
    link_.check(hwtally_session_start(session_));
    started_at_ = Clock::now();
    is_streaming_ = has_samples_;
}

Clock::time_point DaemonSession::next_due() const {
    if (has_backlog_) return started_at_;
    return is_streaming_ || !wants_checkpoints_ ? Clock::time_point::max() : started_at_ + checkpoints_from;
}

void DaemonSession::take_remarks(const hwtally_reading &record) {
    latest_notes_ = notes_of(record.note_codes, record.notes);
    gaps_ = notes_with("gap", strings(record.gaps));
    std::erase_if(latest_notes_,
                  [&](const Note &note) { return std::ranges::count(gaps_, note.text, &Note::text) != 0; });
}

bool DaemonSession::take_next(const SampleSink &sink, int timeout_ms) {
    const hwtally_reading *record = nullptr;
    const int status = hwtally_session_next_sample(session_, timeout_ms, &record);
    if (status == -ETIMEDOUT && timeout_ms == 0) return false;
    link_.check(status);
    if (record == nullptr) return false;
    const Answer<hwtally_reading> answer(record, hwtally_result_free);
    Reading reading = reading_of(*answer);
    if (!is_stopped_) take_remarks(*answer);
    if (answer->is_checkpoint == 0) {
        samples_.add(reading);
        sampled_ns_ = reading.elapsed_ns;
        sink(reading);
    } else if (!is_stopped_) {
        latest_ = std::move(reading);
    }
    return true;
}

void DaemonSession::serve(const SampleSink &sink) {
    is_streaming_ = is_streaming_ || Clock::now() >= next_due();
    has_backlog_ = is_streaming_;
    try {
        // Bounded, or a period too short to keep up with would hide the run's end.
        for (int passed = 0; has_backlog_ && passed < 256; ++passed) has_backlog_ = take_next(sink, 0);
    } catch (const Error &error) {
        // The stream alone was refused, and the counters run on.
        const bool is_refused = error.fault() == Fault::exhausted || error.fault() == Fault::wrong_state;
        if (has_samples_ || !is_refused) throw;
        wants_checkpoints_ = is_streaming_ = has_backlog_ = false;
    }
}

// A daemon that has ended the session has put its last counts there.
void DaemonSession::save_rest_of_stream(const SampleSink &sink) {
    constexpr int patience_ms = 1000;
    const auto deadline = Clock::now() + std::chrono::milliseconds(patience_ms);
    try {
        while (is_streaming_ && Clock::now() < deadline) is_streaming_ = take_next(sink, patience_ms);
    } catch (const Error &) {
        return;  // it ends with the cause that is known already
    }
}

void DaemonSession::stop(std::chrono::nanoseconds command_time, const SampleSink &sink) {
    constexpr int patience_ms = 30'000;
    const hwtally_reading *record = nullptr;
    try {
        link_.check(hwtally_session_stop(session_, command_time.count(), &record));
    } catch (const Error &) {
        save_rest_of_stream(sink);
        throw;
    }
    const Answer<hwtally_reading> answer(record, hwtally_result_free);
    latest_ = reading_of(*answer);
    take_remarks(*answer);
    is_stopped_ = true;
    while (has_samples_ && is_streaming_) is_streaming_ = take_next(sink, patience_ms);
}

Reading DaemonSession::reading() const {
    if (is_stopped_ || latest_.elapsed_ns >= sampled_ns_) return latest_;
    Reading sum = samples_.reading();
    sum.elapsed_ns = sampled_ns_;
    return sum;
}

Notes DaemonSession::notes() const {
    auto all = notes_of(*hwtally_session_note_codes(session_), *hwtally_session_notes(session_));
    all.insert(all.end(), latest_notes_.begin(), latest_notes_.end());
    return all;
}

}  // namespace hwtally::cli
