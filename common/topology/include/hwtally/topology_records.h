/* The facts that a topology holds; <hwtally/topology.h> has the calls.
 *
 * A topology owns its records and all that they point to. Later releases may add fields at the end of any
 * record but hwtally_cpu_list, so never copy one or step from one to the next. CPUs and NUMA nodes have the
 * operating system's numbers, which may have gaps.
 */
#ifndef HWTALLY_TOPOLOGY_RECORDS_H
#define HWTALLY_TOPOLOGY_RECORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct hwtally_cpu_list {
    const int *cpus;
    size_t count;
} hwtally_cpu_list;

/* Counts are of all that is online, allowed or not. */
typedef struct hwtally_machine {
    const char *cpu_name;     /* NULL if unknown */
    double clock_mhz;         /* of the fastest kind of CPU; 0 if unknown */
    const char *clock_source; /* "base", "model name", "maximum" or "current"; NULL if unknown */
    size_t sockets;
    size_t dies;
    size_t cores;
    size_t threads;
    size_t numa_nodes;
    hwtally_cpu_list allowed;     /* ascending, as are the next two */
    hwtally_cpu_list not_allowed; /* online, but outside the cpuset or the affinity mask */
    hwtally_cpu_list offline;
} hwtally_machine;

/* An online hardware thread. Indices run over the whole machine from 0, and are those of the domains. */
typedef struct hwtally_cpu {
    int number;
    bool allowed;
    int thread;           /* index within the core */
    int core;             /* index */
    int die;              /* index: domain D */
    int socket;           /* index: domain S */
    int last_level_cache; /* index: domain C; -1 if no cache is known */
    int kind;             /* index: domain K */
    int numa_node;        /* the operating system's number; -1 if it has none */
    int core_id;          /* the operating system's; -1 if unknown */
    int socket_id;        /* the operating system's; -1 if unknown */
} hwtally_cpu;

/* CPUs of one design, such as the performance cores of a hybrid processor. The fastest kind comes first. */
typedef struct hwtally_cpu_kind {
    hwtally_cpu_list cpus;
    double base_mhz; /* 0 if unknown */
    double max_mhz;  /* 0 if unknown */
} hwtally_cpu_kind;

typedef enum hwtally_cache_type {
    HWTALLY_CACHE_DATA,
    HWTALLY_CACHE_INSTRUCTION,
    HWTALLY_CACHE_UNIFIED
} hwtally_cache_type;

/* All caches that are alike. A level has several records where cores differ. */
typedef struct hwtally_cache {
    int level;
    hwtally_cache_type type;
    uint64_t size_bytes; /* of one cache; 0 if unknown, as for the next three */
    uint64_t line_bytes;
    uint64_t associativity;
    uint64_t sets;
    int inclusive;                  /* 1, 0, or -1 if unknown */
    const hwtally_cpu_list *groups; /* for each cache, the CPUs that share it */
    size_t group_count;
} hwtally_cache;

/* NUMA nodes come by ascending number. The one at index i is domain Mi. */
typedef struct hwtally_numa_node {
    int number;
    bool allowed;              /* whether the cpuset lets memory be taken from it */
    const char *memory_type;   /* such as "GPUMemory"; NULL for ordinary memory */
    uint64_t memory_bytes;     /* 0 if there is none, or the size is unknown */
    hwtally_cpu_list cpus;     /* empty if it has memory alone */
    const uint64_t *distances; /* to each by index, 10 being local; NULL if unknown */
} hwtally_numa_node;

/* What a CPU expression can name. Both lists are in compact order: core by core, siblings adjacent. */
typedef struct hwtally_domain {
    const char *name;         /* "N", or S, D, C, M, K or G and an index */
    hwtally_cpu_list allowed; /* may be empty */
    hwtally_cpu_list online;
} hwtally_domain;

#endif
