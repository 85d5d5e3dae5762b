/* Knows a process by its id, wherever it turns up again: under another name, or in an archive. */
#include "config.h"

#include "read/companions.h"
#include "read/follow/steps.h"
#include "read/load_metadata.h"

static bool activate(struct follower *follower, struct followed *followed)
{
    followed->is_done = false;
    follower->idle_scans = 0;
    return followed->is_active || (followed->is_active = vec_push(&follower->active, followed));
}

/* A chunk that is not whole yet is taken by a later scan, as all the others are. */
static int read_description(struct follower *follower, struct followed *followed)
{
    struct process *process = followed->process;
    uint8_t bytes[CHUNK_HEAD_SIZE];
    struct chunk_head head;

    if (process->header.kind == HEADER_RING)
        return follow_open_ring(follower, followed);
    if (source_read(process->source, process->base + HEADER_SIZE, bytes, sizeof bytes) <
            sizeof bytes ||
        !chunk_head_decode(bytes, HEADER_SIZE, &head))
        return 0;
    return load_process_only(
        process, &(struct chunk_ref){.offset = HEADER_SIZE, .size = head.size, .type = head.type},
        NULL);
}

static int add_process(struct follower *follower, struct followed *followed, bool is_child)
{
    static const char *const none[] = {NULL};
    struct process *process = followed->process;
    const struct followed *image = table_get(&follower->latest_images, process->header.owner);
    char folder[PATH_MAX];

    process->info.unseen = none;
    followed->time = followed->horizon = followed->skips_until = INT64_MIN;
    followed->is_child = is_child;
    followed->has_new_clock = true;
    follower->has_summary |= process->kept.is_summary;
    if (!vec_push(&follower->all, followed) || !(followed->path = strdup(process->source->path)) ||
        !table_put(&follower->identities, trace_set_identity(process), followed) ||
        ((!image || image->process->start <= process->start) &&
         !table_put(&follower->latest_images, process->header.owner, followed)) ||
        !activate(follower, followed))
        return report_no_memory(&follower->set->report);
    follow_hold(follower, followed);
    return !is_child && process->header.flags & HEADER_UNGATHERED &&
                   companions_folder(folder, process, followed->path)
               ? follow_add_place(follower, folder, true)
               : 0;
}

/* A live one waits for its description, which says whose it is and where its buffers are. */
static int open_process(struct follower *follower, struct source *source, uint64_t base,
                        const struct header *header, bool is_child)
{
    struct trace_set *set = follower->set;
    struct process *process = trace_set_new_process(set, source);
    struct followed *followed = process ? trace_set_alloc(set, sizeof *followed) : NULL;

    if (!followed)
        return report_no_memory(&set->report);
    followed->process = process;
    process->base = base;
    process->header = *header;
    process->has_tag = true;
    int result = read_description(follower, followed);
    if (!result && process->info.pid < 0 && !base) {
        follow_check_writer(follower, followed);
        result = followed->is_live ? FOLLOW_NOT_READY : 0;
    }
    if (!result)
        return add_process(follower, followed, is_child);
    trace_set_drop_last_process(set);
    return result;
}

static void change_source(struct follower *follower, struct followed *followed,
                          struct member_place place)
{
    follow_release(follower, followed);
    followed->process->source = place.source;
    followed->process->base = place.base;
    follow_hold(follower, followed);
}

/* Sequence numbers tell what has been given, since a copy has the same chunks at other offsets. The
 * plain form of a ring has other chunks, so there only the time can tell. */
void follow_take_copy(struct follower *follower, struct followed *followed)
{
    struct process *process = followed->process;
    bool was_ring = process->header.kind == HEADER_RING;

    change_source(follower, followed, followed->copy);
    followed->copy.source = NULL;
    followed->offset = 0;
    followed->was_locked = false;
    backlog_rewind(follower, followed);
    follow_forget_metadata(process);
    follow_check_header(followed);
    if (was_ring && process->header.kind != HEADER_RING) {
        backlog_free_streams(follower, followed);
        followed->skips_until = followed->time;
    }
}

/* A closed copy may be older than the trace, if the process has outlived litl_record's command. One
 * that is not closed is the trace itself, on its way to another file system. */
static int meet_again(struct follower *follower, struct followed *followed,
                      struct member_place place, const struct header *header)
{
    const struct process *process = followed->process;
    char *path = strdup(place.source->path);

    if (!path)
        return report_no_memory(&follower->set->report);
    free(followed->path);
    followed->path = path;
    if (place.source->device == process->source->device &&
        place.source->inode == process->source->inode && place.base == process->base) {
        change_source(follower, followed, place);
    } else {
        followed->copy = place;
        if (!(header->flags & HEADER_CLOSED) && source_is_locked(place.source))
            follow_take_copy(follower, followed);
    }
    if (followed->is_done && followed->is_complete && !followed->is_lost)
        follow_release(follower, followed);
    else if (!activate(follower, followed))
        return report_no_memory(&follower->set->report);
    return 0;
}

static int open_member(struct follower *follower, struct source *source, uint64_t base,
                       const struct header *header, bool is_child)
{
    struct process probe = {.source = source, .base = base, .system = "", .header = *header};
    struct followed *known = table_get(&follower->identities, trace_set_identity(&probe));

    if (!known)
        return open_process(follower, source, base, header, is_child);
    known->is_child = is_child;
    return meet_again(follower, known, (struct member_place){source, base}, header);
}

int follow_open_members(struct follower *follower, struct source *source, bool is_child,
                        bool *is_whole)
{
    struct header header;
    uint64_t base = 0;
    int result = 0;

    while (!result && base < source->size && follow_read_header(source, base, &header) &&
           header.kind != HEADER_LEGACY) {
        if (header.kind == HEADER_ARCHIVE) {
            base += HEADER_SIZE;
            continue;
        }
        result = open_member(follower, source, base, &header, is_child);
        base += base && header.flags & HEADER_CLOSED
                    ? MIN(MAX(header.length, HEADER_SIZE), source->size)
                    : source->size;
    }
    *is_whole = base >= source->size;
    return result;
}
