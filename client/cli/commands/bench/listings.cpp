#include "client/cli/commands/bench/result.hpp"
#include "common/error.hpp"
#include "common/text/format.hpp"
#include "common/text/text.hpp"
#include "kernels/catalog.hpp"
#include "kernels/ptt/file.hpp"

namespace hwtally::cli {
namespace {

using kernels::Kernel;

std::string type_name(const Kernel &kernel) {
    return std::array{"double", "single", "int"}[static_cast<std::size_t>(kernel.type)];
}

std::string obstacle_of(const Kernel &kernel) {
    const auto feature = kernel.missing_feature();
    return feature.empty() ? "" : formatted("this CPU lacks {}", feature);
}

}  // namespace

std::string kernel_summary(const Kernel &kernel) {
    if (!kernel.file.empty())
        return kernel.description + (kernel.description.empty() ? "" : "; ") + kernel.file;
    if (kernel.entry == nullptr) return kernel.description;
    return formatted("{}; {}, {}{}", kernel.description, type_name(kernel), name_of(kernel.instruction_set),
                     kernel.non_temporal ? ", non-temporal" : "");
}

Document kernel_list() {
    Document records = Document::array();
    const auto add = [&](const Kernel &kernel, const std::string &obstacle) {
        records.push_back({{"name", kernel.name},
                           {"description", kernel_summary(kernel)},
                           {"file", or_null(kernel.file)},
                           {"obstacle", or_null(obstacle)}});
    };
    for (const Kernel &kernel : kernels::built_in_kernels()) add(kernel, obstacle_of(kernel));
    for (const auto &path : kernels::list_ptt_files()) {
        try {
            add(kernels::read_ptt_file(path).kernel, "");
        } catch (const Error &error) {
            add({.name = kernels::ptt_name(path), .file = path}, error.what());
        }
    }
    return new_document("kernels", {{"kernels", records}});
}

Document kernel_properties(const Kernel &kernel) {
    const bool is_unrolled = kernel.pattern == kernels::Pattern::streams;
    return new_document(
        "kernel",
        {{"kernel", kernel.name},
         {"description", kernel_summary(kernel)},
         {"streams", kernel.streams},
         {"stride", or_null(is_unrolled ? kernel.stride : 0)},
         {"granule", or_null(is_unrolled ? kernel.granule : 0)},
         {"type", type_name(kernel)},
         {"instruction_set", or_null(kernel.entry != nullptr ? name_of(kernel.instruction_set) : "")},
         {"non_temporal", kernel.file.empty() ? Document(kernel.non_temporal) : Document()},
         {"flops_per_update", kernel.flops},
         {"bytes_per_update", kernel.bytes},
         {"loads_per_update", kernel.loads},
         {"stores_per_update", kernel.stores},
         {"loop_instructions", kernel.costs.pass.instructions},
         {"loop_micro_ops", kernel.costs.pass.micro_ops},
         {"file", or_null(kernel.file)},
         {"obstacle", or_null(obstacle_of(kernel))}});
}

Document domain_list(const Topology &topology) {
    const auto describe = [](const hwtally_domain *domain) -> Document {
        return {{"name", domain->name}, {"cpus", numbers(domain->allowed)}};
    };
    return new_document("thread_domains", {{"thread_domains", array_of(topology.domains(), describe)}});
}

}  // namespace hwtally::cli
