/* What the events of the io tracer mean.
 *
 * A call is a span named after the function in the source: `open` for open64 and __open_2. Its
 * begin has the fields that are known before it, and its site. A field that is not known is left
 * out, so find fields by name, in both. An end with `error` failed with that errno, or with
 * IO_LEFT_EARLY; a stream's call may have moved `bytes` all the same.
 *
 * FILES. `path` is the kernel's name for what `fd` is open on: absolute and without links, or such
 * as pipe:[123]. Every call has it, unless `fd` is bad. A descriptor may have no open or close in
 * the trace (it was inherited or duplicated, say), and is another one once its path changes.
 *
 * STREAMS. The C library's own system calls are not seen, so no byte counts twice. */
#ifndef FORMAT_IO_EVENTS_H
#define FORMAT_IO_EVENTS_H

/* Traces hold these numbers. */
enum io_operation {
    /* The begin has `name` as it was given, and `flags`; the end has `fd` and `path`. After a
     * failure, `path` is the name after its folder. fdopen and tmpfile have no name. freopen also
     * closes the descriptor that it gives. */
    IO_OP_OPEN = 1,
    IO_OP_CLOSE = 2, /* this and all below have fd and path in the begin */

    /* `requested` and `offset` may be there, and the end has `bytes`. With `count`, the span stands
     * for that many calls for one character: it is the first, and the buffer served the others.
     * The span stdio_inline has a count of 0: its bytes were moved by macros, not by calls. */
    IO_OP_READ = 3,
    IO_OP_WRITE = 4,
    IO_OP_COPY = 5, /* reads as above, and writes those bytes to to_fd and to_path at to_offset */

    IO_OP_SEEK = 6, /* the end has the new `offset` */
    IO_OP_SYNC = 7, /* to the device; of a stream, to the kernel, and fflush(NULL) has no fields */

    IO_OP_STREAM = 16 /* added to any of them for a call of stdio */
};

/* clang-format off */
#define IO_FIELDS(each) \
    each(NAME, "name") each(FLAGS, "flags") each(FD, "fd") each(PATH, "path") \
    each(TO_FD, "to_fd") each(TO_PATH, "to_path") each(REQUESTED, "requested") \
    each(OFFSET, "offset") each(TO_OFFSET, "to_offset") each(BYTES, "bytes") \
    each(COUNT, "count") each(ERROR, "error")
/* clang-format on */

/* Readers get name, path and to_path as strings, and the others as LITL_FIELD_INT. */
#define IO_FIELD_NUMBER(id, name) IO_FIELD_##id,
enum io_field { IO_FIELDS(IO_FIELD_NUMBER) IO_FIELD_LIMIT };

static inline const char *io_field_name(enum io_field field)
{
#define IO_FIELD_NAME_OF(id, name) name,
    static const char names[][10] = {IO_FIELDS(IO_FIELD_NAME_OF)};

    return names[field];
}

/* For `flags`, the same on every machine. */
enum io_flag {
    IO_FLAG_READ = 1,
    IO_FLAG_WRITE = 2,
    IO_FLAG_CREATE = 4,
    IO_FLAG_TRUNCATE = 8,
    IO_FLAG_APPEND = 16,
    IO_FLAG_EXCLUSIVE = 32,
    IO_FLAG_SYNC = 64, /* O_SYNC or O_DSYNC */
    IO_FLAG_DIRECT = 128
};

#define IO_LEFT_EARLY (-1) /* for `error`: by an exception, or the thread's cancellation */

#endif
