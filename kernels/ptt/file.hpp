// Users' kernels in LIKWID's .ptt format: finding and reading them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/kernel.hpp"

namespace hwtally::kernels {

struct SourceLine {
    int number;
    std::string text;  // without its comment
};

struct PttFile {
    Kernel kernel;  // as yet without code
    std::vector<SourceLine> setup;
    std::vector<SourceLine> body;
    int loop_line = 0;

    // "FILE:LINE"
    std::string place(int line) const { return kernel.file + ":" + std::to_string(line); }
};

// The .ptt files in the working directory, and then in the user's LIKWID folder.
std::vector<std::string> list_ptt_files();
// The path of NAME.ptt in those folders.
std::optional<std::string> find_ptt_file(const std::string &name);
// A file's name without folder and suffix.
std::string ptt_name(const std::string &path);

// Throws with the file and the line.
PttFile read_ptt_file(const std::string &path);

}  // namespace hwtally::kernels
