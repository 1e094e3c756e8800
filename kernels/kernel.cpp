#include "kernels/kernel.hpp"

#include <algorithm>

namespace hwtally::kernels {
namespace {

template <typename Element>
void fill_as(void *data, std::size_t size_bytes, double value) {
    std::fill_n(static_cast<Element *>(data), size_bytes / sizeof(Element), static_cast<Element>(value));
}

}  // namespace

std::string_view Kernel::missing_feature() const {
    return kernels::missing_feature(instruction_set, non_temporal && stores == 0);
}

Cost Kernel::cost(std::uint64_t elements, std::uint64_t repeats) const {
    const auto total = [&](std::optional<std::uint64_t> Cost::*count) -> std::optional<std::uint64_t> {
        const auto per_pass = costs.pass.*count;
        if (!per_pass) return std::nullopt;
        const std::uint64_t per_repeat = (costs.repeat.*count).value_or(0) + *per_pass * (elements / stride) +
                                         (costs.tail.*count).value_or(0) * (elements % stride / granule);
        return (costs.call.*count).value_or(0) + repeats * per_repeat;
    };
    return {total(&Cost::instructions), total(&Cost::micro_ops), total(&Cost::branches)};
}

Call Kernel::prepare(std::uint64_t elements, double constant) const {
    Call call{.repeats = 1,
              .passes = elements / stride,
              .tails = elements % stride / granule,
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
