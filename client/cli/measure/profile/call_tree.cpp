#include "client/cli/measure/profile/call_tree.hpp"

#include <ranges>

#include "common/text/format.hpp"

namespace hwtally::cli {

std::uint32_t CallTree::node_below(std::uint32_t caller, FunctionId function) {
    // Recursion can give new paths for ever.
    constexpr std::size_t most_nodes = 100'000;
    const std::uint64_t key = std::uint64_t{caller} << 32 | function;
    if (const auto known = by_caller_.find(key); known != by_caller_.end()) return known->second;
    if (nodes_.size() >= most_nodes && caller != unknown_callers)
        return node_below(unknown_callers, function);
    nodes_.push_back({caller, function});
    return by_caller_[key] = nodes_.size() - 1;
}

std::optional<Category> CallTree::add(const Record &sample, const AddressSpace &space, CodeMap &code) {
    constexpr int most_frames = 256;
    const StackCopy copy{sample.registers.stack_pointer, sample.bytes};
    std::optional<Registers> registers = sample.registers;
    bool is_whole = false;
    stack_.clear();
    for (int depth = 0; registers && !is_whole && depth < most_frames; ++depth) {
        // A call can be a function's last instruction.
        const auto location = space.find(registers->address - (depth > 0 ? 1 : 0));
        if (depth > 0 && (location.code == nullptr || !location.code->file)) break;
        const FunctionId function = code.place_at(location).function;
        if (stack_.empty() || stack_.back() != function || code[function].symbol != nullptr)
            stack_.push_back(function);
        if (location.code == nullptr || !location.code->file) break;
        const FrameRule &rule = location.code->file->frame_rule_at(location.offset);
        const SymbolTable::Symbol *symbol = code[function].symbol;
        is_whole = rule.is_outermost || (symbol != nullptr && symbol->name.starts_with("runtime.goexit"));
        registers = rule.caller_of(*registers, copy);
    }
    std::uint32_t node = is_whole ? root : unknown_callers;
    for (const FunctionId function : std::views::reverse(stack_)) node = node_below(node, function);
    ++nodes_[node].samples;
    if (code[stack_.front()].category) return std::nullopt;
    for (const FunctionId function : stack_) {
        if (code[function].category) return code[function].category;
    }
    return Category::program;
}

void CallTree::add_calls(const std::vector<Function> &functions, const std::vector<double> &seconds,
                         CallAdder &adder) const {
    const auto frame_of = [&](FunctionId id) {
        const Function &function = functions[id];
        return Frame{
            function.symbol.empty() ? formatted("{} in {}", function.name, function.object) : function.name,
            function.category};
    };
    const auto add_below = [&](int caller, FunctionId function, double own_s) {
        constexpr int unknown = -2;
        return adder.add(caller == unknown ? adder.add(-1, {Frame::unknown_callers}, 0) : caller,
                         frame_of(function), own_s);
    };
    std::vector<std::uint64_t> stacks_of(functions.size());
    std::vector<bool> has_time(nodes_.size());
    for (std::size_t n = nodes_.size(); --n > unknown_callers;) {
        const Node &node = nodes_[n];
        stacks_of[node.function] += node.samples;
        if (has_time[n] || (node.samples > 0 && seconds[node.function] > 0))
            has_time[n] = has_time[node.caller] = true;
    }
    std::vector<int> places{-1, -2};
    places.resize(nodes_.size());
    for (std::size_t n = unknown_callers + 1; n < nodes_.size(); ++n) {
        const auto &[caller, function, samples] = nodes_[n];
        const double share =
            samples == 0 ? 0 : static_cast<double>(samples) / static_cast<double>(stacks_of[function]);
        if (has_time[n]) places[n] = add_below(places[caller], function, share * seconds[function]);
    }
    for (FunctionId function = 0; function < functions.size(); ++function) {
        if (stacks_of[function] == 0 && seconds[function] > 0)
            add_below(places[unknown_callers], function, seconds[function]);
    }
}

}  // namespace hwtally::cli
