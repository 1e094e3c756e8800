/* The library's helper: a process of `hwtally`, which has the connection to the daemon, LIKWID's names and
 * the formulas. So the program gets no C++, no hwloc and no child. It starts at the first request, and ends
 * with the program. client/cli/commands/liblikwid/requests.hpp lists the requests.
 *
 * A message is its size in 32 bits, then items: a number as a double, a text with its terminator, a list as
 * its length and its numbers. A request starts with its name; a reply with 0 or a negative errno value, and a
 * text for the user. hwl_ keeps the static library's names apart from the program's.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#pragma GCC visibility push(hidden)

int hwl_lock(void);
void hwl_unlock(const int *cancel_state);
/* Holds the library's one lock, which is recursive, until the block ends. All below needs it. */
#define LOCKED __attribute__((cleanup(hwl_unlock), unused)) const int cancel_state = hwl_lock()

void hwl_request(const char *name);
void hwl_put_number(double number);
void hwl_put_text(const char *text);
void hwl_put_list(int count, const int *numbers);
/* Gives the reply's status, and tells the user why it is not 0. */
int hwl_ask(void);
/* For a question to which "no" is an answer: it tells the user only if perfmon_setVerbosity() has asked for
 * it. */
int hwl_ask_quietly(void);
bool hwl_has_helper(void);

/* Past the reply's end, these give 0 and "". */
double hwl_take_number(void);
int hwl_take_int(void);
const char *hwl_take_text(void);
/* The reply and its texts then last until this is freed, and not just until the next request. */
void *hwl_keep_reply(void);

/* LIKWID's calls have no other way to tell a cause. Gives the status. */
int hwl_fail(int status, const char *remedy, const char *format, ...) __attribute__((format(printf, 3, 4)));
extern int hwl_verbosity;

#pragma GCC visibility pop
