/* What the files of MPI's part of a carry share.
 *
 * MPI pairs the nth send on a channel with the nth receive, and a group's nth collective call with
 * the others' nth. So calls that have ended are kept as counts. But a count must not overtake a
 * request that is still open. Each call therefore joins a list when it returns, and a sweep moves
 * those to the counts that no open one precedes. Most requests end before their first sweep, and so
 * are never stored. */
#ifndef CARRY_MPI_STATE_H
#define CARRY_MPI_STATE_H

#include "carry/mpi.h"
#include "format/tracers.h"

#define NO_FIELD INT64_MIN
#define UNKNOWN_COUNT UINT64_MAX

/* So many objects stay after they are freed, since other ranks may not have got that far. */
#define FREED_KEPT 32

/* Calls that are numbered together. The operation is that of format/mpi_counts.h. */
struct series {
    int64_t comm, other; /* the second is a tag, a window or a file */
    int32_t peer;
    uint32_t operation;
};

#define NO_SERIES MPI_OP_LIMIT /* as an operation */

/* What a definition's events mean. */
struct call_layout {
    uint32_t code;
    uint8_t kind, operation, word_count;
    uint8_t partitioned;             /* the operation of such a request's starts, or 0 */
    uint8_t places[MPI_FIELD_LIMIT]; /* of each field's word, plus 1 */
};

/* A call that has ended, or a single event. */
struct call_step {
    struct carry_mpi *mpi;
    const struct carry_event *event, *begin; /* the second may be null */
    const struct call_layout *layout, *begin_layout;
    const uint64_t *begin_words;
};

/* A call in the list. */
struct listed_call {
    struct listed_call *next;
    struct series series;
    uint64_t count; /* once it has ended: the places that it took, or UNKNOWN_COUNT */
    bool is_open, may_be_cancelled;
    bool is_unstored;            /* its events are only in the members below */
    struct stored_event *stored; /* its events; or, once it has ended, its `mpi_count` */
    struct listed_call *with;    /* of the same request, and ends with it */

    struct carry_thread *thread;
    int64_t time, begin_time;
    uint64_t number, begin_number;
    uint32_t code, begin_code;
    uint8_t word_count;
    uint64_t words[7]; /* of the begin */
};

struct series_count {
    struct series series;
    uint64_t count, digest;
    struct stored_event *stored;

    /* For a sweep, which numbers the open calls as it meets them. */
    uint64_t open_at, run_at; /* its latest; and the one that `run` follows */
    struct listed_call *run;  /* stands for the calls that have ended behind that */
};

struct request_calls {
    struct listed_call *made, *started, *probed;
    struct stored_event *starts; /* these two count those of a partitioned one */
    uint64_t start_count;
};

struct carry_mpi {
    struct store *store;
    struct call_layout layouts[128]; /* a cache */
    bool was_paused, has_lost_count;

    /* Counts get the place of the first event. One is always stored, which keeps that thread: it
     * tells of a pause or of lost counts, even when there is no room left. */
    struct stored_event *state;
    struct carry_event first_event;

    /* mpi_requests.c */
    struct request_calls *requests;
    size_t request_room;
    struct map receiving; /* the probes of open calls of MPI_Mrecv */

    /* mpi_sweep.c */
    struct listed_call *first, **last, *spare;
    size_t until_sweep;
    uint64_t opens_met;

    /* mpi_counts.c */
    struct series_count *counts;
    uint32_t *index; /* twice as many: a place in `counts`, plus 1 */
    size_t count_total, count_room, tidy_at;
    bool has_digests;

    /* mpi_objects.c */
    struct map objects, locks;
    struct mpi_object *object_list;
    uint64_t frees, frees_at_tidy;
    struct stored_event *init, *finalize, *pause;
};

ALWAYS_INLINE int64_t step_field(const struct call_step *step, enum mpi_field field,
                                 int64_t otherwise)
{
    unsigned place = step->layout->places[field];

    if (place)
        return (int64_t)step->event->words[place - 1];
    place = step->begin_layout->places[field];
    return place ? (int64_t)step->begin_words[place - 1] : otherwise;
}

