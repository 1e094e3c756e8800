/* Stands in for libnvidia-ml.so.1. GPU N is the file $NVML_GPUS/N, which is read at each call:
 *   PERCENT WATTS [PID BYTES]...    -1 for what the GPU does not tell. Processes that have ended are left
 * out. Without the folder there is no driver.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    SUCCESS,
    UNINITIALIZED,
    INVALID_ARGUMENT,
    NOT_SUPPORTED,
    INSUFFICIENT_SIZE = 7,
    DRIVER_NOT_LOADED = 9
};
enum { MOST_PROCESSES = 64 };

struct process {
    unsigned pid;
    unsigned long long bytes;
    unsigned gpu_instance, compute_instance;
};

struct gpu {
    int percent, watts;
    unsigned count;
    struct process processes[MOST_PROCESSES];
};

static int has_begun;

/* A handle is the index plus 1. */
static int read_gpu(void *device, struct gpu *gpu) {
    char path[4096], text[4096] = "";
    snprintf(path, sizeof path, "%s/%zu", getenv("NVML_GPUS"), (size_t)(uintptr_t)device - 1);
    FILE *file = has_begun ? fopen(path, "re") : NULL;
    if (file == NULL) return has_begun ? INVALID_ARGUMENT : UNINITIALIZED;
    char *next = fgets(text, sizeof text, file) != NULL ? text : "";
    fclose(file);
    *gpu = (struct gpu){(int)strtol(next, &next, 10)};
    gpu->watts = (int)strtol(next, &next, 10);
    for (long pid; gpu->count < MOST_PROCESSES && (pid = strtol(next, &next, 10)) > 0;) {
        gpu->processes[gpu->count] = (struct process){(unsigned)pid, strtoull(next, &next, 10), ~0U, ~0U};
        snprintf(path, sizeof path, "/proc/%ld", pid);
        if (access(path, F_OK) == 0) ++gpu->count;
    }
    return SUCCESS;
}

/* NOLINTBEGIN(readability-identifier-naming): these are Nvidia's names */
int nvmlInit_v2(void) {
    const char *folder = getenv("NVML_GPUS");
    has_begun = folder != NULL && access(folder, X_OK) == 0;
    return has_begun ? SUCCESS : DRIVER_NOT_LOADED;
}

int nvmlInitWithFlags(unsigned flags) {
    return flags == 0 ? nvmlInit_v2() : INVALID_ARGUMENT;
}

const char *nvmlErrorString(int status) {
    return status == DRIVER_NOT_LOADED ? "Driver Not Loaded" : "Unknown Error";
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
    struct gpu gpu;
    return read_gpu(*device = (void *)((uintptr_t)index + 1), &gpu);
}

int nvmlDeviceGetCount_v2(unsigned *count) {
    void *device = NULL;
    for (*count = 0; nvmlDeviceGetHandleByIndex_v2(*count, &device) == SUCCESS;) ++*count;
    return has_begun ? SUCCESS : UNINITIALIZED;
}

int nvmlDeviceGetUUID(void *device, char *text, unsigned size) {
    const int length =
        snprintf(text, size, "GPU-00000000-0000-0000-0000-%012zu", (size_t)(uintptr_t)device - 1);
    return (unsigned)length < size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetName(void *device, char *text, unsigned size) {
    (void)device;
    return (unsigned)snprintf(text, size, "Stand-in 16GB") < size ? SUCCESS : INSUFFICIENT_SIZE;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long total_free_used[3]) {
    struct gpu gpu = {0};
    const int status = read_gpu(device, &gpu);
    total_free_used[0] = 16ULL << 30;
    total_free_used[2] = 0;
    for (unsigned i = 0; i < gpu.count; ++i) total_free_used[2] += gpu.processes[i].bytes;
    total_free_used[1] = total_free_used[0] - total_free_used[2];
    return status;
}

int nvmlDeviceGetUtilizationRates(void *device, unsigned gpu_and_memory[2]) {
    struct gpu gpu = {0};
    const int status = read_gpu(device, &gpu);
    gpu_and_memory[0] = (unsigned)gpu.percent;
    gpu_and_memory[1] = 1;
    return gpu.percent < 0 ? NOT_SUPPORTED : status;
}

int nvmlDeviceGetTotalEnergyConsumption(void *device, unsigned long long *millijoules) {
    struct gpu gpu = {0};
    const int status = read_gpu(device, &gpu);
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    *millijoules =
        (unsigned long long)gpu.watts * (unsigned long long)(now.tv_sec * 1000 + now.tv_nsec / 1000000);
    return gpu.watts < 0 ? NOT_SUPPORTED : status;
}

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *processes) {
    struct gpu gpu = {0};
    const int status = read_gpu(device, &gpu);
    const unsigned room = *count;
    *count = gpu.count;
    if (gpu.count > room) return INSUFFICIENT_SIZE;
    for (unsigned i = 0; i < gpu.count; ++i) processes[i] = gpu.processes[i];
    return status;
}
/* NOLINTEND(readability-identifier-naming) */
