/* Records a seeded mixture of every kind of event, on a clock that often ties and may step back.
 *
 * Usage: mixture FILE SEED EVENTS [killed] */
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "litl.h"
#include "litl_timer.h"

static uint64_t seed;
static litl_time_t now = 1000000000;

static uint64_t draw(uint32_t limit)
{
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (seed >> 32) * limit >> 32;
}

static litl_time_t read_clock(void)
{
    return now;
}

/* Now and then it is larger than any excerpt or tray. */
static const char *some_text(void)
{
    static char text[9000];
    size_t length = draw(draw(300) ? 40 : sizeof text);

    for (size_t i = 0; i < length; i++)
        text[i] = (char)('a' + draw(26));
    text[length] = '\0';
    return text;
}

static void use_heap(litl_id_t heap)
{
    static char blocks[4000][16];
    void *block = blocks[draw(4000)];
    uint64_t choice = draw(9);

    if (choice < 4)
        litl_heap_alloc(heap, block, draw(999), choice ? NULL : "node",
                        choice == 1 ? LITL_POINTER_FREE : 0);
    else if (choice < 8)
        litl_heap_free(heap, block);
    else
        litl_heap_realloc(heap, block, blocks[draw(4000)], draw(999), NULL, 0);
}

static void record_one(litl_id_t heap)
{
    uint64_t choice = draw(8), number = draw(1 << 20);

    now += draw(4) * 100;
    now -= draw(2000) ? 0 : 5000;
    if (choice == 0)
        LITL_BEGIN("solve", LITL_INT("step", -(int64_t)number), LITL_UINT("seed", seed));
    else if (choice == 1)
        LITL_END("solve");
    else if (choice == 2)
        LITL_COUNTER("residual", (double)number / 7);
    else if (choice == 3)
        LITL_EVENT("note", LITL_STRING("first", some_text()), LITL_UINT("number", number),
                   LITL_STRING("second", number % 2 ? "" : "even"));
    else
        use_heap(heap);
}

int main(int argc, char **argv)
{
    if (argc < 4)
        return 2;
    seed = strtoull(argv[2], NULL, 10);
    litl_set_timing_method(read_clock);
    if (litl_start(argv[1]))
        return 1;
    litl_id_t heap = litl_heap_define("pool");
    for (long left = strtol(argv[3], NULL, 10); left > 0; left--)
        record_one(heap);
    if (argc > 4)
        raise(SIGKILL);
    return litl_stop() != 0;
}
