/* The wrappers of the calls that open a descriptor or a stream. */
#include "config.h"

#include <fcntl.h>

#include "preload/io/streams.h"

#define TEMPORARY (O_RDWR | O_CREAT | O_EXCL)

static int portable_flags(int flags)
{
    int access = flags & (O_WRONLY | O_RDWR);

    return (access != O_WRONLY ? IO_FLAG_READ : 0) | (access != O_RDONLY ? IO_FLAG_WRITE : 0) |
           (flags & O_CREAT ? IO_FLAG_CREATE : 0) | (flags & O_TRUNC ? IO_FLAG_TRUNCATE : 0) |
           (flags & O_APPEND ? IO_FLAG_APPEND : 0) | (flags & O_EXCL ? IO_FLAG_EXCLUSIVE : 0) |
           (flags & O_DSYNC ? IO_FLAG_SYNC : 0) | (flags & O_DIRECT ? IO_FLAG_DIRECT : 0);
}

static int flags_of_mode(const char *mode)
{
    size_t length = strcspn(mode, ",");
    int access = memchr(mode, '+', length) ? O_RDWR : *mode == 'r' ? O_RDONLY : O_WRONLY;

    if (*mode == 'r')
        return access;
    return access | O_CREAT | (*mode == 'a' ? O_APPEND : O_TRUNC) |
           (memchr(mode, 'x', length) ? O_EXCL : 0);
}

static void begin(struct io_span *span, int folder_fd, const char *name, int flags)
{
    if (!io_is_wanted() || !descriptors_are_ours())
        return;
    span->folder_fd = folder_fd;
    span->given = name && kernel_can_read_name(name) ? name : NULL;
    if (span->given)
        io_set(span, IO_FIELD_NAME, 0);
    io_set(span, IO_FIELD_FLAGS, portable_flags(flags));
    io_begin(span);
}

static void end(struct io_span *span, int fd)
{
    if (!span->is_open) {
        if (fd >= 0)
            descriptors_forget((unsigned)fd, (unsigned)fd);
        return;
    }
    if (fd >= 0) {
        span->file = descriptor_add(fd, span->folder_fd, span->given);
        io_set_file(span, IO_FIELD_FD, &span->file);
    } else if (span->given) {
        uint32_t path = path_of_name(&io_table->paths, span->folder_fd, span->given);

        if (path)
            io_set(span, IO_FIELD_PATH, path);
    }
    io_end_status(span, fd < 0);
}

static void end_fdopen(struct io_span *span, int fd, bool has_failed)
{
    if (!span->is_open)
        return;
    span->file = descriptor_find(fd, USE_PATH);
    descriptor_slot(fd)->stream = NULL;
    io_set_file(span, IO_FIELD_FD, &span->file);
    io_end_status(span, has_failed);
}

/* clang-format off */
#define OPEN(each, symbol, call, parameters, arguments, folder, flags) \
    each(wrap_##symbol, #symbol, call, IO_OP_OPEN, int, parameters, arguments, \
         begin(&span, folder, name, flags), end(&span, result))
#define OPEN_STREAM(each, symbol, call, parameters, arguments, before) \
    each(wrap_##symbol, #symbol, call, IO_OP_OPEN | IO_OP_STREAM, FILE *, parameters, arguments, \
         before, end(&span, stream_fd(result)))

/* `size` is 64 or nothing. */
#define OPENS(each, size) \
    OPEN(each, open##size, "open", (const char *name, int flags, ...), \
         (name, flags, IO_ARGUMENT_AFTER(flags, mode_t)), AT_FDCWD, flags) \
    OPEN(each, openat##size, "openat", (int folder, const char *name, int flags, ...), \
         (folder, name, flags, IO_ARGUMENT_AFTER(flags, mode_t)), folder, flags) \
    OPEN(each, __open##size##_2, "open", (const char *name, int flags), (name, flags), \
         AT_FDCWD, flags) \
    OPEN(each, __openat##size##_2, "openat", (int folder, const char *name, int flags), \
         (folder, name, flags), folder, flags) \
    OPEN(each, creat##size, "creat", (const char *name, mode_t mode), (name, mode), \
         AT_FDCWD, O_WRONLY | O_CREAT | O_TRUNC) \
    OPEN(each, mkstemp##size, "mkstemp", (char *name), (name), AT_FDCWD, TEMPORARY) \
    OPEN(each, mkstemps##size, "mkstemps", (char *name, int suffix), (name, suffix), \
         AT_FDCWD, TEMPORARY) \
    OPEN(each, mkostemp##size, "mkostemp", (char *name, int flags), (name, flags), \
         AT_FDCWD, TEMPORARY | flags) \
    OPEN(each, mkostemps##size, "mkostemps", (char *name, int suffix, int flags), \
         (name, suffix, flags), AT_FDCWD, TEMPORARY | flags) \
    OPEN_STREAM(each, fopen##size, "fopen", (const char *name, const char *mode), (name, mode), \
                begin(&span, AT_FDCWD, name, flags_of_mode(mode))) \
    OPEN_STREAM(each, freopen##size, "freopen", (const char *name, const char *mode, FILE *stream), \
                (name, mode, stream), \
                (stream_forget(&span, stream), begin(&span, AT_FDCWD, name, flags_of_mode(mode)))) \
    OPEN_STREAM(each, tmpfile##size, "tmpfile", (void), (), begin(&span, -1, NULL, TEMPORARY))

#define CALLS(each) \
    OPENS(each, ) \
    OPENS(each, 64) \
    each(wrap_fdopen, "fdopen", "fdopen", IO_OP_OPEN | IO_OP_STREAM, FILE *, \
         (int fd, const char *mode), (fd, mode), \
         begin(&span, -1, NULL, flags_of_mode(mode) & ~(O_CREAT | O_TRUNC | O_EXCL)), \
         end_fdopen(&span, fd, !result))
/* clang-format on */

CALLS(IO_DEFINE)

void io_hook_opens(void)
{
    CALLS(IO_ADD)
}
