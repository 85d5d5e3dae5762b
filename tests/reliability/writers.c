/* Records numbered events through every kind of probe. */
#include "reliability/writers.h"

#define SMALL_FILLER 40

enum api api;
bool emits_alike;
litl_write_trace_t *coded_trace;

static char *filler_start, *filler_end;
static pthread_t threads[2048];
static size_t thread_count;
static void (*thread_function)(uint64_t);

void reserve_filler(size_t size)
{
    if (filler_start && size <= (size_t)(filler_end - filler_start))
        return;
    require((filler_start = realloc(filler_start, size + 1)));
    filler_end = filler_start + size;
    for (size_t i = 0; i < size; i++)
        filler_start[i] = filler_byte(size - i);
    *filler_end = '\0';
}

int try_recording(const char *name)
{
    int result = 0;

    reserve_filler(SMALL_FILLER);
    errno = EDOM;
    if (api == API_NAMED)
        result = litl_start(name);
    else if (!(coded_trace = litl_write_init_trace(256 << 10)))
        result = -ENOMEM;
    else if (name)
        litl_write_set_filename(coded_trace, name);
    require_equal(errno, EDOM);
    return result;
}

void start_recording(const char *name)
{
    require_equal(try_recording(name), 0);
}

void stop_recording(void)
{
    errno = EDOM;
    if (api == API_NAMED)
        litl_stop();
    else
        litl_write_finalize_trace(coded_trace);
    require_equal(errno, EDOM);
}

void set_paused(bool paused)
{
    if (api == API_NAMED)
        (paused ? litl_pause : litl_resume)();
    else
        (paused ? litl_write_pause_recording : litl_write_resume_recording)(coded_trace);
}

static void put_filled(uint64_t writer, uint64_t sequence, size_t filler)
{
    const uint64_t values[] = {writer, sequence, check_value(writer, sequence, filler)};
    char small[sizeof values + SMALL_FILLER];

    if (api == API_NAMED) {
        LITL_EVENT("filled", LITL_UINT("writer", writer), LITL_UINT("sequence", sequence),
                   LITL_UINT("check", values[2]), LITL_STRING("filler", filler_end - filler));
        return;
    }
    char *bytes = filler <= SMALL_FILLER ? small : malloc(sizeof values + filler);
    require(bytes);
    memcpy(bytes, values, sizeof values);
    memcpy(bytes + sizeof values, filler_end - filler, filler);
    errno = EDOM;
    litl_write_probe_raw(coded_trace, EVENT_CODE, (litl_size_t)(sizeof values + filler), bytes);
    if (bytes != small)
        free(bytes);
}

static void put_plain(uint64_t writer, uint64_t sequence)
{
    uint64_t check = check_value(writer, sequence, 0);
    litl_t *event;

    if (api == API_NAMED) {
        LITL_EVENT("plain", LITL_UINT("writer", writer), LITL_UINT("sequence", sequence),
                   LITL_UINT("check", check));
    } else if (sequence % 8 == 2) {
        litl_write_probe_reg_3(coded_trace, EVENT_CODE, writer, sequence, check);
    } else {
        litl_write_probe_pack_3(coded_trace, EVENT_CODE, writer, sequence, check, event);
        (void)event;
    }
}

void emit_large(uint64_t writer, size_t filler)
{
    uint64_t sequence = ledger_begin(ledger, writer);
    int saved = errno;

    errno = EDOM;
    if (filler)
        put_filled(writer, sequence, filler);
    else if (sequence % 8 == 5 && !emits_alike)
        put_filled(writer, sequence, sequence / 8 % SMALL_FILLER);
    else
        put_plain(writer, sequence);
    ledger_end(ledger, writer);
    require_equal(errno, EDOM);
    errno = saved;
}

void emit(uint64_t writer)
{
    emit_large(writer, 0);
}

void emit_many(uint64_t writer, uint64_t count)
{
    while (count--)
        emit(writer);
}

static void *run_thread(void *number)
{
    thread_function((uintptr_t)number);
    return NULL;
}

void threads_start(uint64_t first, size_t count, void (*function)(uint64_t))
{
    pthread_attr_t attributes;

    require(count <= COUNT_OF(threads) && !pthread_attr_init(&attributes));
    require(!pthread_attr_setstacksize(&attributes, 1 << 20));
    thread_function = function;
    for (thread_count = 0; thread_count < count; thread_count++)
        require(!pthread_create(&threads[thread_count], &attributes, run_thread,
                                (void *)(uintptr_t)(first + thread_count)));
    pthread_attr_destroy(&attributes);
}

void threads_join(void)
{
    while (thread_count)
        require(!pthread_join(threads[--thread_count], NULL));
}

void await_events(uint64_t writer, uint64_t count)
{
    for (long naps = 0; ledger->writers[writer].returned < count; naps++) {
        require(naps < 2000000);
        usleep(50);
    }
}
