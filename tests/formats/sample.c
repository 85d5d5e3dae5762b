/* The program whose traces are kept here. expect.py knows what it records.
 * Usage: sample named|coded|killed [FILE] */
#include <litl.h>
#include <litl_write.h>
#include <signal.h>
#include <stdlib.h>

static __attribute__((noinline)) void churn(void)
{
    for (size_t i = 1; i <= 200; i++) {
        void *volatile block = malloc(1000 + i);

        free(block);
    }
}

static void record_named(void)
{
    litl_id_t heap = litl_heap_define("pool");

    litl_name_thread("sampler");
    for (int i = 0; i < 300; i++)
        LITL_EVENT("step", LITL_INT("down", -i), LITL_UINT("square", i * i),
                   LITL_UINT("low", i % 3), LITL_UINT("rare", i == 150 ? UINT64_MAX : (uint64_t)i));
    LITL_BEGIN("span", LITL_STRING("text", "two\nlines"), LITL_POINTER("at", 0x1234));
    LITL_COUNTER("level", 0.5);
    LITL_END("span");
    litl_heap_add_region(heap, (void *)0x1000, 4096);
    litl_heap_alloc(heap, (void *)0x1000, 48, "node", LITL_POINTER_FREE);
    litl_heap_realloc(heap, (void *)0x1000, (void *)0x1040, 96, NULL, 0);
    litl_heap_free(heap, (void *)0x1040);
    litl_heap_free_all(heap);
    litl_heap_remove_region(heap, (void *)0x1000, 4096);
    churn();
}

static litl_write_trace_t *record_coded(const char *path)
{
    litl_write_trace_t *trace = litl_write_init_trace(4096);
    litl_t *event;

    litl_write_set_filename(trace, path);
    litl_write_probe_reg_2(trace, 13, 7, 8);
    litl_write_probe_raw(trace, 14, 2, "hi");
    litl_write_probe_pack_2(trace, 15, (uint8_t)1, (uint8_t)2, event);
    return event ? trace : NULL;
}

int main(int argc, char **argv)
{
    if (argc == 2)
        record_named();
    else if (argc == 3 && !strcmp(argv[1], "coded"))
        litl_write_finalize_trace(record_coded(argv[2]));
    else if (argc == 3 && record_coded(argv[2]))
        raise(SIGKILL);
    return 0;
}
