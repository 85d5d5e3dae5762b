/* Takes an event in its thread's order. */
#include "carry/thread.h"

#define LEAST_SPAN_BYTES ((size_t)64 << 10)

void thread_open(struct thread_state *thread, const struct carry_options *options)
{
    size_t limit = MAX(options->limit / 16, LEAST_SPAN_BYTES);

    thread->time = INT64_MIN;
    thread->span_limit = limit;
    thread->store =
        (struct store){.pool.options = options, .limit = 4 * limit + CODE_CACHE_MAX_BYTES};
    code_cache_open(&thread->codes, &thread->store.pool);
}

void thread_clear(struct thread_state *thread)
{
    pool_clear(&thread->store.pool);
    code_cache_open(&thread->codes, &thread->store.pool);
    thread->top = thread->closed = NULL;
    thread->store.first = thread->fork = NULL;
    thread->latest = thread->teams = thread->locks = (struct map){0};
    thread->span_bytes = 0;
}

unsigned carry_scope(struct carry_thread *public, uint32_t code, unsigned type)
{
    struct thread_state *thread = thread_state_of(public);

    if (!is_named_type(type))
        return is_heap_type(type) ? CARRY_SHARED : 0;
    const struct code_info *info = code_info(&thread->codes, code);
    bool is_shared = info->purpose >= PURPOSE_COUNTER;
    bool is_own = info->kind == LITL_KIND_BEGIN || info->kind == LITL_KIND_END ||
                  (info->purpose && !is_shared);

    return (is_own ? CARRY_OWN : 0) | (is_shared ? CARRY_SHARED : 0);
}

bool carry_take_own(struct carry_event *event, const struct carry_event **begin)
{
    struct thread_state *thread = thread_state_of(event->thread);

    *begin = NULL;
    event->number = 0;
    if (!is_named_type(event->type))
        return is_heap_type(event->type);
    const struct code_info info = *code_info(&thread->codes, event->code);
    if (!code_fits(&info, event))
        return false;
    thread_place_event(event);

    struct open_begin *open = info.kind == LITL_KIND_BEGIN
                                  ? thread_begin_span(thread, event, info.name)
                              : info.kind == LITL_KIND_END ? thread_find_span(thread, info.name)
                                                           : NULL;
    if (open && info.kind == LITL_KIND_END) {
        thread_close_span(thread, open);
        *begin = &open->span.begin;
    }
    if (unlikely(info.purpose) && info.purpose < PURPOSE_COUNTER)
        thread_take_omp(thread, event, &info, open);
    return info.purpose >= PURPOSE_COUNTER;
}

struct carry_span *carry_innermost(struct carry_thread *thread)
{
    return (struct carry_span *)thread_state_of(thread)->top;
}
