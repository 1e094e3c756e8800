#include "hwtally/topology.h"

#include <errno.h>
#include <stdlib.h>

#include "client/lib/fail.h"
#include "common/topology/expression.h"
#include "common/topology/topology.h"

static int pass_on(int status, const struct problem *problem) {
    return status < 0 ? fail(status, problem->remedy, "%s", problem->cause) : 0;
}

int hwtally_topology_load(const hwtally_topology_options *options, hwtally_topology **topology) {
    if (topology == NULL) return fail_null_argument(__func__);
    *topology = NULL;
    struct topology_request request = {0};
    if (options != NULL) {
        hwtally_topology_options known;
        if (copy_options(__func__, options, SIZE_THROUGH(hwtally_topology_options, flags), &known,
                         sizeof known) != 0 ||
            check_flags(__func__, known.flags, HWTALLY_TOPOLOGY_GPUS | HWTALLY_TOPOLOGY_VISIT_CPUS) != 0)
            return -EINVAL;
        request = (struct topology_request){known.source, known.allowed,
                                            .find_gpus = known.flags & HWTALLY_TOPOLOGY_GPUS,
                                            .visit_cpus = known.flags & HWTALLY_TOPOLOGY_VISIT_CPUS};
    }
    struct problem problem;
    return pass_on(topology_load(&request, topology, &problem), &problem);
}

void hwtally_topology_free(hwtally_topology *topology) {
    topology_free(topology);
}

const hwtally_machine *hwtally_topology_machine(const hwtally_topology *topology) {
    return topology != NULL ? &topology->machine : NULL;
}

const hwtally_cpu *hwtally_topology_cpu(const hwtally_topology *topology, size_t index) {
    return topology != NULL && index < topology->machine.threads ? &topology->cpus[index] : NULL;
}

const hwtally_cpu_kind *hwtally_topology_cpu_kind(const hwtally_topology *topology, size_t index) {
    return topology != NULL && index < topology->kind_count ? &topology->kinds[index] : NULL;
}

const hwtally_cache *hwtally_topology_cache(const hwtally_topology *topology, size_t index) {
    return topology != NULL && index < topology->cache_count ? &topology->caches[index] : NULL;
}

const hwtally_numa_node *hwtally_topology_numa_node(const hwtally_topology *topology, size_t index) {
    return topology != NULL && index < topology->machine.numa_nodes ? &topology->numa_nodes[index] : NULL;
}

const hwtally_domain *hwtally_topology_domain(const hwtally_topology *topology, size_t index) {
    return topology != NULL && index < topology->domain_count ? &topology->domains[index] : NULL;
}

const hwtally_cpu *hwtally_topology_find_cpu(const hwtally_topology *topology, int number) {
    return topology != NULL ? topology_find_cpu(topology, number) : NULL;
}

int hwtally_cpu_list_parse(const hwtally_topology *topology, const char *expression, hwtally_cpu_list *list) {
    if (expression == NULL || list == NULL) return fail_null_argument(__func__);
    struct cpu_vector cpus = {0};
    struct problem problem;
    const int status = expression_evaluate(topology, expression, &cpus, &problem);
    *list = cpu_vector_list(&cpus);
    if (status < 0) hwtally_cpu_list_free(list);
    return pass_on(status, &problem);
}

void hwtally_cpu_list_free(hwtally_cpu_list *list) {
    if (list == NULL) return;
    free((void *)list->cpus);
    *list = (hwtally_cpu_list){NULL, 0};
}
