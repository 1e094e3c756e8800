/* The life of a pinned process and of its threads: start, fork and end. */
#pragma once

#include "client/pin/slots.h"

/* Starts the pinning if it has not started. False if this process is not being pinned. */
bool pinning_is_on(void);

/* The calling thread has just been put on its slot, or on the whole list. */
void thread_begins(struct claim claim, enum thread_role role, int ordinal);
/* The slot that the calling thread was given, or WHOLE_LIST. */
int own_slot(void);
/* The main thread's; an OpenMP team starts there. */
int home_slot(void);
/* Counts the threads that this process creates, from 0. */
int next_ordinal(void);

/* An OpenMP runtime has shown itself: from now on, only its team takes slots. */
void note_openmp(void);
/* Whether the program has changed the calling thread's affinity, and so taken the placing on itself. */
bool program_moved_this_thread(void);
