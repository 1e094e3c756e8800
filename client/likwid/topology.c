/* The CPU, its topology, NUMA nodes and affinity domains. They are kept for good, so that no pointer of the
 * program's ever dangles, and read again only when the number of CPUs has changed. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/likwid/helper.h"
#include "likwid.h"

static CpuInfo cpu_info;
static CpuTopology topology;
static NumaTopology numa;
static AffinityDomains affinity;
static long cpus_when_read;
static bool lacks_memory;

static uint32_t take(void) {
    const double number = hwl_take_number();
    return number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

/* Where memory is short, the list is left empty. */
static void *array_of(uint32_t *count, size_t size) {
    void *array = calloc((size_t)*count + 1, size);
    lacks_memory |= array == NULL;
    if (array == NULL) *count = 0;
    return array;
}

static uint32_t *take_list(uint32_t *count) {
    *count = take();
    uint32_t *list = array_of(count, sizeof *list);
    for (uint32_t i = 0; i < *count; ++i) list[i] = take();
    return list;
}

static void take_cpu_info(void) {
    cpu_info.family = take();
    cpu_info.model = take();
    cpu_info.stepping = take();
    cpu_info.vendor = take();
    cpu_info.part = take();
    cpu_info.clock = (uint64_t)hwl_take_number();
    cpu_info.turbo = hwl_take_int();
    cpu_info.osname = (char *)hwl_take_text();
    cpu_info.name = (char *)hwl_take_text();
    cpu_info.short_name = (char *)hwl_take_text();
    cpu_info.features = (char *)hwl_take_text();
    cpu_info.isIntel = hwl_take_int();
    snprintf(cpu_info.architecture, sizeof cpu_info.architecture, "%s", hwl_take_text());
    cpu_info.supportUncore = hwl_take_int();
    cpu_info.featureFlags = (uint64_t)hwl_take_number();
    cpu_info.perf_version = take();
    cpu_info.perf_num_ctr = take();
    cpu_info.perf_width_ctr = take();
    cpu_info.perf_num_fixed_ctr = take();
}

#if HWTALLY_LIKWID_LAYOUT >= 2
#define TAKE_OF_DIES(field) ((field) = take())
#else
#define TAKE_OF_DIES(field) take()
#endif

static void take_threads_and_caches(void) {
    topology.numHWThreads = take();
    topology.activeHWThreads = take();
    topology.numSockets = take();
    TAKE_OF_DIES(topology.numDies);
    topology.numCoresPerSocket = take();
    topology.numThreadsPerCore = take();
    topology.numCacheLevels = take();
    topology.threadPool = array_of(&topology.numHWThreads, sizeof(HWThread));
    for (uint32_t i = 0; i < topology.numHWThreads; ++i) {
        HWThread *thread = &topology.threadPool[i];
        thread->threadId = take();
        thread->coreId = take();
        thread->packageId = take();
        thread->apicId = take();
        TAKE_OF_DIES(thread->dieId);
        thread->inCpuSet = take();
    }
    topology.cacheLevels = array_of(&topology.numCacheLevels, sizeof(CacheLevel));
    for (uint32_t i = 0; i < topology.numCacheLevels; ++i) {
        CacheLevel *cache = &topology.cacheLevels[i];
        cache->level = take();
        cache->type = take() != 0 ? UNIFIEDCACHE : DATACACHE;
        cache->associativity = take();
        cache->sets = take();
        cache->lineSize = take();
        cache->size = take();
        cache->threads = take();
        cache->inclusive = take();
    }
}

static void take_numa_nodes(void) {
    numa.numberOfNodes = take();
    numa.nodes = array_of(&numa.numberOfNodes, sizeof(NumaNode));
    for (uint32_t i = 0; i < numa.numberOfNodes; ++i) {
        NumaNode *node = &numa.nodes[i];
        node->id = take();
        node->totalMemory = (uint64_t)hwl_take_number();
        node->processors = take_list(&node->numberOfProcessors);
        node->distances = take_list(&node->numberOfDistances);
    }
}

static void set_tag(AffinityDomain *domain, const char *name) {
#if HWTALLY_LIKWID_LAYOUT >= 4
    domain->tag = (char *)name;
#else
    domain->tag = array_of(&(uint32_t){1}, sizeof *domain->tag);
    /* A negative room marks a bstring as constant. */
    if (domain->tag != NULL) *domain->tag = (struct tagbstring){-1, (int)strlen(name), (unsigned char *)name};
#endif
}

