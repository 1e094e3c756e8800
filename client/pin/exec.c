/* Starts further programs. All of this may run after vfork(), so it keeps to the stack.
 *
 * A new program gets the whole list, which the library or the tracer narrows again. But where
 * its starter has chosen CPUs for it, as taskset and mpirun do, that choice stands and the pinning ends.
 */
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/uio.h>

#include "client/pin/next.h"
#include "client/pin/plan.h"
#include "client/pin/process.h"
#include "client/pin/program_file.h"
#include "client/pin/slots.h"
#include "client/pin/variables.h"

struct call {
    enum { EXEC, EXEC_DESCRIPTOR, SPAWN } kind;
    const char *name;
    bool search;
    char *const *arguments;
    int descriptor;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int make_call(const struct call *call, char *const *variables) {
    if (call->kind == EXEC_DESCRIPTOR) return NEXT(fexecve)(call->descriptor, call->arguments, variables);
    if (call->kind == EXEC)
        return (call->search ? NEXT(execvpe) : NEXT(execve))(call->name, call->arguments, variables);
    return (call->search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
        call->child, call->name, call->actions, call->attributes, call->arguments, variables);
}

static const char *value_in(char *const *variables, const char *name) {
    const size_t length = strlen(name);
    for (; variables != NULL && *variables != NULL; ++variables) {
        if (strncmp(*variables, name, length) == 0 && (*variables)[length] == '=')
            return *variables + length + 1;
    }
    return "";
}

static bool is_from_launcher(const char *variable) {
    if (strncmp(variable, PIN_VARIABLE_PREFIX, strlen(PIN_VARIABLE_PREFIX)) == 0) return true;
    const char *found = strstr(plan.openmp_settings, variable);
    return found != NULL && (found == plan.openmp_settings || found[-1] == ' ') &&
           found[strlen(variable)] == ' ';
}

static int call_unpinned(const struct call *call, char *const *variables) {
    if (variables == NULL) return make_call(call, variables);
    size_t count = 0;
    while (variables[count] != NULL) ++count;
    char *kept[count + 1];
    count = 0;
    for (; *variables != NULL; ++variables) {
        if (!is_from_launcher(*variables)) kept[count++] = *variables;
    }
    kept[count] = NULL;
    return make_call(call, kept);
}

static bool keeps_library(char *const *variables) {
    return strstr(value_in(variables, "LD_PRELOAD"), PIN_LIBRARY) != NULL &&
           *value_in(variables, PIN_CPUS) != '\0';
}

static void warn(const char *program, const char *obstacle, const char *consequence) {
    const char *parts[] = {"hwtally: warning: '", program, "' ", obstacle, consequence, "\n"};
    enum { PART_COUNT = sizeof parts / sizeof parts[0] };
    struct iovec pieces[PART_COUNT];
    for (int i = 0; i < PART_COUNT; ++i) pieces[i] = (struct iovec){(void *)parts[i], strlen(parts[i])};
    if (writev(STDERR_FILENO, pieces, PART_COUNT) < 0) return;
}

static void warn_if_out_of_reach(const struct call *call, const struct program_file *program,
                                 char *const *variables) {
    if (!program->found || program->runs_alone || program->is_go || plan_has_flag(PIN_QUIET)) return;
    const bool has_places = *value_in(variables, "OMP_PLACES") != '\0';
    if (program->suits_tracer) {
        warn(call->name, untraced_consequence(program->has_openmp && has_places), "");
    } else if (program->obstacle != NULL) {
        if (!program->has_openmp || !has_places) warn(call->name, program->obstacle, obstacle_consequence);
    } else if (!keeps_library(variables)) {
        warn(
            call->name, "is started with an environment that lacks the pinning library",
            ", so its threads may share all listed CPUs; add to LD_PRELOAD instead of replacing it, and keep "
            "the " PIN_VARIABLE_PREFIX " variables");
    }
}

static bool is_being_debugged(void) {
    char status[512];
    const int file = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const ssize_t length = read(file, status, sizeof status - 1);
    close(file);
    status[length > 0 ? length : 0] = '\0';
    return strstr(status, "\nTracerPid:") != NULL && strstr(status, "\nTracerPid:\t0\n") == NULL;
}

/* The tracer's file is started in the program's place, so that this library need not fork. */
static int call_traced(const struct call *call, const struct program_file *program, char *const *variables) {
    size_t count = 0;
    while (call->arguments != NULL && call->arguments[count] != NULL) ++count;
    enum { ADDED = 4 };
    char *arguments[ADDED + count + 1];
    arguments[0] = (char *)value_in(variables, PIN_TRACER);
    arguments[1] = TRACER_START;
    arguments[2] = program->runs_alone ? TRACER_ALONE : program->has_openmp ? TRACER_OPENMP : TRACER_THREADS;
    arguments[3] = (char *)program->path;
    for (size_t i = 0; i < count; ++i) arguments[ADDED + i] = call->arguments[i];
    arguments[ADDED + count] = NULL;
    struct call traced = *call;
    traced.name = arguments[0];
    traced.arguments = arguments;
    return make_call(&traced, variables);
}

static int call_pinned(const struct call *call, char *const *variables) {
    const struct program_file program =
        call->name != NULL ? inspect_program(call->name, call->search) : (struct program_file){0};
    const bool wants_tracer = program.runs_alone || (program.suits_tracer && !plan_has_flag(PIN_NO_PTRACE));
    /* In a container that was entered since, the tracer's file may be out of sight. A debugger
     * would take that file for the program. */
    if (wants_tracer && access(value_in(variables, PIN_TRACER), X_OK) == 0 && !is_being_debugged())
        return call_traced(call, &program, variables);
    warn_if_out_of_reach(call, &program, variables);
    /* Without the library, all OpenMP teams would start at the first place. */
    const bool loses_library = program.obstacle == NULL && !keeps_library(variables);
    return loses_library ? call_unpinned(call, variables) : make_call(call, variables);
}

/* A thread that execs takes over the id of the main one. */
static void set_callers_away(const struct call *call, bool is_away) {
    set_away(calling_thread(), is_away);
    if (call->kind != SPAWN && calling_thread() != getpid()) set_away(getpid(), is_away);
}

static int start_program(const struct call *call, char *const *variables) {
    if (!pinning_is_on()) return make_call(call, variables);
    const char *address = value_in(variables, PIN_LEDGER);
    const bool is_pinned_anew = *address != '\0' && strcmp(address, ledger_address) != 0;
    if (is_pinned_anew) return make_call(call, variables);
    if (program_moved_this_thread())
        return *address != '\0' ? call_unpinned(call, variables) : make_call(call, variables);

    set_callers_away(call, true);
    const int result = call_pinned(call, variables);
    set_callers_away(call, false);
    return result;
}

INTERPOSED int execve(const char *path, char *const arguments[], char *const variables[]) {
    return start_program(&(struct call){EXEC, path, false, arguments}, variables);
}

INTERPOSED int execv(const char *path, char *const arguments[]) {
    return start_program(&(struct call){EXEC, path, false, arguments}, environ);
}

INTERPOSED int execvpe(const char *name, char *const arguments[], char *const variables[]) {
    return start_program(&(struct call){EXEC, name, true, arguments}, variables);
}

INTERPOSED int execvp(const char *name, char *const arguments[]) {
    return start_program(&(struct call){EXEC, name, true, arguments}, environ);
}

INTERPOSED int fexecve(int descriptor, char *const arguments[], char *const variables[]) {
    return start_program(&(struct call){EXEC_DESCRIPTOR, NULL, false, arguments, descriptor}, variables);
}

INTERPOSED int posix_spawn(pid_t *child, const char *path, const posix_spawn_file_actions_t *actions,
                           const posix_spawnattr_t *attributes, char *const arguments[],
                           char *const variables[]) {
    return start_program(&(struct call){SPAWN, path, false, arguments, -1, child, actions, attributes},
                         variables);
}

INTERPOSED int posix_spawnp(pid_t *child, const char *name, const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const variables[]) {
    return start_program(&(struct call){SPAWN, name, true, arguments, -1, child, actions, attributes},
                         variables);
}

static int exec_list(struct call call, const char *first, va_list rest, bool has_variables) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word != NULL; word = va_arg(counted, const char *)) ++count;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = (char *)first;
    for (size_t i = 1; i <= count; ++i) arguments[i] = va_arg(rest, char *);
    arguments[count] = NULL;
    call.arguments = arguments;
    return start_program(&call, has_variables ? va_arg(rest, char *const *) : environ);
}

#define DEFINE_EXEC_LIST(function, search, has_variables)                                            \
    INTERPOSED int function(const char *name, const char *first, ...) {                              \
        va_list rest;                                                                                \
        va_start(rest, first);                                                                       \
        const int result = exec_list((struct call){EXEC, name, search}, first, rest, has_variables); \
        va_end(rest);                                                                                \
        return result;                                                                               \
    }

DEFINE_EXEC_LIST(execl, false, false)
DEFINE_EXEC_LIST(execlp, true, false)
DEFINE_EXEC_LIST(execle, false, true)
