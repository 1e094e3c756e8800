// elfutils, loaded on first use: with the libraries that it needs, it would slow the start of every command.
#pragma once

#include <elfutils/libdwfl.h>

namespace hwtally::cli {

// Also those of libelf. Throws if the library or the name is missing.
void *libdw_symbol(const char *name);

}  // namespace hwtally::cli

// DW(dwfl_begin)(&callbacks) calls dwfl_begin.
#define DW(name)                                                                      \
    [] {                                                                              \
        static const auto function_in_libdw =                                         \
            reinterpret_cast<decltype(&::name)>(::hwtally::cli::libdw_symbol(#name)); \
        return function_in_libdw;                                                     \
    }()
