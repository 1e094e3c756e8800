/* What each kernel must compute, in plain C and on one thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct reference_streams {
    const char *operation;
    size_t length;
    size_t per_line;   /* elements in a cache line */
    size_t per_vector; /* and in a register */
    bool fused;
    double s;
    double *stream[4];
    double sum, product, last; /* results that stay in registers */
};

/* One iteration. False if the operation is unknown. */
bool reference_iterate(struct reference_streams *work);

/* Dense grids with a boundary of one point; planes is 0 in two dimensions. With in == out, it is
 * Gauss-Seidel. */
void reference_smooth(const double *in, double *out, long width, long rows, long planes);

/* y = A * x for the 27-point matrix, without storing it. Returns the number of nonzeros. */
size_t reference_sparse(const double *x, double *y, long width, long rows, long planes);
