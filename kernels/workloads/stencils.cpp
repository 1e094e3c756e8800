#include "kernels/workloads/stencils.hpp"

#include <algorithm>
#include <cmath>

namespace hwtally::kernels {
namespace {

constexpr std::ptrdiff_t line_points = line_bytes / sizeof(double);

}  // namespace

Stencil::Stencil(const Kernel &kernel, const Workgroup &group, Pages pages)
    : Workload(kernel, group, pages), barrier_(threads()) {
    choose_shape();
    work_.updates = width_ * rows_ * layers_;
    work_.bytes = work_.updates * static_cast<std::uint64_t>(kernel.bytes);
    work_.shape = {static_cast<std::size_t>(width_), static_cast<std::size_t>(layers_)};
    if (kernel.dimensions == 3) work_.shape.insert(work_.shape.begin() + 1, rows_);

    const std::size_t grid_bytes = work_.size_bytes / kernel.streams;
    const auto start_of = [&](std::size_t thread) -> std::size_t {
        if (thread == 0 || thread == threads()) return thread == 0 ? 0 : grid_bytes;
        return (share_of(layers_, thread) + 1) * layer_pitch_ * sizeof(double);
    };
    for (std::size_t grid = 0; grid < kernel.streams; ++grid) {
        std::byte *data = allocate_stream(grid, grid_bytes);
        origins_.push_back(reinterpret_cast<double *>(data) + layer_pitch_ + line_points +
                           (kernel.dimensions == 3 ? row_pitch_ : 0));
        for (std::size_t thread = 0; thread < threads(); ++thread)
            parts_.push_back(
                {grid, thread, data + start_of(thread), start_of(thread + 1) - start_of(thread)});
    }
}

// A row's inner points fill whole cache lines. One line lies between rows, and holds the boundary of both.
std::uint64_t Stencil::set_shape(std::ptrdiff_t edge, std::ptrdiff_t layers) {
    width_ = std::max(line_points, edge / line_points * line_points);
    rows_ = kernel_.dimensions == 3 ? edge : 1;
    layers_ = std::max(layers, static_cast<std::ptrdiff_t>(threads()));
    row_pitch_ = width_ + line_points;
    layer_pitch_ = row_pitch_ * (kernel_.dimensions == 3 ? rows_ + 2 : 1);
    return work_.size_bytes = (layer_pitch_ * (layers_ + 2) + line_points) * sizeof(double) * kernel_.streams;
}

void Stencil::choose_shape() {
    require_size(set_shape(1, 1));
    const std::uint64_t points = group_.size_bytes / kernel_.streams / sizeof(double);
    auto edge = static_cast<std::ptrdiff_t>(std::pow(points, 1.0 / static_cast<double>(kernel_.dimensions)));
    while (set_shape(edge, edge) > group_.size_bytes) --edge;
    set_shape(edge, (static_cast<std::ptrdiff_t>(points) - line_points) / layer_pitch_ - 2);
}

Jacobi::Jacobi(const Kernel &kernel, const Workgroup &group, Pages pages)
    : Stencil(kernel, group, pages),
      calls_(threads(), kernel.prepare(width_, 0.5 / static_cast<double>(kernel.dimensions))),
      steps_done_(threads()) {}

void Jacobi::update_rows(std::size_t thread, std::uint64_t step, std::ptrdiff_t first_row,
                         std::ptrdiff_t end_row, std::ptrdiff_t layer) {
    Call &call = calls_[thread];
    for (std::ptrdiff_t row = first_row; row < end_row; ++row) {
        double *old = point(step % 2, 0, row, layer);
        call.streams[0] = point(1 - step % 2, 0, row, layer);
        call.streams[1] = old - 1;
        call.streams[2] = old + 1;
        call.streams[3] = old - row_pitch_;
        call.streams[4] = old + row_pitch_;
        call.streams[5] = old - layer_pitch_;
        call.streams[6] = old + layer_pitch_;
        kernel_.entry(&call);
    }
}

void Jacobi::run(std::size_t thread, std::uint64_t iterations) {
    const std::ptrdiff_t first_layer = share_of(layers_, thread), end_layer = share_of(layers_, thread + 1);
    for (; iterations > 0; --iterations) {
        const std::uint64_t step = steps_done_[thread]++;
        for (std::ptrdiff_t layer = first_layer; layer < end_layer; ++layer)
            update_rows(thread, step, 0, rows_, layer);
        drain_stores();
        barrier_.wait();
    }
}

Wavefront::Wavefront(const Kernel &kernel, const Workgroup &group, Pages pages)
    : Jacobi(kernel, group, pages) {
    // The steps are even in number, so each iteration ends in the grid that it began with.
    constexpr std::size_t least_steps = 8;
    work_.time_steps = round_up(least_steps, threads() % 2 == 0 ? threads() : 2 * threads());
    work_.updates *= work_.time_steps;
    work_.bytes *= work_.time_steps;
    const auto steps = static_cast<std::ptrdiff_t>(work_.time_steps);
    steps_per_thread_ = steps / static_cast<std::ptrdiff_t>(threads());

    // The planes between the first step and the last, of both grids, are to fill a quarter of the cache.
    const std::uint64_t cache_bytes = group.cache_bytes > 0 ? group.cache_bytes : 8 << 20;
    const auto fitting_rows = static_cast<std::ptrdiff_t>(cache_bytes / 4 / sizeof(double)) / row_pitch_;
    block_rows_ = std::max<std::ptrdiff_t>(fitting_rows / (2 * (2 * steps + 1)), 4);
    blocks_ = (rows_ + steps + block_rows_ - 2) / block_rows_;
}

// Rows are cut into blocks, which shift by a row with each step: a step needs a row more on either side, and
// on one of them the block before has left it. A block's planes follow those of the last one without a pause.
void Wavefront::run(std::size_t thread, std::uint64_t iterations) {
    const std::ptrdiff_t first_step = steps_per_thread_ * static_cast<std::ptrdiff_t>(thread);
    const std::ptrdiff_t pieces = blocks_ * layers_;
    const std::ptrdiff_t stages = pieces + 2 * static_cast<std::ptrdiff_t>(work_.time_steps - 1);
    for (; iterations > 0; --iterations) {
        for (std::ptrdiff_t stage = 0; stage < stages; ++stage) {
            for (std::ptrdiff_t step = first_step; step < first_step + steps_per_thread_; ++step) {
                const std::ptrdiff_t piece = stage - 2 * step;
                if (piece < 0 || piece >= pieces) continue;
                const std::ptrdiff_t row = piece / layers_ * block_rows_ - step;
                update_rows(thread, step, std::max<std::ptrdiff_t>(row, 0),
                            std::min(row + block_rows_, rows_), piece % layers_);
            }
            barrier_.wait();
        }
    }
}

// The new left neighbour is added last, since everything waits for it.
void GaussSeidel::update_layer(std::size_t thread, std::ptrdiff_t layer) const {
    if (kernel_.dimensions == 2) {
        double *const end = point(0, share_of(width_, thread + 1), 0, layer);
        for (double *at = point(0, share_of(width_, thread), 0, layer); at < end; ++at)
            *at = (at[1] + at[-row_pitch_] + at[row_pitch_] + at[-1]) * 0.25;
        return;
    }
    for (std::ptrdiff_t row = share_of(rows_, thread); row < share_of(rows_, thread + 1); ++row) {
        double *const end = point(0, width_, row, layer);
        for (double *at = point(0, 0, row, layer); at < end; ++at) {
            *at = (at[1] + at[-row_pitch_] + at[row_pitch_] + at[-layer_pitch_] + at[layer_pitch_] + at[-1]) *
                  (1.0 / 6);
        }
    }
}

// Each thread has a slice of every layer, and is a stage behind its neighbour.
void GaussSeidel::run(std::size_t thread, std::uint64_t iterations) {
    const std::ptrdiff_t stage_layers = kernel_.dimensions == 2 ? 8 : 1;
    const std::ptrdiff_t start = -stage_layers * static_cast<std::ptrdiff_t>(thread);
    const std::ptrdiff_t end = start + layers_ + stage_layers * static_cast<std::ptrdiff_t>(threads() - 1);
    for (; iterations > 0; --iterations) {
        for (std::ptrdiff_t first = start; first < end; first += stage_layers) {
            for (auto layer = std::max<std::ptrdiff_t>(first, 0);
                 layer < std::min(first + stage_layers, layers_); ++layer)
                update_layer(thread, layer);
            barrier_.wait();
        }
    }
}

}  // namespace hwtally::kernels
