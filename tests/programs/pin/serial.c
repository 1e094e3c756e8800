#include "where.h"

int main(void) {
    print_affinity("t", 0);
    return 0;
}
