/* Declares work that it does not do. Each region has two calls of 10 ms. */
#define HWTALLY_MARKERS
#include <errno.h>
#include <hwtally/marker.h>
#include <unistd.h>

static void declared_region(const char *name, int (*declare)(const char *, double, double), double flops,
                            double bytes) {
    for (int call = 0; call < 3; ++call) {
        if (call == 1) hwtally_marker_reset(name);
        hwtally_marker_start(name);
        declare(name, flops / 2, bytes / 2);
        usleep(10000);
        hwtally_marker_stop(name);
    }
}

int main(void) {
    declared_region("streaming", hwtally_marker_declare, 1e6, 8e6);
    declared_region("dense", hwtally_marker_declare, 8e7, 1e6);
    declared_region("single", hwtally_marker_declare_sp, 8e7, 1e6);
    declared_region("silent", hwtally_marker_declare, 0, 0);
    HWTALLY_MARKER_START_PROCESS("cached");
    HWTALLY_MARKER_DECLARE("cached", 0, 1e13);
    HWTALLY_MARKER_STOP_PROCESS("cached");
    return hwtally_marker_declare("dense", -1, 0) != -EINVAL ||
           hwtally_marker_declare("unknown", 1, 1) != -ENOENT;
}
