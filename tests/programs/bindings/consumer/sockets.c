#include <hwtally/hwtally.h>
#include <stdio.h>

int main(void) {
    const hwtally_topology_options options = {.size = sizeof options, .source = "pack:3 core:2 pu:1"};
    hwtally_topology *topology = NULL;
    if (hwtally_topology_load(&options, &topology) != 0) return 1;
    printf("%zu\n", hwtally_topology_machine(topology)->sockets);
    hwtally_topology_free(topology);
    return 0;
}
