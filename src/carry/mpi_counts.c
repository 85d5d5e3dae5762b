/* The table of counts, and its `mpi_count` events.
 *
 * A program may never use a tag twice. So a link, which is a communicator, a peer and a direction,
 * keeps only one count and a digest once it has too many. */
#include "config.h"

#include "carry/mpi_state.h"

#define COUNTS_FIRST 64
#define COUNTS_EXACT 8192 /* past this many, links get digests */
#define TAGS_EXACT 16     /* but none that has fewer than this */

#define DIGEST_TAG NO_FIELD

static void index_all(struct carry_mpi *mpi)
{
    memset(mpi->index, 0, 2 * mpi->count_room * sizeof *mpi->index);
    for (uint32_t i = 0; i < mpi->count_total; i++)
        *mpi_index_of(mpi, &mpi->counts[i].series) = i + 1;
}

static bool resize(struct carry_mpi *mpi, size_t room)
{
    struct pool *pool = &mpi->store->pool;
    size_t each = sizeof *mpi->counts + 2 * sizeof *mpi->index;
    struct series_count *counts =
        room <= mpi->count_room || (room < 1 << 24 && room * each < mpi->store->limit)
            ? pool_take(pool, room * each)
            : NULL;

    if (!counts)
        return false;
    if (mpi->counts)
        memcpy(counts, mpi->counts, mpi->count_total * sizeof *counts);
    pool_give(pool, mpi->counts, mpi->count_room * each);
    mpi->counts = counts;
    mpi->index = (uint32_t *)(counts + room);
    mpi->count_room = room;
    index_all(mpi);
    return true;
}

struct series_count *mpi_add_count(struct carry_mpi *mpi, const struct series *series)
{
    if (mpi->count_total == mpi->count_room && !mpi_check(mpi, resize(mpi, 2 * mpi->count_room)))
        return NULL;
    struct series_count *count = &mpi->counts[mpi->count_total++];
    count->series = *series;
    count->count = count->digest = count->open_at = count->run_at = 0;
    count->stored = NULL;
    *mpi_index_of(mpi, series) = (uint32_t)mpi->count_total;
    return count;
}

void mpi_count_directly(struct carry_mpi *mpi, struct series series, uint64_t calls)
{
    struct series_count *count = mpi_count_of(mpi, &series);

    if (count)
        count->count = count_sum(count->count, calls);
}

void mpi_take_count(const struct call_step *step)
{
    struct carry_mpi *mpi = step->mpi;
    uint64_t operation = (uint64_t)FIELD_OR(OPERATION, -1), digest = (uint64_t)FIELD_OR(DIGEST, 0);
    uint64_t calls = count_sum((uint64_t)FIELD_OR(COUNT, 0), 0);
    enum mpi_field other = mpi_count_field((unsigned)operation);
    struct series series =
        series_of((unsigned)operation, FIELD_OR(COMM, MPI_COUNT_NONE),
                  digest ? DIGEST_TAG : step_field(step, other, MPI_COUNT_NONE), FIELD_OR(PEER, 0));
    struct series_count *count;

    if (operation == MPI_OP_SKIPPED || operation == MPI_OP_PCONTROL) {
        *(operation == MPI_OP_SKIPPED ? &mpi->has_lost_count : &mpi->was_paused) |= calls != 0;
    } else if (FIELD_OR(REQUEST, -1) >= 0) {
        mpi_count_starts(step, FIELD_OR(REQUEST, -1), calls);
    } else if (!digest && operation < NO_SERIES) {
        mpi_list(step, series, calls);
    } else if (operation < NO_SERIES && (count = mpi_count_of(mpi, &series))) {
        count->count = count_sum(count->count, calls);
        count->digest += digest;
        mpi->has_digests = true;
    }
}

/* One with a wildcard stays as it is. */
static bool is_channel(const struct series *series)
{
    return (series->operation == MPI_OP_SEND || series->operation == MPI_OP_RECEIVE) &&
           series->peer != MPI_COUNT_ANY && series->other != MPI_COUNT_ANY &&
           series->other != DIGEST_TAG;
}

static struct series link_of(const struct series *series)
{
    return series_of(series->operation, series->comm, DIGEST_TAG, series->peer);
}

/* Adds a count for each link, with the number of its tags in `run_at`, which it has no use for. */
static void count_tags(struct carry_mpi *mpi)
{
    for (size_t i = 0, total = mpi->count_total; i < total; i++) {
        const struct series link = link_of(&mpi->counts[i].series);
        struct series_count *count =
            is_channel(&mpi->counts[i].series) ? mpi_count_of(mpi, &link) : NULL;

        if (count)
            count->run_at++;
    }
}

static void sum_up(struct carry_mpi *mpi, struct series_count *count)
{
    const struct series series = link_of(&count->series);
    struct series_count *link = mpi_find_count(mpi, &series);

    if (!link || (!link->count && link->run_at < TAGS_EXACT))
        return;
    link->count = count_sum(link->count, count->count);
    link->digest += count->count * mpi_tag_digest(count->series.other);
    count->count = 0;
    mpi->has_digests = true;
}

