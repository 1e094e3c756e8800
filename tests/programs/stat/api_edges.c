/* libhwtally at the edges of its connection. Prints "name value" lines, and a failure's cause on stderr. */
#include <fcntl.h>
#include <hwtally/hwtally.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static hwtally_client *client;

static void tell(const char *name, int status) {
    printf("%s %d\n", name, status);
    fflush(stdout);
    if (status < 0) fprintf(stderr, "%s; %s\n", hwtally_last_error()->cause, hwtally_last_error()->remedy);
}

static void ask_for_node(const char *name) {
    const hwtally_node *node = NULL;
    const int status = hwtally_get_node(client, &node);
    tell(name, status);
    if (status == 0) fprintf(stderr, "host %s\n", node->host);
    hwtally_result_free(node);
}

static hwtally_session *start_session(void) {
    hwtally_request *request = NULL;
    hwtally_session *session = NULL;
    if (hwtally_request_new(HWTALLY_TARGET_PROCESS, 0, &request) ||
        hwtally_request_add_group(request, "page-faults") ||
        hwtally_request_set_sampling(request, 80000ULL * 1000000000) ||
        hwtally_session_open(client, request, &session) || hwtally_session_start(session)) {
        tell("start", hwtally_last_error()->code);
        exit(1);
    }
    hwtally_request_free(request);
    return session;
}

static int open_stream(hwtally_session *session) {
    const hwtally_reading *sample = NULL;
    return hwtally_session_next_sample(session, 0, &sample);
}

static void wait_for_test(void) {
    tell("waiting", 0);
    getchar();
}

static void open_many_streams(void) {
    hwtally_session *first = start_session();
    int status = open_stream(first);
    const int while_empty = status;
    for (int streams = 1; streams < 100 && status == while_empty; ++streams)
        status = open_stream(start_session());
    tell("refused", status);
    const hwtally_reading *reading = NULL;
    tell("stop", hwtally_session_stop(first, 0, &reading));
    hwtally_result_free(reading);
}

/* The child holds on to its copy of the client until standard input ends. */
static void disconnect_beside_child(void) {
    int has_cancelled[2];
    char byte = 0;
    start_session();
    if (pipe(has_cancelled) != 0) abort();
    if (fork() == 0) {
        hwtally_client_cancel(client);
        close(has_cancelled[1]);
        _exit(read(STDIN_FILENO, &byte, 1) < 0);
    }
    close(has_cancelled[1]);
    if (read(has_cancelled[0], &byte, 1) != 0) abort();
    ask_for_node("uncancelled");
    hwtally_disconnect(client);
    client = NULL;
    tell("waiting", 0);
    wait(NULL);
}

static void pass_what_is_unknown(void) {
    const hwtally_job *job = NULL;
    const hwtally_jobs *jobs = NULL;
    const hwtally_calibration *calibration = NULL;
    uint64_t id = 0;
    struct {
        hwtally_job_options known;
        size_t later;
    } options = {{.size = sizeof options, .cgroup = "/absent"}, 0};
    tell("longer", hwtally_start_job(client, "7", &options.known, NULL));
    options.later = 1;
    tell("field", hwtally_start_job(client, "7", &options.known, NULL));
    options.later = 0;
    options.known.size = sizeof options.known.size;
    tell("shorter", hwtally_start_job(client, "7", &options.known, NULL));
    tell("empty", hwtally_parse_job("", 0, &job));
    options.known.size = sizeof options.known;
    options.known.flags = 1 << 20;
    tell("start", hwtally_start_job(client, "7", &options.known, NULL));
    tell("get", hwtally_get_job(client, "7", 1 << 20, &job));
    tell("list", hwtally_list_jobs(client, 1 << 20, 0, 0, &jobs));
    tell("calibration", hwtally_get_calibration(client, 0, 1 << 20, &calibration));
    tell("store", hwtally_store_calibration(client, "{}", 1 << 20, &id));
}

int main(int argc, char **argv) {
    const char *mode = argc == 2 ? argv[1] : "";
    if (strcmp(mode, "closed-input") == 0) close(STDIN_FILENO);
    if (hwtally_connect(NULL, &client) != 0) return 1;
    if (strcmp(mode, "closed-input") == 0) tell("taken", fcntl(STDIN_FILENO, F_GETFD) >= 0);
    if (strcmp(mode, "idle-stream") == 0) open_stream(start_session());
    if (strncmp(mode, "idle", 4) == 0) wait_for_test();
    if (strcmp(mode, "streams") == 0) open_many_streams();
    if (strcmp(mode, "fork") == 0) disconnect_beside_child();
    if (strcmp(mode, "unknown") == 0) pass_what_is_unknown();
    if (strcmp(mode, "latin-1") == 0) {
        const hwtally_group *group = NULL;
        tell("group", hwtally_get_group(client, "gr\xfcn", &group));
    }
    if (client != NULL) ask_for_node("node");
    hwtally_disconnect(client);
    return 0;
}
