// libsystemd, loaded on first use: with the libraries that it needs, it would slow a private daemon's start.
#pragma once

#include <dlfcn.h>

#include "common/os/lazy_library.hpp"

namespace hwtally::daemon {

// Throws if the library or the name is missing.
inline void *libsystemd_symbol(const char *name) {
    static const LazyLibrary library("libsystemd.so.0", RTLD_NOW,
                                     "install that library (Debian: libsystemd0)");
    return library.symbol(name);
}

}  // namespace hwtally::daemon

// SD(notify)(0, "READY=1") calls sd_notify.
#define SD(name) reinterpret_cast<decltype(&::sd_##name)>(::hwtally::daemon::libsystemd_symbol("sd_" #name))
