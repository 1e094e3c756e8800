/* A connection to hwtally-accessd, and the questions that need no session.
 *
 * Failures are reported as <hwtally/error.h> says. The library starts no thread and no process. One thread
 * at a time may use a client and its sessions. After fork(), the child can only free them, which leaves the
 * parent's untouched.
 */
#ifndef HWTALLY_CLIENT_H
#define HWTALLY_CLIENT_H

#include "hwtally/records.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtally_client hwtally_client;

/* $HWTALLY_SOCKET, or else the system daemon's socket. */
HWTALLY_API const char *hwtally_default_socket(void);

/* socket_path may be NULL for the default. */
HWTALLY_API int hwtally_connect(const char *socket_path, hwtally_client **client);
/* Also closes and frees the client's sessions. Takes NULL. */
HWTALLY_API void hwtally_disconnect(hwtally_client *client);

/* How long each later call may take before it fails with -ETIMEDOUT: 30 s at first; negative for no limit. */
HWTALLY_API void hwtally_client_set_timeout(hwtally_client *client, int milliseconds);
/* Gives up sooner on a daemon that hangs: once it has sent nothing and used no CPU time for 3 s, the call and
 * all later ones fail with -ETIMEDOUT. Where its process can't be seen, 10 s of silence do. daemon_pid is
 * that of hwtally_get_node(), or 0. */
HWTALLY_API void hwtally_client_detect_hang(hwtally_client *client, int daemon_pid);
/* Makes the call in progress, or else the next, fail with -ECANCELED. The client stays usable. This one
 * function may be called from any thread, and from a signal handler. */
HWTALLY_API void hwtally_client_cancel(hwtally_client *client);
/* For poll(): readable when a sample may have come. Don't read, write or close it. */
HWTALLY_API int hwtally_client_descriptor(const hwtally_client *client);

/* Makes the calls that list or get groups and events answer for that type of CPU, such as "zen4", in place of
 * the node's. NULL undoes it. Sessions are not affected. */
HWTALLY_API int hwtally_client_set_arch(hwtally_client *client, const char *arch);

HWTALLY_API int hwtally_get_node(hwtally_client *client, const hwtally_node **node);
HWTALLY_API int hwtally_diagnose(hwtally_client *client, const hwtally_abilities **abilities);
HWTALLY_API int hwtally_get_status(hwtally_client *client, const hwtally_status **status);
HWTALLY_API int hwtally_get_health(hwtally_client *client, const hwtally_health **health);
HWTALLY_API int hwtally_get_power(hwtally_client *client, const hwtally_sockets **sockets);
HWTALLY_API int hwtally_list_groups(hwtally_client *client, const hwtally_groups **groups);
/* name is one of the daemon's groups, or comma-separated events. */
HWTALLY_API int hwtally_get_group(hwtally_client *client, const char *name, const hwtally_group **group);
/* text is what the group file at path holds; path only gives the group its name. */
HWTALLY_API int hwtally_get_group_file(hwtally_client *client, const char *path, const char *text,
                                       const hwtally_group **group);
/* pattern is a part of a name, with * and ? as wildcards, or NULL for all. */
HWTALLY_API int hwtally_list_events(hwtally_client *client, const char *pattern,
                                    const hwtally_events **events);

/* Frees an answer of one of the calls above, or a reading. Takes NULL. */
HWTALLY_API void hwtally_result_free(const void *result);

#ifdef __cplusplus
}
#endif

#endif
