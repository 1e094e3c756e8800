#include "client/likwid/helper.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/likwid/helper_start.h"

int hwl_verbosity;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int connection = -1;
static ino_t connection_inode;

static struct {
    char *bytes;
    size_t size, room;
    bool lacks_memory;
} request;

static struct {
    char *bytes;
    size_t size, taken;
    bool is_kept;
} reply;

/* The program may have closed it, and opened a file of its own in its place. */
bool hwl_has_helper(void) {
    struct stat status;
    return connection >= 0 && fstat(connection, &status) == 0 && S_ISSOCK(status.st_mode) &&
           status.st_ino == connection_inode;
}

static void hang_up(void) {
    if (hwl_has_helper()) close(connection);
    connection = -1;
}

static void lock_for_fork(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_in_parent(void) {
    pthread_mutex_unlock(&lock);
}

static void start_anew_in_child(void) {
    hang_up();
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

static void watch_forks(void) {
    pthread_atfork(lock_for_fork, unlock_in_parent, start_anew_in_child);
}

int hwl_lock(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&lock);
    return cancel_state;
}

void hwl_unlock(const int *cancel_state) {
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(*cancel_state, NULL);
}

int hwl_fail(int status, const char *remedy, const char *format, ...) {
    char cause[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    fprintf(stderr, "hwtally: %s\n  %s\n", cause, remedy);
    return status;
}

static void put(const void *bytes, size_t size) {
    if (request.size + size > request.room) {
        char *grown = realloc(request.bytes, 2 * (request.size + size));
        request.lacks_memory |= grown == NULL;
        if (grown == NULL) return;
        request.bytes = grown;
        request.room = 2 * (request.size + size);
    }
    memcpy(request.bytes + request.size, bytes, size);
    request.size += size;
}

void hwl_request(const char *name) {
    request.size = 0;
    request.lacks_memory = false;
    put(&(uint32_t){0}, sizeof(uint32_t));
    hwl_put_text(name);
}

void hwl_put_number(double number) {
    put(&number, sizeof number);
}

void hwl_put_text(const char *text) {
    put(text != NULL ? text : "", text != NULL ? strlen(text) + 1 : 1);
}

void hwl_put_list(int count, const int *numbers) {
    hwl_put_number(count);
    for (int i = 0; i < count; ++i) hwl_put_number(numbers[i]);
}

static bool transfer(char *bytes, size_t size, bool sends) {
    while (size > 0) {
        const ssize_t done = TEMP_FAILURE_RETRY(sends ? send(connection, bytes, size, MSG_NOSIGNAL)
                                                      : recv(connection, bytes, size, 0));
        if (done <= 0) return false;
        bytes += done;
        size -= (size_t)done;
    }
    return true;
}

static int connect_and_send(void) {
    if (hwl_has_helper() && transfer(request.bytes, request.size, true)) return 0;
    hang_up();
    const int started = hwl_start_helper();
    if (started < 0) return started;
    struct stat status = {0};
    fstat(started, &status);
    connection = started;
    connection_inode = status.st_ino;
    transfer(request.bytes, request.size, true); /* the missing reply tells of a failure */
    return 0;
}

static int exchange(void) {
    if (!reply.is_kept) free(reply.bytes);
    memset(&reply, 0, sizeof reply);
    if (request.lacks_memory) return -ENOMEM;
    uint32_t size = (uint32_t)(request.size - sizeof size);
    memcpy(request.bytes, &size, sizeof size);
    const int status = connect_and_send();
    if (status != 0) return status;
    if (!transfer((char *)&size, sizeof size, false) || (reply.bytes = calloc((size_t)size + 1, 1)) == NULL ||
        !transfer(reply.bytes, size, false)) {
        hang_up();
        return hwl_fail(-ECONNRESET, "check the limits on memory and processes (ulimit -a)",
                        "the helper process of liblikwid has gone");
    }
    reply.size = size;
    return 0;
}

static int ask(bool tells_failure) {
    static bool has_told_note;
    const int failure = exchange();
    if (failure != 0) return failure;
    const int status = hwl_take_int();
    const char *text = hwl_take_text();
    if (*text != '\0' && (status != 0 ? tells_failure : !has_told_note))
        fprintf(stderr, "hwtally: %s\n", text);
    has_told_note |= status == 0 && *text != '\0';
    return status;
}

int hwl_ask(void) {
    return ask(true);
}

int hwl_ask_quietly(void) {
    return ask(hwl_verbosity > 0);
}

double hwl_take_number(void) {
    double number = 0;
    if (reply.taken + sizeof number > reply.size) return number;
    memcpy(&number, reply.bytes + reply.taken, sizeof number);
    reply.taken += sizeof number;
    return number;
}

int hwl_take_int(void) {
    return (int)hwl_take_number();
}

const char *hwl_take_text(void) {
    if (reply.taken >= reply.size) return "";
    const char *text = reply.bytes + reply.taken;
    reply.taken += strlen(text) + 1;
    return text;
}

void *hwl_keep_reply(void) {
    reply.is_kept = true;
    return reply.bytes;
}
