#include <errno.h>
#include <sched.h>
#include <stdlib.h>

#include "client/lib/fail.h"
#include "common/topology/cpu_list.h"
#include "common/topology/problem.h"
#include "hwtally/topology.h"

int hwtally_thread_affinity(int thread_id, hwtally_cpu_list *list) {
    if (list == NULL) return fail_null_argument(__func__);
    struct cpu_vector cpus = {0};
    const int status = cpu_vector_add_affinity(&cpus, thread_id);
    *list = cpu_vector_list(&cpus);
    if (status == 0) return 0;
    hwtally_cpu_list_free(list);
    errno = -status;
    return fail(status == -ESRCH ? -ENOENT : status, "name a thread that is running, or 0 for the caller",
                "can't read the affinity of thread %d: %m", thread_id);
}

/* The kernel silently drops the CPUs that it does not grant. */
static int set_whole_affinity(hwtally_cpu_list list) {
    struct cpu_vector granted = {0};
    int status = cpu_list_set_affinity(list);
    if (status == 0) status = cpu_vector_add_affinity(&granted, 0);
    for (size_t i = 0; status == 0 && i < list.count; ++i) {
        if (!cpu_list_has(cpu_vector_list(&granted), list.cpus[i])) status = -EINVAL;
    }
    free(granted.cpus);
    return status;
}

int hwtally_pin_thread_to(hwtally_cpu_list list) {
    if (list.cpus == NULL) return fail_null_argument(__func__);
    hwtally_cpu_list before;
    int status = hwtally_thread_affinity(0, &before);
    if (status < 0) return status;
    status = set_whole_affinity(list);
    if (status < 0) {
        cpu_list_set_affinity(before);
        errno = -status;
        fail(status, "choose CPUs that 'hwtally topology' shows as allowed", "can't pin to CPU %s: %s",
             phrase_of_cpus(list).text,
             status == -EINVAL ? "offline, outside the cpuset, or no such CPU" : phrase_of("%m").text);
    }
    hwtally_cpu_list_free(&before);
    return status;
}

int hwtally_pin_thread(int cpu) {
    return hwtally_pin_thread_to((hwtally_cpu_list){&cpu, 1});
}

int hwtally_current_cpu(void) {
    const int cpu = sched_getcpu();
    return cpu >= 0 ? cpu : fail(-errno, "allow the system call getcpu", "can't tell the current CPU: %m");
}
