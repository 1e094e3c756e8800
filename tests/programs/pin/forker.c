/* Has a child, and no thread. */
#include <sys/wait.h>

#include "where.h"

int main(void) {
    if (fork() != 0) return wait(NULL) < 0;
    print_affinity("child", 0);
    return 0;
}
