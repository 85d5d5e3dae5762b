/* Uses every name that the recorder and the exports have for their own things. */
#include <litl.h>
#include <stdlib.h>

static char pool[4096];
static void *volatile kept;

int main(void)
{
    litl_id_t own_malloc = litl_heap_define("malloc"), own_mmap = litl_heap_define("mmap");

    kept = malloc(1000);
    litl_heap_alloc(own_malloc, pool, 70, NULL, 0);
    litl_heap_alloc(own_mmap, pool + 128, 90, NULL, 0);
    LITL_COUNTER("resident_bytes", (uint64_t)1 << 40);
    LITL_COUNTER("malloc heap size", 5);
    LITL_EVENT("recording_paused");
    LITL_EVENT("heap_name");
    LITL_EVENT("heap_snapshot");
    kept = realloc(kept, 3000);
    return litl_snapshot() < 0;
}
