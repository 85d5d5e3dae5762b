/* A thread's events, laid out one at a time as the litl_t that 0.1 programs read. */
#ifndef COMPAT_THREAD_CURSOR_H
#define COMPAT_THREAD_CURSOR_H

#include "base/out.h"
#include "format/record.h"
#include "read/cursor.h"

struct thread_cursor {
    litl_read_thread_t public; /* first, since the program hands it back */

    /* Events are laid out in a ring, where earlier ones stay for a while, as in LiTL's buffer.
     * Those from `queued` to `next` are ready to be given out, and have `stride` bytes each. */
    uint8_t *queued, *next;
    size_t stride;
    uint8_t *ring;
    size_t ring_size;

    struct cursor events;
    bool is_started;
    bool is_waiting; /* its event was read ahead for the process, and not yet given out */
    litl_thread_pair_t pair;
    struct thread *thread;
    struct out *text; /* scratch space, shared by a trace's cursors */
};

void thread_cursor_init(struct thread_cursor *cursor, struct thread *thread, struct out *text,
                        struct read_context *context);
void thread_cursor_rewind(struct thread_cursor *cursor);
void thread_cursor_free(struct thread_cursor *cursor);

/* Queues at least one event. False at the end. */
bool thread_cursor_fill(struct thread_cursor *cursor);

/* Moves `public.cur_event` on. False, with a null event, at the end. */
static inline bool thread_cursor_advance(struct thread_cursor *cursor)
{
    if (unlikely(cursor->queued == cursor->next) && !thread_cursor_fill(cursor)) {
        cursor->public.cur_event.event = NULL;
        return false;
    }
    cursor->public.cur_event.event = (litl_t *)(cursor->queued + RECORD_LITL_T);
    cursor->queued += cursor->stride;
    return true;
}

/* With all 64 bits, whatever the size of a litl_time_t. */
static inline int64_t thread_cursor_time(const struct thread_cursor *cursor)
{
    return (int64_t)record_time((const uint8_t *)cursor->public.cur_event.event - RECORD_LITL_T);
}

#endif
