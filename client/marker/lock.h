/* The one lock, for set-up, the side socket and the regions of all threads. A thread's warm pair never takes
 * it. */
#pragma once

#pragma GCC visibility push(hidden)

/* Recursive. While it is held, the thread can't be cancelled. */
void hwm_lock(void);
void hwm_unlock(void);
/* In place of hwm_unlock(), in the child of a fork. */
void hwm_renew_lock(void);

#pragma GCC visibility pop
