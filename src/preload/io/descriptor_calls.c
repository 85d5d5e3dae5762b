/* The wrappers of the calls that take a descriptor. */
#include "config.h"

#include "preload/io/descriptor_calls.h"

#include <fcntl.h>
#include <limits.h>

/* RWF_APPEND and RWF_NOAPPEND, which older headers lack. */
enum { WRITE_APPENDS = 0x10, WRITE_IGNORES_APPEND = 0x20 };

static enum io_use use_of(const struct io_span *span)
{
    return span->operation == IO_OP_WRITE ? USE_WRITE : USE_READ;
}

/* False if the call is not to be recorded. */
static bool find(struct io_span *span, int fd, enum io_use use)
{
    if (!io_is_wanted() || !descriptors_are_ours())
        return false;
    span->file = descriptor_find(fd, use);
    io_set_file(span, IO_FIELD_FD, &span->file);
    return true;
}

static void begin(struct io_span *span, int fd)
{
    if (find(span, fd, USE_PATH))
        io_begin(span);
}

void transfer_begin(struct io_span *span, int fd, ssize_t requested)
{
    if (!find(span, fd, use_of(span)))
        return;
    io_set_if_known(span, IO_FIELD_REQUESTED, requested);
    io_begin(span);
}

void transfer_end(struct io_span *span, ssize_t result)
{
    if (span->is_open && result >= 0) {
        io_set_if_known(span, IO_FIELD_OFFSET, descriptor_offset(&span->file, result));
        io_set(span, IO_FIELD_BYTES, result);
    }
    io_end_status(span, result < 0);
}

static int64_t size_of(int fd)
{
    struct file_status status;

    return kernel_status(fd, &status) ? status.size : IO_UNKNOWN;
}

/* Linux ignores the offset of a write that appends. */
static void begin_at(struct io_span *span, int fd, ssize_t requested, int64_t offset, int flags)
{
    if (!find(span, fd, offset == -1 ? USE_READ : USE_PATH))
        return;
    struct io_file *file = &span->file;
    file->appends = file->has_offsets && use_of(span) == USE_WRITE &&
                    !(flags & WRITE_IGNORES_APPEND) &&
                    (flags & WRITE_APPENDS || kernel_appends(fd));
    if (file->appends)
        file->start = size_of(fd);
    else if (file->has_offsets)
        io_set_if_known(span, IO_FIELD_OFFSET, offset);
    io_set_if_known(span, IO_FIELD_REQUESTED, requested);
    io_begin(span);
}

static void end_at(struct io_span *span, ssize_t result)
{
    if (span->is_open && span->file.appends) {
        if (result >= 0 && size_of(span->file.fd) - span->file.start == result)
            io_set_if_known(span, IO_FIELD_OFFSET, span->file.start);
        span->file.start = IO_UNKNOWN;
    }
    transfer_end(span, result);
}

static void begin_copy(struct io_span *span, int from, bool has_from_offset, int to,
                       bool has_to_offset, size_t requested)
{
    if (!find(span, from, has_from_offset ? USE_PATH : USE_READ))
        return;
    span->target = descriptor_find(to, has_to_offset ? USE_PATH : USE_WRITE);
    io_set_file(span, IO_FIELD_TO_FD, &span->target);
    io_set_if_known(span, IO_FIELD_REQUESTED, (ssize_t)requested);
    io_begin(span);
}

/* An offset that the caller passed in can be read once the call has succeeded, and has moved on. */
#define START_BY(pointer) ((pointer) && result >= 0 ? (int64_t) * (pointer)-result : IO_UNKNOWN)

static void end_copy(struct io_span *span, ssize_t result, int64_t from_start, int64_t to_start)
{
    if (span->is_open && result >= 0) {
        if (span->file.has_offsets)
            io_set_if_known(span, IO_FIELD_OFFSET, from_start);
        if (span->target.has_offsets)
            io_set_if_known(span, IO_FIELD_TO_OFFSET,
                            to_start >= 0 ? to_start : descriptor_offset(&span->target, result));
    }
    transfer_end(span, result);
}

static void end_seek(struct io_span *span, int64_t result)
{
    if (span->is_open && span->file.has_offsets) {
        descriptor_note_position(span->file.fd, result);
        io_set_if_known(span, IO_FIELD_OFFSET, result);
    }
    io_end_status(span, result == -1);
}

/* Afterwards the number may be another thread's already. */
static void begin_close(struct io_span *span, int fd)
{
    begin(span, fd);
    descriptors_forget((unsigned)fd, (unsigned)fd);
}

static void after_fcntl(int fd, int command, int result)
{
    if (command == F_DUPFD || command == F_DUPFD_CLOEXEC)
        descriptor_copy(fd, result);
    else if (command == F_SETFL)
        descriptor_check_append(fd);
}

/* clang-format off */
#define TRANSFER(each, symbol, call, kind, parameters, arguments, requested) \
    each(wrap_##symbol, #symbol, call, kind, ssize_t, parameters, arguments, \
         transfer_begin(&span, fd, (ssize_t)(requested)), transfer_end(&span, result))
