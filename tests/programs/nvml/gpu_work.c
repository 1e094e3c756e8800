/* gpu-work MIB BUSY_MS IDLE_MS: holds that much of the first GPU's memory, prints a line, runs a kernel for
 * so long, and then idles. Nvidia's driver compiles the kernel, so the build needs no CUDA. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const char spin_ptx[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry spin(.param .u64 ns) {\n"
    ".reg .u64 now, end; .reg .pred goes_on;\n"
    "ld.param.u64 end, [ns]; mov.u64 now, %globaltimer; add.u64 end, end, now;\n"
    "again: mov.u64 now, %globaltimer; setp.lt.u64 goes_on, now, end; @goes_on bra again;\n"
    "ret; }\n";

static void require(const char *call, int status) {
    if (status == 0) return;
    fprintf(stderr, "%s fails with %d\n", call, status);
    exit(1);
}

#define CALL(name, types, ...) require(name, ((int(*) types)dlsym(driver, name))(__VA_ARGS__))

int main(int argc, char **argv) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    require("dlopen", argc != 4 || driver == NULL);
    void *context = NULL, *module = NULL, *spin = NULL;
    uint64_t memory = 0, busy_ns = 1000000 * strtoull(argv[2], NULL, 10);
    CALL("cuInit", (unsigned), 0);
    CALL("cuDevicePrimaryCtxRetain", (void **, int), &context, 0);
    CALL("cuCtxSetCurrent", (void *), context);
    CALL("cuModuleLoadData", (void **, const void *), &module, spin_ptx);
    CALL("cuModuleGetFunction", (void **, void *, const char *), &spin, module, "spin");
    CALL("cuMemAlloc_v2", (uint64_t *, size_t), &memory, strtoull(argv[1], NULL, 10) << 20);
    puts("ready");
    fflush(stdout);
    CALL("cuLaunchKernel", (void *, int, int, int, int, int, int, int, void *, void **, void **), spin, 1024,
         1, 1, 32, 1, 1, 0, NULL, (void *[]){&busy_ns}, NULL);
    CALL("cuStreamSynchronize", (void *), NULL);
    usleep(1000 * strtoul(argv[3], NULL, 10));
    return 0;
}
