// consumer machine | counts CPU | markers GROUPS | file GROUP: uses the library of LIKWID, and prints what it
// gives.
#include <likwid.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>

#include "../known_work.h"

#define SHOW(expression) printf("%s %.17g\n", #expression, (double)(expression))

// A bstring before LIKWID 5.4.
static const char *text_of(const AffinityDomain *domain) {
    struct string {
        int room, length;
        const char *text;
    };
    return _Generic(domain->tag, char *: (const char *)domain->tag,
                    default: ((const struct string *)domain->tag)->text);
}

static void show_machine(void) {
    topology_init();
    numa_init();
    affinity_init();
    const CpuInfo *cpu = get_cpuInfo();
    const CpuTopology *machine = get_cpuTopology();
    printf("cpu %u %u %u %d %s\n", cpu->family, cpu->model, cpu->stepping, cpu->isIntel, cpu->architecture);
    printf("counts %u %u %u %u %u\n", machine->numHWThreads, machine->activeHWThreads, machine->numSockets,
           machine->numCoresPerSocket, machine->numThreadsPerCore);
    for (const HWThread *t = machine->threadPool; t < machine->threadPool + machine->numHWThreads; ++t)
        printf("thread %u %u %u %u\n", t->apicId, t->threadId, t->packageId, t->inCpuSet);
    for (const CacheLevel *c = machine->cacheLevels; c < machine->cacheLevels + machine->numCacheLevels; ++c)
        printf("cache %u %d %u %u\n", c->level, (int)c->type, c->size, c->lineSize);
    const NumaTopology *numa = get_numaTopology();
    for (const NumaNode *n = numa->nodes; n < numa->nodes + numa->numberOfNodes; ++n)
        printf("node %u %lu %u %u\n", n->id, (unsigned long)n->totalMemory, n->numberOfProcessors,
               n->distances[0]);
    const AffinityDomains *all = get_affinityDomains();
    printf("domains %u %u %u\n", all->numberOfSocketDomains, all->numberOfNumaDomains,
           all->numberOfCacheDomains);
    for (const AffinityDomain *d = all->domains; d < all->domains + all->numberOfAffinityDomains; ++d)
        printf("domain %s %u %u %d\n", text_of(d), d->numberOfProcessors, d->numberOfCores,
               d->processorList[0]);
}

static void show_counts(int cpu) {
    likwid_pinThread(cpu);
    SHOW(perfmon_init(1, &cpu));
    const int faults = perfmon_addEventSet("minor-faults,page-faults"), software = perfmon_addEventSet("SW");
    SHOW(perfmon_getResult(faults, 1, 0) >= 0);
    SHOW(perfmon_setupCounters(faults) | perfmon_startCounters());
    touch_pages(10000);
    perfmon_readCounters();
    touch_pages(20000);
    perfmon_readCountersCpu(cpu);
    printf("last %f\nboth %f\n", perfmon_getLastResult(faults, 1, 0), perfmon_getResult(faults, 1, 0));
    if (fork() == 0) {
        perfmon_finalize();
        _exit(0);
    }
    wait(NULL);
    SHOW(perfmon_switchActiveGroup(software));
    TimerData timer;
    timer_start(&timer);
    const long began = microseconds_on(CLOCK_MONOTONIC);
    touch_pages(15000);
    timer_stop(&timer);
    printf("timed %ld\n", microseconds_on(CLOCK_MONOTONIC) - began);
    SHOW(perfmon_switchActiveGroup(faults));
    touch_pages(40000);
    SHOW(perfmon_stopCounters());
    printf("timer %f\nall %f\n", timer_print(&timer) * 1e6, perfmon_getResult(faults, 1, 0));
    for (int m = 0; m < perfmon_getNumberOfMetrics(software); ++m) {
        if (strcmp(perfmon_getMetricName(software, m), "Page fault rate [1/s]") == 0)
            printf("between %f\n", perfmon_getMetric(software, m, 0) * perfmon_getTimeOfGroup(software));
    }
    SHOW(perfmon_getResult(faults, 2, 0) >= 0 || perfmon_getResult(faults, 0, 1) >= 0);
    perfmon_finalize();
}

// Its length is a multiple of 8, so that no padding ends it.
#define TAG "a: bcd-1"

static pthread_barrier_t turn;

// It outlasts the markers that it has used.
static void *mark_twice(void *unused) {
    for (int run = 0; run < 2; ++run) {
        pthread_barrier_wait(&turn);
        likwid_markerStartRegion(TAG);
        touch_pages(3000);
        likwid_markerStopRegion(TAG);
        pthread_barrier_wait(&turn);
    }
    return unused;
}

static void show_file(void) {
    const int count = perfmon_readMarkerFile(getenv("LIKWID_FILEPATH"));
    for (int r = 0; r < count; ++r) {
        const int group = perfmon_getGroupOfRegion(r);
        for (int t = 0; t < perfmon_getThreadsOfRegion(r); ++t) {
            printf("%s|%s|%d", perfmon_getTagOfRegion(r), perfmon_getGroupName(group),
                   perfmon_getCountOfRegion(r, t));
            for (int e = 0; e < perfmon_getEventsOfRegion(r); ++e)
                printf("|%s=%f", perfmon_getEventName(group, e), perfmon_getResultOfRegionThread(r, e, t));
            for (int m = 0; m < perfmon_getMetricsOfRegion(r); ++m)
                printf("|%s=%f", perfmon_getMetricName(group, m), perfmon_getMetricOfRegionThread(r, m, t));
            printf("|seconds=%.9f\n", perfmon_getTimeOfRegion(r, t));
        }
    }
}

// The second time with other groups, if nobody else has chosen them.
static void show_markers(const char *later_groups) {
    pthread_t thread;
    pthread_barrier_init(&turn, NULL, 2);
    pthread_create(&thread, NULL, mark_twice, NULL);
    for (int run = 0; run < 2; ++run) {
        likwid_markerInit();
        for (int call = 0; call < 2; ++call) {
            likwid_markerStartRegion(TAG);
            touch_pages(500);
            likwid_markerStopRegion(TAG);
        }
        pthread_barrier_wait(&turn);
        pthread_barrier_wait(&turn);
        likwid_markerClose();
        show_file();
        setenv("LIKWID_EVENTS", later_groups, 1);
    }
    pthread_join(thread, NULL);
}

int main(int argc, char **argv) {
    if (argc == 2 && strcmp(argv[1], "machine") == 0) show_machine();
    if (argc != 3) return 0;
    if (strcmp(argv[1], "counts") == 0) show_counts((int)strtol(argv[2], NULL, 10));
    if (strcmp(argv[1], "markers") == 0) show_markers(argv[2]);
    if (strcmp(argv[1], "file") == 0 && perfmon_init(1, &(int){0}) == 0 && perfmon_addEventSet(argv[2]) == 0)
        show_file();
    return 0;
}