#define FIELD_OR(field, otherwise) step_field(step, MPI_FIELD_##field, otherwise)
#define HAS_FIELD(field) \
    (step->layout->places[MPI_FIELD_##field] || step->begin_layout->places[MPI_FIELD_##field])

static inline struct series series_of(unsigned operation, int64_t comm, int64_t other, int64_t peer)
{
    return (struct series){comm, other, (int32_t)peer, operation};
}

static inline struct series series_of_process(unsigned operation)
{
    return series_of(operation, MPI_COUNT_NONE, MPI_COUNT_NONE, MPI_COUNT_NONE);
}

static inline uint64_t count_sum(uint64_t a, uint64_t b)
{
    return a + b < a || a + b > INT64_MAX ? UNKNOWN_COUNT : a + b;
}

/* Passes on whether an allocation has succeeded; if not, the counts are lost. */
static inline bool mpi_check(struct carry_mpi *mpi, bool has_memory)
{
    mpi->has_lost_count |= !has_memory;
    return has_memory;
}

/* mpi.c. The first stores a step's events in front of a chain. */
void mpi_store_step(const struct call_step *step, struct stored_event **chain);
void mpi_unstore(struct carry_mpi *mpi, struct stored_event **chain);

/* mpi_requests.c. The first takes the end of a send, receive or matched probe, or a start. The
 * second takes that of any call that has a place in `series`, a request, or both; it gives the call
 * if that `stays` open although it has no request. */
void mpi_take_message(const struct call_step *step, unsigned operation);
struct listed_call *mpi_take_call(const struct call_step *step, struct series series, bool stays);
void mpi_take_persistent(const struct call_step *step);
void mpi_begin_receiving(const struct call_step *step);
void mpi_end_request(const struct call_step *step, unsigned how);
void mpi_count_starts(const struct call_step *step, int64_t request, uint64_t count);

/* mpi_sweep.c */
bool mpi_add_spare(struct carry_mpi *mpi);
void mpi_sweep(struct carry_mpi *mpi);

/* Adds one that has ended. Null when out of memory. */
ALWAYS_INLINE struct listed_call *mpi_list(const struct call_step *step, struct series series,
                                           uint64_t count)
{
    struct carry_mpi *mpi = step->mpi;

    if (unlikely(!mpi->spare) && !mpi_add_spare(mpi))
        return NULL;
    struct listed_call *call = mpi->spare;
    mpi->spare = call->next;
    call->next = call->with = NULL;
    call->series = series;
    call->count = count;
    call->is_open = call->may_be_cancelled = call->is_unstored = false;
    call->stored = NULL;
    call->thread = step->event->thread;
    call->time = step->event->time;
    call->number = step->event->number;
    *mpi->last = call;
    mpi->last = &call->next;
    mpi->until_sweep -= mpi->until_sweep != 0;
    return call;
}

/* Ends an open one, which the caller may no longer use. */
ALWAYS_INLINE void mpi_settle(struct carry_mpi *mpi, struct listed_call *call, uint64_t count)
{
    call->is_open = false;
    call->count = count;
    if (unlikely(call->stored))
        mpi_unstore(mpi, &call->stored);
}

/* mpi_counts.c. The first two give null if it has none, or when out of memory; the result lasts
 * until the next is added. */
struct series_count *mpi_add_count(struct carry_mpi *mpi, const struct series *series);

ALWAYS_INLINE uint32_t *mpi_index_of(const struct carry_mpi *mpi, const struct series *series)
{
    uint64_t hash = ((uint64_t)series->comm + (uint64_t)series->other * 0x2545f4914f6cdd1du +
                     ((uint64_t)(uint32_t)series->peer << 8 | series->operation)) *
                    0x9e3779b97f4a7c15u;

    for (size_t at = (size_t)(hash >> 40);; at++) {
        uint32_t *place = &mpi->index[at & (2 * mpi->count_room - 1)];

        if (!*place || !memcmp(&mpi->counts[*place - 1].series, series, sizeof *series))
            return place;
    }
}

ALWAYS_INLINE struct series_count *mpi_find_count(const struct carry_mpi *mpi,
                                                  const struct series *series)
{
    uint32_t place = *mpi_index_of(mpi, series);

    return likely(place) ? &mpi->counts[place - 1] : NULL;
}

ALWAYS_INLINE struct series_count *mpi_count_of(struct carry_mpi *mpi, const struct series *series)
{
    struct series_count *count = mpi_find_count(mpi, series);

    return likely(count) ? count : mpi_add_count(mpi, series);
}

bool mpi_counts_open(struct carry_mpi *mpi);

/* For a series whose calls are never open behind others. */
void mpi_count_directly(struct carry_mpi *mpi, struct series series, uint64_t count);
void mpi_take_count(const struct call_step *step);

/* Just after a sweep: forgets what is freed, and sums up links with too many tags. */
void mpi_tidy(struct carry_mpi *mpi);

/* Stores an `mpi_count` with the thread, time and number of `at`, or changes the one that is. */
void mpi_store_count(struct carry_mpi *mpi, struct stored_event **stored,
                     const struct carry_event *at, const struct series_count *count,
                     int64_t request);
void mpi_store_counts(struct carry_mpi *mpi);

/* mpi_objects.c: takes the end of a collective call or one on a window, or an `mpi_comm`. */
void mpi_take_object_call(const struct call_step *step, unsigned operation);
void mpi_count_collectives(const struct call_step *step, unsigned operation, uint64_t count);

/* The last `mpi_comm` of a series' communicator, or null. */
const struct carry_event *mpi_members_event(const struct carry_mpi *mpi,
                                            const struct series *series);

/* For mpi_tidy, in this order: finds whether any freed objects can go, tells which, and drops them.
 */
bool mpi_objects_judge(struct carry_mpi *mpi);
enum object_fate { SERIES_STAYS, SERIES_GOES, SERIES_OF_FREED_OBJECT };
enum object_fate mpi_objects_fate(const struct carry_mpi *mpi, const struct series *series);
void mpi_objects_drop(struct carry_mpi *mpi);

#endif
