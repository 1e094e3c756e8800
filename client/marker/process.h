/* The process's recorders: made on first use, and ended with their thread, by exit or by fork. */
#pragma once

#include "client/marker/recorder.h"

#pragma GCC visibility push(hidden)

/* The calling thread's recorder, if it has one that never changes group and takes the time in cycles. */
extern _Thread_local struct recorder *hwm_plain_recorder __attribute__((tls_model("initial-exec")));

bool hwm_is_active(void);

enum recorder_kind { OF_THREAD, OF_PROCESS };

/* The recorder as it is; NULL if there is none yet. For the process's, the caller holds the lock. */
struct recorder *hwm_existing_recorder(enum recorder_kind kind);
/* Made if need be, and in the group whose turn it is. NULL if there is no room. */
struct recorder *hwm_current_recorder(enum recorder_kind kind);
uint32_t hwm_wanted_group(void);
void hwm_choose_next_group(void);

#pragma GCC visibility pop