#define TRANSFER_AT(each, symbol, call, kind, parameters, arguments, requested, flags) \
    each(wrap_##symbol, #symbol, call, kind, ssize_t, parameters, arguments, \
         begin_at(&span, fd, (ssize_t)(requested), at, flags), end_at(&span, result))
#define SYNC(each, symbol, parameters, arguments) \
    each(wrap_##symbol, #symbol, #symbol, IO_OP_SYNC, int, parameters, arguments, \
         begin(&span, fd), io_end_status(&span, result < 0))
#define COPY(each, symbol) \
    each(wrap_##symbol, #symbol, #symbol, IO_OP_COPY, ssize_t, \
         (int from, int64_t *at, int to, int64_t *to_at, size_t size, unsigned flags), \
         (from, at, to, to_at, size, flags), begin_copy(&span, from, at, to, to_at, size), \
         end_copy(&span, result, START_BY(at), START_BY(to_at)))
/* These record nothing, and only keep the table right. */
#define SILENT(each, symbol, parameters, arguments, before, after) \
    each(wrap_##symbol, #symbol, "", 0, int, parameters, arguments, before, after)

/* A vector is not read for its total, since a bad one must give EFAULT. */
#define WITH_OFFSETS(each, verb, kind, bits, version, off) \
    TRANSFER_AT(each, p##verb##bits, "p" #verb, kind, (int fd, void *data, size_t size, off at), \
                (fd, data, size, at), size, 0) \
    TRANSFER_AT(each, p##verb##v##bits, "p" #verb "v", kind, (int fd, void *parts, int count, off at), \
                (fd, parts, count, at), IO_UNKNOWN, 0) \
    TRANSFER_AT(each, p##verb##v##bits##version, "p" #verb "v2", kind, \
                (int fd, void *parts, int count, off at, int flags), (fd, parts, count, at, flags), \
                IO_UNKNOWN, flags)
#define DIRECTION(each, verb, kind) \
    TRANSFER(each, verb, #verb, kind, (int fd, void *data, size_t size), (fd, data, size), size) \
    TRANSFER(each, verb##v, #verb "v", kind, (int fd, void *parts, int count), (fd, parts, count), \
             IO_UNKNOWN) \
    WITH_OFFSETS(each, verb, kind, , 2, plain_off_t) \
    WITH_OFFSETS(each, verb, kind, 64, v2, int64_t)
#define SIZED(each, bits, off) \
    TRANSFER_AT(each, __pread##bits##_chk, "pread", IO_OP_READ, \
                (int fd, void *data, size_t size, off at, size_t room), (fd, data, size, at, room), \
                size, 0) \
    each(wrap_lseek##bits, "lseek" #bits, "lseek", IO_OP_SEEK, off, (int fd, off by, int whence), \
         (fd, by, whence), begin(&span, fd), end_seek(&span, result)) \
    each(wrap_sendfile##bits, "sendfile" #bits, "sendfile", IO_OP_COPY, ssize_t, \
         (int to, int from, off *at, size_t size), (to, from, at, size), \
         begin_copy(&span, from, at, to, false, size), \
         end_copy(&span, result, START_BY(at), IO_UNKNOWN)) \
    SILENT(each, fcntl##bits, (int fd, int command, ...), \
           (fd, command, IO_ARGUMENT_AFTER(command, void *)), , after_fcntl(fd, command, result))

#define CALLS(each) \
    DIRECTION(each, read, IO_OP_READ) \
    DIRECTION(each, write, IO_OP_WRITE) \
    SIZED(each, , plain_off_t) \
    SIZED(each, 64, int64_t) \
    TRANSFER(each, __read_chk, "read", IO_OP_READ, (int fd, void *data, size_t size, size_t room), \
             (fd, data, size, room), size) \
    COPY(each, copy_file_range) \
    COPY(each, splice) \
    SYNC(each, fsync, (int fd), (fd)) \
    SYNC(each, fdatasync, (int fd), (fd)) \
    SYNC(each, syncfs, (int fd), (fd)) \
    SYNC(each, sync_file_range, (int fd, int64_t at, int64_t size, unsigned flags), \
         (fd, at, size, flags)) \
    each(wrap_close, "close", "close", IO_OP_CLOSE, int, (int fd), (fd), begin_close(&span, fd), \
         io_end_status(&span, result < 0)) \
    SILENT(each, dup, (int fd), (fd), , descriptor_copy(fd, result)) \
    SILENT(each, dup2, (int fd, int to), (fd, to), , descriptor_copy(fd, result)) \
    SILENT(each, dup3, (int fd, int to, int flags), (fd, to, flags), , descriptor_copy(fd, result)) \
    SILENT(each, close_range, (unsigned first, unsigned last, int flags), (first, last, flags), \
           descriptors_forget(first, last), ) \
    SILENT(each, closefrom, (int first), (first), \
           descriptors_forget((unsigned)MAX(first, 0), INT_MAX), )
/* clang-format on */

CALLS(IO_DEFINE)

void io_hook_descriptors(void)
{
    CALLS(IO_ADD)
}
