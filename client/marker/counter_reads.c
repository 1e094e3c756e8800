/* Reading the counters that a thread has been lent, without a system call where that can be done. */
#include <errno.h>
#include <unistd.h>

#include "client/marker/source.h"

/* Intel's smallest cores have six general counters and three fixed ones. */
static bool is_on_every_kind(uint32_t selector) {
    enum { GENERAL = 6, FIXED = 3, FIRST_FIXED = 1 << 30 };
    return selector < GENERAL || selector - FIRST_FIXED < FIXED;
}

static bool look_at_pages(const struct kernel_group *group, struct counter *counters) {
    for (size_t i = 0; i < group->count; ++i) {
        if (!look_at_page(&counters[i]) || (group->kind >= 0 && !is_on_every_kind(counters[i].selector)))
            return false;
    }
    return true;
}

static void set_times(struct kernel_group *group, struct counter_times now) {
    /* The page's clock and the kernel's differ by nanoseconds. */
    if (now.enabled_ns < group->times.enabled_ns) now.enabled_ns = group->times.enabled_ns;
    if (now.running_ns < group->times.running_ns) now.running_ns = group->times.running_ns;
    group->added = (struct counter_times){now.enabled_ns - group->times.enabled_ns,
                                          now.running_ns - group->times.running_ns};
    group->times = now;
}

static bool read_registers(struct kernel_group *group, const struct counter *counters) {
    struct counter_times now;
    if (!read_page_times(counters, &now)) return false;
    for (size_t i = 0; i < group->count; ++i) {
        if (!read_counter(&counters[i], &group->values[i])) return false;
    }
    set_times(group, now);
    return true;
}

static bool read_in_user_space(struct source *source, struct kernel_group *group, struct counter *counters) {
    for (int attempt = 0; attempt < 3; ++attempt) {
        source->registers_suffice = group->is_user_readable && look_at_pages(group, counters);
        if (!source->registers_suffice || !counters->page->cap_user_time) break;
        if (read_registers(group, counters)) return true;
    }
    return false;
}

static bool read_in_kernel(struct source *source, struct kernel_group *group, const struct counter *leader) {
    if (group->is_user_readable || source->is_watched) {
        group->parked_sequence = leader->page->lock;
        group->parked_head = source->alarm.head;
        keep_order();
        group->is_parked = group->is_user_readable ? leader->page->cap_user_rdpmc && leader->page->index == 0
                                                   : is_silent(&source->alarm);
    }
    uint64_t *buffer = source->buffer;
    const int saved_errno = errno;
    const size_t size = (READ_HEAD + group->count) * sizeof *buffer;
    const bool is_whole = read(group->descriptor, buffer, size) == (ssize_t)size && buffer[0] == group->count;
    errno = saved_errno;
    if (!is_whole) return false;
    set_times(group, (struct counter_times){buffer[1], buffer[2]});
    for (size_t i = 0; i < group->count; ++i) group->values[i] = buffer[READ_HEAD + i];
    return true;
}

static bool stands_still(const struct source *source, const struct kernel_group *group,
                         const struct counter *leader) {
    return group->is_parked && leader->page->lock == group->parked_sequence &&
           (group->is_user_readable ||
            (is_silent(&source->alarm) && source->alarm.head == group->parked_head));
}

/* Of a group that waits for its turn or its kind of core, or whose software events have not moved, only the
 * times have grown. They are known from one whose registers could be read. */
static bool read_kernel_groups(struct source *source) {
    struct kernel_group *const end = source->kernel_groups + source->kernel_group_count;
    const struct kernel_group *running = NULL;
    struct counter *counters = source->counters;
    for (struct kernel_group *group = source->kernel_groups; group != end; counters += (group++)->count) {
        group->is_fresh = read_in_user_space(source, group, counters);
        if (group->is_fresh) running = group;
    }
    counters = source->counters;
    for (struct kernel_group *group = source->kernel_groups; group != end; counters += (group++)->count) {
        if (group->is_fresh) continue;
        if (running != NULL && stands_still(source, group, counters)) {
            const uint64_t passed_ns = running->added.enabled_ns;
            const bool is_software = !group->is_user_readable;
            set_times(group, (struct counter_times){group->times.enabled_ns + passed_ns,
                                                    group->times.running_ns + (is_software ? passed_ns : 0)});
            source->alarm.spared_reads += is_software;
        } else if (!read_in_kernel(source, group, counters)) {
            return false;
        }
    }
    return true;
}

static void set_slots(const struct kernel_group *group, const struct counter *counters,
                      struct marker_slot *slots) {
    const struct counter_times times = group->times;
    const uint64_t missed_ns = times.enabled_ns > times.running_ns ? times.enabled_ns - times.running_ns : 0;
    for (size_t i = 0; i < group->count; ++i) {
        if (counters[i].slot == MARKER_SLOT_NONE) continue;
        struct marker_slot *slot = &slots[counters[i].slot];
        *slot = (struct marker_slot){group->values[i], times.running_ns,
                                     missed_ns > slot->missed_ns ? missed_ns : slot->missed_ns};
    }
}

const char *hwm_read_counters(struct source *source, struct marker_slot *slots) {
    if (!read_kernel_groups(source)) {
        return "the counters were closed: the daemon that held them has gone, or the program closed their "
               "descriptor";
    }
    const struct counter *counters = source->counters;
    for (size_t k = 0; k < source->kernel_group_count; counters += source->kernel_groups[k++].count) {
        if (source->kernel_groups[k].kind < 0) set_slots(&source->kernel_groups[k], counters, slots);
    }
    if (source->slot_kinds != NULL) hwm_add_by_kinds(source, slots);
    source->registers_suffice = source->registers_suffice && source->kernel_group_count == 1 &&
                                source->slot_kinds == NULL &&
                                source->slot_count - source->shared_count == source->counter_count;
    return NULL;
}
