/* What OpenMP's analyses need beyond the open spans; see format/omp_events.h. */
#include "carry/thread.h"

static uint64_t field_of(struct thread_state *thread, const struct carry_event *event)
{
    return code_field(code_info(&thread->codes, event->code), event);
}

/* A worker that has not woken since still has its spans open, and only this tells that they are
 * over. */
static void keep_joined_team(struct thread_state *thread, const struct carry_event *end,
                             struct open_begin *open)
{
    struct stored_event *team = store_add_span(&thread->store, &open->span.begin, end);
    uint64_t level = field_of(thread, &open->fork->event);

    if (team)
        team->link->link = open->fork;
    else
        store_remove(&thread->store, open->fork);
    open->fork = NULL;
    store_put(&thread->store, &thread->teams, level, team);
}

static void acquire(struct thread_state *thread, const struct carry_event *begin,
                    const struct carry_event *end)
{
    uint64_t lock = field_of(thread, begin);
    struct stored_event *held = store_add_span(&thread->store, begin, end);

    if (!held)
        return;
    held->link->link = map_remove(&thread->locks, lock);
    store_put(&thread->store, &thread->locks, lock, held);
}

static void release(struct thread_state *thread, uint64_t lock)
{
    struct stored_event *held = map_get(&thread->locks, lock), *outer;

    if (!held)
        return;
    outer = held->link->link;
    held->link->link = NULL;
    store_put(&thread->store, &thread->locks, lock, outer);
}

void thread_take_omp(struct thread_state *thread, const struct carry_event *event,
                     const struct code_info *info, struct open_begin *open)
{
    bool has_closed = open && info->kind == LITL_KIND_END;

    if (info->purpose == PURPOSE_FORK && info->kind == LITL_KIND_EVENT) {
        store_remove(&thread->store, thread->fork);
        thread->fork = store_add(&thread->store, event);
    } else if (info->purpose == PURPOSE_TEAM && open && !has_closed) {
        open->fork = thread->fork;
        thread->fork = NULL;
    } else if (info->purpose == PURPOSE_TEAM && has_closed && open->fork) {
        keep_joined_team(thread, event, open);
    } else if (info->purpose == PURPOSE_ACQUIRE && has_closed) {
        acquire(thread, &open->span.begin, event);
    } else if (info->purpose == PURPOSE_RELEASE && (has_closed || info->kind == LITL_KIND_EVENT)) {
        release(thread, field_of(thread, has_closed ? &open->span.begin : event));
    }
}
