/* The wrappers of stdio's calls for blocks and lines, and for a stream as a whole. */
#include "config.h"

#include "preload/io/streams.h"

/* Part of an item may have been moved too. */
static void end_items(struct io_span *span, size_t size, size_t count, size_t done)
{
    bool is_short = size && done < count;

    stream_end(span, (int64_t)(size * done), !is_short || size == 1, is_short);
}

/* The line may go on after a zero byte. */
static void end_fgets(struct io_span *span, const char *line, int size)
{
    size_t length = line && span->is_open ? strlen(line) : 0;
    bool is_whole = length && (line[length - 1] == '\n' || length + 1 == (size_t)size);

    stream_end(span, (int64_t)length, !line || is_whole, !line);
}

static void end_text(struct io_span *span, int result, const char *text, size_t added)
{
    if (span->is_open)
        stream_end(span, result < 0 ? IO_UNKNOWN : (int64_t)(strlen(text) + added), result >= 0,
                   result < 0);
}

static void begin_flush(struct io_span *span, FILE *stream, enum stream_locking locking)
{
    span->stream = NULL;
    if (stream)
        stream_begin(span, stream, locking, IO_UNKNOWN);
    else if (io_is_wanted() && descriptors_are_ours())
        io_begin(span);
}

/* clang-format off */
#define READ (IO_OP_READ | IO_OP_STREAM)
#define WRITE (IO_OP_WRITE | IO_OP_STREAM)

#define ITEMS(each, symbol, call, kind, locking, parameters, arguments) \
    each(wrap_##symbol, #symbol, call, kind, size_t, parameters, arguments, \
         stream_begin(&span, stream, locking, (ssize_t)(size * count)), \
         end_items(&span, size, count, result))
#define FGETS(each, symbol, call, locking, parameters, arguments) \
    each(wrap_##symbol, #symbol, call, READ, char *, parameters, arguments, \
         stream_begin(&span, stream, locking, IO_UNKNOWN), end_fgets(&span, result, size))
#define GETLINE(each, symbol, call, parameters, arguments) \
    each(wrap_##symbol, #symbol, call, READ, ssize_t, parameters, arguments, \
         stream_begin(&span, stream, LOCKED, IO_UNKNOWN), \
         stream_end(&span, MAX(result, 0), true, result < 0))
#define SEEK(each, symbol, call, parameters, arguments, has_failed) \
    each(wrap_##symbol, #symbol, call, IO_OP_SEEK | IO_OP_STREAM, int, parameters, arguments, \
         stream_begin(&span, stream, LOCKED, IO_UNKNOWN), stream_end_status(&span, has_failed))

/* `form` is _unlocked or nothing. */
#define FORMS(each, form, locking) \
    ITEMS(each, fread##form, "fread" #form, READ, locking, \
          (void *data, size_t size, size_t count, FILE *stream), (data, size, count, stream)) \
    ITEMS(each, __fread##form##_chk, "fread" #form, READ, locking, \
          (void *data, size_t room, size_t size, size_t count, FILE *stream), \
          (data, room, size, count, stream)) \
    ITEMS(each, fwrite##form, "fwrite" #form, WRITE, locking, \
          (const void *data, size_t size, size_t count, FILE *stream), (data, size, count, stream)) \
    FGETS(each, fgets##form, "fgets" #form, locking, (char *line, int size, FILE *stream), \
          (line, size, stream)) \
    FGETS(each, __fgets##form##_chk, "fgets" #form, locking, \
          (char *line, size_t room, int size, FILE *stream), (line, room, size, stream)) \
    each(wrap_fputs##form, "fputs" #form, "fputs" #form, WRITE, int, \
         (const char *text, FILE *stream), (text, stream), \
         stream_begin(&span, stream, locking, IO_UNKNOWN), end_text(&span, result, text, 0)) \
    each(wrap_fflush##form, "fflush" #form, "fflush" #form, IO_OP_SYNC | IO_OP_STREAM, int, \
         (FILE *stream), (stream), begin_flush(&span, stream, locking), \
         stream_end_status(&span, result))
#define SIZED(each, bits, off) \
    SEEK(each, fseeko##bits, "fseeko", (FILE *stream, off by, int whence), (stream, by, whence), \
         result) \
    SEEK(each, fsetpos##bits, "fsetpos", (FILE *stream, const void *to), (stream, to), result)

/* glibc's header turns getline into __getdelim. */
#define CALLS(each) \
    FORMS(each, , LOCKED) \
    FORMS(each, _unlocked, UNLOCKED) \
    SIZED(each, , plain_off_t) \
    SIZED(each, 64, int64_t) \
    GETLINE(each, getline, "getline", (char **line, size_t *size, FILE *stream), \
            (line, size, stream)) \
    GETLINE(each, getdelim, "getdelim", (char **line, size_t *size, int end, FILE *stream), \
            (line, size, end, stream)) \
    GETLINE(each, __getdelim, end == '\n' ? "getline" : "getdelim", \
            (char **line, size_t *size, int end, FILE *stream), (line, size, end, stream)) \
    SEEK(each, fseek, "fseek", (FILE *stream, long by, int whence), (stream, by, whence), result) \
    SEEK(each, rewind, "rewind", (FILE *stream), (stream), false) \
    each(wrap_puts, "puts", "puts", WRITE, int, (const char *text), (text), \
         stream_begin(&span, stdout, LOCKED, IO_UNKNOWN), end_text(&span, result, text, 1)) \
    each(wrap_fclose, "fclose", "fclose", IO_OP_CLOSE | IO_OP_STREAM, int, (FILE *stream), \
         (stream), stream_begin_close(&span, stream), io_end_status(&span, result)) \
    each(wrap_pclose, "pclose", "pclose", IO_OP_CLOSE | IO_OP_STREAM, int, (FILE *stream), \
         (stream), stream_begin_close(&span, stream), io_end_status(&span, result == -1))
/* clang-format on */

CALLS(IO_DEFINE)

void io_hook_streams(void)
{
    CALLS(IO_ADD)
}
