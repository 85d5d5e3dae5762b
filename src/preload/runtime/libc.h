/* What glibc offers the hooks and musl does not. */
#ifndef PRELOAD_RUNTIME_LIBC_H
#define PRELOAD_RUNTIME_LIBC_H

#include "config.h"

#include <dlfcn.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#ifdef HAVE_SYS_SINGLE_THREADED_H
#include <sys/single_threaded.h>
#define HAS_THREADS (!__libc_single_threaded)
#else
#define HAS_THREADS true
#endif

#ifdef __GLIBC__

#define LIBC_ALLOCATOR_CALLS_HOOKS 0

#if __GLIBC_MINOR__ < 26
void *reallocarray(void *old, size_t count, size_t size);
#endif

/* An address in the loader, or 0 if that is not apart from the C library. */
static inline uintptr_t libc_loader_address(void)
{
    return _r_debug.r_ldbase;
}

static inline const struct link_map *libc_first_module(void)
{
    return _r_debug.r_map;
}

/* Without the flag for a second argument, aarch64's resolvers read only the first. */
static inline void *libc_call_resolver(void *resolver)
{
    return ((void *(*)(unsigned long))resolver)(getauxval(AT_HWCAP));
}

#else

/* musl's calloc calls malloc, so its allocator is treated like any other library's. */
#define LIBC_ALLOCATOR_CALLS_HOOKS 1

void *pvalloc(size_t size);
extern ElfW(Dyn) _DYNAMIC[];

static inline uintptr_t libc_loader_address(void)
{
    return 0;
}

static inline const struct link_map *libc_first_module(void)
{
    extern struct r_debug *_dl_debug_addr;

    return _dl_debug_addr->r_map;
}

/* musl has no such functions. */
static inline void *libc_call_resolver(void *resolver)
{
    (void)resolver;
    return NULL;
}

#endif

/* The hooks for dlsym and dlmopen need a few instructions. That for syscall goes with them, since
 * other processors number or pass the mapping calls in other ways. */
#if defined(__GLIBC__) && defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))
#define HAS_ASSEMBLY_HOOKS 1
#else
#define HAS_ASSEMBLY_HOOKS 0
#endif

#endif
