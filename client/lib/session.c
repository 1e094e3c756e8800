/* The calls of the service Counters. */
#include <errno.h>
#include <string.h>

#include "client/lib/fail.h"
#include "client/lib/records.h"
#include "client/lib/request.h"

/* The root of the arena of OpenSession's answer. */
struct hwtally_session {
    hwtally_client *client;
    hwtally_session *next;
    uint64_t id;
    hwtally_groups groups;
    hwtally_names notes;
    hwtally_names note_codes;
    uint64_t marker_token;
    hwtally_numbers groups_of_markers;
    grpc_call stream;
};

static RECORD(session, OpenSessionResponse, .id = from->session_id, .groups = {ITEMS(groups, group)},
              LIST(notes), LIST(note_codes), SAME(marker_token), LIST(groups_of_markers));

int hwtally_session_open(hwtally_client *client, const hwtally_request *request, hwtally_session **session) {
    static const method called = METHOD("Counters/OpenSession", open_session, session);
    if (client == NULL || request == NULL || session == NULL) return fail_null_argument(__func__);
    const int status = client_call(client, &called, &request->message.base, session);
    if (status != 0) return status;
    (*session)->client = client;
    (*session)->next = client->sessions;
    client->sessions = *session;
    return 0;
}

void session_forget(hwtally_session *session) {
    hwtally_session **link = &session->client->sessions;
    while (*link != session) link = &(*link)->next;
    *link = session->next;
    transport_finish(&session->client->link, &session->stream);
    hwtally_result_free(session);
}

int hwtally_session_close(hwtally_session *session) {
    static const method called = {"/hwtally.v1.Counters/CloseSession"};
    if (session == NULL) return 0;
    Hwtally__V1__CloseSessionRequest request = HWTALLY__V1__CLOSE_SESSION_REQUEST__INIT;
    request.session_id = session->id;
    hwtally_client *client = session->client;
    session_forget(session);
    return client_call(client, &called, &request.base, NULL);
}

const hwtally_groups *hwtally_session_groups(const hwtally_session *session) {
    return session == NULL ? NULL : &session->groups;
}

const hwtally_names *hwtally_session_notes(const hwtally_session *session) {
    return session == NULL ? NULL : &session->notes;
}

const hwtally_names *hwtally_session_note_codes(const hwtally_session *session) {
    return session == NULL ? NULL : &session->note_codes;
}

uint64_t hwtally_session_marker_token(const hwtally_session *session) {
    return session == NULL ? 0 : session->marker_token;
}

const hwtally_numbers *hwtally_session_groups_of_markers(const hwtally_session *session) {
    return session == NULL ? NULL : &session->groups_of_markers;
}

int hwtally_session_start(hwtally_session *session) {
    static const method called = {"/hwtally.v1.Counters/StartSession"};
    if (session == NULL) return fail_null_argument(__func__);
    Hwtally__V1__StartSessionRequest request = HWTALLY__V1__START_SESSION_REQUEST__INIT;
    request.session_id = session->id;
    return client_call(session->client, &called, &request.base, NULL);
}

int hwtally_session_read(hwtally_session *session, const hwtally_reading **reading) {
    static const method called = METHOD("Counters/ReadSession", read_session, reading, .is_wrapped = true);
    if (session == NULL) return fail_null_argument(__func__);
    Hwtally__V1__ReadSessionRequest request = HWTALLY__V1__READ_SESSION_REQUEST__INIT;
    request.session_id = session->id;
    return client_call(session->client, &called, &request.base, reading);
}

int hwtally_session_stop(hwtally_session *session, uint64_t command_time_ns,
                         const hwtally_reading **reading) {
    static const method called = METHOD("Counters/StopSession", stop_session, reading, .is_wrapped = true);
    if (session == NULL) return fail_null_argument(__func__);
    Hwtally__V1__StopSessionRequest request = HWTALLY__V1__STOP_SESSION_REQUEST__INIT;
    request.session_id = session->id;
    request.command_time_ns = command_time_ns;
    return client_call(session->client, &called, &request.base, reading);
}

/* If streams took every place of the connection, no session could be stopped any more. */
static int check_room_for_stream(const hwtally_client *client) {
    uint32_t streams = 0;
    for (const hwtally_session *session = client->sessions; session != NULL; session = session->next) {
        if (session->stream.stream_id != 0 && !session->stream.has_ended) ++streams;
    }
    if (streams + 1 < transport_most_calls(&client->link)) return 0;
    return fail(-EDQUOT, "open further sessions on another client",
                "a client can read the samples of at most %u sessions at a time", streams);
}

int hwtally_session_next_sample(hwtally_session *session, int timeout_ms, const hwtally_reading **sample) {
    static const method called =
        METHOD("Counters/StreamSession", stream_session, reading, .is_wrapped = true);
    if (session == NULL || sample == NULL) return fail_null_argument(__func__);
    *sample = NULL;
    transport *link = &session->client->link;
    grpc_call *stream = &session->stream;
    int status = 0;
    if (stream->stream_id == 0) {
        Hwtally__V1__StreamSessionRequest request = HWTALLY__V1__STREAM_SESSION_REQUEST__INIT;
        request.session_id = session->id;
        status = check_room_for_stream(session->client);
        if (status == 0) status = transport_begin(link, stream, called.path, &request.base, -1);
        if (status != 0) transport_finish(link, stream);
    }
    if (status == 0) status = transport_wait(link, stream, true, timeout_ms);
    if (status != 0) return status;
    return grpc_call_has_message(stream) ? client_take_answer(stream, &called, sample)
                                         : grpc_call_outcome(stream);
}

const hwtally_value *hwtally_row_find(const hwtally_row *row, const char *name) {
    if (row == NULL || name == NULL) return NULL;
    for (size_t i = 0; i < row->event_count + row->metric_count; ++i) {
        const hwtally_value *value =
            i < row->event_count ? row->events[i] : row->metrics[i - row->event_count];
        if (strcmp(value->name, name) == 0) return value;
    }
    return NULL;
}
