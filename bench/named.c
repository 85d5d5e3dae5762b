/* litl.h and litl_reader.h. */
#include <litl.h>
#include <litl_reader.h>

#include "values.h"

static void tracer_open(const char *path, uint32_t bytes)
{
    char size[16];

    snprintf(size, sizeof size, "%u", (unsigned)bytes);
    if (setenv("LITL_BUFFER_SIZE", size, 0) || litl_start(path))
        die("cannot start the trace");
}

INLINE void tracer_probe(struct pair pair)
{
    LITL_EVENT("pair", LITL_UINT("number", pair.number), LITL_POINTER("pointer", pair.pointer));
}

static void tracer_pause(bool paused)
{
    (paused ? litl_pause : litl_resume)();
}

static void tracer_close(void)
{
    if (litl_stop())
        die("cannot finish the trace");
}

INLINE struct pair pair_of(const litl_event_t *event)
{
    const char *values = event->data ? event->data : (const void *)event->values;
    struct pair pair;

    memcpy(&pair.number, values, 8);
    memcpy(&pair.pointer, values + 8, 8);
    return pair;
}

#ifdef BENCH_BATCHES
/* The same check of each event, but a thread is looked up once for each stretch of its events. */
INLINE void check_batch(struct check *check, litl_batch_t batch, bool random)
{
    for (size_t i = 0; i < batch.count;) {
        const litl_thread_info_t *thread = litl_batch_event(&batch, i)->thread;
        struct check_thread *stored = find_thread(check, thread->tid), now = *stored;

        for (const litl_event_t *event;
             i < batch.count && (event = litl_batch_event(&batch, i))->thread == thread; i++)
            check_next(&now, (uint64_t)event->time, pair_of(event), random);
        *stored = now;
    }
    check->count += batch.count;
}
#endif

/* It also reads the traces of packed.c. */
static void tracer_read(const char *path, struct check *check)
{
    litl_reader_t *reader = litl_reader_new(0);
    int result;

    if (!reader || litl_reader_add(reader, path))
        die("cannot open the trace");
#ifdef BENCH_BATCHES
    for (const litl_batch_t *batch; (result = litl_reader_next_batch(reader, 1024, &batch)) > 0;)
        if (values_are_random)
            check_batch(check, *batch, true);
        else
            check_batch(check, *batch, false);
#else
    for (const litl_event_t *event; (result = litl_reader_next(reader, &event)) > 0;)
        check_event(check, event->thread->tid, (uint64_t)event->time, pair_of(event));
#endif
    if (result)
        die(litl_reader_error(reader));
    litl_reader_free(reader);
}

#include "measure.h"
