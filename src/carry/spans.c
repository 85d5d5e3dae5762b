/* A thread's open spans. An end closes the latest of its name, as in analysis/spans/spans.h. */
#include "carry/thread.h"

static struct open_begin *below(const struct open_begin *open)
{
    return (struct open_begin *)open->span.below;
}

static struct open_begin *above(const struct open_begin *open)
{
    return (struct open_begin *)open->span.above;
}

static size_t size_of(const struct open_begin *open)
{
    return sizeof *open + event_extra_size(&open->span.begin);
}

ALWAYS_INLINE void unlink_span(struct thread_state *thread, struct open_begin *open)
{
    if (open->span.above)
        open->span.above->below = open->span.below;
    else
        thread->top = below(open);
    if (open->span.below)
        open->span.below->above = open->span.above;
    thread->span_bytes -= size_of(open);
}

ALWAYS_INLINE void free_span(struct thread_state *thread, struct open_begin *open)
{
    if (unlikely(open->fork))
        store_remove(&thread->store, open->fork);
    pool_give(&thread->store.pool, open, size_of(open));
}

/* The table must have exactly the spans below it. Its end is then known not to be theirs. */
static void drop(struct thread_state *thread, struct open_begin *open)
{
    struct open_begin *namesake = map_get(&thread->latest, open->name);

    if (namesake)
        namesake->hidden += 1 + open->hidden;
    thread->dropped_spans++;
    unlink_span(thread, open);
    free_span(thread, open);
}

static void add_to_table(struct thread_state *thread, struct open_begin *open)
{
    open->namesake = map_get(&thread->latest, open->name);
    if (!(open->is_in_table = map_put(&thread->latest, &thread->store.pool, open->name, open)))
        drop(thread, open);
}

/* The outermost say where the thread is, and the innermost are likely to be about to end. */
static __attribute__((noinline)) void drop_middle(struct thread_state *thread)
{
    struct open_begin *open = thread->top;
    size_t total = thread->span_bytes, before = 0;

    map_free(&thread->latest, &thread->store.pool);
    while (below(open))
        open = below(open);
    for (struct open_begin *next; open; open = next) {
        size_t after = total - before;

        next = above(open);
        before += size_of(open);
        if (before > thread->span_limit / 2 && after > thread->span_limit / 4)
            drop(thread, open);
        else
            add_to_table(thread, open);
    }
}

/* Spans go into the table only when an end needs it, so those that are not in it are on top. */
static __attribute__((noinline)) struct open_begin *find_in_table(struct thread_state *thread,
                                                                  uint64_t name)
{
    struct open_begin *first = NULL;

    for (struct open_begin *open = thread->top; open && !open->is_in_table; open = below(open))
        first = open;
    for (struct open_begin *next; first; first = next) {
        next = above(first);
        add_to_table(thread, first);
    }
    return map_get(&thread->latest, name);
}

struct open_begin *thread_begin_span(struct thread_state *thread, const struct carry_event *event,
                                     uint64_t name)
{
    size_t size = sizeof(struct open_begin) + event_extra_size(event);

    if (unlikely(thread->span_bytes > thread->span_limit))
        drop_middle(thread);
    struct open_begin *open = pool_take(&thread->store.pool, size);
    if (unlikely(!open)) {
        if ((open = find_in_table(thread, name)))
            open->hidden++;
        thread->dropped_spans++;
        return NULL;
    }
    event_copy_to(&open->span.begin, open + 1, event);
    open->span.above = NULL;
    open->hidden = 0;
    open->name = name;
    open->fork = NULL;
    open->is_in_table = false;
    if ((open->span.below = (struct carry_span *)thread->top))
        open->span.below->above = &open->span;
    thread->span_bytes += size;
    return thread->top = open;
}

struct open_begin *thread_find_span(struct thread_state *thread, uint64_t name)
{
    struct open_begin *open = thread->top;

    if (unlikely(!open || open->name != name))
        open = find_in_table(thread, name);
    if (likely(!open || !open->hidden))
        return open;
    open->hidden--;
    return NULL;
}

void thread_close_span(struct thread_state *thread, struct open_begin *open)
{
    if (unlikely(open->is_in_table)) {
        if (open->namesake)
            map_put(&thread->latest, &thread->store.pool, open->name, open->namesake);
        else
            map_remove(&thread->latest, open->name);
    }
    unlink_span(thread, open);
    if (thread->closed)
        free_span(thread, thread->closed);
    thread->closed = open;
}
