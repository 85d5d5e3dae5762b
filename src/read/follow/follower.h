/* Follows traces while they are recorded. It only reads, and takes no lock that a recorder wants.
 *
 * Each *look* fills a trace set with what is new. The set's processes and threads are the same
 * objects from look to look, with all their definitions and stacks. But its lists of threads, and
 * their streams, hold only the events of that look, so ordinary cursors read just those. Each event
 * is in exactly one look, and none is in a look before an event that it depends on. For one thread.
 */
#ifndef READ_FOLLOW_FOLLOWER_H
#define READ_FOLLOW_FOLLOWER_H

#include "format/excerpt.h"
#include "read/chunk.h"
#include "read/function_names.h"

struct followed_stream;

/* A process that is followed. The caller may read the first group, and owns `own`. */
struct followed {
    struct process *process;
    void *own;
    int64_t time;       /* up to which its events have been given, on the set's clock */
    bool is_done;       /* it has ended, and no later look has any of its events */
    bool has_restarted; /* in this look: forget its events so far; carried ones replace them */
    bool lacks_buffers; /* they are out of reach, so its threads' events come late and unordered */

    char *path;    /* the latest that it was found at */
    bool is_child; /* that is in a run's folder */
    struct member_place {
        struct source *source;
        uint64_t base;
    } copy; /* a closed one, to read on in if its own file or side file is gone */
    bool is_live, was_locked, is_owner_gone;
    bool is_lost;     /* its file cannot be read any more */
    bool is_complete; /* it has ended, and all that it recorded has been found */
    bool is_active, is_held, had_buffers, has_news, must_restart;
    bool has_new_definitions, has_new_clock;
    struct source *side;
    uint64_t offset;      /* of the next chunk; in a ring, its position */
    int64_t horizon;      /* all its events up to this time are queued */
    int64_t skips_until;  /* those up to this one were given from a ring that is gone */
    uint64_t queued;      /* events */
    struct table streams; /* by their keys */
    VEC(struct followed_stream *) waiting; /* those that have something to give */
    frame_list_t unlinked;
};

/* A file or a folder in which traces may appear. */
struct follow_place {
    char *path;
    bool is_run;     /* a folder of litl_record's, for its command's children */
    bool was_used;   /* there has been a trace, or a recorder about to write one */
    bool is_settled; /* the last listing left nothing for later */
    struct timespec changed;
};

/* Set the first group of members in a zeroed one. */
struct follower {
    struct trace_set *set; /* empty at first; stacks are read if it has a way to name sites */
    function_name_fn *name_function;
    void *namer;
    bool replays; /* the caller keeps state, which must start over where a ring has overtaken it */

    /* The caller may raise this after follower_scan: chunks that end earlier are left out. */
    int64_t from;

    /* What the latest look has found. */
    VEC(struct followed *) news; /* those that have events in it, have restarted, or are done */
    VEC(struct followed *) all;  /* in the order of the set's processes */
    int64_t time;                /* the latest of their times */
    int64_t lag;                 /* nanoseconds of events that wait for later looks, or 0 */
    uint64_t overtaken_count;    /* how often a ring has overwritten what was not read yet */
    bool has_summary;            /* some process records totals in place of events */
    bool is_over;                /* all have ended, and all events have been given */

    VEC(struct follow_place) places;
    VEC(struct followed *) active;
    VEC(struct source *) unfollowed; /* traces that only ordinary reading can take */
    size_t told_count;               /* of those */
    struct table files, identities, latest_images;
    size_t held_count;
    int64_t scanned_at, rested_from; /* when the last scan began and ended */
    int64_t search_time;             /* that it spent on the places */
    unsigned idle_scans;
    struct spill backlog;
    uint64_t backlog_used, backlog_size;
    struct open_chunk chunk;
    struct chunk_buffers buffers;
    struct excerpt excerpt;
    VEC(uint8_t) bytes;
};

/* All but the last return 0 or report a failure. */

/* Takes files, folders and @LISTs, which need not exist yet. Reads only headers, and sets `is_over`
 * if nothing is being recorded or is still to come. */
int follower_open(struct follower *follower, char *const *arguments, size_t count);

/* Finds what is new, unless that was done a moment ago. It ends the life of the last look. */
int follower_scan(struct follower *follower);

/* Makes a look of the oldest events that have been found, a few hundred thousand at most. */
int follower_look(struct follower *follower);

/* Makes a look of the events that a thread may still take back or change, such as a run of MPI's
 * polls. They are not used up. */
int follower_peek(struct follower *follower);

/* How long to wait before the next scan, in nanoseconds. */
int64_t follower_rest(const struct follower *follower);

/* Adds the traces, wherever they are now, to an empty set, as trace_set_add_all does. */
int follower_reopen(const struct follower *follower, struct trace_set *whole);

/* Takes its processes and files out of the set. */
void follower_free(struct follower *follower);

#endif
