/* A library with one function, which leaks. */
#include <stdlib.h>

void *NAME(void);

void *NAME(void)
{
    char *block = malloc(SIZE);

    return block ? block + SIZE + 64 : NULL;
}
