/* Names processes and threads, and gives them ids that no two share. */
#include "config.h"

#include "output/export/tracks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"

#define FIRST_SPARE_ID 10000000 /* above any that Linux gives */

static char is_taken;

/* Ids repeat from host to host, and across exec. Viewers take equal ids for one process. */
static uint32_t claim_id(struct tracks *tracks, uint64_t wanted)
{
    if (tracks->format->has_no_ids)
        return 0;
    if (!wanted || wanted >= FIRST_SPARE_ID || table_get(&tracks->ids, wanted)) {
        tracks->export->omitted[OMITTED_IDS] += wanted != UINT64_MAX;
        return FIRST_SPARE_ID + tracks->spare_id++;
    }
    must(table_put(&tracks->ids, wanted, &is_taken));
    return (uint32_t)wanted;
}

/* Viewers know the first thread by its having the process's id, and make one up if none has. */
static uint32_t claim_thread_id(struct tracks *tracks, struct group *group, uint64_t tid)
{
    int64_t pid = group->process->info.pid;

    if (!group->has_first_thread && (pid < 0 ? tid >= FIRST_SPARE_ID : tid == (uint64_t)pid)) {
        tracks->export->omitted[OMITTED_IDS] += tid != group->id && !tracks->format->has_no_ids;
        group->has_first_thread = true;
        return group->id;
    }
    return claim_id(tracks, tid);
}

static const char *name_process(struct tracks *tracks, const litl_process_info_t *info)
{
    char program[256], name[1024];

    snprintf(program, sizeof program, "%.*s", (int)strcspn(info->command, " "), info->command);
    const char *base = *program ? path_base(program) : info->name;
    if (info->rank >= 0)
        snprintf(name, sizeof name, "rank %" PRId64 " (%.200s on %.200s)", info->rank, base,
                 info->host);
    else if (tracks->format->has_no_ids && info->pid >= 0)
        snprintf(name, sizeof name, "%.200s [%" PRId64 "]", *base ? base : "process", info->pid);
    else
        snprintf(name, sizeof name, "%.200s", *base ? base : "process");
    return items_label(tracks->items, name)->text;
}

struct group *tracks_group(struct tracks *tracks, const struct process *process)
{
    struct group *group = table_get(&tracks->by_process, (uintptr_t)process);

    if (group)
        return group;
    group = must_alloc(1, sizeof *group);
    *group = (struct group){process,
                            claim_id(tracks, (uint64_t)process->info.pid),
                            ++tracks->numbers,
                            name_process(tracks, &process->info),
                            tracks->export->origin,
                            NULL,
                            false};
    must(table_put(&tracks->by_process, (uintptr_t)process, group));
    must_push(&tracks->groups, group);
    tracks->format->open_group(tracks->writer, group);
    return group;
}

struct thread_tracks *tracks_of_thread(struct tracks *tracks, const struct thread *thread)
{
    struct thread_tracks *own = table_get(&tracks->by_thread, (uintptr_t)thread);

    if (own)
        return own;
    own = must_alloc(1, sizeof *own);
    own->thread = thread;
    own->nesting.max_depth = tracks->format->max_depth;
    own->is_wanted = filter_wants_thread(tracks->export->filter, thread);
    must(table_put(&tracks->by_thread, (uintptr_t)thread, own));
    must_push(&tracks->threads, own);
    return own;
}

struct track *tracks_open(struct tracks *tracks, struct thread_tracks *own, uint32_t subtrack)
{
    const litl_thread_info_t *info = &own->thread->info;
    struct group *group = tracks_group(tracks, own->thread->process);
    char name[400];

    tracks->export->has_events = true;
    while (own->subtracks.count <= subtrack) {
        struct track *track = must_alloc(1, sizeof *track),
                     *main = own->subtracks.count ? own->subtracks.items[0] : NULL;

        if (main)
            snprintf(name, sizeof name, "%.300s, lane %zu", main->name, own->subtracks.count);
        else if (*info->name && tracks->format->has_no_ids)
            snprintf(name, sizeof name, "%.300s [%" PRIu64 "]", info->name, info->tid);
        else if (*info->name)
            snprintf(name, sizeof name, "%.300s", info->name);
        else
            snprintf(name, sizeof name, "thread %" PRIu64, info->tid);
        *track = (struct track){group,
                                own->thread,
                                main,
                                main ? main->id : claim_thread_id(tracks, group, info->tid),
                                ++tracks->numbers,
                                items_label(tracks->items, name)->text,
                                tracks->export->origin,
                                NULL};
        must_push(&own->subtracks, track);
        tracks->format->open_track(tracks->writer, track);
    }
    return own->subtracks.items[subtrack];
}

void tracks_close(struct tracks *tracks)
{
    const struct timeline_format *format = tracks->format;

    for (size_t i = 0; i < tracks->threads.count; i++) {
        struct thread_tracks *own = tracks->threads.items[i];

        for (size_t n = 0; n < own->subtracks.count; n++) {
            if (format->close_track)
                format->close_track(tracks->writer, own->subtracks.items[n]);
            free(own->subtracks.items[n]);
        }
        free(own->subtracks.items);
        nesting_free(&own->nesting);
    }
    for (size_t i = 0; format->close_group && i < tracks->groups.count; i++)
        format->close_group(tracks->writer, tracks->groups.items[i]);
    table_free(&tracks->by_thread, free);
    table_free(&tracks->by_process, free);
    tracks->threads.count = tracks->groups.count = 0;
}

void tracks_free(struct tracks *tracks)
{
    table_free(&tracks->ids, NULL);
    free(tracks->groups.items);
    free(tracks->threads.items);
}
