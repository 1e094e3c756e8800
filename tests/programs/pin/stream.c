/* The triad a = b + s * c over arrays of the given MB each. Prints the MB/s of all passes but the first. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { PASSES = 10 };

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    const long length = (argc > 1 ? strtol(argv[1], NULL, 10) : 128) * 1000000 / (long)sizeof(double);
    double *a = length > 0 ? malloc(3 * length * sizeof *a) : NULL;
    if (a == NULL) return 1;
    double *b = a + length, *c = b + length;
#pragma omp parallel for schedule(static)
    for (long i = 0; i < length; ++i) a[i] = 0, b[i] = 1, c[i] = 2;

    double start = 0;
    for (int pass = 0; pass <= PASSES; ++pass) {
        if (pass == 1) start = seconds();
#pragma omp parallel for schedule(static)
        for (long i = 0; i < length; ++i) a[i] = b[i] + pass * c[i];
    }
    printf("%.0f\n", PASSES * 3.0 * (double)length * sizeof *a / 1e6 / (seconds() - start));
    const int wrong = a[length - 1] != 1 + 2 * PASSES;
    free(a);
    return wrong;
}
