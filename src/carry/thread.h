/* What a carry keeps for one thread alone. */
#ifndef CARRY_THREAD_H
#define CARRY_THREAD_H

#include "carry/codes.h"
#include "carry/store.h"

/* Its begin's words and tail follow it. */
struct open_begin {
    struct carry_span span;
    uint64_t name;
    struct open_begin *namesake; /* the next below it, once it is in the table */
    struct stored_event *fork;   /* of a team that this thread has started */
    uint64_t hidden;             /* dropped spans of its name, whose ends come before its own */
    bool is_in_table;
};

struct thread_state {
    struct carry_thread public;
    struct code_cache codes;
    uint64_t event_count;
    int64_t time;

    struct open_begin *top, *closed;
    struct map latest; /* by name */
    size_t span_bytes, span_limit;
    uint64_t dropped_spans;

    struct store store;
    struct stored_event *fork; /* whose team has not begun on this thread */
    struct map teams;          /* by level: the last that has ended */
    struct map locks;          /* by address: the acquisitions that are held, the last first */

    /* These belong to the carry as a whole. */
    bool has_ended, is_named;
    size_t listed;
};

static inline struct thread_state *thread_state_of(struct carry_thread *thread)
{
    return (struct thread_state *)thread;
}

/* Gives a named event its number. Its time does not step back, as in readers, so that listing by
 * time keeps the thread's order. */
static inline void thread_place_event(struct carry_event *event)
{
    struct thread_state *thread = thread_state_of(event->thread);

    event->number = ++thread->event_count;
    event->time = thread->time = MAX(event->time, thread->time);
}

void thread_open(struct thread_state *thread, const struct carry_options *options);

/* Leaves it open, and empty. */
void thread_clear(struct thread_state *thread);

/* Null if it is dropped at once, for lack of memory. */
struct open_begin *thread_begin_span(struct thread_state *thread, const struct carry_event *event,
                                     uint64_t name);

/* The span that an end of this name closes; null if that is not known. */
struct open_begin *thread_find_span(struct thread_state *thread, uint64_t name);

/* It lasts until the next one is closed. */
void thread_close_span(struct thread_state *thread, struct open_begin *open);

/* `open` is the span that the event has opened or closed, or null. */
void thread_take_omp(struct thread_state *thread, const struct carry_event *event,
                     const struct code_info *info, struct open_begin *open);

#endif
