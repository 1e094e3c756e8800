// What differs between the architectures in a .ptt kernel, and its translation into a whole assembly file.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kernels/ptt/file.hpp"

namespace hwtally::kernels {

// Lists are separated by blanks. In code, {} stands for what is filled in.
struct Dialect {
    std::string_view folder;
    bool hash_starts_comment;
    std::string_view general_registers;   // GPR1 and so on
    std::string_view vector_prefix;       // FPR1 is number 0 of these
    std::string_view argument_registers;  // ARG1 and so on; STR0 is ARG2; later ones are in the frame
    std::string_view spare_registers;     // for those later ones, where a register is needed
    std::string_view stack_pointer, frame_pointer;
    std::string_view frame_slot;  // with the offset
    bool reads_frame_directly;    // whether most instructions take a slot in place of a register
    bool has_relative_addresses;  // whether SCALAR and [SCALAR] need rip added

    std::string_view enter;
    std::string_view load_elements;
    std::string_view load_stream;  // with the register, and the offset in Call
    std::string_view scratch;
    std::string_view store_scratch;  // with the slot
    std::string_view begin_loop;
    std::string_view end_loop;  // with the stride
    std::string_view leave;
};

const Dialect &dialect();

// Defines hwtally_kernel, an Entry, and hwtally_lines: pairs of 32-bit numbers, the distance to an
// instruction and its line in the user's file, up to a distance of 0. Line 0 is our own code.
struct Assembly {
    std::string text;
    std::vector<int> source_lines;  // for each of its lines
};

// Throws with the file and the line.
Assembly translate(const PttFile &file);

}  // namespace hwtally::kernels
