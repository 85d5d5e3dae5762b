/* Uses up its address space, then allocates under more and deeper stacks than any table that it
 * has can hold. It prints how many blocks it got. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "known.h"

static size_t count;

static FRAME void branch(int depth, int fanning)
{
    if (!depth) {
        void *block = malloc(4321);

        count += block != NULL;
        free(block);
        return;
    }
    branch(depth - 1, fanning);
    USE(1);
    if (depth <= fanning)
        branch(depth - 1, fanning);
}

int main(void)
{
    branch(1, 0);
    if (setvbuf(stdout, NULL, _IONBF, 0) || setrlimit(RLIMIT_AS, &(struct rlimit){0, 0}))
        return 1;
    branch(200, 0);
    branch(10, 10);
    return printf("%zu\n", count) < 0;
}
