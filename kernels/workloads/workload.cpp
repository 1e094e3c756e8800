#include "kernels/workloads/workload.hpp"

#include "common/error.hpp"
#include "common/text/format.hpp"
#include "kernels/workloads/chase.hpp"
#include "kernels/workloads/sparse.hpp"
#include "kernels/workloads/stencils.hpp"
#include "kernels/workloads/streams.hpp"

namespace hwtally::kernels {
namespace {

void check_streams(const Kernel &kernel, const std::vector<StreamPlace> &streams) {
    if (!streams.empty() && streams.size() != kernel.streams) {
        throw Error(
            Fault::usage,
            formatted("it places {} of the {} streams of {}", streams.size(), kernel.streams, kernel.name),
            "place all of them, or none");
    }
    for (const auto &stream : streams) {
        if (stream.offset_bytes > 0 && kernel.pattern != Pattern::streams)
            throw Error(Fault::usage, kernel.name + " lays out its data itself", "leave out the offsets");
        if (stream.offset_bytes % kernel.alignment == 0) continue;
        throw Error(
            Fault::usage, formatted("{} needs streams aligned to {} bytes", kernel.name, kernel.alignment),
            formatted("make each offset a multiple of {}", kernel.alignment / kernel.element_bytes()));
    }
}

}  // namespace

Workload::Workload(Kernel kernel, Workgroup group, Pages pages)
    : kernel_(std::move(kernel)), group_(std::move(group)), pages_(pages) {}

void Workload::initialise(std::size_t thread) {
    for (const auto &part : parts_) {
        if (part.thread == thread) kernel_.fill(part.data, part.bytes, 1);
    }
}

std::byte *Workload::allocate_stream(std::size_t stream, std::size_t bytes) {
    std::byte *data = allocate(bytes);
    const auto numa_node = group_.streams.empty() ? std::nullopt : group_.streams[stream].numa_node;
    if (numa_node) place_on_numa_node(data, buffers_.back().size(), *numa_node);
    return data;
}

void Workload::require_size(std::uint64_t least_bytes) const {
    if (group_.size_bytes >= least_bytes) return;
    throw Error(
        Fault::usage,
        formatted("too small for {} on {} thread{}", kernel_.name, threads(), threads() == 1 ? "" : "s"),
        formatted("give at least {}B", least_bytes));
}

std::unique_ptr<Workload> make_workload(const Kernel &kernel, const Workgroup &group, Pages pages) {
    check_streams(kernel, group.streams);
    switch (kernel.pattern) {
        case Pattern::chase:
            return std::make_unique<Chase>(kernel, group, pages);
        case Pattern::jacobi:
            return std::make_unique<Jacobi>(kernel, group, pages);
        case Pattern::wavefront:
            return std::make_unique<Wavefront>(kernel, group, pages);
        case Pattern::gauss_seidel:
            return std::make_unique<GaussSeidel>(kernel, group, pages);
        case Pattern::sparse:
            return std::make_unique<SparseProduct>(kernel, group, pages);
        case Pattern::streams:
            break;
    }
    return std::make_unique<Streams>(kernel, group, pages);
}

}  // namespace hwtally::kernels
