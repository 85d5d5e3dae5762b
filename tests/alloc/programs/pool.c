/* Mixes events of litl.h and a named heap with calls to malloc. */
#include "litl.h"
#include "say.h"

int main(void)
{
    REQUIRE(!litl_start("own.litl"));
    litl_id_t pool = litl_heap_define("pool");
    LITL_BEGIN("phase");
    char *region = malloc(4000);
    litl_heap_alloc(pool, region + 16, 48, "node", 0);
    litl_heap_free(pool, region + 16);
    free(region);
    LITL_END("phase");
    REQUIRE(!litl_stop());
    leak(4001);
    return 0;
}
