// The functions of one object, by address.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

struct Dwfl_Module;

namespace hwtally::cli {

class SymbolTable {
  public:
    struct Symbol {
        std::uint64_t start, size;
        std::string_view name;
        int rank = 0;  // among the names of one address
    };

    // From the best table that it has: its own, a separate debug file's, or that of its exports.
    explicit SymbolTable(Dwfl_Module *module);

    // For a copy or a part of a function, that function's own symbol if there is one. Null if there is none.
    const Symbol *function_at(std::uint64_t address);
    // Its name, with a number if earlier functions have the same.
    std::string distinct_name(const Symbol &symbol) const;
    bool is_fortran() const { return is_fortran_; }

  private:
    void add_stubs();
    const Symbol *symbol_at(std::uint64_t address) const;
    const Symbol *parent_of(const Symbol &part) const;
    const Symbol *user_of(const Symbol &body) const;

    Dwfl_Module *module_;
    std::vector<Symbol> symbols_;
    std::map<const Symbol *, const Symbol *> parents_;
    bool is_fortran_ = false;
};

}  // namespace hwtally::cli
