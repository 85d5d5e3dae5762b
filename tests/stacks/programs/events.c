/* Records each kind of event that can have a stack, each from a function of its own. */
#include <sys/mman.h>

#include "known.h"
#include "litl.h"

static char pool[64];

static FRAME void mark(void)
{
    LITL_EVENT("bare");
    LITL_EVENT("numbers", LITL_INT("count", -7), LITL_UINT("more", 8));
}

static FRAME void speak(void)
{
    LITL_EVENT("words", LITL_STRING("text", "nine long"), LITL_INT("count", 9));
}

static FRAME void span(void)
{
    LITL_BEGIN("span");
    LITL_COUNTER("load", 0.5);
    LITL_END("span");
}

static FRAME void use_pool(void)
{
    litl_id_t heap = litl_heap_define("pool");

    litl_heap_alloc(heap, pool, 24, "node", 0);
    litl_heap_realloc(heap, pool, pool + 32, 32, NULL, 0);
    litl_heap_free(heap, pool + 32);
}

static FRAME void *grow(void *block)
{
    return realloc(block, 5432);
}

static FRAME void release(void *block)
{
    free(block);
}

static FRAME int map(void)
{
    return munmap(mmap(NULL, 3 << 16, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 3 << 16);
}

int main(void)
{
    void *block = malloc(4321);

    /* A site's first event takes another path than the rest. */
    for (volatile int round = 0; round < 2; round++) {
        mark();
        speak();
        span();
        use_pool();
    }
    release(grow(block));
    return map();
}
