/* A machine as plain records, made from what hwloc finds. */
#pragma once

#include "common/topology/problem.h"
#include "hwtally/topology_records.h"

struct hwtally_topology {
    hwtally_machine machine;
    hwtally_cpu *cpus; /* machine.threads of them, in compact order */
    hwtally_numa_node *numa_nodes;
    hwtally_cpu_kind *kinds;
    size_t kind_count;
    hwtally_cache *caches;
    size_t cache_count;
    hwtally_domain *domains;
    size_t domain_count;
    const hwtally_cpu **cpu_by_number; /* NULL in the gaps */
    size_t cpu_number_end;
    struct allocation *allocations;
};

struct topology_request {
    const char *source;  /* an XML file or a synthetic description; NULL for this machine */
    const char *allowed; /* a list that replaces the allowed CPUs, or NULL */
    bool find_gpus;
    bool visit_cpus; /* may move the calling thread for a moment, to ask each CPU about its caches */
};

int topology_load(const struct topology_request *request, struct hwtally_topology **topology,
                  struct problem *problem);
void topology_free(struct hwtally_topology *topology);

/* NULL unless that CPU is online. */
const hwtally_cpu *topology_find_cpu(const struct hwtally_topology *topology, int number);
