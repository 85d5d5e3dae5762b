/* A carry's life, its threads, and the events that are the process's. */
#include "carry/state.h"

#define LEAST_BLOCKS ((size_t)1024)
#define LEAST_STORE_BYTES ((size_t)256 << 10)
#define LEAST_SWEEP 256

struct carry *carry_new(const struct carry_options *options)
{
    struct carry *carry = options->allocate(options->context, sizeof *carry);

    if (!carry)
        return NULL;
    carry->options = *options;
    if (options->observer) {
        carry->observer = *options->observer;
        carry->options.observer = &carry->observer;
    }
    carry->pool.options = &carry->options;
    code_cache_open(&carry->codes, &carry->pool);
    carry->store = (struct store){carry->pool, .limit = MAX(options->limit / 4, LEAST_STORE_BYTES)};
    carry->heaps =
        (struct heaps){carry->pool, &carry->store, carry->observer.block ? &carry->observer : NULL,
                       .most = MAX(options->limit / CARRY_BLOCK_BYTES, LEAST_BLOCKS)};
    return carry;
}

void carry_free(struct carry *carry)
{
    if (!carry)
        return;
    MAP_FOR_EACH (struct thread_state, thread, &carry->threads)
        thread_clear(thread);
    pool_clear(&carry->heaps.pool);
    pool_clear(&carry->store.pool);
    pool_clear(&carry->pool);
    carry->options.release(carry->options.context, carry, sizeof *carry);
}

void carry_set_order(struct carry *carry, bool has_threads, bool distrusts_clock)
{
    carry->heaps.has_threads = has_threads;
    carry->heaps.distrusts_clock = distrusts_clock;
    for (struct heap *heap = carry->heaps.first; heap && distrusts_clock; heap = heap->next)
        table_end_log(&heap->table, &carry->heaps.pool);
}

struct carry_thread *carry_thread(struct carry *carry, uint32_t number, uint32_t tid,
                                  uint64_t handle)
{
    struct thread_state *thread = carry_find_thread(carry, number);

    if (thread)
        return &thread->public;
    if (!(thread = pool_take_zeroed(&carry->pool, sizeof *thread)) ||
        !map_put(&carry->threads, &carry->pool, number, thread)) {
        pool_give(&carry->pool, thread, sizeof *thread);
        return NULL;
    }
    thread->public = (struct carry_thread){number, tid, handle, NULL};
    thread_open(thread, &carry->options);
    return &thread->public;
}

static void mark_thread(struct carry *carry, uint32_t number)
{
    struct thread_state *thread = carry_find_thread(carry, number);

    if (thread)
        thread->is_named = true;
}

static void mark_thread_of(void *carry, const struct carry_event *event)
{
    mark_thread(carry, event->thread->number);
}

/* It looks at all that is carried, so enough threads must have ended to pay for that. */
static void forget_unnamed_threads(struct carry *carry)
{
    struct map kept = {0};

    carry_visit_stored(carry, mark_thread_of, carry);
    for (struct heap *heap = carry->heaps.first; heap; heap = heap->next) {
        table_settle(&heap->table);
        TABLE_FOR_EACH (number, &heap->table)
            mark_thread(carry, table_slot(&heap->table, number)->thread);
        HEAP_FOR_EACH_RANGE (range, heap)
            mark_thread(carry, range->block.thread);
    }
    bool has_memory = true;
    MAP_FOR_EACH (struct thread_state, thread, &carry->threads)
        if (thread->is_named || !thread->has_ended)
            has_memory &= map_put(&kept, &carry->pool, thread->public.number, thread);
    MAP_FOR_EACH (struct thread_state, thread, &carry->threads) {
        bool goes = has_memory && thread->has_ended && !thread->is_named;

        thread->is_named = false;
        carry->ended_count -= goes;
        if (goes)
            pool_give(&carry->pool, thread, sizeof *thread);
    }
    map_free(has_memory ? &carry->threads : &kept, &carry->pool);
    if (has_memory)
        carry->threads = kept;
    carry->recent = NULL;
    carry->sweep_at = 2 * carry->ended_count + carry->heaps.count / 1024;
}

/* Threads may come and go for ever, so what they leave must not crowd out the living. */
static bool has_room_for_ended(const struct carry *carry)
{
    return carry->store.pool.used <= carry->store.limit / 2;
}

void carry_end_thread(struct carry *carry, struct carry_thread *public)
{
    struct thread_state *thread = thread_state_of(public);

    if (thread->has_ended)
        return;
    if (carry->observer.thread_end)
        carry->observer.thread_end(carry->observer.context, public);
    for (const struct carry_span *span = carry_innermost(public); span; span = span->below)
        carry->dropped_spans +=
            !has_room_for_ended(carry) || !store_add(&carry->store, &span->begin);
    MAP_FOR_EACH (struct stored_event, last, &thread->locks)
        for (const struct stored_event *held = last; held; held = held->link->link)
            carry->lost_events += !has_room_for_ended(carry) ||
                                  !store_add_span(&carry->store, &held->link->event, &held->event);
    carry->dropped_spans += thread->dropped_spans;
    carry->lost_events += thread->store.lost;
    thread->dropped_spans = thread->store.lost = 0;
    thread_clear(thread);
    thread->has_ended = true;
    if (++carry->ended_count >= MAX(carry->sweep_at, LEAST_SWEEP))
        forget_unnamed_threads(carry);
}

