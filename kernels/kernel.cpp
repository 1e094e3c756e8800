#include "kernels/kernel.hpp"

#include <algorithm>

namespace hwtally::kernels {
namespace {

template <typename Element>
void fill_as(void *data, std::size_t size_bytes, double value) {
    std::fill_n(static_cast<Element *>(data), size_bytes / sizeof(Element), static_cast<Element>(value));
}

// From memory, a Zen 5 core loads and stores up to 40% faster if each instruction steps by one line. In
// the caches, for sums, for the short pass of `load`, and for non-temporal stores to a line that was just
// loaded, unrolling is better.
bool gains_by_short_loop(const Kernel &kernel, std::uint64_t elements) {
    constexpr std::uint64_t zen5_l3_bytes = 32 << 20;
    const bool evicts_loaded_lines =
        kernel.non_temporal && kernel.stores > 0 && kernel.loads == static_cast<double>(kernel.streams);
    return is_zen5() && !evicts_loaded_lines && kernel.pattern == Pattern::streams && kernel.file.empty() &&
           name_of(kernel.instruction_set).starts_with("avx512") &&
           (kernel.flops == 0 || kernel.stores > 0) && kernel.operation != "load" &&
           elements * kernel.element_bytes() * kernel.streams > zen5_l3_bytes;
}

}  // namespace

std::string_view Kernel::missing_feature() const {
    return kernels::missing_feature(instruction_set, non_temporal && stores == 0);
}

Loops Kernel::loops(std::uint64_t elements) const {
    const std::uint64_t passes = gains_by_short_loop(*this, elements) ? 0 : elements / stride;
    return {passes, (elements - passes * stride) / granule};
}

Cost Kernel::cost(std::uint64_t elements, std::uint64_t repeats) const {
    const Loops runs = loops(elements);
    const auto total = [&](std::optional<std::uint64_t> Cost::*count) -> std::optional<std::uint64_t> {
        const auto per_pass = costs.pass.*count;
        if (!per_pass) return std::nullopt;
        const std::uint64_t per_repeat = (costs.repeat.*count).value_or(0) + *per_pass * runs.passes +
                                         (costs.tail.*count).value_or(0) * runs.tails;
        return (costs.call.*count).value_or(0) + repeats * per_repeat;
    };
    return {total(&Cost::instructions), total(&Cost::micro_ops), total(&Cost::branches)};
}

Call Kernel::prepare(std::uint64_t elements, double constant) const {
    const Loops runs = loops(elements);
    Call call{.repeats = 1,
              .passes = runs.passes,
              .tails = runs.tails,
              .bytes = elements * element_bytes(),
              .elements = elements};
    fill(&call.constant, sizeof call.constant, constant);
    fill(&call.accumulators, sizeof call.accumulators, 1);
    return call;
}

void Kernel::fill(void *data, std::size_t size_bytes, double value) const {
    if (type == ElementType::double_precision) fill_as<double>(data, size_bytes, value);
    if (type == ElementType::single_precision) fill_as<float>(data, size_bytes, value);
    if (type == ElementType::integer) fill_as<std::int32_t>(data, size_bytes, value);
}

}  // namespace hwtally::kernels
