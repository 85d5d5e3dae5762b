/* The floor for any preloaded tracer: hooks that only pass malloc and free on. */
#include <dlfcn.h>
#include <stdlib.h>

static void *first_malloc(size_t size);

static void *(*next_malloc)(size_t) = first_malloc;
static void (*next_free)(void *);

__attribute__((constructor)) static void find_next(void)
{
    *(void **)&next_free = dlsym(RTLD_NEXT, "free");
    *(void **)&next_malloc = dlsym(RTLD_NEXT, "malloc");
}

static void *first_malloc(size_t size)
{
    find_next();
    return next_malloc(size);
}

void *malloc(size_t size)
{
    return next_malloc(size);
}

void free(void *block)
{
    next_free(block);
}
