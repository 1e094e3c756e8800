/* marker-scribbler SEED: finishes some regions, then writes at random over the records, as a stray pointer
 * would. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/shm.h>
#include <unistd.h>

#include "hwtally/marker.h"
#include "proto/marker_memory.h"

int main(int argc, char **argv) {
    const char *address = getenv(MARKER_MEMORY_VARIABLE);
    if (argc != 2 || address == NULL) return 2;
    char name[16];
    for (int i = 0; i < 20; ++i) {
        snprintf(name, sizeof name, "r%d", i % 10);
        (i < 10 ? hwtally_marker_start : hwtally_marker_stop)(name);
    }
    uint32_t *words = shmat((int)strtoul(address, NULL, 16), NULL, 0);
    const uint32_t used = ((struct marker_header *)words)->used;
    srandom((unsigned)strtol(argv[1], NULL, 10));
    for (long writes = 1L << random() % 12; writes > 0; --writes) {
        const uint32_t plausible = (uint32_t)random() % used / MARKER_ALIGNMENT * MARKER_ALIGNMENT;
        words[random() % (used / sizeof *words)] = random() % 2 ? plausible : (uint32_t)random() << 1;
    }
    _exit(0);
}
