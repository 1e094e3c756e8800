#include "kernels/workloads/sparse.hpp"

#include <algorithm>
#include <cmath>

#include "common/error.hpp"

namespace hwtally::kernels {
namespace {

using Column = std::uint32_t;

// Along one axis of that length: the neighbours of the points before an index, each counting itself.
std::uint64_t neighbours_before(std::size_t index, std::size_t length) {
    return index == 0 ? 0 : 3 * index - 1 - (index >= length ? 1 : 0);
}

std::uint64_t neighbours_at(std::size_t index, std::size_t length) {
    return neighbours_before(index + 1, length) - neighbours_before(index, length);
}

// The point at an index and its neighbours along an axis.
struct Around {
    Around(std::size_t index, std::size_t length)
        : first(index == 0 ? 0 : index - 1), end(std::min(index + 2, length)) {}
    std::size_t first, end;
};

}  // namespace

SparseProduct::SparseProduct(const Kernel &kernel, const Workgroup &group, Pages pages)
    : Workload(kernel, group, pages) {
    require_size(set_shape(2, 2));
    constexpr std::uint64_t bytes_per_row = 27 * 12 + 24;
    auto edge = static_cast<std::size_t>(std::cbrt(group.size_bytes / bytes_per_row)) + 2;
    while (set_shape(edge, edge) > group.size_bytes) --edge;
    std::size_t planes = edge;
    while (set_shape(edge, planes + 1) <= group.size_bytes) ++planes;
    set_shape(edge, planes);
    if (rows_ > UINT32_MAX)
        throw Error(Fault::usage, "too large for 32-bit column indices", "give at most 1TB");
    work_.bytes = work_.size_bytes;
    work_.shape = {edge_, edge_, planes_};

    for (std::size_t stream = 0; stream < arrays_.size(); ++stream) {
        const auto offset = [&](std::size_t row) {
            return (stream <= columns ? row_start(row) : row) * (stream == columns ? sizeof(Column) : 8);
        };
        arrays_[stream] = allocate_stream(stream, offset(rows_) + sizeof(std::uint64_t));
        for (std::size_t thread = 0; thread < threads(); ++thread) {
            const std::size_t begin = offset(share(rows_, thread)), end = offset(share(rows_, thread + 1));
            parts_.push_back({stream, thread, arrays_[stream] + begin, end - begin});
        }
    }
}

std::uint64_t SparseProduct::set_shape(std::size_t edge, std::size_t planes) {
    edge_ = edge;
    planes_ = std::max(planes, threads());
    rows_ = edge_ * edge_ * planes_;
    work_.updates = row_start(rows_);
    return work_.size_bytes = work_.updates * (sizeof(double) + sizeof(Column)) +
                              rows_ * (sizeof(std::uint64_t) + 2 * sizeof(double));
}

// In closed form, so that each thread can make its own rows.
std::uint64_t SparseProduct::row_start(std::size_t row) const {
    const std::size_t i = row % edge_, j = row / edge_ % edge_, k = row / edge_ / edge_;
    const std::uint64_t per_line = neighbours_before(edge_, edge_);
    const std::uint64_t in_plane =
        neighbours_before(j, edge_) * per_line + neighbours_at(j, edge_) * neighbours_before(i, edge_);
    return neighbours_before(k, planes_) * per_line * per_line + neighbours_at(k, planes_) * in_plane;
}

void SparseProduct::initialise(std::size_t thread) {
    std::uint64_t next = row_start(share(rows_, thread));
    for (std::size_t row = share(rows_, thread); row < share(rows_, thread + 1); ++row) {
        const Around along(row % edge_, edge_), across(row / edge_ % edge_, edge_),
            up(row / edge_ / edge_, planes_);
        for (std::size_t k = up.first; k < up.end; ++k) {
            for (std::size_t j = across.first; j < across.end; ++j) {
                for (std::size_t i = along.first; i < along.end; ++i, ++next) {
                    const std::size_t column = (k * edge_ + j) * edge_ + i;
                    array<Column>(columns)[next] = static_cast<Column>(column);
                    array<double>(values)[next] = column == row ? 26 : -1;
                }
            }
        }
        array<std::uint64_t>(row_starts)[row + 1] = next;
        array<double>(x)[row] = array<double>(y)[row] = 1;
    }
}

void SparseProduct::run(std::size_t thread, std::uint64_t iterations) {
    const double *const matrix = array<double>(values), *const input = array<double>(x);
    const Column *const column = array<Column>(columns);
    const std::uint64_t *const starts = array<std::uint64_t>(row_starts);
    double *const output = array<double>(y);
    const std::size_t first_row = share(rows_, thread), end_row = share(rows_, thread + 1);
    for (; iterations > 0; --iterations) {
        for (std::size_t row = first_row; row < end_row; ++row) {
            double sum = 0;
#pragma GCC unroll 4
            for (std::uint64_t at = starts[row]; at < starts[row + 1]; ++at)
                sum += matrix[at] * input[column[at]];
            output[row] = sum;
        }
        asm volatile("" : : : "memory");  // or the compiler may see that one iteration is enough
    }
}

}  // namespace hwtally::kernels
