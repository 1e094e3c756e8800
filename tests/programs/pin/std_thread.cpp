#include <thread>

#include "where.h"

int main() {
    print_affinity("t", 0);
    std::thread(print_affinity, "t", 1).join();
}
