/* Leaks three blocks, holds a fourth, and fails to get a fifth, all inside one span. */
#include <litl.h>
#include <stdlib.h>

static void *volatile held;

static void leak(void)
{
    held = malloc(1000);
}

int main(void)
{
    LITL_SCOPE("work");
    for (int i = 0; i < 3; i++)
        leak();
    held = NULL;
    volatile size_t too_much = SIZE_MAX - 1;
    free(malloc(too_much));
    held = malloc(50000);
    litl_heap_name(held, "table", 0);
    return litl_snapshot() != 1;
}
