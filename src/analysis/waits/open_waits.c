/* The waits of calls that never returned. Their partners have not come, so the events name none:
 * a second pass, that of `where`, finds whom each still needs. */
#include "config.h"

#include "analysis/waits/call_queue.h"
#include "analysis/waits/members.h"
#include "analysis/waits/where.h"

/* WAIT_KINDS if the thread is not known to be waiting. */
static enum wait_kind kind_of(const struct waiter *waiter, const struct thread_place *place)
{
    unsigned operation = waiter->mpi_depth ? place->awaited_operation
                         : waiter->open    ? waiter->open->definition->operation
                                           : 0;

    if (waiter->mpi_depth)
        return !place->awaited_count         ? WAIT_KINDS
               : collective_shape(operation) ? collective_wait_kind(operation)
               : operation == MPI_OP_SEND    ? WAIT_LATE_RECEIVER
                                             : WAIT_LATE_SENDER;
    if (!waiter->open)
        return WAIT_KINDS;
    if (waiter->open->definition->tracer == TRACER_OMP)
        return operation == OMP_OP_ACQUIRE                           ? WAIT_OMP_LOCK
               : operation == OMP_OP_TASKWAIT                        ? WAIT_OMP_TASKS
               : operation == OMP_OP_BARRIER && place->awaited_count ? WAIT_OMP_BARRIER
                                                                     : WAIT_KINDS;
    switch (waiter->open->definition->tracer == TRACER_PTHREAD ? operation : 0) {
    case PTHREAD_OP_JOIN:
        return WAIT_JOIN;
    case PTHREAD_OP_MUTEX:
        return WAIT_MUTEX;
    case PTHREAD_OP_READ_LOCK:
    case PTHREAD_OP_WRITE_LOCK:
        return WAIT_RWLOCK;
    case PTHREAD_OP_SEMAPHORE:
        return WAIT_SEMAPHORE;
    case PTHREAD_OP_CONDITION:
        return WAIT_CONDITION;
    case PTHREAD_OP_BARRIER:
        return WAIT_THREAD_BARRIER;
    default:
        return WAIT_KINDS;
    }
}

/* Null if the trace lacks it. */
static struct waiter *find_awaited(const struct search *search, const struct waiter *waiter,
                                   struct awaited awaited)
{
    const struct ranks *ranks = &search->messages.ranks;

    if (awaited.thread)
        return table_get(&search->by_thread, (uintptr_t)awaited.thread);
    const struct mpi_rank *own = ranks_of_process(ranks, waiter->thread->process);
    const struct mpi_rank *rank = own ? ranks_peer(ranks, own, awaited.rank) : NULL;
    return rank ? search->ranks[rank->index].main : NULL;
}

/* One that is not blocked itself says most. If any of several would do, only a sole such one does.
 */
static struct waiter *find_cause(const struct search *search, const struct waiter *waiter,
                                 const struct thread_place *place)
{
    struct waiter *cause = NULL;
    size_t free_count = 0;

    for (size_t i = 0; i < place->awaited_count; i++) {
        struct waiter *each = find_awaited(search, waiter, place->awaited[i]);

        if (each && each != waiter && ((!each->is_blocked && !free_count++) || !cause))
            cause = each;
    }
    return place->awaits_any && place->awaited_count > 1 && (free_count != 1 || place->awaits_more)
               ? NULL
               : cause;
}

static void add_wait(struct search *search, struct waiter *waiter, const struct thread_place *place)
{
    enum wait_kind kind = kind_of(waiter, place);
    struct waiter *cause = waiter->blocked_by = find_cause(search, waiter, place);
    int64_t end = search_end_time(search, waiter);
    struct sync_call *call = waiter->open;

    if (!call && !(call = queue_open(search, waiter, waiter->entered.definition,
                                     waiter->entered.stack, waiter->entered.start)))
        return;
    if (!waiter->has_finalized)
        waiter->end = MAX(waiter->end, end);
    if (cause && cause->has_calls && !cause->has_finalized &&
        cause->thread->process == waiter->thread->process)
        cause->end = MAX(cause->end, end);
    /* This wait covers any for a partner that did come. */
    call->late.waiter = call->late_receiver.waiter = NULL;
    totals_add(search, &(struct wait_key){kind, waiter, cause, call->definition, call->stack},
               MAX(call->start, kind > WAIT_FINALIZE ? waiter->blamed_until : INT64_MIN), end,
               UINT64_MAX);
}

static bool is_in_open_call(const struct search *search, const struct waiter *waiter)
{
    return (waiter->open || waiter->mpi_depth) && is_stopped_early(search, waiter->thread->process);
}

size_t open_waits_add(struct search *search, struct trace_set *set)
{
    struct report report = set->report;
    struct where where = {0};
    size_t count = 0;

    for (size_t i = 0; i < search->waiter_count; i++)
        count += is_in_open_call(search, &search->waiters[i]);
    if (!count)
        return 0;
    set->report.function = NULL; /* the first pass has told of any damage */
    search_check(search, !where_find(&where, set, &(struct filter){0}, NULL));
    /* Trouble that the first pass did not meet is a lack of memory. */
    search_check(search, report.trouble || !set->report.trouble);
    set->report = report;
    for (size_t i = 0; i < where.threads.count; i++) {
        struct waiter *waiter =
            table_get(&search->by_thread, (uintptr_t)where.threads.items[i].thread);

        waiter->is_blocked = is_in_open_call(search, waiter) &&
                             kind_of(waiter, &where.threads.items[i]) != WAIT_KINDS;
    }
    for (size_t i = 0; i < where.threads.count; i++) {
        struct waiter *waiter =
            table_get(&search->by_thread, (uintptr_t)where.threads.items[i].thread);

        if (waiter->is_blocked)
            add_wait(search, waiter, &where.threads.items[i]);
    }
    VEC_FOR_EACH (note, &where.notes.list)
        notes_add(&search->result->notes, "%s", note);
    where_free(&where);
    return count;
}
