/* A user of libhwtally. Prints "name value" lines. */
#include <dirent.h>
#include <hwtally/hwtally.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "../known_work.h"

static hwtally_client *client;

static void must(int status) {
    if (status == 0) return;
    fprintf(stderr, "%s; %s\n", hwtally_last_error()->cause, hwtally_last_error()->remedy);
    exit(1);
}

static long entries_of(const char *path) {
    long entries = -2;
    DIR *folder = opendir(path);
    if (folder == NULL) abort();
    while (readdir(folder) != NULL) ++entries;
    closedir(folder);
    return entries;
}

static hwtally_session *count_myself(const char *group, uint64_t sample_period_ns) {
    hwtally_request *request = NULL;
    hwtally_session *session = NULL;
    must(hwtally_request_new(HWTALLY_TARGET_PROCESS, 0, &request));
    must(hwtally_request_add_group(request, group));
    must(hwtally_request_set_sampling(request, sample_period_ns));
    must(hwtally_session_open(client, request, &session));
    hwtally_request_free(request);
    must(hwtally_session_start(session));
    return session;
}

static double take_faults(const hwtally_reading *reading) {
    const double faults = hwtally_row_find(reading->groups[0]->total, "page-faults")->value;
    hwtally_result_free(reading);
    return faults;
}

static void count(void) {
    const hwtally_reading *reading = NULL;
    hwtally_session *session = count_myself("SW", 0);
    touch_pages(20000);
    must(hwtally_session_read(session, &reading));
    printf("first %.0f\n", take_faults(reading));

    const pid_t child = fork();
    if (child == 0) {
        hwtally_disconnect(client);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    touch_pages(30000);
    must(hwtally_session_stop(session, 0, &reading));
    printf("final %.0f\n", take_faults(reading));
    printf("restart %d\n", hwtally_session_start(session));
    printf("threads %ld\n", entries_of("/proc/self/task"));
    must(hwtally_session_close(session));

    const hwtally_group *group = NULL;
    printf("unknown %d\n", hwtally_get_group(client, "no-such-group", &group));
    printf("null %d\n", hwtally_get_node(client, NULL));
}

static void cancel(int signal_number) {
    (void)signal_number;
    hwtally_client_cancel(client); /* NOLINT(bugprone-signal-handler): documented as safe there */
}

/* The daemon is stopped by the caller's signal for as long as the two calls wait. */
static void give_up(pid_t daemon) {
    const hwtally_node *node = NULL;
    kill(daemon, SIGSTOP);
    usleep(200000);
    hwtally_client_set_timeout(client, 50);
    printf("deadline %d\n", hwtally_get_node(client, &node));
    hwtally_client_set_timeout(client, -1);
    signal(SIGALRM, cancel);
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50000}, NULL);
    printf("cancelled %d\n", hwtally_get_node(client, &node));
    kill(daemon, SIGCONT);
    printf("afterwards %d\n", hwtally_get_node(client, &node));
    hwtally_result_free(node);
}

/* Says "mark" after a tenth of the samples and after all, and waits for a byte each time. */
static void sample(long samples, uint64_t period_ns) {
    hwtally_session *session = count_myself("page-faults", period_ns);
    const hwtally_reading *reading = NULL;
    double sum = 0;
    for (long taken = 1; taken <= samples; ++taken) {
        must(hwtally_session_next_sample(session, -1, &reading));
        sum += take_faults(reading);
        if (taken % 1000 == 0) touch_pages(10);
        if (taken != samples / 10 && taken != samples) continue;
        puts("mark");
        fflush(stdout);
        getchar();
    }
    must(hwtally_session_stop(session, 0, &reading));
    printf("total %.0f\n", take_faults(reading));
    for (;; sum += take_faults(reading)) {
        must(hwtally_session_next_sample(session, -1, &reading));
        if (reading == NULL) break;
    }
    printf("sum %.0f\n", sum);
}

int main(int argc, char **argv) {
    const long descriptors = entries_of("/proc/self/fd");
    must(hwtally_connect(NULL, &client));
    if (argc == 2 && strcmp(argv[1], "count") == 0) count();
    if (argc == 3 && strcmp(argv[1], "give-up") == 0) give_up((pid_t)strtol(argv[2], NULL, 10));
    if (argc == 4 && strcmp(argv[1], "sample") == 0)
        sample(strtol(argv[2], NULL, 10), strtoull(argv[3], NULL, 10));
    hwtally_disconnect(client);
    printf("leaked %ld\n", entries_of("/proc/self/fd") - descriptors);
    return 0;
}
