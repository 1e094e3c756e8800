/* Energy and temperature. LIKWID's readings are those of a register. Here each is a meter's, which moves on
 * by what a session has counted since the meter's latest start. */
#include <math.h>
#include <stdlib.h>

#include "client/likwid/helper.h"
#include "client/likwid/perfmon.h"
#include "likwid.h"

/* Bindings keep 32 bits of a reading, which last for 4 MJ. */
#define JOULES_PER_STEP (1.0 / 1024)
enum { MOST_SPOILT = 64 };

const char *power_names[NUM_POWER_DOMAINS] = {"PKG", "PP0", "PP1", "DRAM", "PLATFORM"};

struct meter {
    int cpu;
    PowerType domain;
    bool is_open;
    int awaited_stops;
    uint32_t at_start;
};

struct limit {
    double watts, window_s;
    bool is_enabled;
};

static PowerInfo info;
static bool is_described;
static char events[NUM_POWER_DOMAINS][32];
static struct meter *meters;
static int meter_count;
/* Where a start within another measurement came so soon after the previous one that a meter has missed
 * energy. */
static struct meter spoilt[MOST_SPOILT];
static unsigned spoilt_count;

static int describe_domains(int cpu, struct limit limits[NUM_POWER_DOMAINS]) {
    hwl_request("power");
    hwl_put_number(cpu);
    const int status = hwl_ask();
    for (int domain = 0; status == 0 && domain < NUM_POWER_DOMAINS; ++domain) {
        strncpy(events[domain], hwl_take_text(), sizeof events[domain] - 1);
        limits[domain].watts = hwl_take_number();
        limits[domain].window_s = hwl_take_number();
        limits[domain].is_enabled = hwl_take_int() != 0;
    }
    return status;
}

static double or_nan(double number) {
    return number > 0 ? number : NAN;
}

int power_init(int cpu) {
    LOCKED;
    struct limit limits[NUM_POWER_DOMAINS];
    if (is_described || describe_domains(cpu, limits) != 0) return info.hasRAPL;
    is_described = true;
    info = (PowerInfo){.baseFrequency = or_nan((double)get_cpuInfo()->clock / 1e6),
                       .minFrequency = or_nan((double)freq_getConfCpuClockMin(cpu) / 1e3),
                       .powerUnit = NAN,
                       .timeUnit = NAN,
                       .uncoreMinFreq = or_nan((double)freq_getUncoreFreqMin(0)),
                       .uncoreMaxFreq = or_nan((double)freq_getUncoreFreqMax(0))};
#if HWTALLY_LIKWID_LAYOUT >= 3
    info.statusRegWidth = 32;
    info.numDomains = NUM_POWER_DOMAINS;
#endif
    for (int domain = 0; domain < NUM_POWER_DOMAINS; ++domain) {
        const uint32_t flags = (*events[domain] != '\0' ? POWER_DOMAIN_SUPPORT_STATUS : 0) |
                               (isnan(limits[domain].watts) ? 0 : POWER_DOMAIN_SUPPORT_LIMIT);
        info.domains[domain] = (PowerDomain){(PowerType)domain, flags, JOULES_PER_STEP, NAN, NAN, NAN, NAN};
        info.hasRAPL |= *events[domain] != '\0';
    }
    return info.hasRAPL;
}

PowerInfo_t get_powerInfo(void) {
    return &info;
}

void power_finalize(void) {
    LOCKED;
    for (int i = 0; i < meter_count; ++i) {
        if (meters[i].is_open && hwl_has_helper()) hwl_tell_counters("close", HWL_OF_METERS + i);
        meters[i].is_open = false;
        meters[i].awaited_stops = 0;
    }
    is_described = false;
}

static struct meter *meter_of(int cpu, PowerType domain) {
    if ((unsigned)domain >= NUM_POWER_DOMAINS || !power_init(cpu) || *events[domain] == '\0') return NULL;
    for (int i = 0; i < meter_count; ++i) {
        if (meters[i].cpu == cpu && meters[i].domain == domain) return &meters[i];
    }
    struct meter *grown = realloc(meters, (meter_count + 1) * sizeof *meters);
    if (grown == NULL) return NULL;
    meters = grown;
    /* Far apart, so that a reading of one is not taken for another's. */
    meters[meter_count] = (struct meter){cpu, domain, .at_start = (uint32_t)(meter_count + 1) << 20};
    return &meters[meter_count++];
}

