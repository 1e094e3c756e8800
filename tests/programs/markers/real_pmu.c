/* Reads retired instructions in user space between two read() calls, and prints how often the value was not
 * between theirs, and how often it could be read at all. Exits with 77 on a machine that has no such counter.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/marker/counter_page.h"

int main(void) {
    struct perf_event_attr attr = {
        .size = sizeof attr, .config = PERF_COUNT_HW_INSTRUCTIONS, .exclude_kernel = 1, .exclude_hv = 1};
    const int event = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    struct counter counter = {.page =
                                  mmap(NULL, (size_t)sysconf(_SC_PAGESIZE), PROT_READ, MAP_SHARED, event, 0)};
    if (counter.page == MAP_FAILED || !counter.page->cap_user_rdpmc) return 77;
    long outside = 0;
    long readable = 0;
    for (int i = 0; i < 100000; ++i) {
        uint64_t before = 0;
        uint64_t value = 0;
        uint64_t after = 0;
        if (i % 1000 == 0) usleep(1);
        if (read(event, &before, sizeof before) != sizeof before) return 1;
        if (!look_at_page(&counter) || !read_counter(&counter, &value)) continue;
        if (read(event, &after, sizeof after) != sizeof after) return 1;
        ++readable;
        outside += value <= before || value >= after;
    }
    printf("%ld %ld\n", outside, readable);
    return 0;
}
