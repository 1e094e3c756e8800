/* uneven MILLISECONDS: rank 0 computes three times as long as the others, which then wait for it. */
#include <mpi.h>
#include <stdlib.h>

#include "tests/programs/profile/spin.h"

APART static void compute(long ms) {
    spin(ms);
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    compute(strtol(argv[1], NULL, 10) * (rank == 0 ? 3 : 1));
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    return 0;
}
