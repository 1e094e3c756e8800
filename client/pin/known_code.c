#include "client/pin/known_code.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

#include "client/pin/variables.h"

// clang-format off
static const char *const bystanders[] = {
    "sh", "ash", "bash", "csh", "dash", "fish", "ksh", "tcsh", "zsh", "env", "nice", "nohup", "setsid", "stdbuf",
    "time", "timeout", "xargs", "sleep", "cat", "cut", "grep", "head", "sed", "tail", "tee", "tr", "wc", NULL};
static const char *const launchers[] = {
    "hwtally", "taskset", "numactl", "hwloc-bind", "mpirun", "mpiexec", "hydra_pmi_proxy", "orterun", "orted",
    "prterun", "prte", "prted", "srun", NULL};
static const char *const launcher_families[] = {"likwid-", "mpirun.", "mpiexec.", NULL};

/* Libraries go by the start of their names, which also fits the renamed copies in Python's wheels. */
static const char *const openmp_libraries[] = {
    "libgomp.", "libgomp-", "libomp.", "libomp-", "libomp5", "libiomp5", "libnvomp", "libcraymp", NULL};
static const char *const pool_libraries[] = {
    "libopenblas", "libscipy_openblas", "libblis", "libblas.", "liblapack.", "libmkl_", "libtbb", "libjvm.",
    "libnuma.", NULL};
static const char *const runtime_libraries[] = {
    "libmpi", "libopen-pal", "libopen-rte", "libpmi", "mca_", "libucp", "libucs", "libuct", "libfabric", "libpsm",
    "libibverbs", "librdmacm", "libcuda", "libnvidia-", "libnccl", "libhsa-runtime", "libamdhip", "librccl",
    "libze_", "libigdrcl", "libjemalloc", "librt.", NULL};
// clang-format on

static bool is_one_of(const char *name, const char *const *names) {
    while (*names != NULL && strcmp(name, *names) != 0) ++names;
    return *names != NULL;
}

static bool starts_with_one_of(const char *name, const char *const *starts) {
    while (*starts != NULL && strncmp(name, *starts, strlen(*starts)) != 0) ++starts;
    return *starts != NULL;
}

static bool is_launcher_name(const char *name) {
    return is_one_of(name, launchers) || starts_with_one_of(name, launcher_families);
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

static bool holds_address(const struct dl_phdr_info *object, const void *address) {
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; ++part) {
        if (part->p_type == PT_LOAD && (uintptr_t)address - object->dlpi_addr - part->p_vaddr < part->p_memsz)
            return true;
    }
    return false;
}

extern void go_stack_top(void) __asm__("_cgo_topofstack") __attribute__((weak, visibility("default")));

/* Go's linker leaves a note of type 4 with its build id, unless it is told not to, as for reproducible
 * builds. An executable also exports a function of Go's runtime. */
static bool is_go(const struct dl_phdr_info *object) {
    static const struct {
        ElfW(Word) type;
        char owner[4];
    } note = {4, "Go"};
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; ++part) {
        if (part->p_type == PT_NOTE &&
            memmem((const void *)(object->dlpi_addr + part->p_vaddr), part->p_memsz, &note, sizeof note))
            return true;
    }
    return go_stack_top != NULL && holds_address(object, (const void *)go_stack_top);
}

static enum code_kind kind_of_object(const struct dl_phdr_info *object) {
    const char *name = basename(object->dlpi_name);
    if (is_go(object)) return CODE_GO;
    if (*name == '\0') return CODE_EXECUTABLE;
    if (starts_with_one_of(name, openmp_libraries)) return CODE_OPENMP;
    if (starts_with_one_of(name, pool_libraries)) return CODE_POOL;
    return starts_with_one_of(name, runtime_libraries) ? CODE_RUNTIME : CODE_OTHER;
}

struct code {
    const void *address; /* NULL for the executable */
    enum code_kind kind;
    const char *path;
};

static int describe_if_inside(struct dl_phdr_info *object, size_t size, void *result) {
    (void)size;
    struct code *code = result;
    const bool is_inside = code->address == NULL || holds_address(object, code->address);
    if (is_inside) *code = (struct code){code->address, kind_of_object(object), object->dlpi_name};
    return is_inside;
}

/* dladdr() would wait for any thread that is running a library's constructors. */
static struct code code_at(const void *address) {
    struct code code = {address, CODE_OTHER, ""};
    walk_objects(describe_if_inside, &code);
    return code;
}

enum code_kind kind_of_code(const void *address) {
    return code_at(address).kind;
}

bool is_in_parallel_region(const void *runtime) {
    const struct code code = code_at(runtime);
    /* By its path, since the runtime of a Python module is in no global scope. */
    void *library = code.kind == CODE_OPENMP ? dlopen(code.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (library == NULL) return false;
    int (*const level)(void) = (int (*)(void))dlsym(library, "omp_get_level");
    const bool is_inside = level != NULL && level() > 0;
    dlclose(library);
    return is_inside;
}

enum program_kind kind_of_this_program(char *const *arguments) {
    const char *name = program_invocation_short_name;
    if (is_launcher_name(name) || kind_of_code(NULL) == CODE_GO) return PROGRAM_LAUNCHER;
    if (is_one_of(name, bystanders)) return PROGRAM_BYSTANDER;
    if (arguments == NULL || arguments[0] == NULL || arguments[1] == NULL || arguments[2] == NULL)
        return PROGRAM_ORDINARY;
    if (strcmp(name, TRACER_NAME) == 0 && strcmp(arguments[2], TRACER_ALONE) != 0) return PROGRAM_LAUNCHER;
    /* Python and joblib start this idle process among their workers. */
    for (; *arguments != NULL; ++arguments) {
        if (strncmp(*arguments, "from ", 5) == 0 && strstr(*arguments, ".resource_tracker import") != NULL)
            return PROGRAM_BYSTANDER;
    }
    return PROGRAM_ORDINARY;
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
        /* hwtally's own programs hold the very names that are searched for. */
        const char *name = program_invocation_short_name;
        if (!is_launcher_name(name) && strcmp(name, TRACER_NAME) != 0)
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
