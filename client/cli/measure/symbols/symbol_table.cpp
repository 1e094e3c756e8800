#include "client/cli/measure/symbols/symbol_table.hpp"

#include <algorithm>
#include <cstring>

#include "client/cli/measure/symbols/function_names.hpp"
#include "client/cli/measure/symbols/libdw.hpp"
#include "common/text/format.hpp"

namespace hwtally::cli {
namespace {

// The lowest is the name that callers use: "malloc" rather than "__libc_malloc".
int rank_of(std::string_view name, const GElf_Sym &symbol) {
    const auto underscores = static_cast<int>(std::min<std::size_t>(name.find_first_not_of('_'), 9));
    const int binding = GELF_ST_BIND(symbol.st_info);
    return 4 * underscores + (binding == STB_WEAK ? 2 : binding == STB_LOCAL ? 1 : 0);
}

}  // namespace

SymbolTable::SymbolTable(Dwfl_Module *module) : module_(module) {
    const int count = DW(dwfl_module_getsymtab)(module);
    for (int i = 1; i < count; ++i) {
        GElf_Sym symbol{};
        GElf_Addr address = 0;
        const char *text =
            DW(dwfl_module_getsym_info)(module, i, &symbol, &address, nullptr, nullptr, nullptr);
        const std::string_view name = text == nullptr ? "" : text;
        is_fortran_ = is_fortran_ || name.starts_with("_gfortran_") || name == "for_set_reentrancy";
        const int type = GELF_ST_TYPE(symbol.st_info);
        if ((type == STT_FUNC || type == STT_GNU_IFUNC) && symbol.st_shndx != SHN_UNDEF && !name.empty() &&
            symbol.st_size > 0)
            symbols_.push_back(
                {address, symbol.st_size, name.substr(0, name.find('@', 1)), rank_of(name, symbol)});
    }
    add_stubs();
    std::ranges::sort(symbols_, [](const Symbol &a, const Symbol &b) {
        return std::tuple(a.start, a.rank, a.name.size(), a.name) <
               std::tuple(b.start, b.rank, b.name.size(), b.name);
    });
    symbols_.erase(std::ranges::unique(symbols_, {}, &Symbol::start).begin(), symbols_.end());
}

void SymbolTable::add_stubs() {
    Dwarf_Addr bias = 0;
    Elf *file = DW(dwfl_module_getelf)(module_, &bias);
    std::size_t names = 0;
    if (DW(elf_getshdrstrndx)(file, &names) != 0) return;
    for (Elf_Scn *section = nullptr; (section = DW(elf_nextscn)(file, section)) != nullptr;) {
        GElf_Shdr header{};
        const char *name =
            DW(elf_strptr)(file, names, DW(gelf_getshdr)(section, &header) ? header.sh_name : 0);
        if (name != nullptr && std::string_view(name).starts_with(".plt"))
            symbols_.push_back({header.sh_addr + bias, header.sh_size, "(jumps to libraries)"});
    }
}

const SymbolTable::Symbol *SymbolTable::symbol_at(std::uint64_t address) const {
    const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::start);
    return after != symbols_.begin() && address - after[-1].start < after[-1].size ? &after[-1] : nullptr;
}

// Before release 17, Clang's OpenMP bodies have no name of their function. That is the one that takes their
// address, on x86 with lea.
const SymbolTable::Symbol *SymbolTable::user_of(const Symbol &body) const {
    Dwarf_Addr offset = body.start, bias = 0;
    Elf_Scn *section = DW(dwfl_module_address_section)(module_, &offset, &bias);
    const Elf_Data *code = section == nullptr ? nullptr : DW(elf_getdata)(section, nullptr);
    if (code == nullptr || code->d_buf == nullptr || offset > code->d_size) return nullptr;
    const auto *bytes = static_cast<const unsigned char *>(code->d_buf);
    for (std::size_t next = offset; next >= 6; --next) {
        std::uint32_t distance = 0;
        std::memcpy(&distance, bytes + next - 4, sizeof distance);
        if (distance == offset - next && bytes[next - 6] == 0x8d) return symbol_at(body.start - distance - 1);
    }
    return nullptr;
}

const SymbolTable::Symbol *SymbolTable::parent_of(const Symbol &part) const {
    if (part.name.starts_with(".omp_outlined.")) {
        const Symbol *user = user_of(part);
        return user != nullptr && user->start < part.start ? parent_of(*user) : &part;
    }
    const std::string_view name = parent_symbol(part.name);
    if (name.size() == part.name.size()) return &part;
    // The nearest, as several files may have a static function of that name.
    const auto distance = [&](const Symbol *other) { return std::abs(other - &part); };
    const Symbol *nearest = nullptr, *first_part = nullptr;
    for (const Symbol &other : symbols_) {
        if (!other.name.starts_with(name)) continue;
        if (other.name == name && (nearest == nullptr || distance(&other) < distance(nearest)))
            nearest = &other;
        if (first_part == nullptr && parent_symbol(other.name) == name) first_part = &other;
    }
    return nearest != nullptr ? nearest : first_part;
}

const SymbolTable::Symbol *SymbolTable::function_at(std::uint64_t address) {
    const Symbol *symbol = symbol_at(address);
    if (symbol == nullptr) return nullptr;
    const auto [known, is_new] = parents_.try_emplace(symbol);
    if (is_new) known->second = parent_of(*symbol);
    return known->second;
}

std::string SymbolTable::distinct_name(const Symbol &symbol) const {
    const std::string_view name = parent_symbol(symbol.name);
    const bool is_local = symbol.rank % 2 == 1;
    const auto earlier =
        is_local ? std::ranges::count(symbols_.data(), &symbol, symbol.name, &Symbol::name) : 0;
    return earlier == 0 ? std::string(name) : formatted("{}#{}", name, earlier + 1);
}

}  // namespace hwtally::cli
