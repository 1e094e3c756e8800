/* The machine's CPUs, caches and memory; CPU expressions; pinning a thread. None of it needs the daemon.
 *
 * Failures are reported as <hwtally/error.h> says. A loaded topology never changes, so threads may share it.
 */
#ifndef HWTALLY_TOPOLOGY_H
#define HWTALLY_TOPOLOGY_H

#include "hwtally/error.h"
#include "hwtally/topology_records.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hwtally_topology hwtally_topology;

/* Also find the domains G0, G1 and so on, which takes a look at every PCI device. */
#define HWTALLY_TOPOLOGY_GPUS 1U
/* Run the calling thread for a moment on each CPU of its cpuset, and then restore its affinity. On x86, that
 * tells which caches are inclusive. */
#define HWTALLY_TOPOLOGY_VISIT_CPUS 2U

/* Later releases may add fields at the end. Zero is the default of each. */
typedef struct hwtally_topology_options {
    size_t size;         /* sizeof(hwtally_topology_options) */
    const char *source;  /* another machine: a file of hwloc's XML, or a synthetic description */
    const char *allowed; /* a list like "0-3,8" that replaces the allowed CPUs */
    uint64_t flags;      /* HWTALLY_TOPOLOGY_... */
} hwtally_topology_options;

/* options may be NULL. On this machine, the allowed CPUs are the main thread's affinity at this moment. */
HWTALLY_API int hwtally_topology_load(const hwtally_topology_options *options, hwtally_topology **topology);
HWTALLY_API void hwtally_topology_free(hwtally_topology *topology);

HWTALLY_API const hwtally_machine *hwtally_topology_machine(const hwtally_topology *topology);
/* These return NULL past the last record. CPUs come in compact order. */
HWTALLY_API const hwtally_cpu *hwtally_topology_cpu(const hwtally_topology *topology, size_t index);
HWTALLY_API const hwtally_cpu_kind *hwtally_topology_cpu_kind(const hwtally_topology *topology, size_t index);
HWTALLY_API const hwtally_cache *hwtally_topology_cache(const hwtally_topology *topology, size_t index);
HWTALLY_API const hwtally_numa_node *hwtally_topology_numa_node(const hwtally_topology *topology,
                                                                size_t index);
HWTALLY_API const hwtally_domain *hwtally_topology_domain(const hwtally_topology *topology, size_t index);
/* The CPU with that number; NULL unless it is online. */
HWTALLY_API const hwtally_cpu *hwtally_topology_find_cpu(const hwtally_topology *topology, int number);

/* Turns an expression like "S0:0-3@S1:0-3" into one allowed CPU or more, in its order. A NULL topology means
 * this machine. -EINVAL: malformed. -ENOENT: no such CPU or domain. -EACCES: it needs CPUs that are not
 * allowed. */
HWTALLY_API int hwtally_cpu_list_parse(const hwtally_topology *topology, const char *expression,
                                       hwtally_cpu_list *list);
/* For the lists that hwtally_cpu_list_parse() and hwtally_thread_affinity() fill. */
HWTALLY_API void hwtally_cpu_list_free(hwtally_cpu_list *list);

/* Lets the calling thread run on that CPU alone, or on exactly those CPUs. -EINVAL if one is offline or
 * outside the cpuset; the affinity is then as before. */
HWTALLY_API int hwtally_pin_thread(int cpu);
HWTALLY_API int hwtally_pin_thread_to(hwtally_cpu_list list);
/* The number of the CPU that the calling thread is running on, or a negative errno value. */
HWTALLY_API int hwtally_current_cpu(void);
/* The CPUs that a thread may run on, ascending. thread_id is as from gettid(), or 0 for the caller. */
HWTALLY_API int hwtally_thread_affinity(int thread_id, hwtally_cpu_list *list);

#ifdef __cplusplus
}
#endif

#endif
