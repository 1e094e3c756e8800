#include "client/marker/watch.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "client/marker/source.h"

/* An alarm that is armed and goes off costs up to 20 reads, on Zen 5. It is paid for by the reads that it has
 * saved, and by a small tax on those that are made. So no pattern of faults makes markers much dearer than
 * reads. */
enum { TAX = 1, READ = 256, ARMING = 20 * READ, MOST_CREDIT = 16 * ARMING };

static size_t alarm_size(void) {
    return 2 * (size_t)sysconf(_SC_PAGESIZE);
}

/* The program may have closed the descriptor, and opened something of its own in its place. */
static bool has_descriptor(const struct fault_alarm *alarm) {
    uint64_t id = 0;
    return ioctl(alarm->descriptor, PERF_EVENT_IOC_ID, &id) == 0 && id == alarm->id;
}

/* Speed is not worth a descriptor that a later thread may need for its counts, or the program itself. */
static bool can_spare(int descriptor) {
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)descriptor < limit.rlim_cur / 3;
}

bool hwm_open_alarm(struct fault_alarm *alarm, int descriptor) {
    *alarm = (struct fault_alarm){.descriptor = descriptor, .credit = MOST_CREDIT};
    /* Mapped for reading alone, the ring overwrites itself and never fills. */
    void *page = can_spare(descriptor) && ioctl(descriptor, PERF_EVENT_IOC_ID, &alarm->id) == 0
                     ? mmap(NULL, alarm_size(), PROT_READ, MAP_SHARED | MAP_POPULATE, descriptor, 0)
                     : MAP_FAILED;
    if (page != MAP_FAILED) alarm->page = page;
    if (page == MAP_FAILED) close(descriptor);
    return page != MAP_FAILED;
}

void hwm_close_alarm(struct fault_alarm *alarm, bool is_forked_child) {
    if (alarm->page == NULL) return;
    if (!is_forked_child) munmap((void *)alarm->page, alarm_size());
    if (has_descriptor(alarm)) close(alarm->descriptor);
    alarm->page = NULL;
}

void hwm_arm_alarm(struct fault_alarm *alarm, uint64_t quiet_pairs) {
    alarm->credit += (2 * quiet_pairs + alarm->spared_reads) * READ + 2 * (uint64_t)TAX;
    alarm->spared_reads = 0;
    if (alarm->credit > MOST_CREDIT) alarm->credit = MOST_CREDIT;
    if (alarm->credit < ARMING || is_silent(alarm)) return;
    alarm->credit -= ARMING;
    alarm->head = alarm->page->data_head;
    const int saved_errno = errno;
    alarm->is_armed = has_descriptor(alarm) && ioctl(alarm->descriptor, PERF_EVENT_IOC_REFRESH, 1) == 0;
    errno = saved_errno;
}

void hwm_resume_watch(struct source *source, int cpu, struct marker_slot *slots) {
    struct counter *counters = source->counters;
    counters->sequence = counters->page->lock;
    keep_order();
    const uint32_t sequence = counters->sequence;
    bool suffice = true;
    for (size_t i = 0; i < source->register_count; ++i) suffice = suffice && look_at_page(&counters[i]);
    /* The thread may have been switched as the read returned; under a tracer it always is. The pages have
     * that switch, but not yet a migration that came with it. */
    for (size_t i = source->register_count; i < source->counter_count; ++i) {
        const uint64_t count = (uint64_t)counters[i].page->offset;
        if (count > slots[i].raw) slots[i].raw = count;
    }
    source->registers_suffice = suffice && counters->sequence == sequence && sched_getcpu() == cpu;
}