static void take_domains(void) {
    affinity = (AffinityDomains){.numberOfAffinityDomains = take()};
    affinity.domains = array_of(&affinity.numberOfAffinityDomains, sizeof(AffinityDomain));
    for (uint32_t i = 0; i < affinity.numberOfAffinityDomains; ++i) {
        AffinityDomain *domain = &affinity.domains[i];
        const char *name = hwl_take_text();
        set_tag(domain, name);
        domain->numberOfCores = take();
        domain->processorList = (int *)take_list(&domain->numberOfProcessors);
        affinity.numberOfSocketDomains += *name == 'S';
        affinity.numberOfNumaDomains += *name == 'M';
        affinity.numberOfCacheDomains += *name == 'C';
    }
    if (topology.numSockets > 0)
        affinity.numberOfProcessorsPerSocket = topology.numHWThreads / topology.numSockets;
    if (topology.numCacheLevels == 0 || topology.numThreadsPerCore == 0) return;
    affinity.numberOfProcessorsPerCache = topology.cacheLevels[topology.numCacheLevels - 1].threads;
    affinity.numberOfCoresPerCache = affinity.numberOfProcessorsPerCache / topology.numThreadsPerCore;
}

int topology_init(void) {
    LOCKED;
    const long cpus = sysconf(_SC_NPROCESSORS_ONLN);
    if (cpus == cpus_when_read) return 0;
    hwl_request("cpu");
    if (hwl_ask() != 0) return EXIT_FAILURE;
    hwl_keep_reply();
    take_cpu_info();
    hwl_request("topology");
    if (hwl_ask() != 0) return EXIT_FAILURE;
    hwl_keep_reply();
    lacks_memory = false;
    take_threads_and_caches();
    take_numa_nodes();
    take_domains();
    if (lacks_memory) return EXIT_FAILURE;
    cpus_when_read = cpus;
    return 0;
}

static void read_if_needed(void) {
    LOCKED;
    if (cpus_when_read == 0) topology_init();
}

CpuTopology_t get_cpuTopology(void) {
    read_if_needed();
    return &topology;
}

CpuInfo_t get_cpuInfo(void) {
    read_if_needed();
    return &cpu_info;
}

static uint64_t free_kilobytes(uint32_t node) {
    char path[64], line[128];
    snprintf(path, sizeof path, "/sys/devices/system/node/node%u/meminfo", node);
    FILE *file = fopen(path, "re");
    if (file == NULL) file = fopen("/proc/meminfo", "re"); /* a kernel without NUMA */
    const char *field = NULL;
    while (file != NULL && field == NULL && fgets(line, sizeof line, file) != NULL)
        field = strstr(line, "MemFree:");
    if (file != NULL) fclose(file);
    return field != NULL ? strtoull(field + strlen("MemFree:"), NULL, 10) : 0;
}

int numa_init(void) {
    LOCKED;
    if (topology_init() != 0) return -EIO;
    for (uint32_t i = 0; i < numa.numberOfNodes; ++i)
        numa.nodes[i].freeMemory = free_kilobytes(numa.nodes[i].id);
    return 0;
}

NumaTopology_t get_numaTopology(void) {
    numa_init();
    return &numa;
}

int likwid_getNumberOfNodes(void) {
    read_if_needed();
    return (int)numa.numberOfNodes;
}

int affinity_init(void) {
    return topology_init() == 0 ? 0 : -EIO;
}

AffinityDomains_t get_affinityDomains(void) {
    read_if_needed();
    return &affinity;
}

void topology_finalize(void) {}

void numa_finalize(void) {}

void affinity_finalize(void) {}

void print_supportedCPUs(void) {
    printf("This is hwtally's liblikwid, on: %s\n'hwtally doctor' tells what can be counted here.\n",
           get_cpuInfo()->name != NULL ? cpu_info.name : "an unknown CPU");
}

int cpustr_to_cpulist(const char *expression, int *cpus, int room) {
    LOCKED;
    if (expression == NULL || cpus == NULL) return -EINVAL;
    hwl_request("cpus");
    hwl_put_text(expression);
    const int status = hwl_ask();
    if (status != 0) return status;
    int count = 0;
    for (const int all = hwl_take_int(); count < all && count < room; ++count) cpus[count] = hwl_take_int();
    return count;
}

/* Such as "0,1" or "S0,S1". */
static int read_domain_list(const char *text, char letter, uint32_t domains, int *list, int room) {
    int count = 0;
    for (const char *next = text; next != NULL && list != NULL && count < room;) {
        char *end = NULL;
        next += *next == letter;
        const long number = strtol(next, &end, 10);
        if (end == next || number < 0 || number >= domains || (*end != ',' && *end != '\0'))
            return hwl_fail(-EINVAL, "see 'likwid-pin -p'", "'%s' is no list of the domains %c", text,
                            letter);
        list[count++] = (int)number;
        next = *end == ',' ? end + 1 : NULL;
    }
    return count;
}

int nodestr_to_nodelist(const char *text, int *nodes, int room) {
    return read_domain_list(text, 'M', get_affinityDomains()->numberOfNumaDomains, nodes, room);
}

int sockstr_to_socklist(const char *text, int *sockets, int room) {
    return read_domain_list(text, 'S', get_affinityDomains()->numberOfSocketDomains, sockets, room);
}
