#include "daemon/messages/encode.hpp"
#include "daemon/rpc/services.hpp"
#include "hwtally/v1/counters.pb.h"

namespace hwtally::daemon {
namespace {

SessionRequest decode_session(const v1::OpenSessionRequest &message) {
    SessionRequest request;
    if (message.has_command() && message.command().pid() != 0) {
        request = {{TargetKind::command}, decode_number(message.command().pid())};
    } else if (message.has_process()) {
        request = {{TargetKind::process}, decode_number(message.process().pid())};
    } else if (message.has_whole_cpus()) {
        request = {{TargetKind::cpus}};
    } else {
        throw Error(Fault::invalid, "the session has no target",
                    "set a command with its pid, a process, or whole CPUs");
    }
    for (const auto cpu : message.cpus()) request.scope.cpus.push_back(decode_number(cpu));
    for (const auto &group : message.groups()) request.groups.push_back(decode(group));
    if (message.markers() && message.has_whole_cpus()) {
        throw Error(Fault::invalid, "markers are not served in a session on whole CPUs",
                    "leave markers unset");
    }
    if (message.yields() && (!message.has_whole_cpus() || message.groups_size() > 1)) {
        throw Error(Fault::invalid, "only a session of one group on whole CPUs can yield",
                    "leave yields unset");
    }
    request.yields = message.yields();
    request.serves_markers = message.markers();
    if (message.has_profile()) {
        const v1::ProfileRequest &profile = message.profile();
        request.profile = {decode_duration(profile.period_ns()), decode_duration(profile.stack_period_ns())};
        for (const auto cpu : profile.cpus()) request.profile->cpus.push_back(decode_number(cpu));
    }
    request.delivery = {message.unscaled(), message.checkpoints(), message.intervals()};
    request.periods = {decode_duration(message.rotation_period_ns()),
                       decode_duration(message.sample_period_ns())};
    return request;
}

void encode_with_notes(const Reading &reading, const Session &session, v1::Reading &message) {
    encode(reading, session.plans(), message);
    for (const auto &note : session.notes()) add_note(message, note);
    for (const auto &gap : session.gaps()) {
        add_note(message, {"gap", gap});
        message.add_gaps(gap);
    }
}

// Gives the reading before any scaling.
Reading encode_latest(Session &session, v1::Reading &message) {
    auto [whole, interval] = session.read_with_interval();
    encode_with_notes(session.as_wanted(whole), session, message);
    if (interval) encode(*interval, session.plans(), *message.mutable_interval());
    return std::move(whole);
}

class CountersService final : public Service {
  public:
    explicit CountersService(Backend &backend) : Service(backend, "Counters") {}

    HWTALLY_RPC(OpenSession) {
        const auto session = backend_.engine.open_session(decode_session(request), call.caller);
        const auto &markers = session->facts().markers;
        for (const GroupPlan &plan : markers ? markers->plans : session->plans()) {
            if (markers && MarkerPlans::is_left_to_markers(plan))
                response.add_groups_of_markers(response.groups_size());
            encode(plan, *response.add_groups());
        }
        response.set_marker_token(session->facts().token);
        for (const auto &note : session->facts().notes) add_note(response, note);
        // A client that has given up would never learn the id, nor close the session.
        if (!call.exchange.is_cancelled()) response.set_session_id(call.connection.add_session(session));
        // The right may have gone while the session was being opened.
        if (backend_.engine.objection_to(*session, call.caller))
            call.connection.end_forbidden_sessions(backend_.engine);
    }

    HWTALLY_RPC(StartSession) { call.connection.session(request.session_id())->start(); }

    HWTALLY_RPC(ReadSession) {
        encode_latest(*call.connection.session(request.session_id()), *response.mutable_reading());
    }

    // It runs beside its user's other calls.
    HWTALLY_BARE_RPC(StreamSession, true) {
        throttled(call, [] {});
        const auto session = call.connection.session(request.session_id());
        const auto deliver = [&](const Reading &reading, bool is_checkpoint) {
            v1::StreamSessionResponse response;
            encode_with_notes(is_checkpoint ? session->as_wanted(reading) : reading, *session,
                              *response.mutable_sample());
            response.mutable_sample()->set_is_checkpoint(is_checkpoint);
            return call.exchange.send(response);
        };
        session->stream(deliver, [&] { return !call.exchange.is_cancelled(); });
    }

    // The counters stop at once, however long the answer waits.
    HWTALLY_BARE_RPC(StopSession, false) {
        call.connection.session(request.session_id())->stop(decode_duration(request.command_time_ns()));
        v1::StopSessionResponse response;
        throttled(call, [&] {
            const auto session = call.connection.session(request.session_id());
            const Reading reading = encode_latest(*session, *response.mutable_reading());
            if (const auto note = backend_.engine.note_on_shortage(*session, reading))
                add_note(*response.mutable_reading(), {"counter_shortage", *note});
            for (const auto &note :
                 backend_.tuner.notes_on(session->scope().cpus, session->facts().target_pid,
                                         session->facts().opened_at, call.caller))
                add_note(*response.mutable_reading(), {"lease", note});
        });
        call.exchange.send(response);
    }

    HWTALLY_RPC(CloseSession) { call.connection.close_session(request.session_id()); }
};

}  // namespace

std::unique_ptr<Service> make_counters_service(Backend &backend) {
    return std::make_unique<CountersService>(backend);
}

}  // namespace hwtally::daemon
