/* The clocks of cores, in kHz, and of sockets' uncores, in MHz. */
#include <stdio.h>
#include <stdlib.h>

#include "client/likwid/helper.h"
#include "likwid.h"

/* In the order of the helper's reply. */
enum number { CURRENT, MIN, MAX, LOWEST, HIGHEST, NUMBERS };
enum text { TURBO, GOVERNOR, GOVERNORS, STEPS };

static int first_cpu_of(int socket) {
    const CpuTopology *topology = get_cpuTopology();
    for (uint32_t i = 0; i < topology->numHWThreads; ++i) {
        if (topology->threadPool[i].packageId == (uint32_t)socket) return (int)topology->threadPool[i].apicId;
    }
    return -1;
}

/* Leaves the reply at that item. */
static bool ask_for_clock(int cpu, bool is_uncore, int numbers, int texts) {
    if (cpu < 0) return false;
    hwl_request("clock");
    hwl_put_number(cpu);
    hwl_put_number(is_uncore);
    if (hwl_ask_quietly() != 0) return false;
    for (int i = 0; i < numbers; ++i) hwl_take_number();
    for (int i = 0; i < texts; ++i) hwl_take_text();
    return true;
}

static uint64_t kilohertz(int cpu, bool is_uncore, enum number which) {
    LOCKED;
    return ask_for_clock(cpu, is_uncore, (int)which, 0) ? (uint64_t)hwl_take_number() : 0;
}

static char *text_of(int cpu, enum text which) {
    LOCKED;
    return ask_for_clock(cpu, false, NUMBERS, (int)which) ? strdup(hwl_take_text()) : NULL;
}

static int change(int cpu, bool is_uncore, const char *setting, const char *value) {
    LOCKED;
    if (cpu < 0) return -EINVAL;
    hwl_request("change clock");
    hwl_put_number(cpu);
    hwl_put_number(is_uncore);
    hwl_put_text(setting);
    hwl_put_text(value);
    return hwl_ask();
}

static int change_limit(int cpu, bool is_uncore, const char *setting, uint64_t khz) {
    char value[24];
    snprintf(value, sizeof value, "%llu", (unsigned long long)khz);
    return change(cpu, is_uncore, setting, value);
}

int freq_init(void) {
    return 0;
}

void freq_finalize(void) {}

#define CORE_CLOCK(function, which)          \
    uint64_t function(int cpu) {             \
        return kilohertz(cpu, false, which); \
    }
#define UNCORE_CLOCK(function, which)                               \
    uint64_t function(int socket) {                                 \
        return kilohertz(first_cpu_of(socket), true, which) / 1000; \
    }

CORE_CLOCK(freq_getCpuClockCurrent, CURRENT)
CORE_CLOCK(freq_getCpuClockMin, MIN)
CORE_CLOCK(freq_getCpuClockMax, MAX)
CORE_CLOCK(freq_getConfCpuClockMin, LOWEST)
CORE_CLOCK(freq_getConfCpuClockMax, HIGHEST)
UNCORE_CLOCK(freq_getUncoreFreqCur, CURRENT)
UNCORE_CLOCK(freq_getUncoreFreqMin, MIN)
UNCORE_CLOCK(freq_getUncoreFreqMax, MAX)

uint64_t freq_getCpuClockBase(int cpu) {
    char path[80], line[24] = "";
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/cpufreq/base_frequency", cpu);
    FILE *file = fopen(path, "re");
    if (file == NULL) return 0;
    const bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    return has_line ? strtoull(line, NULL, 10) : 0;
}

uint64_t freq_setCpuClockMin(int cpu, uint64_t khz) {
    return change_limit(cpu, false, "min_khz", khz) == 0 ? kilohertz(cpu, false, MIN) : 0;
}

uint64_t freq_setCpuClockMax(int cpu, uint64_t khz) {
    return change_limit(cpu, false, "max_khz", khz) == 0 ? kilohertz(cpu, false, MAX) : 0;
}

int freq_setUncoreFreqMin(int socket, uint64_t mhz) {
    return change_limit(first_cpu_of(socket), true, "uncore_min_khz", mhz * 1000);
}

int freq_setUncoreFreqMax(int socket, uint64_t mhz) {
    return change_limit(first_cpu_of(socket), true, "uncore_max_khz", mhz * 1000);
}

int freq_getTurbo(int cpu) {
    LOCKED;
    const char *state = ask_for_clock(cpu, false, NUMBERS, TURBO) ? hwl_take_text() : "";
    return *state == '\0' ? -ENOTSUP : strcmp(state, "on") == 0;
}

int freq_setTurbo(int cpu, int is_allowed) {
    return change(cpu, false, "turbo", is_allowed ? "on" : "off");
}

char *freq_getGovernor(int cpu) {
    return text_of(cpu, GOVERNOR);
}

int freq_setGovernor(int cpu, const char *governor) {
    return change(cpu, false, "governor", governor);
}

char *freq_getAvailGovs(int cpu) {
    return text_of(cpu, GOVERNORS);
}

char *freq_getAvailFreq(int cpu) {
    return text_of(cpu, STEPS);
}
