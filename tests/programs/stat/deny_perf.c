/* deny-perf EPERM|ENOSYS|KILL COMMAND...: runs it under a filter against perf_event_open, as containers have.
 */
#include <errno.h>
#include <seccomp.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    const uint32_t action = strcmp(argv[1], "KILL") == 0
                                ? SCMP_ACT_KILL_PROCESS
                                : SCMP_ACT_ERRNO(strcmp(argv[1], "EPERM") == 0 ? EPERM : ENOSYS);
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    if (seccomp_rule_add(filter, action, SCMP_SYS(perf_event_open), 0) != 0 || seccomp_load(filter) != 0)
        return 3;
    execvp(argv[2], argv + 2);
    return 127;
}
