/* A stream's offset is its descriptor's plus what is buffered. While calls only go further in one
 * buffer, the kernel is not asked again. */
#include "config.h"

#include "preload/io/streams.h"

static enum io_use use_of(const struct io_span *span)
{
    unsigned operation = span->operation & ~(unsigned)IO_OP_STREAM;

    return operation == IO_OP_READ ? USE_READ : operation == IO_OP_WRITE ? USE_WRITE : USE_PATH;
}

/* Macros such as getc_unlocked move through the buffer without a call. */
static __attribute__((noinline)) void record_inline(const struct io_span *call, FILE *stream,
                                                    int fd)
{
    struct descriptor *slot = descriptor_slot(fd);
    bool is_writing = __fwriting(stream);
    struct io_span span = {.name = "stdio_inline",
                           .operation = IO_OP_STREAM | (is_writing ? IO_OP_WRITE : IO_OP_READ),
                           .caller = call->caller,
                           .file = descriptor_find(fd, is_writing ? USE_WRITE : USE_READ)};
    int64_t buffered = stream_buffered(stream, span.file.appends);

    if (slot->stream != stream || buffered <= slot->buffered)
        return;
    io_set_file(&span, IO_FIELD_FD, &span.file);
    io_begin(&span);
    if (span.file.start >= 0)
        io_set_if_known(&span, IO_FIELD_OFFSET, span.file.start + slot->buffered);
    io_set(&span, IO_FIELD_BYTES, buffered - slot->buffered);
    io_set(&span, IO_FIELD_COUNT, 0);
    io_end(&span);
    slot->buffered = buffered;
}

bool stream_catch_up(struct io_span *span, FILE *stream)
{
    int fd = stream_fd(stream);
    struct descriptor *slot = descriptor_slot(fd);

    if (fd < 0 || slot->stream != stream || stream_is_wide(stream))
        return false;
    int64_t buffered = stream_buffered(stream, slot->stream_file.appends);
    if (unlikely(buffered > slot->buffered) && descriptors_are_ours()) {
        slot->stream_use = USE_PATH;
        record_inline(span, stream, fd);
    }
    return buffered == slot->buffered && slot->stream == stream;
}

/* With the lock. False in a child of vfork. */
static bool locate(struct io_span *span, FILE *stream, int fd)
{
    const struct descriptor *slot = descriptor_slot(fd);
    enum io_use use = stream_is_wide(stream) ? USE_PATH : use_of(span);

    if (stream_catch_up(span, stream) && slot->buffered && use == slot->stream_use &&
        use != USE_PATH) {
        span->file = slot->stream_file;
        span->buffered = slot->buffered;
        return true;
    }
    if (!descriptors_are_ours())
        return false;
    span->file = descriptor_find(fd, use);
    span->buffered = stream_buffered(stream, span->file.appends);
    return true;
}

void stream_begin(struct io_span *span, FILE *stream, enum stream_locking locking,
                  ssize_t requested)
{
    int fd = stream_fd(stream);

    if (fd < 0)
        return;
    if (!io_is_wanted()) {
        descriptor_slot(fd)->stream = NULL;
        return;
    }
    bool has_lock = stream_try_lock(span, stream, locking);
    if (!has_lock)
        span->file = descriptor_find(fd, USE_PATH);
    else if (!locate(span, stream, fd))
        return;
    span->stream = stream;
    io_set_file(span, IO_FIELD_FD, &span->file);
    io_set_if_known(span, IO_FIELD_REQUESTED, requested);
    io_begin(span);
    /* The wait for the lock is part of the call. */
    if (!has_lock) {
        flockfile(span->locked = stream);
        open_call_hold(&span->open, stream);
        locate(span, stream, fd);
    }
}

static void note_state(const struct io_span *span, int64_t buffered)
{
    struct descriptor *slot = descriptor_slot(span->file.fd);

    slot->stream_file = span->file;
    slot->stream_use = use_of(span);
    slot->buffered = buffered;
    atomic_store_explicit(&slot->stream, span->stream, memory_order_release);
}

void stream_end(struct io_span *span, int64_t bytes, bool is_exact, bool is_short)
{
    if (!span->is_open)
        return;
    struct io_file *file = &span->file;
    FILE *stream = span->stream;
    int64_t buffered = stream_buffered(stream, file->appends);
    int64_t offset = file->start < 0 ? IO_UNKNOWN : file->start + span->buffered;
    bool has_failed = is_short && ferror_unlocked(stream) &&
                      (use_of(span) == USE_WRITE || !feof_unlocked(stream));

    if (offset >= 0 && (!is_exact || buffered - span->buffered != bytes)) {
        file->start = descriptor_position(file->fd);
        int64_t moved = file->start + buffered - offset;

        if (!is_exact && !has_failed && moved >= MAX(bytes, 0))
            bytes = moved;
        if (moved != bytes) {
            offset = IO_UNKNOWN;
            descriptor_check_append(file->fd);
        }
    }
    note_state(span, buffered);
    /* The next call must ask the kernel again. */
    if (unlikely(offset < 0 && file->has_offsets))
        descriptor_slot(file->fd)->stream_use = USE_PATH;
    io_set_if_known(span, IO_FIELD_OFFSET, offset);
    io_set_if_known(span, IO_FIELD_BYTES, bytes);
    io_end_status(span, has_failed);
}

void stream_end_status(struct io_span *span, bool has_failed)
{
    if (span->is_open && span->stream) {
        int64_t buffered = stream_buffered(span->stream, false);
        int64_t position = span->file.has_offsets ? descriptor_position(span->file.fd) : IO_UNKNOWN;

        note_state(span, buffered);
        if (span->operation == (IO_OP_SEEK | IO_OP_STREAM) && !has_failed && position >= 0 &&
            !stream_is_wide(span->stream))
            io_set_if_known(span, IO_FIELD_OFFSET, position + buffered);
    }
    io_end_status(span, has_failed);
}

static void let_go(struct io_span *span, FILE *stream)
{
    int fd = stream_fd(stream);

    if (span->locked)
        funlockfile(stream);
    span->locked = span->stream = NULL;
    if (fd >= 0)
        descriptors_forget((unsigned)fd, (unsigned)fd);
}

void stream_begin_close(struct io_span *span, FILE *stream)
{
    stream_begin(span, stream, LOCKED, IO_UNKNOWN);
    let_go(span, stream);
}

void stream_forget(struct io_span *span, FILE *stream)
{
    if (io_is_wanted() && stream_try_lock(span, stream, LOCKED))
        stream_catch_up(span, stream);
    let_go(span, stream);
}
