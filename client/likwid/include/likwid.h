/* hwtally's stand-in for LIKWID's header, with the names and layouts of LIKWID 5.5. docs/liblikwid.md tells
 * what differs. New programs are better served by <hwtally/hwtally.h>.
 *
 * A status is 0 or a negative errno value, and the cause of a failure goes to standard error. A value that
 * was not measured is NaN. Any thread may make any call.
 */
#ifndef HWTALLY_LIKWID_H
#define HWTALLY_LIKWID_H

/* Programs have come to rely on these. */
#include <errno.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "likwid-marker.h"

/* The minor release whose layouts are meant. Only the build of the libraries for older programs sets it. */
#ifndef HWTALLY_LIKWID_LAYOUT
#define HWTALLY_LIKWID_LAYOUT 5
#endif

#define LIKWID_VERSION "5.5.1"
#define DEBUGLEV_ONLY_ERROR 0
#define DEBUGLEV_INFO 1
#define DEBUGLEV_DETAIL 2
#define DEBUGLEV_DEVELOP 3

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* ---- The release and the configuration */

int likwid_getMajorVersion(void);
int likwid_getMinorVersion(void);
int likwid_getBugfixVersion(void);
int likwid_getNvidiaSupport(void);
int likwid_getRocmSupport(void);
int likwid_getSysFeaturesSupport(void);
int likwid_getMaxSupportedThreads(void);
int likwid_getMaxSupportedSockets(void);

typedef enum { ACCESSMODE_PERF = -1, ACCESSMODE_DIRECT, ACCESSMODE_DAEMON } AccessMode;

typedef struct {
    char *configFileName, *topologyCfgFileName, *daemonPath; /* all empty */
    char *groupPath;
    AccessMode daemonMode;
    int maxNumThreads, maxNumNodes;
} Likwid_Configuration, *Configuration_t;

int init_configuration(void);
int destroy_configuration(void);
Configuration_t get_configuration(void);
/* Groups are then first looked for in PATH/SHORT_NAME. */
int config_setGroupPath(const char *path);

/* hwtally's daemon does all access, whatever the mode. */
void HPMmode(int mode);
int HPMinit(void);
int HPMaddThread(uint32_t cpu);
void HPMfinalize(void);

/* ---- The machine. These records last as long as the program. A whole number that is not known is 0. */

typedef struct {
    uint32_t family, model, stepping;
    uint32_t vendor, part; /* on Arm */
    uint64_t clock;        /* nominal, in Hz */
    int turbo;
    char *osname;
    char *name, *short_name; /* LIKWID's */
    char *features;
    int isIntel;
    char architecture[20];
    int supportUncore, supportClientmem;
    uint64_t featureFlags;
    uint32_t perf_version, perf_num_ctr, perf_width_ctr, perf_num_fixed_ctr; /* on Intel */
} CpuInfo, *CpuInfo_t;

typedef struct {
    uint32_t threadId; /* within its core */
    uint32_t coreId, packageId;
    uint32_t apicId; /* the operating system's number of the CPU */
#if HWTALLY_LIKWID_LAYOUT >= 2
    uint32_t dieId;
#endif
    uint32_t inCpuSet;
} HWThread;

typedef enum { NOCACHE, DATACACHE, INSTRUCTIONCACHE, UNIFIEDCACHE, ITLB, DTLB } CacheType;

typedef struct {
    uint32_t level;
    CacheType type;
    uint32_t associativity, sets, lineSize, size;
    uint32_t threads; /* that share one */
    uint32_t inclusive;
} CacheLevel;

typedef struct {
    uint32_t numHWThreads;    /* online */
    uint32_t activeHWThreads; /* allowed */
    uint32_t numSockets;
#if HWTALLY_LIKWID_LAYOUT >= 2
    uint32_t numDies;
#endif
    uint32_t numCoresPerSocket, numThreadsPerCore, numCacheLevels;
    HWThread *threadPool;          /* by ascending number */
    CacheLevel *cacheLevels;       /* the first CPU's, for data */
    struct treeNode *topologyTree; /* NULL */
} CpuTopology, *CpuTopology_t;

/* Gives 1 on failure. */
int topology_init(void);
void topology_finalize(void);
CpuInfo_t get_cpuInfo(void);
CpuTopology_t get_cpuTopology(void);
void print_supportedCPUs(void);

typedef struct {
    uint32_t id;
    uint64_t totalMemory, freeMemory; /* in KiB */
    uint32_t numberOfProcessors;
    uint32_t *processors;
    uint32_t numberOfDistances;
    uint32_t *distances;
} NumaNode;

typedef struct {
    uint32_t numberOfNodes;
    NumaNode *nodes;
} NumaTopology, *NumaTopology_t;

int numa_init(void);
void numa_finalize(void);
NumaTopology_t get_numaTopology(void);
int likwid_getNumberOfNodes(void);

typedef struct {
#if HWTALLY_LIKWID_LAYOUT >= 4
    char *tag;
#else
    struct tagbstring {
        int mlen, slen;
        unsigned char *data;
    } * tag;
#endif
    uint32_t numberOfProcessors, numberOfCores; /* allowed */
    int *processorList;
} AffinityDomain;

