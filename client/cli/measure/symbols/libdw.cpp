#include "client/cli/measure/symbols/libdw.hpp"

#include <dlfcn.h>

#include "common/os/lazy_library.hpp"

namespace hwtally::cli {

void *libdw_symbol(const char *name) {
    static const LazyLibrary library("libdw.so.1", RTLD_LAZY, "install elfutils' library (Debian: libdw1)");
    return library.symbol(name);
}

}  // namespace hwtally::cli
