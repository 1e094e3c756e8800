// libsystemd, loaded on first use: with the libraries that it needs, it would slow a private daemon's start.
// The build needs no header of it, as conda-forge has none. Only what systemd 239 has is used.
#pragma once

#include <dlfcn.h>
#include <sys/uio.h>

#include <cstdint>

#include "common/os/lazy_library.hpp"

// Where the real headers are, the compiler holds the declarations below against them.
#if __has_include(<systemd/sd-bus.h>)
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-bus.h>
#include <systemd/sd-daemon.h>
#include <systemd/sd-journal.h>
#else
struct sd_bus;
struct sd_bus_message;
struct sd_bus_slot;
struct sd_bus_vtable;
struct sd_bus_error {
    const char *name, *message;
    int owns_texts;
};
#endif

// NOLINTBEGIN(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)
extern "C" {
int sd_listen_fds(int);
int sd_is_socket(int, int, int, int);
int sd_notify(int, const char *);
int sd_watchdog_enabled(int, std::uint64_t *);
int sd_journal_sendv(const iovec *, int);

int sd_bus_open_system(sd_bus **);
void sd_bus_close(sd_bus *);
sd_bus *sd_bus_unref(sd_bus *);
int sd_bus_is_ready(sd_bus *);
int sd_bus_process(sd_bus *, sd_bus_message **);
int sd_bus_wait(sd_bus *, std::uint64_t);
int sd_bus_get_fd(sd_bus *);
int sd_bus_get_events(sd_bus *);
int sd_bus_request_name(sd_bus *, const char *, std::uint64_t);
int sd_bus_add_match(sd_bus *, sd_bus_slot **, const char *,
                     int (*)(sd_bus_message *, void *, sd_bus_error *), void *);
int sd_bus_add_object_vtable(sd_bus *, sd_bus_slot **, const char *, const char *, const sd_bus_vtable *,
                             void *);
int sd_bus_call(sd_bus *, sd_bus_message *, std::uint64_t, sd_bus_error *, sd_bus_message **);
int sd_bus_send(sd_bus *, sd_bus_message *, std::uint64_t *);
int sd_bus_path_decode(const char *, const char *, char **);

int sd_bus_error_set(sd_bus_error *, const char *, const char *);
int sd_bus_error_has_name(const sd_bus_error *, const char *);
void sd_bus_error_free(sd_bus_error *);

int sd_bus_message_new_method_call(sd_bus *, sd_bus_message **, const char *, const char *, const char *,
                                   const char *);
int sd_bus_message_new_method_return(sd_bus_message *, sd_bus_message **);
sd_bus_message *sd_bus_message_unref(sd_bus_message *);
const char *sd_bus_message_get_path(sd_bus_message *);
const char *sd_bus_message_get_sender(sd_bus_message *);
int sd_bus_message_append(sd_bus_message *, const char *, ...);
int sd_bus_message_open_container(sd_bus_message *, char, const char *);
int sd_bus_message_close_container(sd_bus_message *);
int sd_bus_message_read(sd_bus_message *, const char *, ...);
int sd_bus_message_read_array(sd_bus_message *, char, const void **, std::size_t *);
int sd_bus_message_skip(sd_bus_message *, const char *);
int sd_bus_message_enter_container(sd_bus_message *, char, const char *);
int sd_bus_message_exit_container(sd_bus_message *);
}
// NOLINTEND(readability-redundant-declaration,readability-inconsistent-declaration-parameter-name)

namespace hwtally::daemon {

constexpr int first_passed_socket = 3;

// Throws if the library or the name is missing.
inline void *libsystemd_symbol(const char *name) {
    static const LazyLibrary library("libsystemd.so.0", RTLD_NOW,
                                     "install that library (Debian: libsystemd0)");
    return library.symbol(name);
}

}  // namespace hwtally::daemon

// SD(notify)(0, "READY=1") calls sd_notify.
#define SD(name) reinterpret_cast<decltype(&::sd_##name)>(::hwtally::daemon::libsystemd_symbol("sd_" #name))