/* For sources from the time when a tag was a bstring. */
#if HWTALLY_LIKWID_LAYOUT >= 4 && !defined(bdata)
#define bdata(tag) (tag)
#endif

typedef struct {
    uint32_t numberOfSocketDomains, numberOfNumaDomains, numberOfProcessorsPerSocket;
    uint32_t numberOfCacheDomains, numberOfCoresPerCache, numberOfProcessorsPerCache;
#if HWTALLY_LIKWID_LAYOUT >= 4
    uint32_t numberOfCudaDomains, numberOfRocmDomains;
#endif
    uint32_t numberOfAffinityDomains;
    AffinityDomain *domains;
} AffinityDomains, *AffinityDomains_t;

int affinity_init(void);
void affinity_finalize(void);
AffinityDomains_t get_affinityDomains(void);
/* All concern the calling thread. */
void affinity_pinThread(int cpu);
void affinity_pinProcess(int cpu);
void affinity_pinProcesses(int count, const int *cpus);
int affinity_threadGetProcessorId(void);
int affinity_processGetProcessorId(void);

/* Each gives how many it has put into the list. */
int cpustr_to_cpulist(const char *expression, int *cpus, int room);
int nodestr_to_nodelist(const char *text, int *nodes, int room);
int sockstr_to_socklist(const char *text, int *sockets, int room);

/* ---- Counting. A thread is a place in the list of CPUs. A negative group means the active one. */

int perfmon_init(int count, const int *list);
void perfmon_finalize(void);
int perfmon_init_maps(void);
void perfmon_check_counter_map(int cpu);
void perfmon_setVerbosity(int level);

/* Takes what -g takes, and gives the group's number. */
int perfmon_addEventSet(const char *argument);
int perfmon_setupCounters(int number);
int perfmon_switchActiveGroup(int number);
int perfmon_startCounters(void);
int perfmon_stopCounters(void);
int perfmon_readCounters(void);
int perfmon_readCountersCpu(int cpu);
int perfmon_readGroupCounters(int number);
int perfmon_readGroupThreadCounters(int number, int thread);

/* Of all the time in which the group ran, up to its latest read or stop. */
double perfmon_getResult(int number, int event, int thread);
double perfmon_getMetric(int number, int metric, int thread);
double perfmon_getTimeOfGroup(int number);
/* Of the time between that and the read or start before it. */
double perfmon_getLastResult(int number, int event, int thread);
double perfmon_getLastMetric(int number, int metric, int thread);
double perfmon_getLastTimeOfGroup(int number);

int perfmon_getNumberOfThreads(void);
int perfmon_getNumberOfGroups(void);
int perfmon_getIdOfActiveGroup(void);
int perfmon_getNumberOfEvents(int number);
int perfmon_getNumberOfMetrics(int number);
/* These texts last until perfmon_finalize(). NULL if there is no such thing. */
char *perfmon_getGroupName(int number);
char *perfmon_getGroupInfoShort(int number);
char *perfmon_getGroupInfoLong(int number);
char *perfmon_getEventName(int number, int index);
char *perfmon_getCounterName(int number, int index);
char *perfmon_getMetricName(int number, int index);

/* Gives the number of groups that work here. The second call frees the lists. */
int perfmon_getGroups(char ***names, char ***summaries, char ***descriptions);
void perfmon_returnGroups(int count, char **names, char **summaries, char **descriptions);

/* ---- A marker file. Its regions have a number for each tag and group. */

/* Gives the number of regions. */
int perfmon_readMarkerFile(const char *path);
void perfmon_destroyMarkerResults(void);
int perfmon_getNumberOfRegions(void);
char *perfmon_getTagOfRegion(int number);
int perfmon_getGroupOfRegion(int number);
int perfmon_getEventsOfRegion(int number);
int perfmon_getMetricsOfRegion(int number);
int perfmon_getThreadsOfRegion(int number);
/* A thread that was not pinned has the CPU -1. */
int perfmon_getCpulistOfRegion(int number, int room, int *cpus);
double perfmon_getTimeOfRegion(int number, int thread);
int perfmon_getCountOfRegion(int number, int thread);
double perfmon_getResultOfRegionThread(int number, int event, int thread);
double perfmon_getMetricOfRegionThread(int number, int metric, int thread);

/* ---- The cycle clock */

typedef union {
    uint64_t int64;
    struct {
        uint32_t lo, hi;
    } int32;
} TscCounter;

typedef struct {
    TscCounter start, stop;
} TimerData;

void timer_init(void);
void timer_finalize(void);
void timer_start(TimerData *timer);
void timer_stop(TimerData *timer);
void timer_reset(TimerData *timer);
/* Seconds, and cycles. Both are less the baseline, which is the cost of a start and a stop. */
double timer_print(const TimerData *timer);
uint64_t timer_printCycles(const TimerData *timer);
uint64_t timer_getBaseline(void);
/* In Hz. */
uint64_t timer_getCycleClock(void);
uint64_t timer_getCpuClock(void);
uint64_t timer_getCpuClockCurrent(int cpu);
int timer_sleep(unsigned long microseconds);