/* A pause that is over stays too: it may have hidden frees, and ends of spans. */
static void take_pause(struct carry *carry, const struct carry_event *event, bool is_pause)
{
    store_remove(&carry->store, carry->resumption);
    if (is_pause) {
        store_remove(&carry->store, carry->pause);
        carry->pause = store_add(&carry->store, event);
    }
    carry->resumption = is_pause ? NULL : store_add(&carry->store, event);
    if (carry->mpi && is_pause)
        carry_mpi_pause(carry->mpi);
}

/* The recorder gives a thread's last value late. */
static void take_counter(struct carry *carry, const struct carry_event *event)
{
    struct stored_event *last = map_get(&carry->counters, event->code);

    if (last && last->event.thread != event->thread && last->event.time > event->time)
        return;
    if (last && event_extra_size(&last->event) == event_extra_size(event))
        event_copy_to(&last->event, last + 1, event);
    else
        store_put(&carry->store, &carry->counters, event->code, store_add(&carry->store, event));
}

static void tell_shared(const struct carry *carry, const struct carry_event *event)
{
    if (carry->observer.shared_event)
        carry->observer.shared_event(carry->observer.context, event);
}

void carry_take_shared(struct carry *carry, const struct carry_event *event,
                       const struct carry_event *begin)
{
    if (is_heap_type(event->type)) {
        if (!event->tail_size) {
            tell_shared(carry, event);
            heaps_take(&carry->heaps, event);
        }
        return;
    }
    const struct code_info info = *code_info(&carry->codes, event->code);
    if (!code_fits(&info, event))
        return;
    if (info.purpose >= PURPOSE_COUNTER && info.purpose <= PURPOSE_RESUME)
        tell_shared(carry, event);
    if (info.purpose == PURPOSE_COUNTER)
        take_counter(carry, event);
    else if (info.purpose == PURPOSE_PAUSE || info.purpose == PURPOSE_RESUME)
        take_pause(carry, event, info.purpose == PURPOSE_PAUSE);
    else if (info.purpose == PURPOSE_NAMING)
        heaps_take_naming(&carry->heaps, event);
    else if (info.purpose == PURPOSE_MPI)
        carry_mpi_take(&carry->mpi, &carry->store, event, begin);
    else if (info.purpose >= PURPOSE_LOCK_WAIT)
        carry_take_wait(carry, event, &info, begin);
}

void carry_take(struct carry *carry, struct carry_event *event)
{
    const struct carry_event *begin;

    if (carry_take_own(event, &begin))
        carry_take_shared(carry, event, begin);
}

static void take_brief_as_event(struct carry *carry, const struct carry_brief *brief)
{
    struct thread_state *thread = carry_find_thread(carry, brief->thread);
    const uint64_t words[] = {brief->address, carry_brief_size(brief->size), brief->stack,
                              carry_brief_usable(brief->size)};
    bool is_free = brief->size == CARRY_BRIEF_FREE;

    if (thread)
        carry_take_shared(carry,
                          &(struct carry_event){.time = brief->time,
                                                .thread = &thread->public,
                                                .code = brief->heap,
                                                .type = is_free ? RECORD_FREE : RECORD_ALLOC,
                                                .word_count = is_free ? 1 : COUNT_OF(words),
                                                .words = words},
                          NULL);
}

void carry_take_briefs(struct carry *carry, const struct carry_brief *briefs, size_t count)
{
    for (size_t i = 0, taken; i < count; i += MAX(taken, 1))
        if (!(taken = heaps_take_briefs(&carry->heaps, briefs + i, count - i)))
            take_brief_as_event(carry, briefs + i);
}

size_t carry_block_count(const struct carry *carry)
{
    return carry->heaps.count;
}

void carry_drop_blocks(struct carry *carry, size_t most)
{
    heaps_drop_smallest(&carry->heaps, most);
}

void carry_count_lost(struct carry *carry, uint64_t events)
{
    carry->lost_events += events;
}

struct carry_losses carry_losses(const struct carry *carry)
{
    struct carry_losses losses = carry->heaps.losses;

    losses.spans = carry->dropped_spans;
    losses.events = carry->lost_events + carry->store.lost;
    MAP_FOR_EACH (const struct thread_state, thread, &carry->threads) {
        losses.spans += thread->dropped_spans;
        losses.events += thread->store.lost;
    }
    return losses;
}
