/* A thread's events, laid out one at a time as the litl_t that 0.1 programs read. */
#ifndef COMPAT_CURSOR_H
#define COMPAT_CURSOR_H

#include "base/out.h"
#include "format/record.h"
#include "read/merge.h"

struct cursor {
    litl_read_thread_t public; /* first, since the program hands it back */

    /* Events are laid out in a ring, where earlier ones stay for a while, as in LiTL's buffer.
     * Those from `queued` to `next` are ready to be given out, and have `stride` bytes each. */
    uint8_t *queued, *next;
    size_t stride;
    uint8_t *ring;
    size_t ring_size;

    struct merge merge;
    bool is_started;
    bool is_waiting; /* its event was read ahead for the process, and not yet given out */
    litl_thread_pair_t pair;
    struct thread *thread;
    struct out *text; /* scratch space, shared by a trace's cursors */
};

void cursor_init(struct cursor *cursor, struct thread *thread, struct out *text,
                 struct read_context *context);
void cursor_rewind(struct cursor *cursor);
void cursor_free(struct cursor *cursor);

/* Queues at least one event. False at the end. */
bool cursor_fill(struct cursor *cursor);

/* Moves `public.cur_event` on. False, with a null event, at the end. */
static inline bool cursor_advance(struct cursor *cursor)
{
    if (unlikely(cursor->queued == cursor->next) && !cursor_fill(cursor)) {
        cursor->public.cur_event.event = NULL;
        return false;
    }
    cursor->public.cur_event.event = (litl_t *)(cursor->queued + RECORD_LITL_T);
    cursor->queued += cursor->stride;
    return true;
}

/* With all 64 bits, whatever the size of a litl_time_t. */
static inline int64_t cursor_time(const struct cursor *cursor)
{
    return (int64_t)record_time((const uint8_t *)cursor->public.cur_event.event - RECORD_LITL_T);
}

#endif
