// From a process's addresses to the functions that samples have met.
#pragma once

#include <deque>

#include "client/cli/measure/profile/ring.hpp"
#include "client/cli/result/profile.hpp"
#include "groups/note.hpp"

namespace hwtally::cli {

using FunctionId = std::uint32_t;

// An object file, or what one process has compiled for itself.
struct Code {
    struct Place {
        FunctionId function = 0;
        std::uint64_t samples = 0;
    };

    std::shared_ptr<ObjectFile> file;
    pid_t compiled_by = 0;
    std::unordered_map<std::uint64_t, Place> places = {};  // by offset; without a file, by address
    std::unordered_map<const SymbolTable::Symbol *, FunctionId> functions = {};
};

class AddressSpace {
  public:
    struct Location {
        Code *code = nullptr;  // null if nothing is known to be there
        std::uint64_t offset = 0;
    };

    // It replaces whatever was mapped there.
    void map(std::uint64_t start, std::uint64_t size, Location location);
    Location find(std::uint64_t address) const;

    Code *compiled = nullptr;

  private:
    struct Mapping {
        std::uint64_t end;
        Location location;
    };

    std::map<std::uint64_t, Mapping> mappings_;
};

class CodeMap {
  public:
    // Until the end, each address in compiled code stands for a function.
    struct Entry {
        Code *code;
        const SymbolTable::Symbol *symbol;
        std::optional<Category> category;  // none if that is its caller's
    };

    // Its numbers may be those of the daemon's PID namespace; own_pid is 0 unless we know the process by one.
    void add_mapping(const Record &mapping, pid_t own_pid, AddressSpace &space);
    Code::Place &place_at(AddressSpace::Location location);

    const Entry &operator[](FunctionId function) const { return entries_[function]; }
    std::size_t size() const { return entries_.size(); }
    // Name, object and source line of each. Entries of one function get the same path and symbol.
    std::vector<Function> describe(Notes &warnings);

  private:
    void name_compiled(const Code &code, std::vector<Function> &functions) const;
    void add_lines(Code &code, std::vector<Function> &functions) const;

    const std::time_t started_ = std::time(nullptr);
    std::deque<Code> code_{1};  // the first stands for what is unknown
    std::map<const ObjectFile *, Code *> of_files_;
    std::vector<Entry> entries_;
};

}  // namespace hwtally::cli
