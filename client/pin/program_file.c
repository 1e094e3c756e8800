#include "client/pin/program_file.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char obstacle_consequence[] =
    ", so its threads can't be pinned one by one and share all listed CPUs; link it dynamically, or let it "
    "pin its own threads";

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

/* glibc's assertions name its source files, and a static program has only those that it calls. */
static bool runs_alone(const void *data, size_t size) {
    const bool has_glibc_assertions = holds(data, size, "GLIBC_TUNABLES") && holds(data, size, "malloc.c");
    return has_glibc_assertions && !holds(data, size, "allocatestack.c") && !holds(data, size, "nptl/fork.");
}

static int open_program(const char *name, bool search) {
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    if (!search || strchr(name, '/') != NULL) return access(name, X_OK) == 0 ? open(name, flags) : -1;
    const char *folder = getenv("PATH");
    if (folder == NULL) folder = "/bin:/usr/bin";
    const size_t name_size = strlen(name) + 1;
    do {
        const size_t length = strcspn(folder, ":");
        char path[PATH_MAX];
        if (length + 1 + name_size <= sizeof path) {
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
    const int file = is_dynamic_loader(name) ? -1 : open_program(name, search);
    if (file < 0) return program;
    program.found = true;
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode)) program.obstacle = obstacle_in(file, &status);
    if (program.obstacle != NULL) {
        const size_t size = (size_t)status.st_size;
        void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
        if (data != MAP_FAILED) {
            program.has_openmp = openmp_runtime_in(data, size) != OPENMP_NONE;
            program.runs_alone = program.obstacle == static_linking && runs_alone(data, size);
            munmap(data, size);
        }
    }
    close(file);
    return program;
}