/* ---- Energy and temperature */

#define NUM_POWER_DOMAINS 5
typedef enum { PKG, PP0, PP1, DRAM, PLATFORM } PowerType;
extern const char *power_names[NUM_POWER_DOMAINS];

#define POWER_DOMAIN_SUPPORT_STATUS 0x01ULL
#define POWER_DOMAIN_SUPPORT_LIMIT 0x02ULL
#define POWER_DOMAIN_SUPPORT_POLICY 0x04ULL
#define POWER_DOMAIN_SUPPORT_PERF 0x08ULL
#define POWER_DOMAIN_SUPPORT_INFO 0x10ULL

typedef struct {
    int numSteps; /* 0 */
    double *steps;
} TurboBoost;

typedef struct {
    PowerType type;
    uint32_t supportFlags;
    double energyUnit;                             /* joules for each step of a reading */
    double tdp, minPower, maxPower, maxTimeWindow; /* NaN */
} PowerDomain;

typedef struct {
    double baseFrequency, minFrequency; /* in MHz, as are those of the uncore */
    TurboBoost turbo;
    int hasRAPL;
    double powerUnit, timeUnit; /* NaN */
    double uncoreMinFreq, uncoreMaxFreq;
    uint8_t perfBias;
#if HWTALLY_LIKWID_LAYOUT >= 3
    int statusRegWidth, numDomains;
#endif
    PowerDomain domains[NUM_POWER_DOMAINS];
} PowerInfo, *PowerInfo_t;

typedef struct {
    int domain;
#if HWTALLY_LIKWID_LAYOUT >= 5
    uint64_t before, after;
#else
    uint32_t before, after;
#endif
} PowerData, *PowerData_t;

/* Gives 1 if the caller can measure energy, else 0. */
int power_init(int cpu);
void power_finalize(void);
PowerInfo_t get_powerInfo(void);
int power_start(PowerData_t data, int cpu, PowerType domain);
int power_stop(PowerData_t data, int cpu, PowerType domain);
/* Joules; NaN for a time that is too short to measure. */
double power_printEnergy(const PowerData *data);
double power_getEnergyUnit(int domain);
int power_limitGet(int cpu, PowerType domain, double *watts, double *microseconds);
/* 1 if the limit is in force. */
int power_limitState(int cpu, PowerType domain);

void thermal_init(int cpu);
int thermal_read(int cpu, uint32_t *celsius);

/* ---- Frequencies: of cores in kHz, of uncores in MHz; 0 if they are not known. A change is a lease. */

int freq_init(void);
void freq_finalize(void);
uint64_t freq_getCpuClockBase(int cpu);
uint64_t freq_getCpuClockCurrent(int cpu);
uint64_t freq_getCpuClockMin(int cpu);
uint64_t freq_getCpuClockMax(int cpu);
uint64_t freq_getConfCpuClockMin(int cpu);
uint64_t freq_getConfCpuClockMax(int cpu);
/* Both give the new limit, or 0 on failure. */
uint64_t freq_setCpuClockMin(int cpu, uint64_t khz);
uint64_t freq_setCpuClockMax(int cpu, uint64_t khz);
int freq_getTurbo(int cpu);
int freq_setTurbo(int cpu, int is_allowed);
int freq_setGovernor(int cpu, const char *governor);
/* The caller frees these three. Lists have blanks between their items. */
char *freq_getGovernor(int cpu);
char *freq_getAvailGovs(int cpu);
char *freq_getAvailFreq(int cpu);
uint64_t freq_getUncoreFreqCur(int socket);
uint64_t freq_getUncoreFreqMin(int socket);
uint64_t freq_getUncoreFreqMax(int socket);
int freq_setUncoreFreqMin(int socket, uint64_t mhz);
int freq_setUncoreFreqMax(int socket, uint64_t mhz);

/* ---- For the macros below */

int hwtally_likwid_region_id(const char *tag);
int hwtally_likwid_start_unnamed(void);
int hwtally_likwid_stop_as(int region_id);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

/* The calls of LIKWID's first releases, in which a region has a number and only its stop tells which it was.
 * Such regions can't nest, and there are at most 4096. A region is that of the calling thread, whatever
 * thread and core are named. */
#ifdef LIKWID_REGION_IDS
#define likwid_markerInit(threads, regions) ((void)(threads), (void)(regions), (likwid_markerInit)())
#define likwid_markerRegisterRegion(tag) hwtally_likwid_region_id(tag)
#define likwid_markerGetRegionId(tag) hwtally_likwid_region_id(tag)
#define likwid_markerStartRegion(thread, core) ((void)(thread), (void)(core), hwtally_likwid_start_unnamed())
#define likwid_markerStopRegion(thread, core, region_id) \
    ((void)(thread), (void)(core), hwtally_likwid_stop_as(region_id))
#define likwid_processGetProcessorId likwid_getProcessorId
#define likwid_threadGetProcessorId likwid_getProcessorId
#endif

#endif
