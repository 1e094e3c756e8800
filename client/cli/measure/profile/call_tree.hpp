// The stacks that samples have shown, each path of calls once.
#pragma once

#include "client/cli/measure/profile/code_map.hpp"

namespace hwtally::cli {

class CallTree {
  public:
    // Unwinds a sample's stack. If its function takes its caller's category, gives that.
    std::optional<Category> add(const Record &sample, const AddressSpace &space, CodeMap &code);
    // Stacks are sampled less often, so they only divide the time that each function has among its callers.
    // Both lists are by FunctionId.
    void add_calls(const std::vector<Function> &functions, const std::vector<double> &seconds,
                   CallAdder &adder) const;

  private:
    struct Node {
        std::uint32_t caller;
        FunctionId function;
        std::uint64_t samples = 0;
    };
    static constexpr std::uint32_t root = 0, unknown_callers = 1;

    std::uint32_t node_below(std::uint32_t caller, FunctionId function);

    std::vector<Node> nodes_{2};
    std::unordered_map<std::uint64_t, std::uint32_t> by_caller_;
    std::vector<FunctionId> stack_;  // from the inside
};

}  // namespace hwtally::cli
