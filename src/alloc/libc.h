/* What glibc offers the hooks and musl does not. */
#ifndef ALLOC_LIBC_H
#define ALLOC_LIBC_H

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>

#ifdef __GLIBC__

#define LIBC_ALLOCATOR_CALLS_HOOKS 0

/* An address in the loader, or 0 if that is not apart from the C library. */
static inline uintptr_t libc_loader_address(void)
{
    return _r_debug.r_ldbase;
}

/* Finds the module that defines a function. A program that takes a function's address has an entry
 * of that name without defining it. */
static inline bool libc_find_definition(void *function, Dl_info *found)
{
    ElfW(Sym) *symbol = NULL;

    return dladdr1(function, found, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx != SHN_UNDEF;
}

#else

/* musl's calloc calls malloc, so its allocator is treated like any other library's. */
#define LIBC_ALLOCATOR_CALLS_HOOKS 1

#undef mmap64 /* musl makes it another name for mmap */
void *mmap64(void *wanted, size_t size, int protection, int flags, int fd, int64_t offset);
void *pvalloc(size_t size);

static inline uintptr_t libc_loader_address(void)
{
    return 0;
}

static inline bool libc_find_definition(void *function, Dl_info *found)
{
    return dladdr(function, found) && found->dli_saddr;
}

#endif
#endif
