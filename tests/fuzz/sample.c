/* Records a small trace with every kind of event. Usage: sample FILE ROUNDS finish|die */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "litl.h"
#include "litl_write.h"

static long rounds;

static void record_heap(long round)
{
    litl_id_t heap = litl_heap_define("pool");
    static char pool[256];

    litl_heap_add_region(heap, pool, sizeof pool);
    litl_heap_alloc(heap, pool + round % 64, 24, "node", LITL_POINTER_FREE);
    litl_heap_realloc(heap, pool + round % 64, pool + 128, 48, NULL, 0);
    litl_heap_free(heap, pool + 128);
    litl_heap_free_all(heap);
    litl_heap_remove_region(heap, pool, sizeof pool);
}

/* The 0.1 calls take the process's trace too, which puts all kinds in one file. */
static void record_coded(long round)
{
    litl_write_trace_t *trace = (litl_write_trace_t *)litl_gate_now_();
    litl_t *event;

    litl_write_probe_reg_2(trace, 1, (litl_param_t)round, (litl_param_t)1 << round % 31);
    litl_write_probe_raw(trace, 2, (litl_size_t)(round % 9), "raw \"text\"");
    litl_write_probe_pack_2(trace, 3, round, (char)round, event);
    if (event)
        __litl_write_get_event(trace, LITL_TYPE_PACKED, 4, 8);
}

static void *record(void *name)
{
    litl_name_thread(name);
    for (long round = 0; round < rounds; round++) {
        LITL_BEGIN("step", LITL_INT("round", -round), LITL_POINTER("where", &round));
        LITL_EVENT("note", LITL_STRING("text", "caf\xc3\xa9\n"),
                   LITL_UINT("square", round * round));
        LITL_COUNTER("load", (double)round / 3);
        LITL_END("step");
        record_heap(round);
        record_coded(round);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t thread;

    if (argc != 4 || litl_start(argv[1]))
        return 1;
    rounds = strtol(argv[2], NULL, 10);
    if (pthread_create(&thread, NULL, record, "worker") || pthread_join(thread, NULL))
        return 1;
    litl_emit(0, NULL);
    record("main");
    if (argv[3][0] == 'd')
        _exit(0);
    return litl_stop() != 0;
}
