/* The wrappers of stdio's calls for one character, which fold into runs.
 *
 * A call that the buffer can serve takes no time to speak of, so it is only added to the end of the
 * span before it, which is still in the thread's buffer. One that may reach the kernel has a span
 * of its own. A thread has a run for each direction, so that a loop that copies folds too. */
#include "config.h"

#include "preload/io/streams.h"

static THREAD_LOCAL struct runs {
    /* The runs last while this is the thread's latest record. */
    const uint8_t *last, *last_end;
    uint64_t last_time;
    struct run {
        uint8_t *totals; /* `bytes` and `count` in its end; null for no run */
        const char *name;
        FILE *stream;
        int64_t buffered;
    } of[2];
} runs;

#define WRITES(span) ((span)->operation == (IO_OP_WRITE | IO_OP_STREAM))

static void add(uint8_t *word, int amount)
{
    uint64_t sum = load_host64(word) + (uint64_t)amount;

    memcpy(word, &sum, sizeof sum);
}

/* With the stream's lock. False if there is no run that ends just where the stream stands. */
static bool extend(struct run *run, FILE *stream, int bytes, int count)
{
    struct descriptor *slot = descriptor_slot(stream_fd(stream));

    if (!run->totals || run->stream != stream || slot->stream != stream ||
        run->buffered != stream_buffered(stream, slot->stream_file.appends))
        return false;
    struct litl_lane_ *lane = recorder.claim_last(NULL, runs.last, runs.last_time, NULL);
    if (!lane)
        return false;
    /* A signal handler may have started another run since the checks above. */
    bool is_same = run->totals && run->stream == stream;
    if (is_same) {
        add(run->totals, bytes);
        add(run->totals + 8, count);
        slot->buffered = run->buffered += bytes;
    }
    litl_commit_(lane, lane->cursor);
    return is_same;
}

static bool stays_in_buffer(const struct io_span *span, const struct run *run, int character)
{
    if (!WRITES(span))
        return run->buffered < 0;
    return run->buffered > 0 && (size_t)run->buffered < __fbufsize(run->stream) &&
           (character != '\n' || !__flbf(run->stream));
}

static void begin(struct io_span *span, FILE *stream, enum stream_locking locking, int character)
{
    struct run *run = &runs.of[WRITES(span)];

    if (stream_fd(stream) >= 0 && run->stream == stream && run->name == span->name &&
        io_is_wanted() && stream_try_lock(span, stream, locking) &&
        stays_in_buffer(span, run, character) && extend(run, stream, 1, 1))
        return;
    stream_begin(span, stream, locking, IO_UNKNOWN);
}

static const uint8_t *record_end(const uint8_t *record)
{
    return record + RECORD_HEAD + record_payload_size(record);
}

static void end(struct io_span *span, int result)
{
    if (!span->is_open)
        return;
    const uint8_t *first = span->record;
    io_set(span, IO_FIELD_COUNT, 1);
    stream_end(span, result != EOF, true, result == EOF);
    uint8_t *last = span->record;
    struct litl_lane_ *lane =
        last ? recorder.claim_last(NULL, last, record_time(last), NULL) : NULL;
    if (!lane)
        return;
    /* The other run goes on if nothing but this span has come since. */
    if (!first || !runs.last || first > last || record_end(first) != last ||
        first != runs.last_end || record_time(runs.last) != runs.last_time)
        runs.of[!WRITES(span)].totals = NULL;
    runs.last = last;
    runs.last_end = record_end(last);
    runs.last_time = record_time(last);
    runs.of[WRITES(span)] =
        (struct run){result == EOF ? NULL : last + RECORD_HEAD + record_payload_size(last) - 16,
                     span->name, span->stream, descriptor_slot(span->file.fd)->buffered};
    litl_commit_(lane, lane->cursor);
}

/* The character will be read again, so a run gives it back. */
static void before_ungetc(struct io_span *span, int character, FILE *stream)
{
    struct descriptor *slot = descriptor_slot(stream_fd(stream));

    if (character != EOF && io_is_wanted() && stream_try_lock(span, stream, LOCKED) &&
        stream_catch_up(span, stream) && !extend(&runs.of[0], stream, -1, 0))
        slot->buffered--;
}

/* clang-format off */
#define GET(each, symbol, call, locking, parameters, arguments, stream) \
    each(wrap_##symbol, #symbol, call, IO_OP_READ | IO_OP_STREAM, int, parameters, arguments, \
         begin(&span, stream, locking, 0), end(&span, result))
#define PUT(each, symbol, call, locking, parameters, arguments, stream) \
    each(wrap_##symbol, #symbol, call, IO_OP_WRITE | IO_OP_STREAM, int, parameters, arguments, \
         begin(&span, stream, locking, (unsigned char)character), end(&span, result))
#define GETC(each, symbol, call, locking) \
    GET(each, symbol, call, locking, (FILE *stream), (stream), stream)
#define PUTC(each, symbol, call, locking) \
    PUT(each, symbol, call, locking, (int character, FILE *stream), (character, stream), stream)

/* `form` is _unlocked or nothing. */
#define FORMS(each, form, locking) \
    GETC(each, fgetc##form, "fgetc" #form, locking) \
    GETC(each, getc##form, "getc" #form, locking) \
    GET(each, getchar##form, "getchar" #form, locking, (void), (), stdin) \
    PUTC(each, fputc##form, "fputc" #form, locking) \
    PUTC(each, putc##form, "putc" #form, locking) \
    PUT(each, putchar##form, "putchar" #form, locking, (int character), (character), stdout)

/* The macros call __uflow and __overflow at the end of a buffer. */
#define CALLS(each) \
    FORMS(each, , LOCKED) \
    FORMS(each, _unlocked, UNLOCKED) \
    GETC(each, _IO_getc, "getc", LOCKED) \
    PUTC(each, _IO_putc, "putc", LOCKED) \
    GETC(each, __uflow, "getc_unlocked", UNLOCKED) \
    PUT(each, __overflow, "putc_unlocked", UNLOCKED, (FILE *stream, int character), \
        (stream, character), character == EOF ? NULL : stream) \
    each(wrap_ungetc, "ungetc", "", 0, int, (int character, FILE *stream), (character, stream), \
         before_ungetc(&span, character, stream), )
/* clang-format on */

CALLS(IO_DEFINE)

void io_hook_characters(void)
{
    CALLS(IO_ADD)
}
