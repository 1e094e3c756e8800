/* The orders in which an expression can take the allowed CPUs of domains. Each call appends to a vector, and
 * returns 0 or the error of cpu_vector_add(). */
#pragma once

#include "common/topology/cpu_list.h"
#include "common/topology/topology.h"

/* Consecutive domains of one letter. */
struct domain_range {
    const hwtally_domain *first;
    size_t count;
};

/* One thread of each core, then the next of each, and so on. */
int take_cores_first(const struct hwtally_topology *topology, const hwtally_domain *domain,
                     struct cpu_vector *taken);

/* Takes count CPUs, which the domains must have. */
typedef int distribution(const struct hwtally_topology *topology, struct domain_range domains, size_t count,
                         struct cpu_vector *taken);
/* Round robin over the domains, each cores-first. */
distribution take_scattered;
/* An even share from each domain in turn, compact. What one domain lacks, the others give. */
distribution take_balanced;
/* The same shares, each spread over as many cores as there are; siblings stay adjacent. */
distribution take_core_balanced;
