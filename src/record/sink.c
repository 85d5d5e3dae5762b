/* Finds a trace a file that destroys nobody else's. */
#include "config.h"

#include "record/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/name.h"
#include "record/sys.h"

/* Removes what a failed write left past `end`, which readers would take for damage. */
static int trim(struct held *file, uint64_t end)
{
    struct stat status;
    int fd = held_fd(file);

    if (fd < 0 || fstat(fd, &status) || (uint64_t)status.st_size <= end)
        return 0;
    return ftruncate(fd, (off_t)end) ? -errno : 0;
}

static int write_at(void *context, uint64_t offset, const void *data, size_t size)
{
    int result = held_write(context, offset, data, size);

    if (result && offset)
        trim(context, offset);
    return result;
}

void sink_reset(struct sink *sink)
{
    writer_init(&sink->writer, write_at, &sink->file);
    sys_random(sink->writer.header.id, FORMAT_ID_SIZE);
    sink->writer.header.owner = sys_process_mark();
}

/* Empties the file, unless what it holds must stay. */
static int clear(struct sink *sink)
{
    uint8_t bytes[HEADER_SIZE];
    struct header old;
    ssize_t size = pread(sink->file.fd, bytes, sizeof bytes, 0);

    if (size == 0)
        return 0;
    if (sink->claim == CLAIM_IF_EMPTY)
        return -EEXIST;
    if (size == HEADER_SIZE && header_decode(bytes, &old) == HEADER_VALID) {
        if (!(old.flags & HEADER_CLOSED) && old.owner == sink->writer.header.owner)
            return -EEXIST; /* this very process wrote it, before an exec */
        sink->replaced = old;
    }
    return ftruncate(sink->file.fd, 0) ? -errno : 0;
}

static int claim_wanted(struct sink *sink)
{
    memcpy(sink->file.path, sink->wanted, sizeof sink->wanted);
    int result = held_open(&sink->file, 0);

    if (!result && sink->file.is_regular && (result = clear(sink)))
        held_close(&sink->file);
    return result;
}

static int claim_derived(struct sink *sink, const char *folder)
{
    int result = -EEXIST;

    for (unsigned attempt = 0; attempt < 10000 && (result == -EEXIST || result == -EBUSY);
         attempt++)
        result = name_derive(sink->file.path, sink->wanted, folder, attempt)
                     ? held_open(&sink->file, O_EXCL)
                     : -ENAMETOOLONG;
    return result;
}

static int claim(struct sink *sink)
{
    struct stat status;
    bool is_device = !stat(sink->wanted, &status) && S_ISCHR(status.st_mode);

    sink->replaced.kind = 0;
    int result = sink->claim == CLAIM_DERIVED && !is_device ? -EEXIST : claim_wanted(sink);
    sink->was_taken = result == -EBUSY && sink->claim == CLAIM_REPLACE;
    if (result != -EBUSY && result != -EEXIST)
        return result;
    result = claim_derived(sink, sink->folder);
    /* litl_record removes its folder when its command ends, and children may outlive that. */
    return result == -ENOENT && sink->folder[0] ? claim_derived(sink, "") : result;
}

static int copy_previous(struct sink *sink)
{
    const size_t piece = 256 << 10;
    char *buffer = sys_alloc(piece);
    int result = buffer ? 0 : -ENOMEM;

    for (uint64_t at = 0; !result && at < sink->writer.end;) {
        size_t wanted = (size_t)MIN(piece, sink->writer.end - at);
        ssize_t size = pread(held_fd(&sink->previous), buffer, wanted, (off_t)at);

        result = size > 0 ? held_write(&sink->file, at, buffer, (size_t)size) : -EIO;
        at += (uint64_t)size;
    }
    sys_free(buffer);
    return result;
}

static bool is_plain_file(const char *path)
{
    struct stat status;

    return !lstat(path, &status) && S_ISREG(status.st_mode);
}

static int move(struct sink *sink)
{
    struct held *old = &sink->previous, *new = &sink->file;
    bool can_remove = held_is(old, old->path) && is_plain_file(old->path);

    if (can_remove && is_plain_file(new->path) && !rename(old->path, new->path)) {
        held_close(new);
        memcpy(old->path, new->path, sizeof old->path);
        *new = *old;
        return 0;
    }
    int result = copy_previous(sink);
    if (result) {
        if (is_plain_file(new->path))
            unlink(new->path);
        held_close(new);
        return result;
    }
    if (can_remove)
        unlink(old->path);
    held_close(old);
    return 0;
}

int sink_open(struct sink *sink)
{
    if (held_is(&sink->file, sink->wanted))
        return 0;
    sink->previous = sink->file;
    sink->file.is_open = false;

    int result = claim(sink);
    if (!result && sink->previous.is_open && sink->previous.is_regular) {
        result = move(sink);
    } else if (!result) {
        /* Whatever went to a device is gone, so the member starts over. */
        struct header header = sink->writer.header;

        if ((result = writer_put_header(&sink->writer))) {
            trim(&sink->file, 0);
            held_close(&sink->file);
        } else {
            held_close(&sink->previous);
            writer_init(&sink->writer, write_at, &sink->file);
            sink->writer.header = header;
        }
    }
    if (result)
        sink->file = sink->previous;
    sink->previous.is_open = false;
    return result;
}

int sink_close(struct sink *sink)
{
    int result = writer_close(&sink->writer);
    int trimmed = trim(&sink->file, sink->writer.end);
    int closed = held_close(&sink->file);

    return result ? result : trimmed ? trimmed : closed;
}
