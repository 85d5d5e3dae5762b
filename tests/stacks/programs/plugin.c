/* A library that allocates as it is loaded, called and unloaded. NAME and PAD tell builds apart. */
#include "known.h"

#ifndef NAME
#define NAME first
#define PAD 200
#endif

void run(size_t size);

static FRAME void NAME(size_t size)
{
    char bytes[PAD];

    USE(bytes);
    allocate_size(size);
}

void run(size_t size)
{
    NAME(size);
}

__attribute__((constructor)) static void on_load(void)
{
    NAME(5001);
}

__attribute__((destructor)) static void on_unload(void)
{
    NAME(5002);
}
