#include "tests/programs/bench/reference.h"

#include <string.h>

static void peakflops(struct reference_streams *work, size_t i) {
    const double a = work->stream[0][i];
    if (work->fused) {
        work->sum += 15 * a * a;
        return;
    }
    /* Additions and multiplications alternate, also from one register's 15 to the next's. */
    const size_t steps = work->per_vector * 4 > work->per_line ? 15 : 16;
    for (size_t step = 0; step < steps; ++step) {
        if ((i / work->per_vector * steps + step) % 2 == 0) {
            work->sum += a;
        } else {
            work->product *= a;
        }
    }
}

bool reference_iterate(struct reference_streams *work) {
    double *a = work->stream[0], *b = work->stream[1];
    const double *c = work->stream[2], *d = work->stream[3], s = work->s;
    const bool by_line = strncmp(work->operation, "cl", 2) == 0;
    const char *operation = work->operation + (by_line ? 2 : 0);
    for (size_t i = 0; i < work->length; ++i) {
        if (by_line && i % work->per_line >= work->per_vector) continue;
        if (strcmp(operation, "load") == 0) {
            work->last = a[i];
        } else if (strncmp(operation, "load4", 5) == 0) {
            work->last = d[i];
        } else if (strcmp(operation, "store") == 0) {
            a[i] = s;
        } else if (strcmp(operation, "copy") == 0) {
            b[i] = a[i];
        } else if (strcmp(operation, "sum") == 0) {
            work->sum += a[i];
        } else if (strcmp(operation, "ddot") == 0) {
            work->sum += a[i] * b[i];
        } else if (strcmp(operation, "daxpy") == 0) {
            b[i] += s * a[i];
        } else if (strcmp(operation, "stream") == 0) {
            a[i] = b[i] * s + c[i];
        } else if (strcmp(operation, "triad") == 0) {
            a[i] = b[i] * c[i] + d[i];
        } else if (strcmp(operation, "divide") == 0) {
            a[i] = s / a[i];
        } else if (strcmp(operation, "peakflops") == 0) {
            peakflops(work, i);
        } else if (strcmp(operation, "peakflops_amd_zen") == 0) {
            work->sum += 15 * (a[i] * a[i] + a[i]);
        } else if (strncmp(operation, "update", 6) != 0) {
            return false;
        }
    }
    return true;
}

void reference_smooth(const double *in, double *out, long width, long rows, long planes) {
    const long row = width + 2, plane = row * (rows + 2);
    for (long k = planes == 0 ? 0 : 1; k <= planes; ++k) {
        for (long j = 1; j <= rows; ++j) {
            for (long i = 1; i <= width; ++i) {
                const long at = k * plane + j * row + i;
                const double around = in[at - 1] + in[at + 1] + in[at - row] + in[at + row];
                out[at] = planes == 0 ? around / 4 : (around + in[at - plane] + in[at + plane]) / 6;
            }
        }
    }
}

size_t reference_sparse(const double *x, double *y, long width, long rows, long planes) {
    size_t nonzeros = 0;
    for (long at = 0; at < width * rows * planes; ++at) {
        y[at] = 0;
        for (long near = 0; near < 27; ++near) {
            const long i = at % width + near % 3 - 1, j = at / width % rows + near / 3 % 3 - 1;
            const long k = at / width / rows + near / 9 - 1;
            if (i < 0 || i >= width || j < 0 || j >= rows || k < 0 || k >= planes) continue;
            y[at] += (near == 13 ? 26 : -1) * x[(k * rows + j) * width + i];
            ++nonzeros;
        }
    }
    return nonzeros;
}
