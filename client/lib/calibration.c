/* The calls of the service Calibrations. */
#include "hwtally/calibration.h"

#include <errno.h>
#include <string.h>

#include "client/lib/fail.h"
#include "client/lib/records.h"
#include "hwtally/v1/calibration.pb-c.h"

enum {
    getting_flags = HWTALLY_CALIBRATION_REFERENCE | HWTALLY_CALIBRATION_LATEST | HWTALLY_CALIBRATION_CURVES
};

static RECORD(measured_cache, Calibration__Cache, SAME(level), SAME(size_bytes), SAME(nominal_bytes),
              SAME(latency_ns), .confidence = from->rated ? from->confidence : 0, .is_sure = from->sure,
              SAME(best_bytes), SAME(best_source));

static void fill_calibration(arena *memory, const void *message, void *record) {
    static const Hwtally__V1__Calibration empty = HWTALLY__V1__CALIBRATION__INIT;
    const Hwtally__V1__GetCalibrationResponse *entry = message;
    const Hwtally__V1__Calibration *from = entry->calibration != NULL ? entry->calibration : &empty;
    *(hwtally_calibration *)record = (hwtally_calibration){
        .id = from->id,
        .uid = from->uid,
        .is_reference = from->reference,
        .is_stale = from->stale,
        .is_trusted = from->trusted,
        .created = from->created,
        PARTS(cache_count, caches, measured_cache),
        .line_bytes = from->line_bytes,
        .memory_latency_ns = from->memory_latency_ns,
        .json = entry->json,
    };
}

int hwtally_get_calibration(hwtally_client *client, uint64_t id, unsigned flags,
                            const hwtally_calibration **calibration) {
    static const method called = METHOD("Calibrations/GetCalibration", get_calibration, calibration);
    if (calibration != NULL) *calibration = NULL;
    if (check_flags(__func__, flags, getting_flags) != 0) return -EINVAL;
    Hwtally__V1__GetCalibrationRequest request = HWTALLY__V1__GET_CALIBRATION_REQUEST__INIT;
    request.id = id;
    if (flags & HWTALLY_CALIBRATION_LATEST)
        request.choice = HWTALLY__V1__CALIBRATION_CHOICE__CALIBRATION_CHOICE_LATEST;
    if (flags & HWTALLY_CALIBRATION_REFERENCE)
        request.choice = HWTALLY__V1__CALIBRATION_CHOICE__CALIBRATION_CHOICE_REFERENCE;
    request.with_curves = (flags & HWTALLY_CALIBRATION_CURVES) != 0;
    request.with_json = true;
    return client_call(client, &called, &request.base, calibration);
}

static RECORD(calibrations, ListCalibrationsResponse, ITEMS(entries, calibration));

int hwtally_list_calibrations(hwtally_client *client, const hwtally_calibrations **calibrations) {
    static const method called = METHOD("Calibrations/ListCalibrations", list_calibrations, calibrations);
    Hwtally__V1__ListCalibrationsRequest request = HWTALLY__V1__LIST_CALIBRATIONS_REQUEST__INIT;
    request.with_json = true;
    return client_call(client, &called, &request.base, calibrations);
}

/* For a call whose record is one number. */
static int call_for_number(hwtally_client *client, const method *called, const ProtobufCMessage *request,
                           void *number) {
    const void *record = NULL;
    const int status = client_call(client, called, request, &record);
    if (status == 0) memcpy(number, record, called->record_size);
    hwtally_result_free(record);
    return status;
}

static void fill_stored_id(arena *memory, const void *message, void *record) {
    (void)memory;
    *(uint64_t *)record = ((const Hwtally__V1__StoreCalibrationResponse *)message)->id;
}

int hwtally_store_calibration(hwtally_client *client, const char *json, unsigned flags, uint64_t *id) {
    static const method called = {"/hwtally.v1.Calibrations/StoreCalibration",
                                  &hwtally__v1__store_calibration_response__descriptor, sizeof *id,
                                  fill_stored_id};
    if (json == NULL || id == NULL) return fail_null_argument(__func__);
    if (check_flags(__func__, flags, HWTALLY_CALIBRATION_REFERENCE) != 0) return -EINVAL;
    Hwtally__V1__StoreCalibrationRequest request = HWTALLY__V1__STORE_CALIBRATION_REQUEST__INIT;
    request.json = (char *)json;
    request.as_reference = (flags & HWTALLY_CALIBRATION_REFERENCE) != 0;
    return call_for_number(client, &called, &request.base, id);
}

int hwtally_delete_calibration(hwtally_client *client, uint64_t id) {
    static const method called = {"/hwtally.v1.Calibrations/DeleteCalibration"};
    Hwtally__V1__DeleteCalibrationRequest request = HWTALLY__V1__DELETE_CALIBRATION_REQUEST__INIT;
    request.id = id;
    return client_call(client, &called, &request.base, NULL);
}

int hwtally_store_check(hwtally_client *client, int has_passed, double performance) {
    static const method called = {"/hwtally.v1.Calibrations/StoreCheck"};
    Hwtally__V1__StoreCheckRequest request = HWTALLY__V1__STORE_CHECK_REQUEST__INIT;
    request.has_passed = has_passed != 0;
    request.performance = performance;
    return client_call(client, &called, &request.base, NULL);
}

int hwtally_cache_size(hwtally_client *client, int level, uint64_t *bytes) {
    if (bytes == NULL) return fail_null_argument(__func__);
    const hwtally_calibration *calibration = NULL;
    int status = hwtally_get_calibration(client, 0, 0, &calibration);
    if (status != 0) return status;
    if (level >= 1 && (size_t)level <= calibration->cache_count) {
        *bytes = calibration->caches[level - 1]->best_bytes;
        if (*bytes == 0) status = fail(-ENOENT, "restart it", "the daemon is older than this library");
    } else {
        status = fail(-ENOENT, "ask for a level that 'hwtally calibrate show' lists",
                      "the calibration has no cache of level %d", level);
    }
    hwtally_result_free(calibration);
    return status;
}

static void fill_message_seconds(arena *memory, const void *message, void *record) {
    (void)memory;
    *(double *)record = ((const Hwtally__V1__EstimateMessageResponse *)message)->seconds;
}

int hwtally_message_cost(hwtally_client *client, const char *transport_name, int from_cpu, int to_cpu,
                         uint64_t bytes, double *seconds) {
    static const method called = {"/hwtally.v1.Calibrations/EstimateMessage",
                                  &hwtally__v1__estimate_message_response__descriptor, sizeof *seconds,
                                  fill_message_seconds};
    if (seconds == NULL) return fail_null_argument(__func__);
    Hwtally__V1__EstimateMessageRequest request = HWTALLY__V1__ESTIMATE_MESSAGE_REQUEST__INIT;
    if (transport_name != NULL) request.transport = (char *)transport_name;
    request.from_cpu = from_cpu;
    request.to_cpu = to_cpu;
    request.bytes = bytes;
    return call_for_number(client, &called, &request.base, seconds);
}
