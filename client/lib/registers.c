/* The calls of the service Registers. */
#include "hwtally/registers.h"

#include <errno.h>

#include "client/lib/fail.h"
#include "client/lib/records.h"
#include "hwtally/v1/registers.pb-c.h"

enum { most_changes = 64 };

static RECORD(feature, Feature, SAME(name), SAME(title), SAME(is_switchable), SAME(tells_support),
              LIST(on_cpus), LIST(off_cpus), PART(obstacle, error));

static RECORD(features, GetFeaturesResponse, ITEMS(features, feature), LIST(cpus));

int hwtally_get_features(hwtally_client *client, hwtally_numbers cpus, const hwtally_features **features) {
    static const method called = METHOD("Registers/GetFeatures", get_features, features);
    if (cpus.count != 0 && cpus.items == NULL) return fail_null_argument(__func__);
    Hwtally__V1__GetFeaturesRequest request = HWTALLY__V1__GET_FEATURES_REQUEST__INIT;
    request.n_cpus = cpus.count;
    request.cpus = (uint32_t *)cpus.items;
    return client_call(client, &called, &request.base, features);
}

static RECORD(clock_domain, ClockDomain, SAME(name), SAME(driver), LIST(cpus), SAME(min_khz), SAME(max_khz),
              SAME(current_khz), SAME(lowest_khz), SAME(highest_khz), LIST(steps_khz), SAME(governor),
              LIST(governors), SAME(turbo));

static RECORD(frequencies, GetFrequenciesResponse,
              .cores = {ITEMS(cores, clock_domain),
                        record_of(memory, from->cores_obstacle, sizeof(hwtally_error), fill_error)},
              .uncores = {ITEMS(uncores, clock_domain),
                          record_of(memory, from->uncores_obstacle, sizeof(hwtally_error), fill_error)});

int hwtally_get_frequencies(hwtally_client *client, hwtally_numbers cpus,
                            const hwtally_frequencies **frequencies) {
    static const method called = METHOD("Registers/GetFrequencies", get_frequencies, frequencies);
    if (cpus.count != 0 && cpus.items == NULL) return fail_null_argument(__func__);
    Hwtally__V1__GetFrequenciesRequest request = HWTALLY__V1__GET_FREQUENCIES_REQUEST__INIT;
    request.n_cpus = cpus.count;
    request.cpus = (uint32_t *)cpus.items;
    return client_call(client, &called, &request.base, frequencies);
}

static RECORD(change, Change, SAME(name), SAME(value));

static RECORD(lease, Lease, SAME(id), SAME(uid), PARTS(change_count, changes, change), LIST(cpus),
              .term = (hwtally_term)from->term, SAME(remaining_s), SAME(job), SAME(began_unix),
              PART(trouble, error));

int hwtally_begin_lease(hwtally_client *client, hwtally_numbers cpus, const hwtally_change *changes,
                        size_t change_count, hwtally_term term, uint64_t duration_ns,
                        const hwtally_lease **lease) {
    static const method called = METHOD("Registers/BeginLease", begin_lease, lease, .is_wrapped = true);
    if (changes == NULL || (cpus.count != 0 && cpus.items == NULL)) return fail_null_argument(__func__);
    if (change_count > most_changes)
        return fail(-EINVAL, "name each setting once", "a lease has more than %d changes", most_changes);
    Hwtally__V1__Change messages[most_changes];
    Hwtally__V1__Change *pointers[most_changes];
    for (size_t i = 0; i < change_count; ++i) {
        if (changes[i].name == NULL || changes[i].value == NULL) return fail_null_argument(__func__);
        messages[i] = (Hwtally__V1__Change)HWTALLY__V1__CHANGE__INIT;
        messages[i].name = (char *)changes[i].name;
        messages[i].value = (char *)changes[i].value;
        pointers[i] = &messages[i];
    }
    Hwtally__V1__BeginLeaseRequest request = HWTALLY__V1__BEGIN_LEASE_REQUEST__INIT;
    request.n_cpus = cpus.count;
    request.cpus = (uint32_t *)cpus.items;
    request.n_changes = change_count;
    request.changes = pointers;
    request.term = (Hwtally__V1__Term)term;
    request.duration_ns = duration_ns;
    return client_call(client, &called, &request.base, lease);
}

int hwtally_end_lease(hwtally_client *client, uint64_t id) {
    static const method called = {"/hwtally.v1.Registers/EndLease"};
    Hwtally__V1__EndLeaseRequest request = HWTALLY__V1__END_LEASE_REQUEST__INIT;
    request.id = id;
    return client_call(client, &called, &request.base, NULL);
}

static RECORD(leases, ListLeasesResponse, ITEMS(leases, lease));

static int list_leases(hwtally_client *client, uint64_t ended_within_ns, const hwtally_leases **leases) {
    static const method called = METHOD("Registers/ListLeases", list_leases, leases);
    Hwtally__V1__ListLeasesRequest request = HWTALLY__V1__LIST_LEASES_REQUEST__INIT;
    request.ended_within_ns = ended_within_ns;
    return client_call(client, &called, &request.base, leases);
}

int hwtally_list_leases(hwtally_client *client, const hwtally_leases **leases) {
    return list_leases(client, 0, leases);
}

int hwtally_list_ended_leases(hwtally_client *client, uint64_t within_ns, const hwtally_leases **leases) {
    return list_leases(client, within_ns > 0 ? within_ns : 1, leases);
}
