/* Counters that the daemon has opened on this thread and handed over. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "client/marker/side_client.h"
#include "client/marker/source.h"

static size_t page_size(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

void hwm_close_counters(struct source *source, bool is_forked_child) {
    for (size_t i = 0; i < source->counter_count && !is_forked_child; ++i) {
        if (source->counters[i].page != NULL) munmap((void *)source->counters[i].page, page_size());
    }
    for (size_t i = 0; i < source->kernel_group_count; ++i) {
        /* The program may have closed it, and opened a file of its own in its place. */
        uint64_t id = 0;
        if (ioctl(source->kernel_groups[i].descriptor, PERF_EVENT_IOC_ID, &id) == 0)
            close(source->kernel_groups[i].descriptor);
    }
    free(source->counters);
    free(source->kernel_groups);
    free(source->buffer);
    source->counters = NULL;
    source->kernel_groups = NULL;
    source->buffer = NULL;
    source->counter_count = source->kernel_group_count = 0;
}

/* A mapped counter stays open without its descriptor, so only the leaders' are kept. */
static bool take_over(struct source *source, const struct side_answer *answer) {
    const struct side_reply *reply = &answer->reply;
    const bool is_held = (reply->flags & SIDE_HELD) != 0;
    source->counters = calloc(reply->count + 1, sizeof *source->counters);
    source->kernel_groups = calloc(reply->count + 1, sizeof *source->kernel_groups);
    source->buffer = calloc(reply->count + READ_HEAD, sizeof *source->buffer);
    bool is_whole = source->counters != NULL && source->kernel_groups != NULL && source->buffer != NULL &&
                    (reply->count == 0 || reply->items.counters[0].is_leader);
    size_t next = 0;
    for (uint32_t i = 0; i < reply->count && is_whole; ++i) {
        const struct side_counter *lent = &reply->items.counters[i];
        struct counter *counter = &source->counters[source->counter_count++];
        const bool has_descriptor = lent->is_leader || !is_held;
        if (has_descriptor && next == answer->descriptor_count) return false;
        const int descriptor = has_descriptor ? answer->descriptors[next++] : -1;
        if (lent->is_leader)
            source->kernel_groups[source->kernel_group_count++] = (struct kernel_group){descriptor, 0, true};
        struct kernel_group *group = &source->kernel_groups[source->kernel_group_count - 1];
        ++group->count;
        if (!is_held && (lent->is_user_readable || !lent->is_leader)) {
            void *page = mmap(NULL, page_size(), PROT_READ, MAP_SHARED, descriptor, 0);
            is_whole = page != MAP_FAILED;
            if (is_whole) counter->page = page;
            if (!lent->is_leader) close(descriptor);
        }
        group->is_user_readable = group->is_user_readable && counter->page != NULL && lent->is_user_readable;
    }
    while (next < answer->descriptor_count) close(answer->descriptors[next++]);
    return is_whole;
}

void hwm_borrow_counters(struct source *source) {
    const struct side_answer *answer =
        hwm_ask_daemon(SIDE_LEND, (uint32_t)source->tid, source->group, source->flags);
    const struct side_reply *reply = &answer->reply;
    hwm_explain(source, reply->cause);
    if (reply->has_failed) return;
    source->flags |= reply->flags & SIDE_HELD;
    if (!take_over(source, answer)) {
        hwm_close_counters(source, false);
        hwm_explain(source, "the program had no memory left for the counters");
        if ((source->flags & SIDE_HELD) != 0) return;
        /* A user may map only so many pages (kernel.perf_event_mlock_kb, ulimit -l). */
        source->flags |= SIDE_HELD;
        hwm_borrow_counters(source);
        return;
    }
    source->kind = SOURCE_KERNEL;
    for (uint32_t i = 0; i < reply->count; ++i)
        source->counters[i].slot = hwm_slot_for(source, reply->items.counters[i].event);
    source->one_read_suffices = source->kernel_group_count == 1 && !source->kernel_groups->is_user_readable &&
                                source->slot_count == source->counter_count &&
                                (reply->flags & SIDE_HAS_SHARING) == 0;
    if (reply->cpu_time_event < hwm_group(source->group)->event_count && source->slot_count > 0) {
        marker_slot_numbers(source->track, hwm_header->shape)[reply->cpu_time_event] = MARKER_SLOT_CPU_TIME;
    }
    if ((reply->flags & SIDE_HAS_SHARING) != 0) hwm_open_shared(source);
}

static bool look_at_pages(struct counter *counters, size_t count) {
    for (size_t i = 0; i < count; ++i) {
        if (!look_at_page(&counters[i])) return false;
    }
    return true;
}

static bool read_registers(const struct counter *counters, size_t count, struct counter_times *times,
                           uint64_t *values) {
    if (!read_page_times(counters, times)) return false;
    for (size_t i = 0; i < count; ++i) {
        if (!read_counter(&counters[i], &values[i])) return false;
    }
    return true;
}

/* The values go to the buffer, after its head. */
static bool read_kernel_group(struct source *source, const struct kernel_group *group,
                              struct counter *counters, struct counter_times *times) {
    uint64_t *buffer = source->buffer;
    for (int attempt = 0; attempt < 3; ++attempt) {
        source->registers_suffice = group->is_user_readable && look_at_pages(counters, group->count);
        if (!source->registers_suffice || !counters->page->cap_user_time) break;
        if (read_registers(counters, group->count, times, buffer + READ_HEAD)) return true;
    }
    const int saved_errno = errno;
    const size_t size = (READ_HEAD + group->count) * sizeof *buffer;
    const bool is_whole = read(group->descriptor, buffer, size) == (ssize_t)size && buffer[0] == group->count;
    errno = saved_errno;
    *times = (struct counter_times){buffer[1], buffer[2]};
    return is_whole;
}

/* Slots are numbered as they first appear. One that appears again is the same event on another kind of core:
 * the time there was not missed. */
const char *hwm_read_counters(struct source *source, struct marker_slot *slots) {
    struct marker_slot sums[source->slot_count + 1];
    uint32_t seen = 0;
    struct counter *counter = source->counters;
    for (size_t k = 0; k < source->kernel_group_count; ++k) {
        const struct kernel_group *group = &source->kernel_groups[k];
        struct counter_times times;
        if (!read_kernel_group(source, group, counter, &times)) {
            return "the counters were closed: the daemon that held them has gone, or the program closed "
                   "their descriptor";
        }
        for (size_t i = 0; i < group->count; ++i, ++counter) {
            if (counter->slot == seen) sums[seen++] = (struct marker_slot){.missed_ns = times.enabled_ns};
            if (counter->slot >= seen) continue;
            struct marker_slot *sum = &sums[counter->slot];
            sum->raw += source->buffer[READ_HEAD + i];
            sum->running_ns += times.running_ns;
            sum->missed_ns -= sum->missed_ns < times.running_ns ? sum->missed_ns : times.running_ns;
        }
    }
    for (uint32_t i = 0; i < seen; ++i) {
        if (sums[i].missed_ns < slots[i].missed_ns) sums[i].missed_ns = slots[i].missed_ns;
        slots[i] = sums[i];
    }
    source->registers_suffice =
        source->registers_suffice && source->kernel_group_count == 1 && seen == source->counter_count;
    return NULL;
}
