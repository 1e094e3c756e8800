// A program or a library that some process has mapped. Places in it are offsets in the file.
#pragma once

#include <sys/stat.h>

#include <memory>
#include <unordered_map>

#include "client/cli/measure/symbols/frame_rule.hpp"
#include "client/cli/measure/symbols/symbol_table.hpp"
#include "common/os/descriptor.hpp"

struct Dwfl;

namespace hwtally::cli {

// As the kernel names it.
struct MappedFile {
    std::string path;
    std::uint64_t device = 0, inode = 0, generation = 0;

    auto operator<=>(const MappedFile &) const = default;
};

struct SourceLine {
    std::string file;
    int number = 0;

    auto operator<=>(const SourceLine &) const = default;
};

class ObjectFile {
  public:
    // Opens the file at once, while it is still there, and reads it only when asked. All profiles of this
    // process share it. pid has mapped it, and may see other files than we do; 0 if that is not known.
    static std::shared_ptr<ObjectFile> of(const MappedFile &file, pid_t pid);

    ObjectFile(const MappedFile &file, pid_t pid);
    ObjectFile(const ObjectFile &) = delete;
    ~ObjectFile();

    const std::string &path() const { return path_; }
    // False if it had been removed or replaced by then, or has been written to since. It then tells nothing.
    bool is_intact() const;
    // Null if there is none.
    const SymbolTable::Symbol *function_at(std::uint64_t offset);
    // Only once that has given one.
    const SymbolTable &symbols() const { return *symbols_; }
    const FrameRule &frame_rule_at(std::uint64_t offset);
    // Of a function's offsets, each with a weight: the line with the most in the function's own file.
    // Reads the debug information, which may take a while.
    SourceLine busiest_line(const SymbolTable::Symbol &function,
                            const std::vector<std::pair<std::uint64_t, std::uint64_t>> &offsets);

  private:
    struct Segment {
        std::uint64_t offset, size, address;
    };

    void load();
    std::optional<std::uint64_t> address_of(std::uint64_t offset);
    SourceLine line_at(std::uint64_t address) const;

    std::string path_;
    Descriptor file_;
    struct stat opened_ {};
    Dwfl *session_ = nullptr;
    Dwfl_Module *module_ = nullptr;
    std::vector<Segment> segments_;
    std::unique_ptr<SymbolTable> symbols_;
    std::unordered_map<std::uint64_t, FrameRule> rules_;
};

}  // namespace hwtally::cli
