/* two_loops FIRST SECOND ROUNDS: in each round, two functions run loops of so many instructions. */
#include <stdlib.h>

#include "loop.h"

__attribute__((noinline)) static void first_loop(uint64_t instructions) {
    run_instructions(instructions);
}

__attribute__((noinline)) static void second_loop(uint64_t instructions) {
    run_instructions(instructions);
    __asm__ volatile("nop"); /* or the compiler would merge the two */
}

int main(int argc, char **argv) {
    if (argc != 4) return 2;
    const uint64_t first = strtoull(argv[1], NULL, 10), second = strtoull(argv[2], NULL, 10);
    for (long round = strtol(argv[3], NULL, 10); round > 0; --round) {
        first_loop(first);
        second_loop(second);
    }
    return 0;
}
