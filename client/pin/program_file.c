#include "client/pin/program_file.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define THREADS_SHARE_THE_LIST ", so its threads can't be pinned one by one and share all listed CPUs; "
#define UNTRACED "is statically linked and ptrace is off, forbidden or in use"

const char obstacle_consequence[] =
    THREADS_SHARE_THE_LIST "link it dynamically, or let it pin its own threads";

const char *untraced_consequence(bool follows_places) {
    return follows_places ? UNTRACED
               ", so threads outside its OpenMP team stay on their creator's CPU; link it dynamically"
                          : UNTRACED THREADS_SHARE_THE_LIST "link it dynamically";
}

static const char static_linking[] = "is statically linked";

extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));

/* Horspool's search. A sanitized program's memmem() would abort at the red zones between its constants. */
static bool holds(const unsigned char *data, size_t size, const char *text) {
    const size_t length = strlen(text);
    unsigned char steps[UCHAR_MAX + 1];
    memset(steps, (int)length, sizeof steps);
    for (size_t i = 0; i + 1 < length; ++i) steps[(unsigned char)text[i]] = (unsigned char)(length - 1 - i);
    for (size_t start = 0; start + length <= size; start += steps[data[start + length - 1]]) {
        size_t same = 0;
        while (same < length && data[start + same] == (unsigned char)text[same]) ++same;
        if (same == length) return true;
    }
    return false;
}

enum openmp_runtime openmp_runtime_in(const void *data, size_t size) {
    if (holds(data, size, "KMP_DEVICE_THREAD_LIMIT")) return OPENMP_LLVM;
    return holds(data, size, "GOMP_SPINCOUNT") ? OPENMP_GNU : OPENMP_NONE;
}

/* The tracer can't tell these runtimes' threads from workers, nor hide from them that main is pinned. */
static bool has_other_runtime(const void *data, size_t size) {
    static const char *const traces[] = {"MPI_Init",         "libcuda.so",       "OPENBLAS_NUM_THREADS",
                                         "MKL_NUM_THREADS",  "BLIS_NUM_THREADS", "TBB_VERSION",
                                         "RAYON_NUM_THREADS"};
    for (size_t i = 0; i < sizeof traces / sizeof traces[0]; ++i) {
        if (holds(data, size, traces[i])) return true;
    }
    return false;
}

/* glibc's assertions name its source files, and a static program has only those that it calls. */
static void inspect_static(const void *data, size_t size, struct program_file *program) {
    program->suits_tracer = program->has_openmp;
    program->is_go = !program->has_openmp && holds(data, size, "\xff Go buildinf:");
    if (program->has_openmp || program->is_go || !holds(data, size, "GLIBC_TUNABLES") ||
        !holds(data, size, "malloc.c") || holds(data, size, "nptl/fork.")) {
        return;
    }
    const bool has_threads = holds(data, size, "allocatestack.c");
    /* From 2.28 to 2.33, fork() leaves no trace but the dynamic array of its handlers. */
    program->runs_alone = !has_threads && !holds(data, size, "Fatal glibc error: array index");
    program->suits_tracer = has_threads && !has_other_runtime(data, size);
}

static int open_program(const char *name, bool search, char path[PATH_MAX]) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    const char *folder = search && strchr(name, '/') == NULL ? getenv("PATH") : "";
    if (folder == NULL) folder = "/bin:/usr/bin";
    const size_t name_size = strlen(name) + 1;
    do {
        const size_t length = strcspn(folder, ":");
        if (length + 1 + name_size <= PATH_MAX) {
            char *end = mempcpy(path, folder, length);
            if (length > 0) *end++ = '/';
            memcpy(end, name, name_size);
            if (access(path, X_OK) == 0) return open(path, flags);
        }
        folder += length;
    } while (*folder++ == ':');
    return -1;
}

static const char *obstacle_in(int file, const struct stat *status) {
    ElfW(Ehdr) header;
    if (pread(file, &header, sizeof header, 0) != sizeof header) return NULL;
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return NULL;
    if (header.e_ident[EI_CLASS] != __ehdr_start.e_ident[EI_CLASS] ||
        header.e_machine != __ehdr_start.e_machine) {
        return "is built for another architecture";
    }
    if (((status->st_mode & S_ISUID) && status->st_uid != getuid()) ||
        ((status->st_mode & S_ISGID) && status->st_gid != getgid())) {
        return "is setuid or setgid";
    }
    for (size_t i = 0; i < header.e_phnum; ++i) {
        ElfW(Phdr) segment;
        const off_t offset = (off_t)(header.e_phoff + i * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) != sizeof segment) return NULL;
        if (segment.p_type == PT_INTERP) return NULL;
    }
    return static_linking;
}

/* It names no interpreter either, but preloads into the program that it is given. */
static bool is_dynamic_loader(const char *name) {
    return strncmp(basename(name), "ld-linux", 8) == 0 || strcmp(basename(name), "ld.so") == 0;
}

struct program_file inspect_program(const char *name, bool search) {
    struct program_file program = {0};
    const int file = is_dynamic_loader(name) ? -1 : open_program(name, search, program.path);
    if (file < 0) return program;
    program.found = true;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) program.obstacle = obstacle_in(file, &status);
    if (program.obstacle != NULL) {
        const size_t size = (size_t)status.st_size;
        void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
        if (data != MAP_FAILED) {
            program.has_openmp = openmp_runtime_in(data, size) != OPENMP_NONE;
            if (program.obstacle == static_linking) inspect_static(data, size, &program);
            munmap(data, size);
        }
    }
    close(file);
    return program;
}
