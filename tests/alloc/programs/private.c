/* Calls the function of an allocator's own interface that PRIVATE names. */
#include <stddef.h>

#ifndef PRIVATE
#define PRIVATE mallocx
#endif

void *PRIVATE(size_t size, int flags);

int run(void)
{
    return !PRIVATE(100, 0);
}

int main(void)
{
    return run();
}
