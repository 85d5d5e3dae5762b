/* What the files of the follower share. Those that return an int give 0 or report a failure. */
#ifndef READ_FOLLOW_STEPS_H
#define READ_FOLLOW_STEPS_H

#include "read/follow/follower.h"
#include "read/recover.h"

/* A chunk of events that waits in the backlog. */
struct queued_chunk {
    uint64_t next; /* in the backlog, or 0 */
    uint64_t copy; /* where its bytes are there; 0 if they are to be read from the trace */
    struct chunk_ref ref;
};

/* A key is a stream's number, with this added if its events are a checkpoint's carried ones. */
#define FOLLOW_CARRIED ((uint64_t)1 << 32)

struct followed_stream {
    struct recovered_so_far so_far; /* its sequence is that of the first chunk not queued yet */
    struct followed *owner;
    uint64_t key;
    uint32_t sequence, taken; /* given are the chunks before that one, and so many of its events */
    int64_t floor;            /* the latest time that it has given */
    bool is_waiting;

    bool has_queue;
    struct queued_chunk head;
    uint64_t last; /* in the backlog; 0 while the head is the only one */

    /* The segment that its thread is still filling, which follows the queue. Each scan replaces it.
     */
    uint8_t *open;
    uint32_t settled; /* how many of its events can no longer change */
    uintptr_t cursor; /* the lane's after the last */

    struct stream stream; /* of its events in this look */
};

static inline bool sequence_precedes(uint32_t a, uint32_t b)
{
    return (int32_t)(a - b) < 0;
}

static inline struct chunk_ref follow_describe(const uint8_t *chunk)
{
    struct chunk_ref ref = {.size = load32(chunk + 8), .type = load16(chunk + 4)};

    if (ref.size >= SPAN_SIZE)
        span_decode(chunk + CHUNK_HEAD_SIZE, &ref.span);
    return ref;
}

static inline void follow_note_span(struct process *process, const struct span *span)
{
    process->earliest = MIN(process->earliest, span->earliest);
    process->latest = MAX(process->latest, span->latest);
}

/* places.c: the second looks for traces that are new or have moved. The third tells whether a
 * recorder is between two steps, such as an exec or gathering, or a place is still without a trace.
 */
int follow_add_place(struct follower *follower, const char *path, bool is_run);
int follow_discover(struct follower *follower);
bool follow_expects_more(struct follower *follower);

/* members.c: the first takes in the processes of a file, or gives FOLLOW_NOT_READY. The second
 * has one read on in its `copy`. */
#define FOLLOW_NOT_READY 1
int follow_open_members(struct follower *follower, struct source *source, bool is_child,
                        bool *is_whole);
void follow_take_copy(struct follower *follower, struct followed *followed);

/* liveness.c: the first reads a header that may be changing. The second sets `is_lost`, and the
 * third `is_live` too. The next two are for the lock file that goes with a trace's name. The last
 * three keep a process's files open, stop that for its trace, and close both. */
bool follow_read_header(struct source *source, uint64_t base, struct header *header);
void follow_check_header(struct followed *followed);
void follow_check_writer(struct follower *follower, struct followed *followed);
bool follow_lock_is_held(const char *path);
bool follow_name_is_claimed(const char *trace);
void follow_hold(struct follower *follower, struct followed *followed);
void follow_release(struct follower *follower, struct followed *followed);
void follow_let_go(struct follower *follower, struct followed *followed);

/* scan.c: queues what a process has added. */
int follow_scan_process(struct follower *follower, struct followed *followed);

/* take_chunk.c: `bytes` are a chunk's own, or null if it can be read from the trace later. The
 * first loads metadata or stacks; the second also queues events, and passes over what it has had.
 * The third is for metadata that is to be read again. */
int follow_load_chunk(struct follower *follower, struct followed *followed, struct chunk_ref ref,
                      const uint8_t *bytes);
int follow_take_chunk(struct follower *follower, struct followed *followed,
                      const struct chunk_ref *ref, const uint8_t *bytes);
void follow_forget_metadata(struct process *process);

/* ring_scan.c: the first reads the description. The second takes the chunks up to the position
 * `end`, or all if that is 0, and sets `is_whole` if it has come so far. */
int follow_open_ring(struct follower *follower, struct followed *followed);
int follow_scan_ring(struct follower *follower, struct followed *followed, uint64_t end,
                     bool *is_whole);

/* backlog.c. Those that give a bool or a pointer give false or null when out of memory. A stream
 * that is new starts at `sequence`. */
struct followed_stream *backlog_stream(struct followed *followed, uint64_t key, uint32_t sequence);
bool backlog_list(struct followed_stream *stream);
bool backlog_add(struct follower *follower, struct followed_stream *stream,
                 const struct chunk_ref *ref, const uint8_t *bytes);
bool backlog_pop(struct follower *follower, struct followed_stream *stream);
bool backlog_compact(struct follower *follower);
/* Forgets what is queued, so that it is found again. */
void backlog_rewind(struct follower *follower, struct followed *followed);
void backlog_free_streams(struct follower *follower, struct followed *followed);

/* look.c: what a look holds. Those that give a bool give false when out of memory. */
void look_clear(struct follower *follower);
bool look_list(struct follower *follower, struct followed *followed); /* among the news */
/* Keeps a chunk in memory, and sets its offset. Outside a look, forget it after use. */
bool look_keep(struct process *process, const uint8_t *chunk, struct chunk_ref *ref);
void look_forget_kept(struct process *process);
/* Unpacks such a one into one window of `chunk`. Gives null, or what is wrong with it. */
const char *look_decode(struct follower *follower, struct process *process,
                        const struct chunk_ref *ref);
/* Keeps that window's events from `first` to before `end` in its place. */
bool look_keep_excerpt(struct follower *follower, struct process *process, size_t first, size_t end,
                       struct chunk_ref *ref);
/* Makes a kept chunk the next of its stream. */
bool look_enter(struct follower *follower, struct followed_stream *from,
                const struct chunk_ref *ref);

/* due_events.c: fills a look with the oldest events that wait. If some are left for lack of room,
 * it lowers `*time` to where it has stopped. False when out of memory. */
bool follow_give_due(struct follower *follower, int64_t *time);

/* unsettled.c: of the first `count` events of an open segment's window, how many come before any
 * that a tracer may still change. A function's begin may be taken back if it is after `young`. */
size_t count_unchangeable(const struct process *process, const struct unpacker *window,
                          size_t count, int64_t young);

#endif
