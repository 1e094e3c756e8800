#include "work.h"

#include <hwtally/marker.h>
#include <pthread.h>

#include "../../known_work.h"

void touch(int pages) {
    touch_pages(pages);
}

static void *touch_given(void *pages) {
    touch(*(const int *)pages);
    return NULL;
}

void touch_on_another_thread(int pages) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, touch_given, &pages) != 0) abort();
    pthread_join(thread, NULL);
}

void solve_in_c(int pages) {
    HWTALLY_MARKER_START("solve");
    touch(pages);
    HWTALLY_MARKER_STOP("solve");
}
