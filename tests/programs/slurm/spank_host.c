/* Stands in for slurmstepd: spank-host PLUGIN JOB STEP SETTING SETTING [OPTION]. The job has its environment.
 * With CONTAIN_SPANK in it, a task's hooks run as under SlurmdParameters=contain_spank. With TASK_EXITS,
 * the step's task ends.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static uint32_t job_id, step_id;
static struct spank_option *registered;

spank_context_t spank_context(void) {
    return S_CTX_REMOTE;
}

/* NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): Slurm's success is no member of its enum */
spank_err_t spank_option_register(spank_t spank, struct spank_option *opt) {
    (void)spank;
    registered = opt;
    return ESPANK_SUCCESS;
}

/* The job is root's. */
spank_err_t spank_get_item(spank_t spank, spank_item_t item, ...) {
    (void)spank;
    va_list arguments;
    va_start(arguments, item);
    if (item == S_JOB_ALLOC_CORES) {
        *va_arg(arguments, char **) = getenv("ALLOC_CORES");
    } else if (item == S_JOB_ALLOC_MEM) {
        *va_arg(arguments, uint64_t *) = 0;
    } else {
        *va_arg(arguments, uint32_t *) = item == S_JOB_ID ? job_id : item == S_JOB_STEPID ? step_id : 0;
    }
    va_end(arguments);
    return ESPANK_SUCCESS;
}

spank_err_t spank_getenv(spank_t spank, const char *var, char *buf, int len) {
    (void)spank;
    const char *value = getenv(var);
    if (value == NULL) return ESPANK_ENV_NOEXIST;
    return snprintf(buf, (size_t)len, "%s", value) < len ? ESPANK_SUCCESS : ESPANK_NOSPACE;
}
/* NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange) */

void slurm_info(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
}

void slurm_error(const char *format, ...) __attribute__((alias("slurm_info")));

static void call_hook(void *plugin, const char *name, char **settings) {
    spank_f *hook = NULL;
    *(void **)&hook = dlsym(plugin, name);
    if (hook == NULL || hook(NULL, 2, settings) != ESPANK_SUCCESS) abort();
}

struct hook_call {
    void *plugin;
    const char *name;
    char **settings;
};

static int make_call(void *call) {
    const struct hook_call *known = call;
    call_hook(known->plugin, known->name, known->settings);
    return 0;
}

static void call_task_hook(struct hook_call call) {
    static _Alignas(16) char stack[1 << 20];
    int status = 0;
    if (getenv("CONTAIN_SPANK") == NULL) {
        make_call(&call);
    } else if (waitpid(clone(make_call, stack + sizeof stack, CLONE_VM | SIGCHLD, &call), &status, 0) < 0 ||
               status != 0) {
        abort();
    }
}

int main(int argc, char **argv) {
    void *plugin = argc >= 6 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (plugin == NULL) return 2;
    job_id = (uint32_t)strtoul(argv[2], NULL, 10);
    step_id = strcmp(argv[3], "extern") == 0  ? SLURM_EXTERN_CONT
              : strcmp(argv[3], "batch") == 0 ? SLURM_BATCH_SCRIPT
                                              : (uint32_t)strtoul(argv[3], NULL, 10);
    call_hook(plugin, "slurm_spank_init", argv + 4);
    if (argc == 7 && registered != NULL) registered->cb(registered->val, argv[6], 1);
    call_hook(plugin, "slurm_spank_init_post_opt", argv + 4);
    call_task_hook((struct hook_call){plugin, "slurm_spank_task_post_fork", argv + 4});
    /* They get the numbers that a contained hook has used. */
    int own[8];
    for (int i = 0; i < 8; ++i) own[i] = open("/dev/null", O_RDONLY);
    if (getenv("TASK_EXITS") != NULL)
        call_task_hook((struct hook_call){plugin, "slurm_spank_task_exit", argv + 4});
    call_hook(plugin, "slurm_spank_exit", argv + 4);
    char mark[64];
    snprintf(mark, sizeof mark, "/run/hwtally-spank.%u", job_id);
    unlink(mark); /* as the epilogue would */
    for (int i = 0; i < 8; ++i) {
        if (fcntl(own[i], F_GETFD) < 0) slurm_error("the plugin has closed a descriptor of slurmstepd's");
    }
    return 0;
}
