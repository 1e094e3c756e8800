#include <stdlib.h>
#include <string.h>

#include "common/topology/survey.h"

static bool is_ordinary(hwloc_obj_t numa_node) {
    return numa_node->subtype == NULL || strcmp(numa_node->subtype, "DRAM") == 0;
}

/* hwloc also gives the CPUs nearby to NUMA nodes that have none: those of GPUs, HBM or CXL memory. Linux
 * numbers such nodes after the ones with CPUs. */
static bool is_better_home(hwloc_obj_t numa_node, hwloc_obj_t other) {
    if (other == NULL) return true;
    if (is_ordinary(numa_node) != is_ordinary(other)) return is_ordinary(numa_node);
    const int wider = hwloc.bitmap_weight(numa_node->cpuset) - hwloc.bitmap_weight(other->cpuset);
    return wider != 0 ? wider < 0 : numa_node->os_index < other->os_index;
}

static int home_node(const struct survey *survey, const hwtally_cpu *cpu) {
    hwloc_obj_t home = NULL;
    for (hwloc_obj_t numa_node = first_object(survey, HWLOC_OBJ_NUMANODE); numa_node != NULL;
         numa_node = numa_node->next_cousin) {
        if (is_in_bitmap(cpu, numa_node->cpuset) && is_better_home(numa_node, home)) home = numa_node;
    }
    return home != NULL ? (int)home->os_index : -1;
}

static bool is_in_numa_node(const hwtally_cpu *cpu, const void *numa_node) {
    return cpu->numa_node == ((const hwtally_numa_node *)numa_node)->number;
}

static int by_number(const void *left, const void *right) {
    const int first = ((const hwtally_numa_node *)left)->number;
    const int second = ((const hwtally_numa_node *)right)->number;
    return (first > second) - (first < second);
}

static size_t numa_node_index(const struct hwtally_topology *topology, hwloc_obj_t object) {
    size_t index = 0;
    while (topology->numa_nodes[index].number != (int)object->os_index) ++index;
    return index;
}

static bool copy_distances(struct survey *survey, const struct hwloc_distances_s *matrix) {
    struct hwtally_topology *topology = survey->topology;
    const size_t count = topology->machine.numa_nodes;
    if (matrix->nbobjs != count) return true;
    for (size_t i = 0; i < count; ++i) {
        if (matrix->objs[i] == NULL || matrix->objs[i]->type != HWLOC_OBJ_NUMANODE) return true;
    }
    for (size_t from = 0; from < count; ++from) {
        uint64_t *row = survey_allocate(survey, count, sizeof *row);
        if (row == NULL) return false;
        for (size_t to = 0; to < count; ++to) {
            row[numa_node_index(topology, matrix->objs[to])] = matrix->values[from * count + to];
        }
        topology->numa_nodes[numa_node_index(topology, matrix->objs[from])].distances = row;
    }
    return true;
}

static bool add_distances(struct survey *survey) {
    static const uint64_t local = 10;
    /* hwloc keeps no matrix for one NUMA node. */
    if (survey->topology->machine.numa_nodes == 1) survey->topology->numa_nodes[0].distances = &local;
    struct hwloc_distances_s *matrix = NULL;
    unsigned found = 1;
    const int status = hwloc.distances_get_by_depth(survey->tree, HWLOC_TYPE_DEPTH_NUMANODE, &found, &matrix,
                                                    HWLOC_DISTANCES_KIND_MEANS_LATENCY, 0);
    if (status != 0 || found == 0) return true;
    const bool copied = copy_distances(survey, matrix);
    hwloc.distances_release(survey->tree, matrix);
    return copied;
}

bool survey_nodes(struct survey *survey) {
    struct hwtally_topology *topology = survey->topology;
    for (size_t i = 0; i < topology->machine.threads; ++i) {
        topology->cpus[i].numa_node = home_node(survey, &topology->cpus[i]);
    }
    topology->machine.numa_nodes = count_objects(survey, HWLOC_OBJ_NUMANODE);
    hwtally_numa_node *numa_node = topology->numa_nodes =
        survey_allocate(survey, topology->machine.numa_nodes, sizeof *numa_node);
    if (numa_node == NULL) return false;
    for (hwloc_obj_t object = first_object(survey, HWLOC_OBJ_NUMANODE); object != NULL;
         object = object->next_cousin, ++numa_node) {
        numa_node->number = (int)object->os_index;
        numa_node->allowed =
            hwloc.bitmap_isset(hwloc.topology_get_allowed_nodeset(survey->tree), object->os_index);
        numa_node->memory_bytes = object->attr->numanode.local_memory;
        if (!is_ordinary(object)) {
            numa_node->memory_type = survey_copy(survey, object->subtype);
            if (numa_node->memory_type == NULL) return false;
        }
        if (!survey_select(survey, is_in_numa_node, numa_node, &numa_node->cpus)) return false;
    }
    qsort(topology->numa_nodes, topology->machine.numa_nodes, sizeof *numa_node, by_number);
    return add_distances(survey);
}
