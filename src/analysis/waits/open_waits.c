/* The waits of calls that never returned. Their partners have not come, so the events name none:
 * a second pass, that of `where`, finds whom each still needs. Worker 0 judges by its result, and
 * tells the others. */
#include "config.h"

#include "analysis/waits/collectives.h"
#include "analysis/waits/meetings.h"
#include "analysis/waits/where.h"

struct open_wait {
    uint32_t thread, cause, kind;
    int64_t deadlock_time; /* INT64_MAX if it is in none, and waits for none */
};

/* WAIT_KINDS if the thread is not known to be waiting. */
static enum wait_kind kind_of(const struct waiter *waiter, const struct thread_place *place)
{
    unsigned operation =
        waiter->is.mpi_depth ? place->awaited_operation : waiter->is.open_operation;

    if (waiter->is.mpi_depth)
        return !place->awaited_count         ? WAIT_KINDS
               : collective_shape(operation) ? collective_wait_kind(operation)
               : operation == MPI_OP_SEND    ? WAIT_LATE_RECEIVER
                                             : WAIT_LATE_SENDER;
    if (waiter->is.open_tracer == TRACER_OMP)
        return operation == OMP_OP_ACQUIRE                           ? WAIT_OMP_LOCK
               : operation == OMP_OP_TASKWAIT                        ? WAIT_OMP_TASKS
               : operation == OMP_OP_BARRIER && place->awaited_count ? WAIT_OMP_BARRIER
                                                                     : WAIT_KINDS;
    switch (waiter->is.open_tracer == TRACER_PTHREAD ? operation : 0) {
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
    const struct ranks *ranks = &search->rounds.messages.ranks;

    if (awaited.thread)
        return table_get(&search->by_thread, (uintptr_t)awaited.thread);
    const struct mpi_rank *own = ranks_of_process(ranks, waiter->thread->process);
    const struct mpi_rank *rank = own ? ranks_peer(ranks, own, awaited.rank) : NULL;
    return rank ? search->mains[rank->index] : NULL;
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

/* A call with a deadline is in no deadlock, so `where` names nobody for it. It still waits. */
static struct waiter *find_timed_cause(struct search *search, struct waiter *waiter,
                                       enum wait_kind kind)
{
    const struct step step = {search, waiter, .call = call_innermost(&waiter->thread_calls)};

    if (!step.call || (kind != WAIT_JOIN && kind != WAIT_MUTEX && kind != WAIT_RWLOCK))
        return NULL;
    if (kind == WAIT_JOIN)
        return waiter_in_field(&step, THREAD_FIELD_THREAD);
    const struct meeting *lock =
        table_get(&search->meetings, object_key(waiter->thread->process, step.call));
    return lock && lock->holder != waiter ? lock->holder : NULL;
}

static void add_wait(struct search *search, struct open_wait wait)
{
    enum wait_kind kind = wait.kind;
    struct waiter *waiter = &search->waiters[wait.thread];
    struct waiter *cause = wait.cause == NO_THREAD ? find_timed_cause(search, waiter, kind)
                                                   : &search->waiters[wait.cause];
    int64_t end = search_end_time(search, waiter);
    struct sync_call *call = waiter->open;

    if (!call && !(call = sync_call_open(search, waiter, waiter->entered.definition,
                                         waiter->entered.stack, waiter->entered.start)))
        return;
    if (!waiter->is.has_finalized)
        waiter->is.end = MAX(waiter->is.end, end);
    if (cause && cause->is.has_calls && !cause->is.has_finalized &&
        cause->thread->process == waiter->thread->process)
        cause->is.end = MAX(cause->is.end, end);
    /* This wait covers any for a partner that did come. */
    call->late.thread = call->late_receiver.thread = NO_THREAD;
    totals_add_deadlocked(search,
                          &(struct wait_key){kind, waiter, cause, call->definition, call->stack},
                          MAX(call->start, kind > WAIT_FINALIZE ? waiter->blamed_until : INT64_MIN),
                          end, wait.deadlock_time);
}

static bool is_in_open_call(const struct search *search, const struct waiter *waiter)
{
    return (waiter->is.open_tracer || waiter->is.mpi_depth) &&
           is_stopped_early(search, waiter->thread->process);
}

/* A deadlock is complete once the last of its cycle has blocked. */
static void take_cycle(struct search *search, const struct where *where)
{
    struct waits *result = search->result;

    VEC_FOR_EACH (step, &where->cycle) {
        search_check(search, vec_push(&result->deadlock, step.thread));
        if (!search->last_to_block || step.call.start > search->deadlock_time) {
            search->last_to_block = table_get(&search->by_thread, (uintptr_t)step.thread);
            search->deadlock_time = step.call.start;
        }
    }
    if (search->deadlock_time >= search->until)
        result->deadlock.count = 0;
}

/* Workers that are programs all take part. Threads leave it to worker 0, which starts its own. */
static bool find_places(struct search *search, struct where *where)
{
    struct trace_set *set = search->rounds.set;

    if (!set->workers && !search->result)
        return true;
    struct report report = set->report;
    set->report.function = NULL; /* the first pass has told of any damage */
    bool is_fine = !where_find(where, set, &(struct filter){0}, NULL);
    set->report = report;
    return search_check(search, is_fine);
}

static void judge(struct search *search, const struct where *where)
{
    take_cycle(search, where);
    for (size_t i = 0; i < where->threads.count; i++) {
        struct waiter *waiter =
            table_get(&search->by_thread, (uintptr_t)where->threads.items[i].thread);

        waiter->is_blocked = is_in_open_call(search, waiter) &&
                             kind_of(waiter, &where->threads.items[i]) != WAIT_KINDS;
    }
    for (size_t i = 0; i < where->threads.count; i++) {
        struct waiter *waiter =
            table_get(&search->by_thread, (uintptr_t)where->threads.items[i].thread);

        if (!waiter->is_blocked)
            continue;
        waiter->is_deadlocked = search->last_to_block && where->threads.items[i].is_deadlocked;
        waiter->blocked_by = find_cause(search, waiter, &where->threads.items[i]);
        PUT_RECORD(&search->rounds.workers->to[waiter->owner],
                   (struct open_wait){waiter->index,
                                      waiter->blocked_by ? waiter->blocked_by->index : NO_THREAD,
                                      kind_of(waiter, &where->threads.items[i]),
                                      waiter->is_deadlocked ? search->deadlock_time : INT64_MAX});
    }
    VEC_FOR_EACH (note, &where->notes.list)
        notes_add(&search->result->notes, "%s", note);
}

bool open_waits_add(struct search *search, size_t *count)
{
    struct rounds *rounds = &search->rounds;
    bool may_have_some = false, has_some = false;
    struct where where = {0};

    VEC_FOR_EACH (process, &rounds->set->processes)
        may_have_some |= is_stopped_early(search, process);
    if (!may_have_some)
        return true;
    if (!gather_threads(search))
        return false;
    for (size_t i = 0; search->result && i < search->waiter_count; i++)
        has_some = (*count += is_in_open_call(search, &search->waiters[i]));
    if (search->result)
        rounds_put_for_all(rounds, &has_some, sizeof has_some);
    if (!rounds_deliver(rounds) || !packet_take(rounds->workers->from, &has_some, sizeof has_some))
        return false;
    if (has_some && find_places(search, &where) && search->result)
        judge(search, &where);
    where_free(&where);
    if (!rounds_deliver(rounds))
        return false;
    for (struct open_wait wait; packet_take(rounds->workers->from, &wait, sizeof wait);)
        add_wait(search, wait);
    return true;
}
