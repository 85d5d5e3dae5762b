/* Reaches the C library by names: maps through syscall, or tells whose munmap dlvsym gives. Else it
 * writes past a block, which glibc's checking allocator notices. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

int main(int argc, char **argv)
{
    if (!strcmp(argv[1], "syscall")) {
        long (*call)(long, ...) = dlsym(RTLD_DEFAULT, "syscall");

        return call(SYS_mmap, 0L, 77L << 16, (long)PROT_READ, (long)(MAP_PRIVATE | MAP_ANONYMOUS),
                    -1L, 0L) == -1;
    }
    if (!strcmp(argv[1], "dlvsym")) {
        Dl_info found;

        return !dladdr(dlvsym(RTLD_DEFAULT, "munmap", argv[2]), &found) ||
               puts(found.dli_fname) < 0;
    }
    volatile char *block = malloc(10);
    block[8 + argc] ^= 0x55;
    free((void *)block);
    return 0;
}
