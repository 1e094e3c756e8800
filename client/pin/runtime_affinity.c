/* The affinity calls of OpenMP runtimes and thread pools. The program's own calls pass unchanged.
 *
 * A runtime takes its thread's affinity for the CPUs that it may use. On a pinned thread it would start no
 * workers and drop all places but one, so it is told the whole list.
 */
#include <stdarg.h>
#include <stdatomic.h>
#include <sys/syscall.h>

#include "client/pin/known_code.h"
#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/process.h"

#define CALLER __builtin_return_address(0)

static bool is_openmp(const void *caller) {
    return pinning_is_on() && kind_of_code(caller) == CODE_OPENMP;
}

static bool is_embedded(const void *caller, enum openmp_runtime runtime) {
    return pinning_is_on() && kind_of_code(caller) == CODE_EXECUTABLE && embedded_openmp() == runtime;
}

static bool is_pool(const void *caller) {
    return pinning_is_on() && kind_of_code(caller) == CODE_POOL;
}

static void answer_openmp(size_t size, cpu_set_t *mask) {
    note_openmp();
    fill_mask(WHOLE_LIST, size, mask);
}

INTERPOSED int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *mask) {
    const int status = NEXT(sched_getaffinity)(thread, size, mask);
    if (status == 0 && is_openmp(CALLER)) answer_openmp(size, mask);
    if (status == 0 && is_pool(CALLER)) fill_mask(WHOLE_LIST, size, mask);
    return status;
}

INTERPOSED int pthread_getaffinity_np(pthread_t thread, size_t size, cpu_set_t *mask) {
    /* Linked into the executable, libgomp asks in its constructor, and so before the program does. */
    static atomic_bool embedded_has_asked;
    const int status = NEXT(pthread_getaffinity_np)(thread, size, mask);
    if (status != 0) return status;
    if (is_openmp(CALLER) ||
        (is_embedded(CALLER, OPENMP_GNU) && !atomic_exchange(&embedded_has_asked, true))) {
        answer_openmp(size, mask);
    }
    return 0;
}

enum { UNCHANGED = -2 };

/* OMP_PLACES starts at the first slot, but the team of a process that runs beside others starts at its own.
 */
static int slot_for_place(size_t size, const cpu_set_t *mask) {
    const int cpu = home_slot() != 0 ? only_cpu_of(size, mask) : -1;
    for (int slot = 0; cpu >= 0 && slot < plan.slot_count; ++slot) {
        if (plan.cpus[slot] == cpu) return (slot + home_slot()) % plan.slot_count;
    }
    return UNCHANGED;
}

INTERPOSED int pthread_setaffinity_np(pthread_t thread, size_t size, const cpu_set_t *mask) {
    const int slot = is_openmp(CALLER) ? slot_for_place(size, mask) : UNCHANGED;
    if (slot == UNCHANGED) return NEXT(pthread_setaffinity_np)(thread, size, mask);
    DECLARE_MASK(shifted);
    fill_mask(slot, plan.mask_size, shifted);
    return NEXT(pthread_setaffinity_np)(thread, plan.mask_size, shifted);
}

INTERPOSED int pthread_attr_setaffinity_np(pthread_attr_t *attributes, size_t size, const cpu_set_t *mask) {
    const int slot = is_openmp(CALLER) ? slot_for_place(size, mask) : UNCHANGED;
    if (slot == UNCHANGED) return NEXT(pthread_attr_setaffinity_np)(attributes, size, mask);
    DECLARE_MASK(shifted);
    fill_mask(slot, plan.mask_size, shifted);
    return NEXT(pthread_attr_setaffinity_np)(attributes, plan.mask_size, shifted);
}

static long affinity_call_of_libomp(long number, size_t size, cpu_set_t *mask) {
    if (number == SYS_sched_getaffinity) {
        const long length = NEXT(syscall)(number, 0, size, mask);
        if (length > 0) answer_openmp((size_t)length, mask);
        return length;
    }
    /* Where it restores what it was told, the thread goes back to where it really was. */
    const int slot = is_mask_of(WHOLE_LIST, size, mask) ? own_slot() : slot_for_place(size, mask);
    if (slot == UNCHANGED) return NEXT(syscall)(number, 0, size, mask);
    move_to(slot);
    return 0;
}

/* LLVM's and Intel's runtimes make the system calls themselves. */
INTERPOSED long syscall(long number, ...) {
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (int i = 0; i < 6; ++i) words[i] = va_arg(arguments, long);
    va_end(arguments);
    const bool is_on_own_affinity = (number == SYS_sched_getaffinity || number == SYS_sched_setaffinity) &&
                                    (pid_t)words[0] == 0 && words[2] != 0;
    if (is_on_own_affinity && (is_openmp(CALLER) || is_embedded(CALLER, OPENMP_LLVM))) {
        return affinity_call_of_libomp(number, (unsigned)words[1], (cpu_set_t *)words[2]);
    }
    return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
}
