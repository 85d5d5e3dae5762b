/* Follows communicators, windows and files, with their collective calls, epochs and locks. */
#include "config.h"

#include "carry/mpi_state.h"
#include "format/mpi_members.h"

#define EPOCH_MEMBERS_MAX 512 /* the tracer lists no more */

struct mpi_object {
    struct mpi_object *next;
    uint64_t key;
    uint64_t freed_at; /* its number among the frees, or 0 */
    bool goes;
    struct listed_call *creation;   /* of a window or file */
    struct stored_event *events[2]; /* a communicator's members; or a window's post and start */
};

/* `field` is the one that has such an id. */
static uint64_t object_key(enum mpi_field field, int64_t id)
{
    return (uint64_t)id << 2 | field;
}

/* That of a series besides its communicator; null if it has none. */
static struct mpi_object *find_other(const struct carry_mpi *mpi, const struct series *series)
{
    enum mpi_field field = mpi_count_field(series->operation);

    return field == MPI_FIELD_TAG ? NULL : map_get(&mpi->objects, object_key(field, series->other));
}

static struct mpi_object *find_comm(const struct carry_mpi *mpi, const struct series *series)
{
    return map_get(&mpi->objects, object_key(MPI_FIELD_COMM, series->comm));
}

const struct carry_event *mpi_members_event(const struct carry_mpi *mpi,
                                            const struct series *series)
{
    const struct mpi_object *comm = find_comm(mpi, series);

    return comm && comm->events[0] ? &comm->events[0]->event : NULL;
}

/* Null if the call has no such field, or when out of memory. */
static struct mpi_object *object_of(const struct call_step *step, enum mpi_field field)
{
    struct carry_mpi *mpi = step->mpi;
    struct pool *pool = &mpi->store->pool;
    int64_t id = step_field(step, field, -1);
    struct mpi_object *object = id < 0 ? NULL : map_get(&mpi->objects, object_key(field, id));

    if (object || id < 0 ||
        !mpi_check(mpi,
                   pool->used < mpi->store->limit && (object = pool_take(pool, sizeof *object))))
        return object;
    *object = (struct mpi_object){mpi->object_list, .key = object_key(field, id)};
    if (mpi_check(mpi, map_put(&mpi->objects, pool, object->key, object)))
        return mpi->object_list = object;
    pool_give(pool, object, sizeof *object);
    return NULL;
}

static void free_object(const struct call_step *step, enum mpi_field field)
{
    struct mpi_object *object = object_of(step, field);

    if (!object)
        return;
    if (object->creation)
        mpi_settle(step->mpi, object->creation, 1);
    object->creation = NULL;
    object->freed_at = ++step->mpi->frees;
}

ALWAYS_INLINE struct series collective_series(const struct call_step *step, unsigned operation)
{
    int64_t comm = FIELD_OR(COMM, -1);

    if (likely(mpi_is_collective(operation)) || operation == MPI_OP_COMM_CREATE ||
        operation == MPI_OP_WIN_CREATE || operation == MPI_OP_FILE_OPEN)
        operation = MPI_OP_BARRIER;
    else if (operation == MPI_OP_WIN_FREE)
        operation = MPI_OP_WIN_FENCE;
    else if (mpi_is_file_collective(operation) && operation != MPI_OP_FILE_CLOSE)
        operation = MPI_OP_FILE_SYNC;
    else if (operation != MPI_OP_WIN_FENCE && operation != MPI_OP_FILE_CLOSE &&
             operation != MPI_OP_COMM_FREE)
        operation = NO_SERIES;
    enum mpi_field other = mpi_count_field(operation);
    return series_of(comm < 0 ? NO_SERIES : operation, comm,
                     other == MPI_FIELD_TAG ? MPI_COUNT_NONE
                                            : step_field(step, other, MPI_COUNT_NONE),
                     MPI_COUNT_NONE);
}

void mpi_count_collectives(const struct call_step *step, unsigned operation, uint64_t count)
{
    mpi_list(step, collective_series(step, operation), count);
    if (operation == MPI_OP_WIN_FREE)
        free_object(step, MPI_FIELD_WINDOW);
}

/* Its begin is first in the chain, and has the members as its only text. */
static void end_epoch(const struct call_step *step, struct stored_event **epoch, unsigned operation,
                      bool is_doubtful)
{
    const struct carry_event *begin = *epoch ? &(*epoch)->event : NULL;
    struct series series =
        series_of(operation, FIELD_OR(COMM, MPI_COUNT_NONE), FIELD_OR(WINDOW, 0), MPI_COUNT_ANY);
    size_t left = EPOCH_MEMBERS_MAX;

    if (!begin || !begin->tail_size || begin->tail[begin->tail_size - 1] || is_doubtful) {
        mpi_count_directly(step->mpi, series, UNKNOWN_COUNT);
    } else {
        const char *text = (const char *)begin->tail;

        for (struct rank_run run; left && (run = rank_run_take(&text)).count;)
            for (int32_t i = 0; i < run.count && left; i++, left--) {
                series.peer = run.first + i * run.step;
                mpi_count_directly(step->mpi, series, 1);
            }
    }
    mpi_unstore(step->mpi, epoch);
}

