/* Uses the marker API with string literals, and prints what it is told as "name value" lines. */
#define HWTALLY_MARKERS
#include <errno.h>
#include <stdio.h>

#include "hwtally/marker.h"
#include "tests/programs/known_work.h"

/* Runs before the library's own constructor may have. */
__attribute__((constructor(101))) static void before_main(void) {
    HWTALLY_MARKER_START("early");
    touch_pages(1000);
    HWTALLY_MARKER_STOP("early");
}

int main(void) {
    errno = EDOM;
    for (int call = 0; call < 13; ++call) {
        if (call == 3) HWTALLY_MARKER_RESET("solve");
        HWTALLY_MARKER_START("solve");
        for (int inner = 0; inner < 1000; ++inner) {
            HWTALLY_MARKER_START("empty");
            HWTALLY_MARKER_STOP("empty");
        }
        if (errno != EDOM) return 1;
        touch_pages(500);
        errno = EDOM;
        HWTALLY_MARKER_STOP("solve");
    }
    uint64_t calls = 0;
    double seconds = 0;
    double values[3] = {-1, -1, -1};
    printf("active %d\n", hwtally_marker_is_active());
    printf("events %d\n", hwtally_marker_read("solve", &calls, &seconds, values, 2));
    printf("calls %lu\nseconds %.9f\nbeyond %g\n", (unsigned long)calls, seconds, values[2]);
    for (size_t i = 0; i < 2 && hwtally_marker_event_name(i) != NULL; ++i)
        printf("%s %.0f\n", hwtally_marker_event_name(i), values[i]);
    printf("unknown %d\n", hwtally_marker_read("unknown", NULL, NULL, NULL, 0));
    printf("null-start %d\nnull-stop %d\n", hwtally_marker_start(NULL), hwtally_marker_stop(NULL));
    return 0;
}
