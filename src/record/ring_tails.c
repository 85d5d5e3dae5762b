/* Keeps the last events of threads that have ended, which busy ones would push out of a ring.
 *
 * When there are too many, the threads with the most give up their oldest. Only when all are down
 * to a few events do the threads that ended first go. */
#include "config.h"

#include "record/ring_parts.h"

#define MOST_BYTES ((uint64_t)1 << 20)
#define LEAST_BYTES 512 /* of a stream's records */
#define TAIL_COST 192   /* the heads of its chunk, and its thread's description */

/* The end of a segment. The records of all lie end to end, with times in nanoseconds. */
struct tail {
    struct events_head head;
    size_t size;
    size_t after; /* the bytes in its stream's later tails */
};

static size_t count_tails(const struct ring *ring)
{
    return ring->tails.size / sizeof(struct tail);
}

static size_t budget(const struct ring *ring)
{
    return (size_t)MIN(ring_file_area(&ring->file) / 12, MOST_BYTES);
}

/* The bytes of the first records that must go to leave at most this many. */
static size_t excess(const uint8_t *records, size_t size, size_t most)
{
    size_t at = 0;

    while (size - at > most)
        at += record_total_size(records + at);
    return at;
}

static size_t share_of(const struct tail *tail, size_t most)
{
    return MIN(tail->size, most - MIN(tail->after, most));
}

static size_t cost_of(const struct tail *tail, size_t most)
{
    return share_of(tail, most) ? share_of(tail, most) + TAIL_COST : 0;
}

static size_t total_cost(const struct ring *ring, size_t most)
{
    const struct tail *tails = (void *)ring->tails.data;
    size_t cost = 0;

    for (size_t i = 0; i < count_tails(ring); i++)
        cost += cost_of(&tails[i], most);
    return cost;
}

/* Goes well below the budget, so that this is seldom needed. */
static void trim(struct ring *ring)
{
    struct tail *tails = (void *)ring->tails.data;
    uint8_t *from = ring->tail_records.data, *to = from;
    size_t goal = budget(ring) / 4 * 3, most = goal, kept = 0;

    while (most > LEAST_BYTES && total_cost(ring, most) > goal)
        most = MAX(most / 4 * 3, LEAST_BYTES);
    size_t cost = total_cost(ring, most);
    for (size_t i = 0; i < count_tails(ring); i++) {
        struct tail tail = tails[i];
        size_t dropped = excess(from, tail.size, cost > goal ? 0 : share_of(&tail, most));

        cost -= cost > goal ? cost_of(&tail, most) : 0;
        memmove(to, from + dropped, tail.size - dropped);
        from += tail.size;
        to += tail.size -= dropped;
        if (tail.size)
            tails[kept++] = tail;
    }
    ring->tails.size = kept * sizeof *tails;
    ring->tail_records.size = (size_t)(to - ring->tail_records.data);
}

static void convert_times(uint8_t *records, size_t size, const struct scale *scale)
{
    for (uint8_t *record = records; record < records + size; record += record_total_size(record)) {
        uint8_t head[RECORD_HEAD];

        record_put_head(head, (uint64_t)scale_time(scale, record_time(record)), 0, RECORD_NAMED, 0);
        memcpy(record, head, RECORD_CODE);
    }
}

void ring_add_tail(struct ring *ring, const struct pack_job *job)
{
    size_t dropped = excess(job->records, job->packed, MIN(budget(ring), PACK_MAX_BYTES));
    struct tail tail = {job->head, job->packed - dropped, 0}, *tails = (void *)ring->tails.data;

    /* What is dropped here counts too, so that a stream's events have no gap. */
    for (size_t i = 0; i < count_tails(ring); i++)
        if (tails[i].head.span.stream == tail.head.span.stream)
            tails[i].after += dropped ? MOST_BYTES : tail.size;
    tail.head.lost = tail.head.pause = 0;
    uint8_t *records =
        tail.size ? ring_bytes_add(ring, &ring->tail_records, job->records + dropped, tail.size)
                  : NULL;
    if (records && job->scale)
        convert_times(records, tail.size, job->scale);
    if (records && !ring_bytes_add(ring, &ring->tails, &tail, sizeof tail))
        ring->tail_records.size -= tail.size;
    if (count_tails(ring) &&
        (dropped || ring->tail_records.size + count_tails(ring) * TAIL_COST > budget(ring)))
        trim(ring);
}

void ring_need_tails(struct ring *ring)
{
    const struct tail *tails = (void *)ring->tails.data;

    for (size_t i = 0; i < count_tails(ring); i++)
        ring_need(ring, NEED_THREAD, tails[i].head.span.thread);
    ring_need_records(ring, ring->tail_records.data, ring->tail_records.size);
}

void ring_put_tails(struct ring *ring)
{
    const struct tail *tails = (void *)ring->tails.data;
    const uint8_t *records = ring->tail_records.data;

    for (size_t i = 0; i < count_tails(ring); records += tails[i++].size) {
        const uint8_t *chunk = ring_pack(ring, records, tails[i].size, tails[i].head);

        if (chunk)
            ring_put(ring, chunk, RING_EARLIER);
    }
}