/* Exports number all of a communicator's collective calls together, so a window leaves its count.
 */
static void drop_freed(struct carry_mpi *mpi, size_t place)
{
    struct series series = mpi->counts[place].series;
    enum object_fate fate = mpi_objects_fate(mpi, &series);

    series.other = MPI_COUNT_NONE;
    if (fate == SERIES_OF_FREED_OBJECT && series.operation == MPI_OP_WIN_FENCE)
        mpi_count_directly(mpi, series, mpi->counts[place].count);
    if (fate != SERIES_STAYS)
        mpi->counts[place].count = 0;
}

void mpi_tidy(struct carry_mpi *mpi)
{
    size_t most = MIN(COUNTS_EXACT, mpi->store->limit / (8 * sizeof *mpi->counts)), kept = 0;
    bool is_full = mpi->count_total >= most, has_freed = mpi_objects_judge(mpi);

    if (is_full)
        count_tags(mpi);
    for (size_t i = 0; (is_full || has_freed || mpi->has_digests) && i < mpi->count_total; i++) {
        if (has_freed)
            drop_freed(mpi, i);
        if (is_channel(&mpi->counts[i].series))
            sum_up(mpi, &mpi->counts[i]);
    }
    for (struct series_count *count = mpi->counts; count < mpi->counts + mpi->count_total;
         count++) {
        count->run_at = 0;
        if (count->count)
            mpi->counts[kept++] = *count;
        else if (count->stored)
            mpi_unstore(mpi, &count->stored);
    }
    mpi->count_total = kept;
    mpi->tidy_at = 2 * (kept + COUNTS_FIRST);
    if (mpi->count_room < 8 * mpi->tidy_at || !resize(mpi, mpi->count_room / 4))
        index_all(mpi);
    if (has_freed)
        mpi_objects_drop(mpi);
}

void mpi_store_count(struct carry_mpi *mpi, struct stored_event **stored,
                     const struct carry_event *at, const struct series_count *count,
                     int64_t request)
{
    const struct series *series = &count->series;
    enum mpi_field other = mpi_count_field(series->operation);
    int64_t id = series->other == DIGEST_TAG ? MPI_COUNT_NONE : series->other;
    /* In the order of the definition's fields. */
    const int64_t words[] = {
        series->comm,
        other == MPI_FIELD_WINDOW ? id : MPI_COUNT_NONE,
        other == MPI_FIELD_FILE ? id : MPI_COUNT_NONE,
        series->peer,
        other == MPI_FIELD_TAG ? id : MPI_COUNT_NONE,
        request,
        (int64_t)count->count,
        series->operation,
        (int64_t)(series->other == DIGEST_TAG && !count->digest ? 1 : count->digest)};

    if (*stored)
        memcpy((uint64_t *)(*stored)->event.words, words, sizeof words);
    else
        mpi_check(
            mpi, (*stored = store_add(
                      mpi->store, &(struct carry_event){at->time, at->number, at->thread,
                                                        MPI_COUNT_ID, RECORD_NAMED, COUNT_OF(words),
                                                        .words = (const uint64_t *)words})));
}

static void store_state(struct carry_mpi *mpi)
{
    unsigned operation = mpi->has_lost_count ? MPI_OP_SKIPPED : MPI_OP_PCONTROL;

    mpi_store_count(mpi, &mpi->state, &mpi->first_event,
                    &(struct series_count){series_of_process(operation),
                                           .count = mpi->has_lost_count || mpi->was_paused},
                    MPI_COUNT_NONE);
}

/* Readers must know a communicator's members before its collective calls. */
static struct carry_event place_of(const struct carry_mpi *mpi, const struct series *series)
{
    const struct carry_event *members =
        series->operation >= MPI_OP_BARRIER ? mpi_members_event(mpi, series) : NULL;

    return members
               ? (struct carry_event){members->time, members->number + 1, .thread = members->thread}
               : mpi->first_event;
}

void mpi_store_counts(struct carry_mpi *mpi)
{
    for (struct series_count *count = mpi->counts; count < mpi->counts + mpi->count_total;
         count++) {
        const struct carry_event place = place_of(mpi, &count->series);

        if (mpi->has_lost_count || (count->stored && count->stored->event.time != place.time))
            mpi_unstore(mpi, &count->stored);
        if (!mpi->has_lost_count)
            mpi_store_count(mpi, &count->stored, &place, count, MPI_COUNT_NONE);
    }
    store_state(mpi);
}

bool mpi_counts_open(struct carry_mpi *mpi)
{
    store_state(mpi);
    if (mpi->state && resize(mpi, COUNTS_FIRST))
        return true;
    mpi_unstore(mpi, &mpi->state);
    return false;
}
