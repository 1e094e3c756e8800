#include "work.h"

int main(void) {
    for (int i = 0; i < 3; ++i) solve_in_c(1000);
    return 0;
}
