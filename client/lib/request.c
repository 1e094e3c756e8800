#include "client/lib/request.h"

#include <errno.h>

#include "client/lib/arena.h"
#include "client/lib/fail.h"
#include "hwtally/session.h"

int hwtally_request_new(hwtally_target target, int pid, hwtally_request **request) {
    if (request == NULL) return fail_null_argument(__func__);
    *request = NULL;
    if ((unsigned)target > HWTALLY_TARGET_CPUS || (pid < 0 && target != HWTALLY_TARGET_CPUS)) {
        return fail(-EINVAL, "give a hwtally_target and a process id", "no such target: %d with pid %d",
                    (int)target, pid);
    }
    arena *memory = arena_new(sizeof(hwtally_request));
    if (memory == NULL) return fail_out_of_memory();
    hwtally_request *made = arena_root(memory);
    *made = (hwtally_request){HWTALLY__V1__OPEN_SESSION_REQUEST__INIT, HWTALLY__V1__COMMAND_TARGET__INIT,
                              HWTALLY__V1__PROCESS_TARGET__INIT, HWTALLY__V1__CPUS_TARGET__INIT,
                              HWTALLY__V1__PROFILE_REQUEST__INIT};
    made->command.pid = made->process.pid = (uint32_t)pid;
    if (target == HWTALLY_TARGET_COMMAND) {
        made->message.target_case = HWTALLY__V1__OPEN_SESSION_REQUEST__TARGET_COMMAND;
        made->message.command = &made->command;
    } else if (target == HWTALLY_TARGET_PROCESS) {
        made->message.target_case = HWTALLY__V1__OPEN_SESSION_REQUEST__TARGET_PROCESS;
        made->message.process = &made->process;
    } else {
        made->message.target_case = HWTALLY__V1__OPEN_SESSION_REQUEST__TARGET_WHOLE_CPUS;
        made->message.whole_cpus = &made->whole_cpus;
    }
    *request = made;
    return 0;
}

void hwtally_request_free(hwtally_request *request) {
    hwtally_result_free(request);
}

/* An array's capacity is its count, rounded up to a power of two. */
static void *with_room_for_one_more(arena *memory, void *array, size_t count, size_t item_size) {
    if ((count & (count - 1)) != 0) return array;
    void *grown = arena_allocate(memory, (count == 0 ? 1 : 2 * count) * item_size);
    if (grown != NULL && count > 0) memcpy(grown, array, count * item_size);
    return grown;
}

static const char *copy_of(arena *memory, const char *text) {
    char *copy = text != NULL ? arena_allocate(memory, strlen(text) + 1) : NULL;
    return copy != NULL ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static int add_group(hwtally_request *request, const char *name, const char *text) {
    arena *memory = arena_of_root(request);
    Hwtally__V1__OpenSessionRequest *message = &request->message;
    Hwtally__V1__GroupSpec **groups =
        with_room_for_one_more(memory, message->groups, message->n_groups, sizeof(void *));
    group_spec *spec = arena_allocate(memory, sizeof *spec);
    name = copy_of(memory, name);
    text = copy_of(memory, text);
    if (arena_has_failed(memory)) return fail_out_of_memory();
    group_spec_init(spec, name, text);
    message->groups = groups;
    groups[message->n_groups++] = &spec->message;
    return 0;
}

int hwtally_request_add_group(hwtally_request *request, const char *name) {
    return request == NULL || name == NULL ? fail_null_argument(__func__) : add_group(request, name, NULL);
}

int hwtally_request_add_group_file(hwtally_request *request, const char *path, const char *text) {
    if (request == NULL || path == NULL || text == NULL) return fail_null_argument(__func__);
    return add_group(request, path, text);
}

int hwtally_request_add_cpu(hwtally_request *request, int cpu) {
    if (request == NULL) return fail_null_argument(__func__);
    if (cpu < 0) return fail(-EINVAL, "to count on any CPU, add none", "there is no CPU %d", cpu);
    Hwtally__V1__OpenSessionRequest *message = &request->message;
    uint32_t *cpus =
        with_room_for_one_more(arena_of_root(request), message->cpus, message->n_cpus, sizeof *cpus);
    if (cpus == NULL) return fail_out_of_memory();
    message->cpus = cpus;
    cpus[message->n_cpus++] = (uint32_t)cpu;
    return 0;
}

int hwtally_request_set_rotation(hwtally_request *request, uint64_t period_ns) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.rotation_period_ns = period_ns;
    return 0;
}

int hwtally_request_serve_markers(hwtally_request *request) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.markers = 1;
    return 0;
}

int hwtally_request_serve_profile(hwtally_request *request, uint64_t period_ns, uint64_t stack_period_ns,
                                  const int *cpus, size_t cpu_count) {
    if (request == NULL || (cpus == NULL && cpu_count > 0)) return fail_null_argument(__func__);
    uint32_t *copy = arena_allocate(arena_of_root(request), (cpu_count + 1) * sizeof *copy);
    if (copy == NULL) return fail_out_of_memory();
    for (size_t i = 0; i < cpu_count; ++i) copy[i] = (uint32_t)cpus[i];
    request->profile.period_ns = period_ns;
    request->profile.stack_period_ns = stack_period_ns;
    request->profile.cpus = copy;
    request->profile.n_cpus = cpu_count;
    request->message.profile = &request->profile;
    return 0;
}

int hwtally_request_leave_unscaled(hwtally_request *request) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.unscaled = 1;
    return 0;
}

int hwtally_request_add_intervals(hwtally_request *request) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.intervals = 1;
    return 0;
}

int hwtally_request_yield(hwtally_request *request) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.yields = 1;
    return 0;
}

int hwtally_request_send_checkpoints(hwtally_request *request) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.checkpoints = 1;
    return 0;
}

int hwtally_request_set_sampling(hwtally_request *request, uint64_t period_ns) {
    if (request == NULL) return fail_null_argument(__func__);
    request->message.sample_period_ns = period_ns;
    return 0;
}