static void take_epoch(const struct call_step *step, unsigned operation)
{
    struct mpi_object *window = object_of(step, MPI_FIELD_WINDOW);
    bool is_access = operation == MPI_OP_WIN_START || operation == MPI_OP_WIN_COMPLETE;
    bool opens = operation <= MPI_OP_WIN_START && !HAS_FIELD(ERROR);

    if (!window)
        return;
    struct stored_event **epoch = &window->events[is_access];
    if (opens && !*epoch)
        mpi_store_step(step, epoch);
    else
        end_epoch(step, epoch, is_access ? MPI_OP_WIN_START : MPI_OP_WIN_POST,
                  opens || HAS_FIELD(ERROR));
}

static void take_lock(const struct call_step *step, bool is_lock)
{
    struct carry_mpi *mpi = step->mpi;
    uint64_t key = mpi_tag_digest(FIELD_OR(WINDOW, -1)) + (uint64_t)FIELD_OR(PEER, -1);
    struct stored_event *lock = map_remove(&mpi->locks, key);

    mpi_unstore(mpi, &lock);
    if (is_lock && !HAS_FIELD(ERROR))
        mpi_store_step(step, &lock);
    if (lock && !map_put(&mpi->locks, &mpi->store->pool, key, lock))
        mpi_unstore(mpi, &lock);
}

static __attribute__((noinline)) void take_rare(const struct call_step *step, unsigned operation)
{
    const struct series series = collective_series(step, operation);
    enum mpi_field field = operation >= MPI_OP_FILE_OPEN    ? MPI_FIELD_FILE
                           : operation >= MPI_OP_WIN_CREATE ? MPI_FIELD_WINDOW
                                                            : MPI_FIELD_COMM;
    struct mpi_object *object;

    if (operation == MPI_OP_COMM_MEMBERS) {
        if (!(object = object_of(step, field)))
            return;
        if (!FIELD_OR(FIRST, 0)) /* after a pause, it may be told again */
            mpi_unstore(step->mpi, object->events);
        mpi_store_step(step, object->events);
    } else if (operation == MPI_OP_WIN_LOCK || operation == MPI_OP_WIN_UNLOCK) {
        take_lock(step, operation == MPI_OP_WIN_LOCK);
    } else if (operation >= MPI_OP_WIN_POST && operation <= MPI_OP_WIN_WAIT) {
        take_epoch(step, operation);
    } else if ((operation == MPI_OP_WIN_CREATE || operation == MPI_OP_FILE_OPEN) &&
               (object = object_of(step, field)) && !object->creation) {
        object->creation = mpi_take_call(step, series, true);
    } else {
        mpi_take_call(step, series, false);
    }
    /* The others may have counted it or not. */
    if (HAS_FIELD(ERROR) && series.operation != NO_SERIES && operation != MPI_OP_COMM_FREE)
        mpi_count_directly(step->mpi, series_of_process(MPI_OP_OTHER), 1);
    if (!HAS_FIELD(ERROR) && (operation == MPI_OP_COMM_FREE || operation == MPI_OP_WIN_FREE ||
                              operation == MPI_OP_FILE_CLOSE))
        free_object(step, field);
}

void mpi_take_object_call(const struct call_step *step, unsigned operation)
{
    if (unlikely(!mpi_is_collective(operation) || HAS_FIELD(ERROR) || HAS_FIELD(REQUEST)))
        take_rare(step, operation);
    else
        mpi_list(step, collective_series(step, MPI_OP_BARRIER), 1);
}

static void keep(struct mpi_object *object)
{
    if (object)
        object->goes = false;
}

/* Requests, windows and files may outlive their communicator. */
bool mpi_objects_judge(struct carry_mpi *mpi)
{
    bool has_some = false;

    mpi->frees_at_tidy = mpi->frees;
    if (mpi->frees <= FREED_KEPT)
        return false;
    for (struct mpi_object *each = mpi->object_list; each; each = each->next)
        has_some |= each->goes = each->freed_at && each->freed_at <= mpi->frees - FREED_KEPT;
    for (const struct listed_call *call = mpi->first; has_some && call; call = call->next) {
        keep(find_comm(mpi, &call->series));
        keep(find_other(mpi, &call->series));
    }
    for (size_t i = 0; has_some && i < mpi->count_total; i++) {
        const struct series *series = &mpi->counts[i].series;
        const struct mpi_object *other = find_other(mpi, series);

        if (mpi_count_field(series->operation) != MPI_FIELD_TAG &&
            series->other != MPI_COUNT_NONE && !(other && other->goes))
            keep(find_comm(mpi, series));
    }
    return has_some;
}

enum object_fate mpi_objects_fate(const struct carry_mpi *mpi, const struct series *series)
{
    const struct mpi_object *comm = find_comm(mpi, series), *other = find_other(mpi, series);

    return comm && comm->goes     ? SERIES_GOES
           : other && other->goes ? SERIES_OF_FREED_OBJECT
                                  : SERIES_STAYS;
}

void mpi_objects_drop(struct carry_mpi *mpi)
{
    for (struct mpi_object **link = &mpi->object_list, *object; (object = *link);) {
        if (!object->goes) {
            link = &object->next;
            continue;
        }
        *link = object->next;
        if (object->creation)
            mpi_settle(mpi, object->creation, 1);
        mpi_unstore(mpi, &object->events[0]);
        mpi_unstore(mpi, &object->events[1]);
        map_remove(&mpi->objects, object->key);
        pool_give(&mpi->store->pool, object, sizeof *object);
    }
}
