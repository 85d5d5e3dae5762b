/* The spans of calls on streams. Nothing here changes a stream, or calls what another tool may
 * wrap: even ftell seeks in a file that is open for appending. */
#ifndef PRELOAD_IO_STREAMS_H
#define PRELOAD_IO_STREAMS_H

#include <stdio_ext.h>

#include "preload/io/span.h"
#include "preload/runtime/libc.h"

#pragma GCC visibility push(hidden)

#ifdef __GLIBC__

/* Binaries hold these, through the macros of older headers. */
enum { STREAM_IN_BACKUP = 0x100, STREAM_IS_FILE = 0x2000, STREAM_USER_LOCK = 0x8000 };

/* Negative for null, and for a stream in memory. */
static inline int stream_fd(FILE *stream)
{
    return stream && stream->_flags & STREAM_IS_FILE ? stream->_fileno : -1;
}

/* How far the stream's position is ahead of its descriptor's. */
static inline int64_t stream_buffered(FILE *stream, bool appends)
{
    if (appends)
        return stream->_IO_write_ptr - stream->_IO_write_base;
    if (stream->_IO_write_ptr > stream->_IO_write_base)
        return stream->_IO_write_ptr - stream->_IO_read_end;
    return stream->_IO_read_ptr - stream->_IO_read_end -
           (stream->_flags & STREAM_IN_BACKUP ? stream->_IO_save_end - stream->_IO_save_base : 0);
}

static inline bool stream_needs_lock(FILE *stream)
{
    return HAS_THREADS && !(stream->_flags & STREAM_USER_LOCK);
}

static inline bool stream_is_wide(FILE *stream)
{
    return stream->_mode > 0;
}

#else

static inline int stream_fd(FILE *stream)
{
    int saved = errno, fd = stream ? fileno_unlocked(stream) : -1;

    errno = saved;
    return fd;
}

static inline int64_t stream_buffered(FILE *stream, bool appends)
{
    return (int64_t)__fpending(stream) - (appends ? 0 : (int64_t)__freadahead(stream));
}

static inline bool stream_needs_lock(FILE *stream)
{
    return stream;
}

/* musl keeps a wide stream's bytes in the same buffer. */
static inline bool stream_is_wide(FILE *stream)
{
    return !stream;
}

#endif

/* Whether the function takes the stream's lock. If so, the span holds it too, so that no other
 * thread comes between the call and our readings. */
enum stream_locking { UNLOCKED, LOCKED };

/* False if another thread has the lock. */
static inline bool stream_try_lock(struct io_span *span, FILE *stream, enum stream_locking locking)
{
    if (!span->locked && locking == LOCKED && stream_needs_lock(stream)) {
        if (ftrylockfile(stream))
            return false;
        span->locked = stream;
    }
    return true;
}

/* A stream with no descriptor is not recorded. */
void stream_begin(struct io_span *span, FILE *stream, enum stream_locking locking,
                  ssize_t requested);

/* `bytes` may be IO_UNKNOWN. If it is not exact, it is the least that the call can have moved. A
 * call that falls short has failed if the stream says so. */
void stream_end(struct io_span *span, int64_t bytes, bool is_exact, bool is_short);

/* For the calls that move no bytes. */
void stream_end_status(struct io_span *span, bool has_failed);

/* Before a call that closes the stream. Leaves it unlocked. */
void stream_begin_close(struct io_span *span, FILE *stream);
void stream_forget(struct io_span *span, FILE *stream);

/* With the lock, before a call that has no span. True if the table then has the stream as it is. */
bool stream_catch_up(struct io_span *span, FILE *stream);

#pragma GCC visibility pop

#endif
