/* read() without the C library's part, which is a call, a cancellation point and errno. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

static inline bool read_exactly(int descriptor, void *buffer, size_t size) {
#if defined(__x86_64__)
    long result = SYS_read;
    __asm__ volatile("syscall"
                     : "+a"(result)
                     : "D"((long)descriptor), "S"(buffer), "d"(size)
                     : "rcx", "r11", "memory");
#else
    const int saved_errno = errno;
    const long result = read(descriptor, buffer, size);
    errno = saved_errno;
#endif
    return result == (long)size;
}
