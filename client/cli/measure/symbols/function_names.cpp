#include "client/cli/measure/symbols/function_names.hpp"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "common/text/format.hpp"
#include "common/text/text.hpp"

namespace hwtally::cli {
namespace {

std::string_view without_parameters(std::string_view signature) {
    const std::size_t last = signature.rfind(')');
    if (last == std::string_view::npos || signature.find_first_of(":>}", last) != std::string_view::npos)
        return signature;
    std::size_t open = last;
    for (int depth = 1; depth > 0 && open > 0;) {
        --open;
        depth += signature[open] == ')' ? 1 : signature[open] == '(' ? -1 : 0;
    }
    return signature.substr(0, open);
}

// Only a template has one.
std::string_view without_return_type(std::string_view name) {
    std::size_t start = 0;
    int depth = 0;
    for (std::size_t i = 0; i < name.size() && name.ends_with('>'); ++i) {
        if (depth == 0 && name.substr(i).starts_with("operator")) break;
        depth += contains("<({[", name.substr(i, 1)) ? 1 : contains(">)}]", name.substr(i, 1)) ? -1 : 0;
        if (depth == 0 && name[i] == ' ') start = i + 1;
    }
    return name.substr(start);
}

std::string_view without_rust_hash(std::string_view name) {
    const std::size_t hash = name.rfind("::h");
    return hash != std::string_view::npos && name.size() - hash == 19 &&
                   parse_unsigned(name.substr(hash + 3), 16)
               ? name.substr(0, hash)
               : name;
}

std::string fortran_name(std::string_view symbol, bool is_fortran) {
    struct Scheme {
        std::string_view prefix, separator, suffix;
    };
    // Of a module's procedures: gfortran's, Intel's and flang's.
    for (const auto &[prefix, separator, suffix] :
         {Scheme{"__", "_MOD_", ""}, {"", "_mp_", "_"}, {"_QM", "P", ""}}) {
        const std::size_t middle = symbol.find(separator, prefix.size());
        if (!symbol.starts_with(prefix) || !symbol.ends_with(suffix) || middle == std::string_view::npos)
            continue;
        const std::string_view rest = symbol.substr(middle + separator.size());
        if (rest.size() <= suffix.size()) continue;
        return formatted("{}::{}", symbol.substr(prefix.size(), middle - prefix.size()),
                         rest.substr(0, rest.size() - suffix.size()));
    }
    if (is_fortran) symbol = symbol.substr(0, symbol.find('.', 1));  // a contained procedure has a number
    if (symbol.starts_with("_QP")) return std::string(symbol.substr(3));
    if (is_fortran && symbol.size() > 1 && symbol.ends_with('_') && lowercase(symbol) == symbol)
        symbol.remove_suffix(1);
    return std::string(symbol);
}

}  // namespace

std::string_view parent_symbol(std::string_view symbol) {
    std::size_t end = std::min(symbol.find('@', 1), symbol.size());
    for (const std::string_view mark :
         {"._omp_fn.", "._omp_cpyfn.", ".omp_outlined", "..omp_par", ".DIR.OMP.", ".extracted", ".cold",
          ".part.", ".isra.", ".constprop.", ".lto_priv.", ".llvm.", ".localalias", ".specialized."}) {
        const std::size_t at = symbol.find(mark, 1), after = at + mark.size();
        // Go's names have dots too, as in main.coldStart.
        if (at < end &&
            (mark.ends_with('.') || after == symbol.size() || contains("._", symbol.substr(after, 1))))
            end = at;
    }
    return symbol.substr(0, end);
}

std::string function_name(std::string_view symbol, bool is_fortran) {
    if (!symbol.starts_with("_Z")) return fortran_name(symbol, is_fortran);
    const std::unique_ptr<char, decltype(&std::free)> signature(
        abi::__cxa_demangle(std::string(symbol).c_str(), nullptr, nullptr, nullptr), std::free);
    if (!signature) return std::string(symbol);
    return std::string(without_rust_hash(without_return_type(without_parameters(signature.get()))));
}

}  // namespace hwtally::cli
