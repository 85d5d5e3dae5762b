/* Moves the calls that have ended from the list to the counts, and stores what has to stay. */
#include "config.h"

#include "carry/mpi_state.h"

/* The list of this many stays in the nearest cache. */
#define SWEEP_CALLS 64

bool mpi_add_spare(struct carry_mpi *mpi)
{
    struct store *store = mpi->store;

    if (!mpi_check(mpi, store->pool.used < store->limit &&
                            (mpi->spare = pool_take(&store->pool, sizeof *mpi->spare))))
        return false;
    mpi->spare->next = NULL;
    return true;
}

static void store_call(struct carry_mpi *mpi, struct listed_call *call)
{
    const struct carry_event first = {call->begin_time,    call->begin_number, call->thread,
                                      call->begin_code,    RECORD_NAMED,       call->word_count,
                                      .words = call->words};
    const struct carry_event end = {call->time, call->number, call->thread,
                                    call->code, RECORD_NAMED, .words = call->words};

    call->is_unstored = false;
    mpi_store_step(
        &(struct call_step){mpi, call->code ? &end : &first, .begin = call->code ? &first : NULL},
        &call->stored);
}

static inline bool has_wildcard(const struct series *series)
{
    return series->operation == MPI_OP_RECEIVE &&
           (series->peer == MPI_COUNT_ANY || series->other == MPI_COUNT_ANY);
}

/* The latest open receive with wildcards that may take a message of this channel. */
static __attribute__((noinline)) uint64_t wildcard_before(const struct carry_mpi *mpi,
                                                          const struct series *series)
{
    uint64_t latest = 0;

    for (unsigned form = 1; form < 4 && series->operation == MPI_OP_RECEIVE; form++) {
        const struct series wild =
            series_of(MPI_OP_RECEIVE, series->comm, form & 1 ? MPI_COUNT_ANY : series->other,
                      form & 2 ? MPI_COUNT_ANY : series->peer);
        const struct series_count *count = mpi_find_count(mpi, &wild);

        latest = MAX(latest, count ? count->open_at : 0);
    }
    return latest;
}

/* Gives true if the call stays in the list, to stand for those behind that open one. */
static __attribute__((noinline)) bool join_run(struct carry_mpi *mpi, struct series_count *count,
                                               struct listed_call *call, uint64_t open_at)
{
    struct listed_call *run = count->run_at == open_at ? count->run : call;

    if (run != call)
        run->count = count_sum(run->count, call->count);
    mpi_store_count(mpi, &run->stored,
                    &(struct carry_event){run->time, run->number, .thread = run->thread},
                    &(struct series_count){run->series, .count = run->count}, MPI_COUNT_NONE);
    if (run != call || !run->stored)
        return false;
    count->run = run;
    count->run_at = open_at;
    return true;
}

void mpi_sweep(struct carry_mpi *mpi)
{
    const uint64_t start = mpi->opens_met;
    struct listed_call **link = &mpi->first, *spare = mpi->spare;
    bool has_wildcards = false;
    size_t kept = 0;

    for (struct listed_call *call = mpi->first, *next; call; call = next) {
        struct series_count *count =
            likely(call->series.operation != NO_SERIES && (call->count || call->is_open))
                ? mpi_count_of(mpi, &call->series)
                : NULL;
        bool stays = call->is_open;

        next = call->next;
        if (unlikely(stays)) {
            if (call->is_unstored)
                store_call(mpi, call);
            if (count)
                count->open_at = ++mpi->opens_met;
            has_wildcards |= has_wildcard(&call->series);
        } else if (likely(count)) {
            uint64_t open_at = unlikely(has_wildcards)
                                   ? MAX(count->open_at, wildcard_before(mpi, &call->series))
                                   : count->open_at;

            if (unlikely(open_at > start))
                stays = join_run(mpi, count, call, open_at);
            else
                count->count = count_sum(count->count, call->count);
        }
        if (unlikely(stays)) {
            *link = call;
            link = &call->next;
            kept++;
            continue;
        }
        if (unlikely(call->stored))
            mpi_unstore(mpi, &call->stored);
        call->next = spare;
        spare = call;
    }
    *link = NULL;
    mpi->last = link;
    mpi->spare = spare;
    mpi->until_sweep = SWEEP_CALLS + 4 * kept;
    if (unlikely(mpi->count_total >= mpi->tidy_at ||
                 mpi->frees - mpi->frees_at_tidy >
                     FREED_KEPT + (mpi->objects.count + mpi->count_total) / 4))
        mpi_tidy(mpi);
}
