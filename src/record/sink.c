/* Finds a trace a file that destroys nobody else's. */
#include "config.h"

#include "record/sink.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/filesystem.h"
#include "base/name.h"
#include "format/owner.h"
#include "record/handover.h"
#include "record/ring_file.h"
#include "record/sys.h"
#include "record/warn.h"

/* Removes what a failed write left past `end`, which readers would take for damage, and the
 * blocks that were allocated ahead. */
static int trim(struct checked_file *file, uint64_t end)
{
    struct stat status;
    int fd = checked_file_fd(file);

    if (fd < 0 || fstat(fd, &status) || (uint64_t)status.st_size < end ||
        MAX((uint64_t)status.st_size, file->allocated) <= end)
        return 0;
    return ftruncate(fd, (off_t)end) ? -errno : 0;
}

/* Only a little, since a killed process leaves it there. */
static void allocate_ahead(struct checked_file *file, uint64_t offset, size_t size)
{
    const uint64_t least_file = 2 << 20, most = 4 << 20;
    uint64_t wanted = size + MIN(offset / 4, most);

    if (offset < least_file || offset + size <= file->allocated)
        return;
    sys_allocate_ahead(checked_file_fd(file), offset, wanted);
    file->allocated = offset + wanted;
}

static int write_at(void *context, uint64_t offset, const void *data, size_t size)
{
    allocate_ahead(context, offset, size);
    int result = checked_file_write(context, offset, data, size);

    if (result && offset)
        trim(context, offset);
    return result;
}

void sink_reset(struct sink *sink)
{
    writer_init(&sink->writer, write_at, &sink->file);
    sys_random(sink->writer.header.id, FORMAT_ID_SIZE);
    owner_sign(&sink->writer.header);
    sink->may_pass_on = sink->has_been_open = false;
}

static uint64_t file_size(const struct sink *sink)
{
    return sink->ring ? sink->ring->file_size : sink->writer.end;
}

