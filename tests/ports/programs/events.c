/* Records, from four threads, the events that expect.py knows.
 * Usage: events named|coded FILE [kill] */
#include <litl.h>
#include <litl_write.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 600 };

static litl_write_trace_t *trace;

static void record_named(unsigned thread, unsigned round, uint64_t wide, const char *text)
{
    LITL_BEGIN("round", LITL_UINT("thread", thread), LITL_STRING("text", text));
    LITL_EVENT("values", LITL_UINT("wide", wide), LITL_INT("down", -((int64_t)round << 33)),
               LITL_DOUBLE("real", round / 8.0 - 3), LITL_POINTER("at", 0xfedc0000u + round));
    LITL_COUNTER("level", round + 0.5);
    LITL_END("round");
}

/* Packed data keeps its writer's byte order, so the known answer is made of single bytes. */
static void record_coded(unsigned thread, unsigned round, uint64_t wide, const char *text)
{
    litl_t *event;

    litl_write_probe_reg_3(trace, 0x101, thread, round, (litl_param_t)wide);
    litl_write_probe_raw(trace, 0x102, (litl_size_t)strlen(text), text);
    litl_write_probe_pack_3(trace, 0x103, (uint8_t)thread, (uint8_t)round, (uint8_t)0xee, event);
    (void)event;
}

static void *work(void *argument)
{
    unsigned thread = (unsigned)(uintptr_t)argument;
    char text[32];

    for (unsigned round = 0; round < ROUNDS; round++) {
        snprintf(text, sizeof text, "caf\xc3\xa9 %u.%u", thread, round);
        (trace ? record_coded : record_named)(thread, round,
                                              UINT64_C(0x9e3779b97f4a7c15) * round + thread, text);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    pthread_t threads[THREADS];

    if (argc < 3)
        return 2;
    if (!strcmp(argv[1], "coded")) {
        trace = litl_write_init_trace(16384);
        litl_write_buffer_flush_on(trace);
        litl_write_set_filename(trace, argv[2]);
    } else if (litl_start(argv[2])) {
        return 1;
    }
    for (uintptr_t i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, work, (void *)i))
            return 1;
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    if (argc > 3)
        raise(SIGKILL);
    if (!trace)
        return litl_stop() != 0;
    litl_write_finalize_trace(trace);
    return 0;
}
