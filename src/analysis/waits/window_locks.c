/* The waits in MPI_Win_lock: for the last rank to begin to release a lock that excludes it, while
 * the call was running. Each window and target has a home, which hears of both. */
#include "config.h"

#include "analysis/waits/windows.h"
#include "format/mpi_events.h"

/* A release, a lock's question, or the answer to one. */
struct lock_record {
    uint32_t type, worker;
    bool is_exclusive;
    uint64_t key, call; /* the second is 0 in a release */
    int64_t time;
    struct call_mark mark;
};

struct lock_target {
    VEC(struct lock_record) records; /* of times that some rank has not reached yet */
    struct call_mark released[2];    /* last, by any rank and by an exclusive one */
};

void window_locks_take(struct search *search, const litl_event_t *event,
                       const struct traced_call *call)
{
    const struct mpi_rank *rank = search->current->rank;
    struct workers *workers = search->rounds.workers;
    struct table *held = &search->windows->held;
    bool is_lock = call->definition->operation == MPI_OP_WIN_LOCK;

    if (!call_has(call, MPI_FIELD_PEER) || call->values[MPI_FIELD_PEER].i < 0 ||
        is_lock != (event->kind == LITL_KIND_END) || call_has(call, MPI_FIELD_ERROR) ||
        call_has(call, MPI_FIELD_LATE))
        return;
    struct lock_record record = {
        RECORD_OF_LOCK, workers->index,
        .key = key_with(key_with(key_with(0, rank->job), call->values[MPI_FIELD_WINDOW].u),
                        call->values[MPI_FIELD_PEER].u),
        .time = event->time, .mark = mpi_waits_mark(search, call->start)};
    struct sync_call *waiting = is_lock ? mpi_waits_call(search, call) : NULL;

    record.is_exclusive = table_remove(held, record.key + rank->index);
    if (waiting) {
        record.is_exclusive = call_number(call, MPI_FIELD_EXCLUSIVE, 0);
        record.call = (uintptr_t)sync_call_expect(waiting);
        search_check(search,
                     !record.is_exclusive || table_put(held, record.key + rank->index, held));
    }
    PUT_RECORD(&workers->to[record.key % workers->count], record);
}

static void keep(struct search *search, const struct lock_record *record)
{
    if (!search_check(search,
                      search->windows || (search->windows = calloc(1, sizeof *search->windows))))
        return;
    struct windows *windows = search->windows;
    struct lock_target *target = table_get(&windows->targets, record->key);

    if (!target && (target = table_add(&windows->targets, record->key, sizeof *target)))
        target->released[0].start = target->released[1].start = INT64_MIN;
    search_check(search, target && (target->records.count || vec_push(&windows->active, target)) &&
                             vec_push(&target->records, *record));
}

void window_locks_take_record(struct search *search, struct packet *packet)
{
    TAKE_RECORD(packet, struct lock_record, record);
    struct sync_call *call = (struct sync_call *)(uintptr_t)record.call;

    if (record.type == RECORD_OF_LOCK) {
        keep(search, &record);
        return;
    }
    if (record.mark.start > call->start) {
        sync_call_depend(search, call, &record.mark);
        sync_call_wait(call, WAIT_WINDOW_LOCK, arrival_of(&record.mark));
    }
    sync_call_settle(search, call);
}

static int compare_records(const void *a, const void *b)
{
    const struct lock_record *first = a, *second = b;

    if (first->time != second->time)
        return COMPARE(first->time, second->time);
    if (!first->call != !second->call)
        return first->call ? 1 : -1;
    return first->mark.thread != second->mark.thread
               ? COMPARE(first->mark.thread, second->mark.thread)
               : COMPARE(first->mark.number, second->mark.number);
}

static void answer_for(struct search *search, struct lock_target *target)
{
    size_t kept = 0;

    vec_sort(&target->records, compare_records);
    VEC_FOR_EACH (record, &target->records) {
        if (record.time >= search->rounds.now && !search->rounds.is_last) {
            target->records.items[kept++] = record;
        } else if (!record.call) {
            target->released[0] = target->released[record.is_exclusive] = record.mark;
        } else {
            record.type = RECORD_OF_HOLDER;
            record.mark = target->released[!record.is_exclusive];
            PUT_RECORD(&search->rounds.workers->to[record.worker], record);
        }
    }
    target->records.count = kept;
}

void window_locks_answer(struct search *search)
{
    size_t kept = 0;

    if (!search->windows)
        return;
    VEC_FOR_EACH (target, &search->windows->active) {
        answer_for(search, target);
        if (target->records.count)
            search->windows->active.items[kept++] = target;
    }
    search->windows->active.count = kept;
}

static void free_target(void *target)
{
    free(((struct lock_target *)target)->records.items);
    free(target);
}

void window_locks_free(struct windows *windows)
{
    table_free(&windows->held, NULL);
    table_free(&windows->targets, free_target);
    free(windows->active.items);
}
