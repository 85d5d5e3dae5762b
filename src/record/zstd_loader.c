/* Stands in for libzstd in liblitl and the MPI modules, and loads it at need. Most traced processes
 * never compress. Loading it would slow their start, and displace a release that they bring. */
#include "config.h"

#include "format/compress.h"

#ifdef HAVE_ZSTD

#include <dlfcn.h>
#include <stdatomic.h>

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#define SONAME "libzstd.so.1"

#define CALLS(each)                                                                                \
    each(size_t, estimateCCtxSize, (int level), (level))                                           \
        each(ZSTD_CCtx *, initStaticCCtx, (void *memory, size_t size), (memory, size)) each(       \
            size_t, compressCCtx,                                                                  \
            (ZSTD_CCtx * context, void *to, size_t room, const void *from, size_t size,            \
             int level),                                                                           \
            (context, to, room, from, size, level)) each(unsigned, isError, (size_t code), (code)) \
            each(ZSTD_DCtx *, createDCtx, (void), ())                                              \
                each(size_t, decompressDCtx,                                                       \
                     (ZSTD_DCtx * context, void *to, size_t room, const void *from, size_t size),  \
                     (context, to, room, from, size))                                              \
                    each(size_t, freeDCtx, (ZSTD_DCtx * context), (context))

/* Hidden from the program, whatever zstd.h declares. */
#define FORWARD(type, name, parameters, arguments)                \
    __asm__(".hidden ZSTD_" #name);                               \
    static void *_Atomic real_##name;                             \
    type ZSTD_##name parameters                                   \
    {                                                             \
        return ((__typeof__(ZSTD_##name) *)real_##name)arguments; \
    }
CALLS(FORWARD)

static atomic_bool is_loaded;

bool zstd_is_loaded(void)
{
    return is_loaded;
}

static bool find(void *_Atomic *place, void *library, const char *name)
{
    void *function = dlsym(library, name);

    *place = function;
    return function;
}

/* Threads that race here all find the same. */
bool zstd_load(void)
{
    void *library = is_loaded ? NULL : dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);
    bool has_all = library;

#define FIND(type, name, ...) has_all = has_all && find(&real_##name, library, "ZSTD_" #name);
    CALLS(FIND)
    if (has_all)
        is_loaded = true;
    else if (!is_loaded)
        dlerror();
    return is_loaded;
}

#endif
