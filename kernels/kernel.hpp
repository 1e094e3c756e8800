// A benchmark kernel, and the work that it declares.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kernels/call.hpp"
#include "kernels/cpu.hpp"

namespace hwtally::kernels {

enum class ElementType { double_precision, single_precision, integer };

// How the data is laid out and walked; each has its Workload.
enum class Pattern { streams, chase, jacobi, wavefront, gauss_seidel, sparse };

struct Cost {
    std::optional<std::uint64_t> instructions;
    std::optional<std::uint64_t> micro_ops;
    std::optional<std::uint64_t> branches;
};

// What is executed once per call, per repeat, per pass of the main loop, and per pass of the short loop.
struct Costs {
    Cost call, repeat, pass, tail;
};

// How often the main loop and the short one run for a thread's elements.
struct Loops {
    std::uint64_t passes, tails;
};

class UserCode;

struct Kernel {
    std::string name;
    std::string operation;  // what its variants have in common, such as "triad"
    std::string description;
    Pattern pattern = Pattern::streams;
    InstructionSet instruction_set = InstructionSet::scalar;
    ElementType type = ElementType::double_precision;
    bool non_temporal = false;
    std::size_t streams = 1;
    std::size_t dimensions = 1;

    // For one update. Bytes are those that the program sees, without write-allocate.
    double flops = 0;
    double bytes = 0;
    std::optional<double> loads;
    std::optional<double> stores;

    std::size_t stride = 1;     // elements in a pass of the main loop
    std::size_t granule = 1;    // a thread's elements are a multiple of this
    std::size_t alignment = 8;  // in bytes, of each stream
    Costs costs;

    std::string code;       // the entry is the symbol hwtally_kernel_CODE
    Entry entry = nullptr;  // null for one that is written in C++, and for a user's
    std::string file;       // a user's .ptt
    std::shared_ptr<const UserCode> user_code;

    std::size_t element_bytes() const { return type == ElementType::double_precision ? 8 : 4; }
    // What this CPU lacks to run it; empty if nothing.
    std::string_view missing_feature() const;
    Loops loops(std::uint64_t elements) const;
    // Of one call.
    Cost cost(std::uint64_t elements, std::uint64_t repeats) const;

    // A call on that many elements, with accumulators of one; its streams are yet to be set.
    Call prepare(std::uint64_t elements, double constant) const;
    // Sets elements of the kernel's type.
    void fill(void *data, std::size_t size_bytes, double value) const;
};

}  // namespace hwtally::kernels
