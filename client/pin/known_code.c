#include "client/pin/known_code.h"

#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

// clang-format off
static const char *const bystanders[] = {
    "sh", "ash", "bash", "csh", "dash", "fish", "ksh", "tcsh", "zsh", "env", "nice", "nohup", "setsid", "stdbuf",
    "time", "timeout", "xargs", "sleep", "cat", "cut", "grep", "head", "sed", "tail", "tee", "tr", "wc", NULL};
static const char *const launchers[] = {
    "hwtally", "taskset", "numactl", "hwloc-bind", "nproc", "mpirun", "mpiexec", "mpirun.openmpi", "mpiexec.openmpi",
    "mpirun.mpich", "mpiexec.mpich", "mpiexec.hydra", "hydra_pmi_proxy", "orterun", "prterun", "srun", NULL};

/* Libraries go by the start of their names, which also fits the renamed copies in Python's wheels. */
static const char *const openmp_libraries[] = {
    "libgomp.", "libgomp-", "libomp.", "libomp-", "libomp5", "libiomp5", "libnvomp", "libcraymp", NULL};
static const char *const pool_libraries[] = {
    "libopenblas", "libscipy_openblas", "libblis", "libblas.", "liblapack.", "libmkl_", "libtbb", "libjvm.", NULL};
static const char *const runtime_libraries[] = {
    "libmpi", "libopen-pal", "libopen-rte", "libpmi", "mca_", "libucp", "libucs", "libuct", "libfabric", "libpsm",
    "libibverbs", "librdmacm", "libcuda", "libnvidia-", "libnccl", "libhsa-runtime", "libamdhip", "librccl",
    "libze_", "libigdrcl", "libjemalloc", NULL};
// clang-format on

static bool is_one_of(const char *name, const char *const *names) {
    while (*names != NULL && strcmp(name, *names) != 0) ++names;
    return *names != NULL;
}

static bool starts_with_one_of(const char *name, const char *const *starts) {
    while (*starts != NULL && strncmp(name, *starts, strlen(*starts)) != 0) ++starts;
    return *starts != NULL;
}

enum program_kind kind_of_this_program(char *const *arguments) {
    if (is_one_of(program_invocation_short_name, launchers)) return PROGRAM_LAUNCHER;
    if (is_one_of(program_invocation_short_name, bystanders)) return PROGRAM_BYSTANDER;
    /* Python starts this idle process among its workers. */
    for (; arguments != NULL && *arguments != NULL; ++arguments) {
        if (strstr(*arguments, "from multiprocessing.resource_tracker import") == *arguments)
            return PROGRAM_BYSTANDER;
    }
    return PROGRAM_ORDINARY;
}

static pthread_mutex_t walk_mutex = PTHREAD_MUTEX_INITIALIZER;
/* Counts, because other handlers of fork() may call in while this thread has the mutex. */
static _Thread_local int walk_depth __attribute__((tls_model("initial-exec")));

void lock_known_code(void) {
    if (walk_depth++ == 0) pthread_mutex_lock(&walk_mutex);
}

void unlock_known_code(void) {
    if (walk_depth == 1) pthread_mutex_unlock(&walk_mutex);
    --walk_depth;
}

static int walk_objects(int (*visit)(struct dl_phdr_info *, size_t, void *), void *argument) {
    lock_known_code();
    const int result = dl_iterate_phdr(visit, argument);
    unlock_known_code();
    return result;
}

static int classify_if_inside(struct dl_phdr_info *object, size_t size, void *address) {
    (void)size;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; ++part) {
        if (part->p_type != PT_LOAD ||
            (uintptr_t)address - object->dlpi_addr - part->p_vaddr >= part->p_memsz)
            continue;
        const char *name = basename(object->dlpi_name);
        if (*name == '\0') return CODE_EXECUTABLE;
        if (starts_with_one_of(name, openmp_libraries)) return CODE_OPENMP;
        if (starts_with_one_of(name, pool_libraries)) return CODE_POOL;
        if (starts_with_one_of(name, runtime_libraries)) return CODE_RUNTIME;
    }
    return CODE_OTHER;
}

/* dladdr() would wait for any thread that is running a library's constructors. */
enum code_kind kind_of_code(const void *address) {
    return walk_objects(classify_if_inside, (void *)address);
}

/* The executable comes first. */
static int search_executable(struct dl_phdr_info *object, size_t size, void *result) {
    (void)size;
    enum openmp_runtime *found = result;
    for (int i = 0; i < object->dlpi_phnum && *found == OPENMP_NONE; ++i) {
        const ElfW(Phdr) *part = &object->dlpi_phdr[i];
        /* Constants share the segment of the code only if that starts the file. */
        const bool is_only_code = (part->p_flags & PF_X) && part->p_offset != 0;
        if (part->p_type != PT_LOAD || (part->p_flags & (PF_R | PF_W)) != PF_R || is_only_code) continue;
        *found = openmp_runtime_in((const void *)(object->dlpi_addr + part->p_vaddr), part->p_filesz);
    }
    return 1;
}

enum openmp_runtime embedded_openmp(void) {
    static _Atomic int known = -1;
    if (known < 0) {
        enum openmp_runtime found = OPENMP_NONE;
        walk_objects(search_executable, &found);
        known = (int)found;
    }
    return known;
}

static int is_openmp_library(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    return starts_with_one_of(basename(object->dlpi_name), openmp_libraries);
}

bool has_openmp_runtime(void) {
    return walk_objects(is_openmp_library, NULL) != 0 || embedded_openmp() != OPENMP_NONE;
}