static int number_of(const struct meter *meter) {
    return HWL_OF_METERS + (int)(meter - meters);
}

/* At least a step on from the start, unless that is too recent for the daemon to tell. */
static uint32_t reading_of(const struct meter *meter) {
    hwl_request("read");
    hwl_put_number(number_of(meter));
    hwl_put_number(false);
    if (hwl_ask() != 0) return meter->at_start;
    hwl_take_number();
    const double joules = hwl_take_number();
    return meter->at_start + (joules >= 0 ? (uint32_t)(uint64_t)(joules / JOULES_PER_STEP) + 1 : 0);
}

static int restart(struct meter *meter) {
    const uint32_t reading = meter->is_open ? reading_of(meter) : meter->at_start;
    if (meter->awaited_stops > 0 && reading == meter->at_start) spoilt[spoilt_count++ % MOST_SPOILT] = *meter;
    meter->at_start = reading + 1;
    hwl_request("open");
    hwl_put_number(number_of(meter));
    hwl_put_text(events[meter->domain]);
    hwl_put_text("");
    hwl_put_text("");
    hwl_put_number(0);
    hwl_put_number(0);
    hwl_put_list(1, &meter->cpu);
    int status = hwl_ask();
    if (status == 0) status = hwl_tell_counters("start", number_of(meter));
    meter->is_open = status == 0;
    meter->awaited_stops += status == 0 && meter->awaited_stops < MOST_SPOILT;
    return status;
}

int power_start(PowerData_t data, int cpu, PowerType domain) {
    LOCKED;
    struct meter *meter = meter_of(cpu, domain);
    const int status = meter != NULL ? restart(meter) : -ENOTSUP;
    data->domain = (int)domain;
    data->before = data->after = status == 0 ? meter->at_start : 0;
    return status;
}

int power_stop(PowerData_t data, int cpu, PowerType domain) {
    LOCKED;
    struct meter *meter = meter_of(cpu, domain);
    const bool is_open = meter != NULL && meter->is_open;
    data->domain = (int)domain;
    data->after = is_open ? reading_of(meter) : 0;
    if (!is_open) return meter == NULL ? -ENOTSUP : -EINVAL;
    if (data->after == meter->at_start) data->after = 0; /* no reading */
    meter->awaited_stops -= meter->awaited_stops > 0;
    return 0;
}

double power_printEnergy(const PowerData *data) {
    LOCKED;
    const uint32_t steps = (uint32_t)(data->after - data->before);
    for (unsigned i = 0; i < spoilt_count && i < MOST_SPOILT; ++i) {
        if ((int)spoilt[i].domain == data->domain && (uint32_t)(spoilt[i].at_start - data->before) < steps)
            return NAN;
    }
    return data->before == 0 || data->after == 0 || steps == 0 ? NAN : steps * JOULES_PER_STEP;
}

double power_getEnergyUnit(int domain) {
    return domain >= 0 && domain < NUM_POWER_DOMAINS ? JOULES_PER_STEP : NAN;
}

static struct limit limit_of(int cpu, PowerType domain) {
    LOCKED;
    struct limit limits[NUM_POWER_DOMAINS];
    const bool is_known = (unsigned)domain < NUM_POWER_DOMAINS && describe_domains(cpu, limits) == 0;
    return is_known ? limits[domain] : (struct limit){NAN, NAN};
}

int power_limitGet(int cpu, PowerType domain, double *watts, double *microseconds) {
    const struct limit limit = limit_of(cpu, domain);
    *watts = limit.watts;
    *microseconds = limit.window_s * 1e6;
    return isnan(limit.watts) ? -ENOTSUP : 0;
}

int power_limitState(int cpu, PowerType domain) {
    const struct limit limit = limit_of(cpu, domain);
    return isnan(limit.watts) ? -ENOTSUP : limit.is_enabled;
}

void thermal_init(int cpu) {
    (void)cpu;
}

int thermal_read(int cpu, uint32_t *celsius) {
    LOCKED;
    hwl_request("temperature");
    hwl_put_number(cpu);
    const int status = hwl_ask();
    const double degrees = hwl_take_number();
    if (status == 0) *celsius = degrees > 0 ? (uint32_t)degrees : 0;
    return status;
}
