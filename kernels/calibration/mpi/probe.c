/* Times MPI messages for hwtally calibrate, which talks to rank 0 through its standard input and output.
 *
 * The arguments, if any, are a CPU for each rank. Rank 0 first writes "rank HOST CPU" for each, and "ready".
 * It answers each line "BYTES AT_ONCE RANK RANK [RANK RANK]..." with "round NS LOST_SHARE", until one says
 * "end".
 */
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { most_cpus = 1 << 16, most_batches = 9 };
/* srun leaves the other ranks spinning if one has died. hwtally itself waits for a minute. */
enum { patience_seconds = 90 };
/* An order is these, and then the ranks in pairs. */
enum { order_bytes, order_at_once, order_rank_count, order_ranks };

static int own_rank, rank_count;

static void *allocated(size_t bytes) {
    void *memory = malloc(bytes);
    if (memory != NULL) return memset(memory, 0, bytes);
    fputs("hwtally-mpi-probe: out of memory\n", stderr);
    exit(1);
}

static double seconds_on(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Without a CPU of its own, a rank takes one of those that its launcher allows. */
static int pin_rank(const char *given) {
    MPI_Comm host = MPI_COMM_NULL;
    int local_rank = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &local_rank);
    MPI_Comm_free(&host);

    const size_t size = CPU_ALLOC_SIZE(most_cpus);
    cpu_set_t *set = allocated(size);
    int cpu = given != NULL ? (int)strtol(given, NULL, 10) : -1;
    if (given == NULL && sched_getaffinity(0, size, set) == 0) {
        for (int left = local_rank % CPU_COUNT_S(size, set) + 1; left > 0;
             left -= CPU_ISSET_S(cpu, size, set) != 0)
            ++cpu;
    }
    CPU_ZERO_S(size, set);
    CPU_SET_S(cpu, size, set);
    if (sched_setaffinity(0, size, set) != 0) {
        perror("hwtally-mpi-probe: can't pin a rank");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
    free(set);
    return cpu;
}

static void announce_ranks(int cpu) {
    struct place {
        char host[128];
        int cpu;
    } own = {.cpu = cpu}, *all = allocated(rank_count * sizeof own);
    gethostname(own.host, sizeof own.host - 1);
    MPI_Gather(&own, sizeof own, MPI_BYTE, all, sizeof own, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int rank = 0; own_rank == 0 && rank < rank_count; ++rank)
        printf("rank %s %d\n", all[rank].host, all[rank].cpu);
    if (own_rank == 0) puts("ready");
    free(all);
}

/* Leaves no bytes in the order at the end of the input. */
static void read_order(int *order) {
    char *line = NULL;
    size_t capacity = 0;
    memset(order, 0, order_ranks * sizeof *order);
    fflush(stdout);
    if (getline(&line, &capacity, stdin) > 0) {
        char *next = line;
        order[order_bytes] = (int)strtol(next, &next, 10);
        order[order_at_once] = (int)strtol(next, &next, 10);
        while (*next == ' ' && order[order_rank_count] < rank_count)
            order[order_ranks + order[order_rank_count]++] = (int)strtol(next, &next, 10);
    }
    free(line);
}

/* MPI's own wait spins, and would disturb the ranks that are being timed. */
static void sleep_until_done(MPI_Request request) {
    int is_done = 0;
    while (MPI_Request_get_status(request, &is_done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !is_done)
        usleep(100);
}

static int ascending(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

/* A barrier, which also tells whether every rank has had its CPU for long enough to go on. */
static bool all_kept_their_cpus(double wall_start, double cpu_start, MPI_Comm ranks) {
    const double most_lost_seconds = 0.5;
    double lost =
        seconds_on(CLOCK_MONOTONIC) - wall_start - (seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
    MPI_Allreduce(MPI_IN_PLACE, &lost, 1, MPI_DOUBLE, MPI_MAX, ranks);
    return lost < most_lost_seconds;
}

/* Gives the median time of a round in ns, and the share of the time that the rank was off its CPU. */
static void time_rounds(const int *order, int place, double *outcome) {
    const int bytes = order[order_bytes], partner = order[order_ranks + (place ^ 1)];
    const int rounds = bytes > 128 << 10 ? 1 : bytes > 2048 ? 8 : 64;
    char *sent = allocated(2 * (size_t)bytes), *received = sent + bytes;
    MPI_Group world = MPI_GROUP_NULL, group = MPI_GROUP_NULL;
    MPI_Comm active = MPI_COMM_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, order[order_rank_count], order + order_ranks, &group);
    MPI_Comm_create_group(MPI_COMM_WORLD, group, 0, &active);

    double times[most_batches];
    int batch = 0;
    const double wall = seconds_on(CLOCK_MONOTONIC), cpu = seconds_on(CLOCK_THREAD_CPUTIME_ID);
    for (; batch < most_batches && (all_kept_their_cpus(wall, cpu, active) || batch == 0); ++batch) {
        const double start = seconds_on(CLOCK_MONOTONIC);
        for (int round = 0; round < rounds; ++round) {
            /* A message that never changed would stay in the receiver's cache, so it is the last one
             * received. */
            char *last = (batch * rounds + round) % 2 == 0 ? sent : received,
                 *next = last == sent ? received : sent;
            if (order[order_at_once]) {
                MPI_Sendrecv(last, bytes, MPI_BYTE, partner, 0, next, bytes, MPI_BYTE, partner, 0,
                             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
                continue;
            }
            if (place == 0) MPI_Send(last, bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
            MPI_Recv(next, bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            if (place != 0) MPI_Send(next, bytes, MPI_BYTE, partner, 0, MPI_COMM_WORLD);
        }
        times[batch] = (seconds_on(CLOCK_MONOTONIC) - start) * 1e9 / rounds;
    }
    qsort(times, batch, sizeof *times, ascending);
    outcome[0] = order[order_at_once] || place == 0 ? times[batch / 2] : 0;
    outcome[1] = 1 - (seconds_on(CLOCK_THREAD_CPUTIME_ID) - cpu) / (seconds_on(CLOCK_MONOTONIC) - wall);
    MPI_Comm_free(&active);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    free(sent);
}

static bool serve_order(int *order) {
    MPI_Request request = MPI_REQUEST_NULL;
    if (own_rank == 0) read_order(order);
    MPI_Ibcast(order, order_ranks + rank_count, MPI_INT, 0, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (order[order_bytes] <= 0) return false;
    double own[2] = {0, 0}, worst[2] = {0, 0};
    for (int place = 0; place < order[order_rank_count]; ++place) {
        if (order[order_ranks + place] == own_rank) time_rounds(order, place, own);
    }
    MPI_Ireduce(own, worst, 2, MPI_DOUBLE, MPI_MAX, 0, MPI_COMM_WORLD, &request);
    sleep_until_done(request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (own_rank == 0) printf("round %.1f %.3f\n", worst[0], worst[1]);
    return true;
}

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    /* Open MPI 4.1 can crash a rank that gets a message by TCP while it is still in MPI_Init. */
    usleep(100000);
    alarm(patience_seconds);
    MPI_Comm_rank(MPI_COMM_WORLD, &own_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &rank_count);
    announce_ranks(pin_rank(own_rank + 1 < argc ? argv[own_rank + 1] : NULL));
    int *order = allocated((order_ranks + rank_count) * sizeof *order);
    while (serve_order(order)) alarm(patience_seconds);
    free(order);
    MPI_Finalize();
    return 0;
}
