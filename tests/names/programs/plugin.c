/* A library with one function, which leaks. */
#include <stdlib.h>

#ifndef SIZE
#define SIZE 1024
#endif

void *NAME(void);

void *NAME(void)
{
    char *block = malloc(SIZE);

    return block ? block + SIZE + 64 : NULL;
}
