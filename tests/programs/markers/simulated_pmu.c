/* Runs the library's x86 read path on a simulated PMU, under `stat -m` with two events. The daemon's counters
 * are replaced at the library's calls of mmap and read; rdpmc traps without a mapped hardware counter, and is
 * emulated. The second event counts three times as fast as the first. Each region counts a known number; the
 * program prints how often each called read(). With an argument, the pages tell no times. */
#include <linux/perf_event.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <ucontext.h>
#include <unistd.h>
#include <x86intrin.h>

#include "hwtally/marker.h"
#include "proto/side_socket.h"

enum { EVENTS = 2, WIDTH = 48, REGISTERS = 8 };
static const uint64_t register_mask = (UINT64_C(1) << WIDTH) - 1;

static struct perf_event_mmap_page pages[EVENTS];
static uint64_t registers[REGISTERS];
static uint64_t counts[EVENTS];
static uint64_t enabled_ns, running_ns;
static bool pages_tell_time, is_multiplexed_out;
static int mapped_pages, leader = -1;
static volatile int reads, traps, trap_to_interrupt = -1;

/* As the kernel does: the register counts up to zero from a negative start, and the offset makes up the rest.
 */
static void schedule_in(uint32_t first_register, uint64_t until_overflow) {
    for (uint32_t i = 0; i < REGISTERS; ++i) registers[i] = 0x5a5a5a5a5a5a;
    for (uint32_t i = 0; i < EVENTS; ++i) {
        registers[first_register + i] = -until_overflow & register_mask;
        pages[i] = (struct perf_event_mmap_page){.lock = pages[i].lock + 2,
                                                 .index = first_register + i + 1,
                                                 .offset = (int64_t)(counts[i] + until_overflow),
                                                 .time_enabled = enabled_ns,
                                                 .time_running = running_ns,
                                                 .cap_user_rdpmc = 1,
                                                 .cap_user_time = pages_tell_time,
                                                 .pmc_width = WIDTH,
                                                 .time_shift = 31,
                                                 .time_mult = 1,
                                                 .time_offset = -(__rdtsc() >> 31)};
    }
    is_multiplexed_out = false;
}

/* The offset goes stale, as it does where user-space reads are switched off. */
static void hide_registers(bool stops_counting) {
    for (int i = 0; i < EVENTS; ++i) {
        pages[i].lock += 2;
        pages[i].index = 0;
    }
    is_multiplexed_out = stops_counting;
}

static void work(uint64_t events, uint64_t seconds) {
    enabled_ns += seconds * 1000000000;
    if (is_multiplexed_out) return;
    running_ns += seconds * 1000000000;
    for (int i = 0; i < EVENTS; ++i) {
        counts[i] += events * (1 + 2 * i);
        if (pages[i].index != 0)
            registers[pages[i].index - 1] =
                (registers[pages[i].index - 1] + events * (1 + 2 * i)) & register_mask;
    }
}

static void emulate_rdpmc(int number, siginfo_t *info, void *context) {
    (void)number;
    (void)info;
    greg_t *cpu = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (*(const uint16_t *)cpu[REG_RIP] != 0x330f || (uint32_t)cpu[REG_RCX] >= REGISTERS) abort();
    if (traps++ == trap_to_interrupt) schedule_in(pages[0].index == 1 ? 4 : 0, 12345);
    cpu[REG_RAX] = (uint32_t)registers[(uint32_t)cpu[REG_RCX]];
    cpu[REG_RDX] = (greg_t)(registers[(uint32_t)cpu[REG_RCX]] >> 32);
    cpu[REG_RIP] += 2;
}

ssize_t __real_recvmsg(int socket, struct msghdr *message, int flags);
ssize_t __wrap_recvmsg(int socket, struct msghdr *message, int flags) {
    const ssize_t size = __real_recvmsg(socket, message, flags);
    struct side_reply *reply = message->msg_iov->iov_base;
    if (size <= 0 || reply->count != EVENTS) abort();
    reply->flags &= ~(SIDE_WATCHED | SIDE_FAULT_ALARM);
    for (int i = 0; i < EVENTS; ++i) reply->items.counters[i].is_user_readable = 1;
    return size;
}

void *__wrap_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
    if (address != NULL || size == 0 || protection != PROT_READ || flags != (MAP_SHARED | MAP_POPULATE) ||
        offset != 0 || mapped_pages == EVENTS)
        abort();
    if (mapped_pages == 0) leader = descriptor;
    return &pages[mapped_pages++];
}

ssize_t __wrap_read(int descriptor, uint64_t *buffer, size_t size) {
    const uint64_t answer[] = {EVENTS, enabled_ns, running_ns, counts[0], counts[1]};
    if (descriptor != leader || size != sizeof answer) abort();
    for (size_t i = 0; i < size / sizeof *answer; ++i) buffer[i] = answer[i];
    reads = reads + 1;
    return (ssize_t)size;
}

static void report(const char *name) {
    printf("%s %d\n", name, reads);
    reads = 0;
}

/* After a first call, which takes the general way. */
#define REGION(name, calls, ...)                     \
    do {                                             \
        hwtally_marker_start(name);                  \
        hwtally_marker_stop(name);                   \
        hwtally_marker_reset(name);                  \
        reads = 0;                                   \
        for (int call = 0; call < (calls); ++call) { \
            hwtally_marker_start(name);              \
            __VA_ARGS__;                             \
            hwtally_marker_stop(name);               \
        }                                            \
        report(name);                                \
    } while (0)

int main(int argc, char **argv) {
    (void)argv;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = emulate_rdpmc, .sa_flags = SA_SIGINFO}, NULL);
    pages_tell_time = argc == 1;
    counts[0] = counts[1] = UINT64_C(1) << 50;
    schedule_in(0, UINT64_C(1) << 46);
    uint32_t low = 0, high = 0;
    __asm__ volatile("rdpmc" : "=a"(low), "=d"(high) : "c"(0) : "memory");
    if (traps == 0) return 77; /* this machine lets everyone read its real counters */
    hwtally_marker_start("all");

    REGION("plain", 10, work(1000, 0));
    work(777, 0);
    schedule_in(0, 2500);
    REGION("wrap", 10, work(1000, 0));
    REGION("moved", 10, work(400, 0), schedule_in(call % 5, 1 << 20), work(600, 0));
    /* The page changes between the look at it and rdpmc: at each counter of the stop, and of the next start.
     */
    REGION("interrupted", 10, work(1000, 0), trap_to_interrupt = traps + call % 4);
    trap_to_interrupt = -1;
    hide_registers(false);
    REGION("hidden", 10, work(1000, 0));
    schedule_in(0, 1 << 20);
    hwtally_marker_stop("all");
    REGION("multiplexed", 10, work(250, 100), hide_registers(true), work(750, 300), schedule_in(2, 1 << 20));
    hide_registers(true);
    REGION("never", 10, work(1000, 100));
    return 0;
}
