/* The groups and tracks of a timeline. Each is opened when it is first asked for. */
#ifndef OUTPUT_EXPORT_TRACKS_H
#define OUTPUT_EXPORT_TRACKS_H

#include "output/export/nesting.h"
#include "output/export/source_lines.h"
#include "output/export/timeline_format.h"
#include "output/export/viewer_ids.h"

struct thread_tracks {
    const struct thread *thread;
    bool is_wanted;
    struct nesting nesting;
    VEC(struct track *) subtracks; /* the first is its own */
};

/* Set the first six of a zeroed one. */
struct tracks {
    struct export *export;
    const struct timeline_format *format;
    void *writer;
    struct flows *flows;
    const struct viewer_ids *ids;
    struct source_lines lines;

    struct thread_tracks *own; /* of the latest event's thread */
    uint64_t numbers;
    struct table by_process, by_thread;
    VEC(struct group *) groups;
    VEC(struct thread_tracks *) threads;
};

/* These four give null when out of memory. */
struct group *tracks_group(struct tracks *tracks, const struct process *process);

/* This opens no track yet. */
struct thread_tracks *tracks_of_thread(struct tracks *tracks, const struct thread *thread);
struct track *tracks_open(struct tracks *tracks, struct thread_tracks *own, uint32_t subtrack);

ALWAYS_INLINE struct track *tracks_get(struct tracks *tracks, struct thread_tracks *own,
                                       uint32_t subtrack)
{
    return likely(subtrack < own->subtracks.count) ? own->subtracks.items[subtrack]
                                                   : tracks_open(tracks, own, subtrack);
}

/* Closes all that are open, and frees them. It may be called again. */
void tracks_close(struct tracks *tracks);

#endif
