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

/* It also reads the traces of packed.c. */
static void tracer_read(const char *path, struct check *check)
{
    litl_reader_t *reader = litl_reader_new(0);
    const litl_event_t *event;
    struct pair pair;
    int result;

    if (!reader || litl_reader_add(reader, path))
        die("cannot open the trace");
    while ((result = litl_reader_next(reader, &event)) > 0) {
        const char *values = event->data ? event->data : (const void *)event->values;

        memcpy(&pair.number, values, 8);
        memcpy(&pair.pointer, values + 8, 8);
        check_event(check, event->thread->tid, (uint64_t)event->time, pair);
    }
    if (result)
        die(litl_reader_error(reader));
    litl_reader_free(reader);
}

#include "measure.h"