static int copy_previous(struct sink *sink)
{
    const size_t piece = 256 << 10;
    char *buffer = sys_alloc(piece);
    int result = buffer ? 0 : -ENOMEM;

    for (uint64_t at = 0; !result && at < file_size(sink);) {
        size_t wanted = (size_t)MIN(piece, file_size(sink) - at);
        ssize_t size = pread(checked_file_fd(&sink->previous), buffer, wanted, (off_t)at);

        result = size > 0 ? checked_file_write(&sink->file, at, buffer, (size_t)size) : -EIO;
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
    struct checked_file *old = &sink->previous, *new = &sink->file;
    bool can_remove = checked_file_is(old, old->path) && is_plain_file(old->path);

    if (can_remove && is_plain_file(new->path) && !rename(old->path, new->path)) {
        checked_file_close(new);
        checked_file_adopt(new, old);
        return 0;
    }
    int result = copy_previous(sink);
    if (result) {
        if (is_plain_file(new->path))
            unlink(new->path);
        checked_file_close(new);
        return result;
    }
    if (can_remove)
        unlink(old->path);
    checked_file_close(old);
    return 0;
}

/* Gives the newly opened file its contents. On failure it is closed. */
static int fill(struct sink *sink)
{
    struct header header = sink->writer.header;

    if (sink->previous.is_open && sink->previous.is_regular)
        return move(sink);
    int result = sink->ring ? ring_file_start(sink->ring) : writer_put_header(&sink->writer);
    if (result) {
        trim(&sink->file, 0);
        checked_file_close(&sink->file);
        return result;
    }
    /* Whatever went to a device is gone, so the member starts over. */
    checked_file_close(&sink->previous);
    if (!sink->ring) {
        writer_init(&sink->writer, write_at, &sink->file);
        sink->writer.header = header;
    }
    return 0;
}

static bool may_replace(const struct sink *sink, bool is_retry)
{
    const struct occupant *found = &sink->replacement.found;
    bool is_recorded = sink->replacement.lock_folder; /* litl_record has kept the previous one */

    if (is_retry)
        return handover_is_free(sink);
    if (found->kind == OCCUPANT_EMPTY)
        return found->status.st_uid == geteuid() || is_recorded;
    if (found->kind != OCCUPANT_TRACE)
        return true;
    return sink->claim != CLAIM_IF_EMPTY && !is_recorded &&
           (!sink->is_per_process || found->header.owner == sink->writer.header.owner);
}

/* An empty file is used as it is, since the program may have it open. */
static int open_vacated(struct sink *sink)
{
    const struct replacement *replacement = &sink->replacement;
    bool is_empty = replacement->found.kind == OCCUPANT_EMPTY;
    bool is_new = !is_empty && replacement->found.kind != OCCUPANT_SPECIAL &&
                  !strcmp(replacement->target, sink->wanted);

    memcpy(sink->file.path, sink->wanted, sizeof sink->wanted);
    int result = checked_file_open(&sink->file, is_new ? O_EXCL : 0);
    if (result)
        return result == -EEXIST ? -EBUSY : result;
    if (is_empty && replacement->found.status.st_mode & 077)
        fchmod(sink->file.fd, 0600);
    if ((result = fill(sink)))
        return result;
    /* Other nodes must see the header by the time that they get the lock. */
    int fd = checked_file_fd(&sink->file);
    if (sink->file.is_regular && !filesystem_is_local(fd))
        close(fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); /* NFS writes back at any close */
    return 0;
}

/* Gives -EBUSY if another trace has the name, and -EEXIST if what is there must stay. */
static int open_wanted(struct sink *sink, bool is_retry)
{
    struct replacement *replacement = &sink->replacement;
    int result = handover_begin(sink, sink->wanted);

    if (!result && (!may_replace(sink, is_retry) || replace_vacate(replacement)))
        result = -EEXIST;
    if (!result)
        result = open_vacated(sink);
    replace_end(replacement, !result);
    return result;
}

static int open_derived(struct sink *sink, const char *folder)
{
    int result = -EEXIST;

    for (unsigned attempt = 0; attempt < 10000 && (result == -EEXIST || result == -EBUSY);
         attempt++) {
        if (!name_derive(sink->file.path, sink->wanted, folder, attempt))
            return -ENAMETOOLONG;
        if (checked_file_is(&sink->previous, sink->file.path)) {
            sink->file = sink->previous;
            return 0;
        }
        result = checked_file_open(&sink->file, O_EXCL);
    }
    return result ? result : fill(sink);
}

/* litl_record removes its folders when its command ends, and children may outlive that. */
static bool remake_folder(char *folder)
{
    char *slash = strrchr(folder, '/');

    if (slash) {
        *slash = '\0';
        mkdir(folder, 0700);
        *slash = '/';
    }
    return !mkdir(folder, 0700) || errno == EEXIST;
}

/* One call settles it for nearly all children, of which a script may have thousands. */
static bool must_derive(const struct sink *sink)
{
    struct stat status;

    if (sink->claim != CLAIM_DERIVED && sink->claim != CLAIM_IF_EMPTY)
        return false;
    if (stat(sink->wanted, &status))
        return sink->claim == CLAIM_DERIVED;
    if (sink->claim == CLAIM_DERIVED)
        return !S_ISCHR(status.st_mode);
    return S_ISREG(status.st_mode) && status.st_size;
}

static void warn_of_name(const struct sink *sink, const char *reason)
{
    warn_once(NULL, "%.250s %s; using %.250s", sink->wanted, reason, sink->file.path);
}

/* `refusal` is what open_wanted gave. */
static void note_name(struct sink *sink, int refusal)
{
    struct header *header = &sink->writer.header;
    bool is_named = sink->claim == CLAIM_REPLACE || sink->claim == CLAIM_WHEN_FREE;
    bool waits = is_named && refusal == -EBUSY;
    struct stat status;

    if (waits || header->flags & HEADER_WAITING) {
        header->flags = waits ? header->flags | HEADER_WAITING : header->flags & ~HEADER_WAITING;
        writer_put_header(&sink->writer);
    }
    if (is_named && !fstat(checked_file_fd(&sink->file), &status))
        sink->since = status.st_ctim;
    sink->may_pass_on = is_named && !refusal && sink->file.is_regular;
    sink->retries = 0;
    if (!refusal || !is_named || (waits && sink->claim == CLAIM_WHEN_FREE))
        return;
    if (refusal == -EBUSY)
        warn_of_name(sink, "is being written by another trace");
    else if (sink->met.kind == OCCUPANT_FOREIGN && !sink->met.errnum)
        warn_of_name(sink, "is not a trace, so it stays");
    else if (!sink->is_per_process && !sink->replacement.lock_folder)
        warn_of_name(sink, "is another user's, or cannot be kept as NAME" KEPT_ENDING);
}

static int open_file(struct sink *sink, bool is_retry)
{
    struct checked_file *previous = &sink->previous;

    previous->is_open = false;
    if (sink->file.is_open)
        *previous = sink->file;
    sink->file.is_open = false;
    bool was_open = previous->is_open, is_chosen = !must_derive(sink);
    int refusal = is_chosen ? open_wanted(sink, is_retry) : -EEXIST, result = refusal;
    if (!is_retry && (refusal == -EBUSY || refusal == -EEXIST)) {
        result = open_derived(sink, sink->folder);
        if (result == -ENOENT && sink->folder[0])
            result = open_derived(sink, remake_folder(sink->folder) ? sink->folder : "");
    }
    if (result && was_open)
        sink->file = *previous;
    previous->is_open = false;
    sink->has_been_open |= !result;
    if (!result && is_chosen) {
        struct occupant met = sink->replacement.found;

        if (sink->may_pass_on)
            handover_pass_on(sink, previous->path);
        sink->met = met;
        note_name(sink, refusal);
    }
    return result;
}

int sink_open(struct sink *sink)
{
    if (!checked_file_is(&sink->file, sink->wanted))
        return open_file(sink, false);
    if (sink->writer.header.flags & HEADER_WAITING)
        note_name(sink, 0);
    return 0;
}

bool sink_retry(struct sink *sink, bool last_try)
{
    if (likely(!(sink->writer.header.flags & HEADER_WAITING)) || !sink->file.is_open)
        return false;
    sink->retries++;
    if (!last_try && sink->retries & (sink->retries - 1))
        return false;
    /* Taking the lock may mean a wait, so look first. */
    occupant_look(&sink->replacement.found, sink->wanted);
    return handover_is_free(sink) && !open_file(sink, true);
}

int sink_close_member(struct sink *sink)
{
    return sink->ring ? ring_file_close(sink->ring) : writer_close(&sink->writer);
}

int sink_close(struct sink *sink)
{
    int result = sink_close_member(sink);
    int trimmed = trim(&sink->file, file_size(sink));
    int closed = checked_file_close(&sink->file);

    if (sink->writer.header.flags & HEADER_WAITING && !handover_take_late(sink) &&
        sink->claim == CLAIM_WHEN_FREE)
        warn_of_name(sink, "is taken by another trace");
    return result ? result : trimmed ? trimmed : closed;
}
