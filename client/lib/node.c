/* The calls of the service Node. */
#include <errno.h>
#include <string.h>

#include "client/lib/fail.h"
#include "client/lib/group_spec.h"
#include "client/lib/records.h"

static void fill_node(arena *memory, const void *message, void *record) {
    (void)memory;
    const Hwtally__V1__GetNodeResponse *from = message;
    *(hwtally_node *)record = (hwtally_node){
        .host = from->host,
        .kernel = from->kernel,
        .cpu_name = from->cpu_name,
        .cpu_id = from->cpu_id,
        .arch = from->arch,
        .online_cpus = {from->n_online_cpus, from->online_cpus},
        .pmus = names_of(from->n_pmus, from->pmus),
        .daemon_version = from->daemon_version,
        .daemon_pid = from->daemon_pid,
        .daemon_is_private = from->daemon_is_private,
        .caller_uid = from->caller_uid,
        .caller_is_outside_jobs = from->caller_is_outside_jobs,
        .caller_rights = names_of(from->n_caller_rights, from->caller_rights),
    };
}

int hwtally_get_node(hwtally_client *client, const hwtally_node **node) {
    static const method called = {"/hwtally.v1.Node/GetNode", &hwtally__v1__get_node_response__descriptor,
                                  sizeof(hwtally_node), fill_node};
    const Hwtally__V1__GetNodeRequest request = HWTALLY__V1__GET_NODE_REQUEST__INIT;
    return client_call(client, &called, &request.base, node);
}

static void fill_ability(arena *memory, const void *message, void *record) {
    const Hwtally__V1__Ability *from = message;
    *(hwtally_ability *)record = (hwtally_ability){from->name, obstacle_of(memory, from->obstacle)};
}

static void fill_abilities(arena *memory, const void *message, void *record) {
    const Hwtally__V1__DiagnoseResponse *from = message;
    *(hwtally_abilities *)record = (hwtally_abilities){
        from->n_abilities,
        records_of(memory, from->n_abilities, from->abilities, sizeof(hwtally_ability), fill_ability)};
}

int hwtally_diagnose(hwtally_client *client, const hwtally_abilities **abilities) {
    static const method called = {"/hwtally.v1.Node/Diagnose", &hwtally__v1__diagnose_response__descriptor,
                                  sizeof(hwtally_abilities), fill_abilities};
    const Hwtally__V1__DiagnoseRequest request = HWTALLY__V1__DIAGNOSE_REQUEST__INIT;
    return client_call(client, &called, &request.base, abilities);
}

static void fill_session_status(arena *memory, const void *message, void *record) {
    (void)memory;
    const Hwtally__V1__SessionStatus *from = message;
    *(hwtally_session_status *)record = (hwtally_session_status){
        .id = from->id,
        .uid = from->uid,
        .client_pid = from->client_pid,
        .target = from->target,
        .target_pid = from->target_pid,
        .cpus = {from->n_cpus, from->cpus},
        .groups = names_of(from->n_groups, from->groups),
        .state = from->state,
        .descriptors = from->descriptors,
        .age_s = from->age_s,
    };
}

static void fill_quota(arena *memory, const void *message, void *record) {
    (void)memory;
    const Hwtally__V1__Quota *from = message;
    *(hwtally_quota *)record = (hwtally_quota){from->name, from->used, from->limit};
}

static void fill_status(arena *memory, const void *message, void *record) {
    const Hwtally__V1__GetStatusResponse *from = message;
    *(hwtally_status *)record = (hwtally_status){
        .uptime_s = from->uptime_s,
        .session_count = from->n_sessions,
        .sessions = records_of(memory, from->n_sessions, from->sessions, sizeof(hwtally_session_status),
                               fill_session_status),
        .quota_count = from->n_quotas,
        .quotas = records_of(memory, from->n_quotas, from->quotas, sizeof(hwtally_quota), fill_quota),
    };
}

int hwtally_get_status(hwtally_client *client, const hwtally_status **status) {
    static const method called = {"/hwtally.v1.Node/GetStatus", &hwtally__v1__get_status_response__descriptor,
                                  sizeof(hwtally_status), fill_status};
    const Hwtally__V1__GetStatusRequest request = HWTALLY__V1__GET_STATUS_REQUEST__INIT;
    return client_call(client, &called, &request.base, status);
}

int hwtally_client_set_arch(hwtally_client *client, const char *arch) {
    if (client == NULL) return fail_null_argument(__func__);
    if (arch == NULL) arch = "";
    if (strlen(arch) >= sizeof client->arch) {
        return fail(-EINVAL, "give one such as zen4", "the name of the CPU type is too long");
    }
    memcpy(client->arch, arch, strlen(arch) + 1);
    return 0;
}

static void fill_group_list(arena *memory, const void *message, void *record) {
    const Hwtally__V1__ListGroupsResponse *from = message;
    *(hwtally_groups *)record = groups_of(memory, from->n_groups, from->groups);
}

int hwtally_list_groups(hwtally_client *client, const hwtally_groups **groups) {
    static const method called = {"/hwtally.v1.Node/ListGroups",
                                  &hwtally__v1__list_groups_response__descriptor, sizeof(hwtally_groups),
                                  fill_group_list};
    Hwtally__V1__ListGroupsRequest request = HWTALLY__V1__LIST_GROUPS_REQUEST__INIT;
    if (client != NULL) request.arch = client->arch;
    return client_call(client, &called, &request.base, groups);
}

static void fill_one_group(arena *memory, const void *message, void *record) {
    fill_group(memory, ((const Hwtally__V1__GetGroupResponse *)message)->group, record);
}

static int get_group(hwtally_client *client, const char *name, const char *text,
                     const hwtally_group **group) {
    static const method called = {"/hwtally.v1.Node/GetGroup", &hwtally__v1__get_group_response__descriptor,
                                  sizeof(hwtally_group), fill_one_group};
    group_spec spec;
    group_spec_init(&spec, name, text);
    Hwtally__V1__GetGroupRequest request = HWTALLY__V1__GET_GROUP_REQUEST__INIT;
    request.group = &spec.message;
    if (client != NULL) request.arch = client->arch;
    return client_call(client, &called, &request.base, group);
}

int hwtally_get_group(hwtally_client *client, const char *name, const hwtally_group **group) {
    return name == NULL ? fail_null_argument(__func__) : get_group(client, name, NULL, group);
}

int hwtally_get_group_file(hwtally_client *client, const char *path, const char *text,
                           const hwtally_group **group) {
    return path == NULL || text == NULL ? fail_null_argument(__func__) : get_group(client, path, text, group);
}

static void fill_event_list(arena *memory, const void *message, void *record) {
    const Hwtally__V1__ListEventsResponse *from = message;
    *(hwtally_events *)record = events_of(memory, from->n_events, from->events);
}

int hwtally_list_events(hwtally_client *client, const char *pattern, const hwtally_events **events) {
    static const method called = {"/hwtally.v1.Node/ListEvents",
                                  &hwtally__v1__list_events_response__descriptor, sizeof(hwtally_events),
                                  fill_event_list};
    Hwtally__V1__ListEventsRequest request = HWTALLY__V1__LIST_EVENTS_REQUEST__INIT;
    if (pattern != NULL) request.pattern = (char *)pattern;
    if (client != NULL) request.arch = client->arch;
    return client_call(client, &called, &request.base, events);
}
