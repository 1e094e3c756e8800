/* The calls of the service Node. */
#include <errno.h>
#include <string.h>

#include "client/lib/fail.h"
#include "client/lib/records.h"
#include "client/lib/request.h"

static RECORD(node, GetNodeResponse, SAME(host), SAME(kernel), SAME(cpu_name), SAME(cpu_id), SAME(arch),
              LIST(online_cpus), LIST(pmus), SAME(daemon_version), SAME(daemon_pid), SAME(daemon_is_private),
              SAME(caller_uid), SAME(caller_is_outside_jobs), LIST(caller_rights));

int hwtally_get_node(hwtally_client *client, const hwtally_node **node) {
    static const method called = METHOD("Node/GetNode", get_node, node);
    const Hwtally__V1__GetNodeRequest request = HWTALLY__V1__GET_NODE_REQUEST__INIT;
    return client_call(client, &called, &request.base, node);
}

static RECORD(ability, Ability, SAME(name), PART(obstacle, error));

static RECORD(abilities, DiagnoseResponse, ITEMS(abilities, ability));

int hwtally_diagnose(hwtally_client *client, const hwtally_abilities **abilities) {
    static const method called = METHOD("Node/Diagnose", diagnose, abilities);
    const Hwtally__V1__DiagnoseRequest request = HWTALLY__V1__DIAGNOSE_REQUEST__INIT;
    return client_call(client, &called, &request.base, abilities);
}

static RECORD(session_status, SessionStatus, SAME(id), SAME(uid), SAME(client_pid), SAME(target),
              SAME(target_pid), LIST(cpus), LIST(groups), SAME(state), SAME(descriptors), SAME(age_s));

static RECORD(quota, Quota, SAME(name), SAME(used), SAME(limit));

static RECORD(status, GetStatusResponse, SAME(uptime_s), PARTS(session_count, sessions, session_status),
              PARTS(quota_count, quotas, quota));

int hwtally_get_status(hwtally_client *client, const hwtally_status **status) {
    static const method called = METHOD("Node/GetStatus", get_status, status);
    const Hwtally__V1__GetStatusRequest request = HWTALLY__V1__GET_STATUS_REQUEST__INIT;
    return client_call(client, &called, &request.base, status);
}

static RECORD(health, GetHealthResponse, .parts = {ITEMS(parts, ability)}, SAME(store_is_up),
              SAME(damaged_databases), SAME(has_spool), SAME(spool_backlog), SAME(jobs_with_failed_counters),
              SAME(checked_unix_ns), SAME(check_has_passed), SAME(check_performance));

int hwtally_get_health(hwtally_client *client, const hwtally_health **health) {
    static const method called = METHOD("Node/GetHealth", get_health, health);
    const Hwtally__V1__GetHealthRequest request = HWTALLY__V1__GET_HEALTH_REQUEST__INIT;
    return client_call(client, &called, &request.base, health);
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

static RECORD(groups, ListGroupsResponse, ITEMS(groups, group));

int hwtally_list_groups(hwtally_client *client, const hwtally_groups **groups) {
    static const method called = METHOD("Node/ListGroups", list_groups, groups);
    Hwtally__V1__ListGroupsRequest request = HWTALLY__V1__LIST_GROUPS_REQUEST__INIT;
    if (client != NULL) request.arch = client->arch;
    return client_call(client, &called, &request.base, groups);
}

static int get_group(hwtally_client *client, const char *name, const char *text,
                     const hwtally_group **group) {
    static const method called = METHOD("Node/GetGroup", get_group, group, .is_wrapped = true);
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

static RECORD(events, ListEventsResponse, ITEMS(events, event));

int hwtally_list_events(hwtally_client *client, const char *pattern, const hwtally_events **events) {
    static const method called = METHOD("Node/ListEvents", list_events, events);
    Hwtally__V1__ListEventsRequest request = HWTALLY__V1__LIST_EVENTS_REQUEST__INIT;
    if (pattern != NULL) request.pattern = (char *)pattern;
    if (client != NULL) request.arch = client->arch;
    return client_call(client, &called, &request.base, events);
}

static RECORD(power_limit, PowerLimit, SAME(domain), SAME(name), SAME(watts), SAME(window_s),
              SAME(is_enabled));

static RECORD(temperature, Temperature, SAME(sensor), SAME(celsius), SAME(critical_celsius), SAME(source));

static RECORD(socket, Socket, SAME(id), LIST(cpus), PARTS(limit_count, limits, power_limit),
              PARTS(temperature_count, temperatures, temperature));

static RECORD(sockets, GetPowerResponse, ITEMS(sockets, socket));

int hwtally_get_power(hwtally_client *client, const hwtally_sockets **sockets) {
    static const method called = METHOD("Node/GetPower", get_power, sockets);
    const Hwtally__V1__GetPowerRequest request = HWTALLY__V1__GET_POWER_REQUEST__INIT;
    return client_call(client, &called, &request.base, sockets);
}
