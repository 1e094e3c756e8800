#include "kernels/catalog.hpp"

#include <algorithm>
#include <stdexcept>

// For each record, from its place in this table to its code.
extern "C" const std::int32_t hwtally_kernel_distances[];

namespace hwtally::kernels {
namespace {

// Holds no pointer, so that the table needs no relocation at start-up.
struct Record {
    char name[34];
    char operation[18];
    char summary[36];
    InstructionSet instruction_set;
    bool single;
    bool non_temporal;
    std::uint16_t streams, flops, loads, stores, stride, granule, alignment;
    std::uint16_t costs[4][3];
};

constexpr Record records[] = {
#include "kernels.inc"
};

Kernel generated(std::size_t index) {
    const Record &record = records[index];
    const auto cost = [&](int part) {
        return Cost{record.costs[part][0], record.costs[part][1], record.costs[part][2]};
    };
    const std::int32_t *distance = &hwtally_kernel_distances[index];
    Kernel kernel{.name = record.name,
                  .operation = record.operation,
                  .description = record.summary,
                  .instruction_set = record.instruction_set,
                  .type = record.single ? ElementType::single_precision : ElementType::double_precision,
                  .non_temporal = record.non_temporal,
                  .streams = record.streams,
                  .flops = static_cast<double>(record.flops),
                  .loads = record.loads,
                  .stores = record.stores,
                  .stride = record.stride,
                  .granule = record.granule,
                  .alignment = record.alignment,
                  .costs = {cost(0), cost(1), cost(2), cost(3)},
                  .code = record.name,
                  .entry = reinterpret_cast<Entry>(reinterpret_cast<std::intptr_t>(distance) + *distance)};
    kernel.bytes = static_cast<double>((record.loads + record.stores) * kernel.element_bytes());
    if (kernel.operation.starts_with("jacobi")) {
        // The generated code does one row, and sees each neighbour as a stream of its own.
        kernel.pattern = Pattern::jacobi;
        kernel.dimensions = record.loads / 2;
        kernel.streams = 2;
        kernel.bytes = 16;
        kernel.costs = {};
    }
    return kernel;
}

Kernel as_wavefront(Kernel kernel) {
    kernel.name.insert(kernel.operation.size(), "_wavefront");
    kernel.operation += "_wavefront";
    kernel.description += ", several time steps in a shared cache";
    kernel.pattern = Pattern::wavefront;
    return kernel;
}

Kernel gauss_seidel(std::size_t dimensions) {
    const auto neighbours = static_cast<double>(2 * dimensions);
    return {.name = "gauss_seidel" + std::to_string(dimensions) + "d",
            .description = "Gauss-Seidel in place, " + std::to_string(2 * dimensions + 1) + " points",
            .pattern = Pattern::gauss_seidel,
            .dimensions = dimensions,
            .flops = neighbours,
            .bytes = 16,
            .loads = neighbours - 1,
            .stores = 1};
}

std::vector<Kernel> written_in_cpp() {
    return {gauss_seidel(2),
            gauss_seidel(3),
            {.name = "spmv",
             .description = "y = A * x, A being a 27-point matrix in CRS; an update is a nonzero",
             .pattern = Pattern::sparse,
             .streams = 5,
             .dimensions = 3,
             .flops = 2,
             .bytes = 12},
            {.name = "latency",
             .description = "dependent loads, of cache lines in random order",
             .pattern = Pattern::chase,
             .bytes = line_bytes,
             .loads = 1,
             .stores = 0}};
}

// Where x86 has no scalar form, or LIKWID uses none, NAME_mem is NAME_mem_sse.
void add_short_names(std::vector<Kernel> &all) {
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (!all[index].name.ends_with("_mem_sse")) continue;
        Kernel alias = all[index];
        alias.name.erase(alias.name.rfind('_'));
        if (std::ranges::count(all, alias.name, &Kernel::name) > 0) continue;
        all.insert(all.begin() + static_cast<std::ptrdiff_t>(index++), std::move(alias));
    }
}

// Of NAME_unpaced and NAME_paced, which follow each other, NAME is the one that is faster on this core.
void add_tuned_names(std::vector<Kernel> &all) {
    for (std::size_t index = 0; index < all.size(); ++index) {
        if (!all[index].name.ends_with("_paced")) continue;
        const bool is_for_zen5 = all[index].name.find("avx512") != std::string::npos;
        all[index].description +=
            is_for_zen5 ? ", padded with NOPs for Zen 5" : ", padded with NOPs for Zen 3";
        Kernel alias = all[(is_for_zen5 ? is_zen5() : is_zen3()) ? index : index - 1];
        alias.name.erase(alias.name.rfind('_'));
        all.insert(all.begin() + static_cast<std::ptrdiff_t>(++index), std::move(alias));
    }
}

std::vector<Kernel> make_catalog() {
    std::vector<Kernel> all;
    for (std::size_t index = 0; index < std::size(records); ++index) all.push_back(generated(index));
    for (std::size_t index = 0; index < std::size(records); ++index) {
        if (all[index].dimensions == 3 && !all[index].non_temporal) all.push_back(as_wavefront(all[index]));
    }
    for (auto &kernel : written_in_cpp()) {
        kernel.operation = kernel.name;
        all.push_back(std::move(kernel));
    }
    add_short_names(all);
    add_tuned_names(all);
    return all;
}

}  // namespace

const std::vector<Kernel> &built_in_kernels() {
    static const std::vector<Kernel> all = make_catalog();
    return all;
}

const Kernel *find_built_in(std::string_view name) {
    const auto found = std::ranges::find(built_in_kernels(), name, &Kernel::name);
    return found == built_in_kernels().end() ? nullptr : &*found;
}

const Kernel &widest_variant(const Kernel &kernel) {
    const Kernel *widest = &kernel;
    for (const auto &other : built_in_kernels()) {
        const bool is_variant = other.operation == kernel.operation && other.type == kernel.type &&
                                other.non_temporal == kernel.non_temporal;
        if (is_variant && kernel.file.empty() && other.missing_feature().empty()) widest = &other;
    }
    return *widest;
}

const Kernel &widest_variant(std::string_view name) {
    const Kernel *kernel = find_built_in(name);
    if (kernel == nullptr) throw std::logic_error("no built-in kernel " + std::string(name));
    return widest_variant(*kernel);
}

}  // namespace hwtally::kernels
