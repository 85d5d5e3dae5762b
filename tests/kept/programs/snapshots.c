/* Takes three snapshots, with enough events after the first to push it out of a small ring. */
#include <litl.h>
#include <stdlib.h>

void *held[2];

int main(void)
{
    held[0] = malloc(1111);
    litl_snapshot();
    for (size_t i = 0; i < 100000; i++)
        free(malloc(i * 7919 % 5000 + 1));
    litl_snapshot();
    held[1] = malloc(2222);
    return litl_snapshot() != 3;
}
