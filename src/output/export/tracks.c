/* Names and numbers processes and threads. */
#include "config.h"

#include "output/export/tracks.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/path.h"

/* `own` is the pid or tid of `owner`, or UINT64_MAX if it has none. */
static uint32_t id_of(struct tracks *tracks, const void *owner, uint64_t own)
{
    if (tracks->format->has_no_ids)
        return 0;
    uint32_t id = viewer_id(tracks->ids, owner, own);
    tracks->export->omitted[OMITTED_IDS] += id != own && own != UINT64_MAX;
    return id;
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
    return items_label(&tracks->export->items, name)->text;
}

struct group *tracks_group(struct tracks *tracks, const struct process *process)
{
    struct group *group = table_get(&tracks->by_process, (uintptr_t)process);

    if (group)
        return group;
    if (!out_check(&tracks->export->out,
                   vec_reserve(&tracks->groups, tracks->groups.count + 1) &&
                       (group = table_add(&tracks->by_process, (uintptr_t)process, sizeof *group))))
        return NULL;
    tracks->groups.items[tracks->groups.count++] = group;
    *group = (struct group){process, id_of(tracks, process, (uint64_t)process->info.pid),
                            export_number(tracks->export, ++tracks->numbers),
                            name_process(tracks, &process->info), .last = tracks->export->origin};
    tracks->format->open_group(tracks->writer, group);
    return group;
}

struct thread_tracks *tracks_of_thread(struct tracks *tracks, const struct thread *thread)
{
    struct thread_tracks *own = table_get(&tracks->by_thread, (uintptr_t)thread);

    if (own)
        return own;
    if (!out_check(&tracks->export->out,
                   vec_reserve(&tracks->threads, tracks->threads.count + 1) &&
                       (own = table_add(&tracks->by_thread, (uintptr_t)thread, sizeof *own))))
        return NULL;
    tracks->threads.items[tracks->threads.count++] = own;
    own->thread = thread;
    own->nesting.out = &tracks->export->out;
    own->nesting.max_depth = tracks->format->max_depth;
    own->is_wanted = filter_wants_thread(tracks->export->filter, thread);
    return own;
}

struct track *tracks_open(struct tracks *tracks, struct thread_tracks *own, uint32_t subtrack)
{
    const litl_thread_info_t *info = &own->thread->info;
    struct group *group = tracks_group(tracks, own->thread->process);
    char name[400];

    tracks->export->has_events = true;
    while (own->subtracks.count <= subtrack) {
        struct track *track = malloc(sizeof *track),
                     *main = own->subtracks.count ? own->subtracks.items[0] : NULL;

        if (!out_check(&tracks->export->out, group && track && vec_push(&own->subtracks, track))) {
            free(track);
            return NULL;
        }
        if (main)
            snprintf(name, sizeof name, "%.300s, track %zu", main->name, own->subtracks.count - 1);
        else if (*info->name && tracks->format->has_no_ids)
            snprintf(name, sizeof name, "%.300s [%" PRIu64 "]", info->name, info->tid);
        else if (*info->name)
            snprintf(name, sizeof name, "%.300s", info->name);
        else
            snprintf(name, sizeof name, "thread %" PRIu64, info->tid);
        *track = (struct track){group,
                                main,
                                main ? main->id : id_of(tracks, own->thread, info->tid),
                                export_number(tracks->export, ++tracks->numbers),
                                items_label(&tracks->export->items, name)->text,
                                .last = tracks->export->origin};
        tracks->format->open_track(tracks->writer, track);
    }
    return own->subtracks.items[subtrack];
}

void tracks_close(struct tracks *tracks)
{
    const struct timeline_format *format = tracks->format;

    VEC_FOR_EACH (own, &tracks->threads) {
        VEC_FOR_EACH (track, &own->subtracks) {
            if (format->close_track)
                format->close_track(tracks->writer, track);
            free(track);
        }
        free(own->subtracks.items);
        nesting_free(&own->nesting);
    }
    for (size_t i = 0; format->close_group && i < tracks->groups.count; i++)
        format->close_group(tracks->writer, tracks->groups.items[i]);
    table_free(&tracks->by_thread, free);
    table_free(&tracks->by_process, free);
    source_lines_free(&tracks->lines);
    free(tracks->groups.items);
    free(tracks->threads.items);
    memset(&tracks->groups, 0, sizeof tracks->groups);
    memset(&tracks->threads, 0, sizeof tracks->threads);
}
