/* LIKWID's marker calls, on hwtally's. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/likwid/groups.h"
#include "client/likwid/helper.h"
#include "client/likwid/marker_file.h"
#include "client/likwid/perfmon.h"
#include "client/marker/for_liblikwid.h"
#include "likwid.h"
#include "proto/marker_memory.h"

/* Their inline forms read a variable that the preloaded library does not have. */
#undef hwtally_marker_start
#undef hwtally_marker_stop

static bool is_measured;
static bool has_own_markers; /* for want of a launcher */

/* The answer is kept, so that a warm pair does not ask. */
static int if_measured(int (*call)(const char *), const char *tag) {
    if (!__atomic_load_n(&is_measured, __ATOMIC_RELAXED)) {
        if (!hwtally_marker_is_active()) return -EFAULT;
        __atomic_store_n(&is_measured, true, __ATOMIC_RELAXED);
    }
    return call(tag);
}

static bool open_own_markers(const char *groups) {
    /* Those of earlier markers have outlasted them, for the sake of their file. */
    if (hwl_has_begun_markers) perfmon_finalize();
    hwl_request("open markers");
    hwl_put_text(groups);
    hwl_put_text(hwtally_likwid_group_path);
    hwl_put_number(getpid());
    if (hwl_ask() != 0) return false;
    if (!hwtally_marker_attach_(hwl_take_text())) {
        hwl_fail(0, "it takes 256 MiB of addresses; check ulimit -v", "can't map the markers' memory");
        return false;
    }
    hwl_use_marker_groups();
    return true;
}

void likwid_markerInit(void) {
    LOCKED;
    const char *groups = secure_getenv("LIKWID_EVENTS");
    /* The variables of a launcher that is out of reach ask for nothing. */
    if (!hwtally_marker_is_active() && groups != NULL && getenv(MARKER_MEMORY_VARIABLE) == NULL)
        has_own_markers = open_own_markers(groups);
    hwl_has_begun_markers |= hwtally_marker_is_active() != 0;
}

void likwid_markerThreadInit(void) {}

void likwid_markerClose(void) {
    LOCKED;
    const char *path = secure_getenv("LIKWID_FILEPATH");
    if (path != NULL && has_own_markers) likwid_markerWriteFile(path);
    /* A launcher's report does not need the file, so a failure is not told. */
    if (path != NULL && !has_own_markers && hwtally_marker_is_active()) hwl_write_marker_file(path);
    if (!has_own_markers) return;
    __atomic_store_n(&is_measured, false, __ATOMIC_RELAXED);
    has_own_markers = false;
    hwtally_marker_detach_();
    hwl_request("close markers");
    if (hwl_has_helper()) hwl_ask();
}

void likwid_markerNextGroup(void) {
    hwtally_marker_next_group();
}

int likwid_markerRegisterRegion(const char *tag) {
    return if_measured(hwtally_marker_register, tag);
}

int likwid_markerStartRegion(const char *tag) {
    return if_measured(hwtally_marker_start, tag);
}

int likwid_markerStopRegion(const char *tag) {
    return if_measured(hwtally_marker_stop, tag);
}

int likwid_markerResetRegion(const char *tag) {
    return if_measured(hwtally_marker_reset, tag);
}

void likwid_markerGetRegion(const char *tag, int *event_count, double *events, double *seconds, int *calls) {
    const int room = event_count != NULL && events != NULL && *event_count > 0 ? *event_count : 0;
    uint64_t finished = 0;
    const int available = hwtally_marker_read(tag, &finished, seconds, events, (size_t)room);
    if (event_count != NULL) *event_count = available < 0 ? 0 : available < room ? available : room;
    if (calls != NULL) *calls = finished < INT_MAX ? (int)finished : INT_MAX;
}

int likwid_markerWriteFile(const char *path) {
    if (!hwtally_marker_is_active()) return -EFAULT;
    const int status = path != NULL ? hwl_write_marker_file(path) : -EINVAL;
    if (status == 0 || path == NULL) return status;
    errno = -status;
    return hwl_fail(status, "name a file that you may write", "can't write the marker file %s: %m", path);
}
