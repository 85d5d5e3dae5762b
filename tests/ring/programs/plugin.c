/* A library that growing.c loads and unloads. */
#include <stdlib.h>

void *plugin_allocate(size_t size);

void *plugin_allocate(size_t size)
{
    void *volatile block = malloc(size);

    return block;
}
