/* Tells whether a trace is still being written, and keeps its file within reach. */
#include "config.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/filesystem.h"
#include "format/owner.h"
#include "format/replace.h"
#include "read/follow/steps.h"

static bool is_within_lease(int fd)
{
    struct occupant file;

    return !fstat(fd, &file.status) && !filesystem_is_local(fd) &&
           occupant_age(&file) < OCCUPANT_LEASE_SECONDS;
}

/* It goes by the process that the file names, and leaves its flock alone. */
bool follow_lock_is_held(const char *path)
{
    uint8_t bytes[HEADER_SIZE];
    struct header header;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (fd < 0)
        return false;
    enum owner_state state = pread(fd, bytes, sizeof bytes, 0) == sizeof bytes &&
                                     header_decode(bytes, &header) == HEADER_VALID
                                 ? owner_look_up(&header)
                                 : OWNER_GONE;
    close(fd);
    struct occupant lock;
    return state == OWNER_ALIVE ||
           (state != OWNER_GONE && occupant_look(&lock, path) == OCCUPANT_LIVE);
}

bool follow_name_is_claimed(const char *trace)
{
    char target[PATH_MAX], lock[PATH_MAX];

    return replace_lock_path(lock, realpath(trace, target) ? target : trace) &&
           follow_lock_is_held(lock);
}

/* A recorder writes the header only once it has its lock, and never takes that again. So testing
 * the lock of a file with a header cannot foil it. */
static bool is_live(const struct follower *follower, struct followed *followed)
{
    const struct process *process = followed->process;
    const struct header *header = &process->header;

    /* One that is closed for an exec goes on if that fails. */
    if (process->base || (header->flags & (HEADER_CLOSED | HEADER_NOT_FINALIZED)) == HEADER_CLOSED)
        return false;
    if (source_is_locked(process->source))
        return followed->was_locked = true;
    if (followed->was_locked || header->flags & HEADER_CLOSED)
        return false;
    enum owner_state owner = owner_look_up(header);
    if (owner == OWNER_ELSEWHERE)
        return !(header->flags & HEADER_EXITED) &&
               (is_within_lease(process->source->fd) || follow_name_is_claimed(followed->path));
    return owner == OWNER_ALIVE && table_get(&follower->latest_images, header->owner) == followed;
}

/* A recorder rewrites its header in place, so one bad reading proves nothing. */
bool follow_read_header(struct source *source, uint64_t base, struct header *header)
{
    uint8_t bytes[HEADER_SIZE];

    for (int tries = 0; tries < 100; tries++) {
        if (source_read(source, base, bytes, sizeof bytes) < sizeof bytes)
            return false;
        enum header_check check = header_decode(bytes, header);
        if (check != HEADER_CORRUPT)
            return check == HEADER_VALID && header->version <= FORMAT_VERSION;
    }
    return false;
}

void follow_check_header(struct followed *followed)
{
    struct process *process = followed->process;
    struct header header;

    followed->is_lost = !follow_read_header(process->source, process->base, &header) ||
                        memcmp(header.id, process->header.id, FORMAT_ID_SIZE) != 0;
    if (!followed->is_lost)
        process->header = header;
}

void follow_check_writer(struct follower *follower, struct followed *followed)
{
    struct process *process = followed->process;
    const struct header *header = &process->header;

    follow_check_header(followed);
    followed->is_live = !followed->is_lost && is_live(follower, followed);
    /* It may have closed its trace just before it let the lock go. */
    if (!followed->is_live)
        follow_check_header(followed);
    bool is_finished = header->flags & HEADER_CLOSED ? !(header->flags & HEADER_NOT_FINALIZED)
                                                     : header->flags & HEADER_EXITED;
    process->info.ending = followed->is_live ? LITL_ENDING_RUNNING
                           : is_finished     ? LITL_ENDING_FINISHED
                                             : LITL_ENDING_UNFINISHED;
}

/* A descriptor follows a file through any renaming and removal. But on NFS it would keep
 * litl_record from removing its folder, and only opening a file shows other nodes' writes. */
void follow_hold(struct follower *follower, struct followed *followed)
{
    struct source *source = followed->process->source;
    struct rlimit limit;

    if (followed->is_held || followed->process->base || getrlimit(RLIMIT_NOFILE, &limit) ||
        follower->held_count >= limit.rlim_cur / 4 || !source_hold(source))
        return;
    followed->is_held = filesystem_is_local(source->fd);
    follower->held_count += followed->is_held;
    if (!followed->is_held)
        source_release(source);
}

static void note_present_name(struct followed *followed)
{
    char link[32], name[PATH_MAX], *copy;
    struct stat status;
    const struct source *source = followed->process->source;

    if (!stat(followed->path, &status) && status.st_ino == source->inode)
        return;
    snprintf(link, sizeof link, "/proc/self/fd/%d", source->fd);
    if (realpath(link, name) && (copy = strdup(name))) {
        free(followed->path);
        followed->path = copy;
    }
}

void follow_release(struct follower *follower, struct followed *followed)
{
    if (followed->is_held)
        source_release(followed->process->source);
    follower->held_count -= followed->is_held;
    followed->is_held = false;
    source_rest(followed->process->source);
}

void follow_let_go(struct follower *follower, struct followed *followed)
{
    if (followed->side)
        source_free(followed->side);
    followed->side = NULL;
    if (followed->is_held && !followed->copy.source)
        note_present_name(followed);
    follow_release(follower, followed);
}
