/* How the launcher instructs the preloaded library. Both come from one build, so this is no interface. */
#pragma once

#define PIN_LIBRARY "libhwtally-pin.so"
#define PIN_VARIABLE_PREFIX "HWTALLY_PIN_"

/* The CPU of each slot, separated by commas. */
#define PIN_CPUS PIN_VARIABLE_PREFIX "CPUS"
/* Lower-case hexadecimal digits. Bit i: the created thread i takes no slot. */
#define PIN_SKIP PIN_VARIABLE_PREFIX "SKIP"
/* Some of the letters below. */
#define PIN_FLAGS PIN_VARIABLE_PREFIX "FLAGS"
/* The address of the ledger; see ledger.h. */
#define PIN_LEDGER PIN_VARIABLE_PREFIX "LEDGER"
/* What the launcher set for OpenMP, as NAME=VALUE between blanks, so that it can be taken back. */
#define PIN_OPENMP_SETTINGS PIN_VARIABLE_PREFIX "OPENMP_SETTINGS"

enum pin_flag {
    PIN_QUIET = 'q',
    PIN_EVERY_THREAD = 'e',   /* runtimes make no difference */
    PIN_ASSUME_OPENMP = 'o',  /* even if no runtime is recognised */
    PIN_WITHOUT_PLACES = 'w', /* OMP_PLACES is not set, so the library places the team */
};
