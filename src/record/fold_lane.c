/* Follows a thread's lanes from segment to segment, in place and in the order of time. */
#include "config.h"

#include "record/fold_thread.h"

/* A claim in one word: where its records start, their size, and the low bits of the first's time.
 */
#define CLAIM_SIZE_BITS 12

static uint64_t claim_of(const struct side_segment *segment, const uint8_t *first,
                         const uint8_t *end)
{
    return ((uint64_t)(first - segment_records(segment)) << CLAIM_SIZE_BITS |
            (uint64_t)(end - first))
               << 32 |
           (uint32_t)record_time(first);
}

/* Sequentially consistent, here and in pin: either the owner sees the pin, or the reader sees the
 * claim. */
bool fold_allows_claim(struct lane *lane, const uint8_t *first, const uint8_t *record)
{
    struct fold_lane *own = &lane->fold;
    const uint8_t *start = segment_records(lane->open);
    const uint8_t *end = record + RECORD_HEAD + record_payload_size(record);

    if (first && (first < start || end - first >= 1 << CLAIM_SIZE_BITS))
        return false;
    __atomic_store_n(&own->claim, first ? claim_of(lane->open, first, end) : 0, __ATOMIC_SEQ_CST);
    uint32_t pins = __atomic_load_n(&own->pin_count, __ATOMIC_SEQ_CST);
    uintptr_t pinned = (uintptr_t)__atomic_load_n(&own->pinned, __ATOMIC_RELAXED);
    uintptr_t from = (uintptr_t)(first ? first : record);

    if (pins == own->pins_seen && !(from < pinned && pinned <= (uintptr_t)end))
        return true;
    own->pins_seen = pins;
    __atomic_store_n(&own->claim, 0, __ATOMIC_RELEASE);
    return false;
}

static const uint8_t *cursor_of(const struct lane *lane)
{
    /* Acquire: the records before it. */
    return __atomic_load_n(&lane->shared->lane.cursor, __ATOMIC_ACQUIRE);
}

static bool is_open(const struct side_segment *segment)
{
    return __atomic_load_n(&segment->state, __ATOMIC_ACQUIRE) == SEGMENT_OPEN;
}

/* No later claim reaches below `end`. But one may be under way, for as long as its thread is
 * stopped, unless its records are gone or others have followed. */
static const uint8_t *pin(struct lane *lane, const struct side_segment *segment, const uint8_t *end)
{
    struct fold_lane *own = &lane->fold;

    __atomic_store_n(&own->pinned, end, __ATOMIC_RELAXED);
    __atomic_fetch_add(&own->pin_count, 1, __ATOMIC_SEQ_CST);
    uint64_t claim = __atomic_load_n(&own->claim, __ATOMIC_SEQ_CST);
    uintptr_t first = (uintptr_t)segment_records(segment) + (claim >> 32 >> CLAIM_SIZE_BITS);
    uintptr_t size = (claim >> 32) % (1 << CLAIM_SIZE_BITS);

    if (claim && first < (uintptr_t)end && first + size == (uintptr_t)cursor_of(lane) &&
        (uint32_t)record_time((const uint8_t *)first) == (uint32_t)claim)
        return (const uint8_t *)first;
    __atomic_fetch_add(&own->pin_count, 1, __ATOMIC_SEQ_CST); /* the time before the cursor */
    const uint8_t *cursor = cursor_of(lane);
    return MIN(end, cursor);
}

const uint8_t *fold_settled_end(struct lane *lane, const struct side_segment *segment)
{
    const uint8_t *start = segment_records(segment), *end = cursor_of(lane);

    /* The state is read after the cursor, which may have moved on to another segment. */
    if (is_open(segment) && end != start + (segment == lane->fold.segment ? lane->fold.offset : 0))
        end = pin(lane, segment, end);
    return is_open(segment) ? end : start + segment->used;
}

static void move_to(struct fold_lane *own, const struct side_segment *segment)
{
    own->sequence = segment ? segment->sequence : own->sequence + 1;
    own->segment = segment;
    own->offset = own->index = 0;
}

static struct record_run run_to(struct lane *lane, const uint8_t *end, const struct scale *scale)
{
    struct fold_lane *own = &lane->fold;
    struct record_run run = {segment_records(own->segment) + own->offset, end, scale};

    run.end = MAX(run.at, end);
    if (own->segment->in_ticks && !scale && run.at < run.end) {
        trace_check_clock(own->thread->fold->trace, &own->thread->scale,
                          &own->thread->scale_version);
        run.scale = &own->thread->scale;
    }
    return run;
}

/* Empty if there is none for now. */
static struct record_run next_run(struct lane *lane)
{
    struct fold_lane *own = &lane->fold;

    while (own->segment) {
        /* First: once there is a next one, this one's end is final. */
        const struct side_segment *next = __atomic_load_n(&own->segment->next, __ATOMIC_ACQUIRE);
        struct record_run run = run_to(lane, fold_settled_end(lane, own->segment), NULL);

        if (run_record_size(run.at, run.end))
            return run;
        if (!next)
            break;
        move_to(own, next);
    }
    return (struct record_run){0};
}

/* Takes at least the first record. */
static void scan_until(struct lane *lane, struct record_run *run, int64_t last)
{
    struct fold_lane *own = &lane->fold;
    struct record_run part = *run;

    if (last != INT64_MAX) {
        size_t size = run_record_size(part.end = run->at, run->end);

        do
            part.end += size;
        while ((size = run_record_size(part.end, run->end)) && run_time(run, part.end) <= last);
    }
    own->index += scan_run(own->thread, &part);
    own->offset += (uint32_t)(part.at - run->at);
    run->at = part.at;
}

/* Ends at the time `last`; or, with a lane that `leads`, with that one's run. */
static void scan_lanes(struct fold_thread *thread, int64_t last, const struct lane *leads,
                       struct record_run led)
{
    struct record_run runs[LEVELS] = {0};

    for (unsigned level = 0; level < LEVELS; level++)
        if (thread->lanes[level])
            runs[level] = thread->lanes[level] == leads ? led : next_run(thread->lanes[level]);
    for (;;) {
        int64_t first = last, second = last;
        unsigned chosen = LEVELS;

        for (unsigned level = LEVELS; level--;) {
            const struct record_run *run = &runs[level];
            bool has_record = run_record_size(run->at, run->end);
            int64_t time = has_record ? run_time(run, run->at) : INT64_MAX;

            if (has_record && time <= first) {
                second = first;
                first = time;
                chosen = level;
            } else {
                second = MIN(second, time);
            }
        }
        if (chosen == LEVELS)
            return;
        struct lane *lane = thread->lanes[chosen];
        const struct side_segment *segment = lane->fold.segment;

        scan_until(lane, &runs[chosen], second);
        if (run_record_size(runs[chosen].at, runs[chosen].end))
            continue;
        if (lane == leads)
            return;
        /* Its owner may be as quick as this is, so an open segment gets only one look. */
        if (!is_open(segment))
            runs[chosen] = next_run(lane);
    }
}

void fold_thread_catch_up(struct fold_thread *thread, int64_t last)
{
    scan_lanes(thread, last, NULL, (struct record_run){0});
}

static bool matters(void *thread, uint32_t code, unsigned type)
{
    return carry_scope(thread, code, type);
}

static void fold_locked(struct lane *lane, const struct side_segment *segment, size_t used,
                        const struct pack_job *job, const struct packer *packer)
{
    struct fold_lane *own = &lane->fold;
    struct fold_thread *thread = own->thread;

    if ((int32_t)(segment->sequence - own->sequence) > 0)
        move_to(own, segment);
    if (own->segment != segment || own->offset >= used)
        return;
    if (job && !thread->fold->is_observed && job->head.span.count &&
        !pack_has_shape(packer, matters, thread->carried)) {
        own->index = job->head.span.count;
        if (thread->lane_count > 1)
            scan_lanes(thread, job->head.span.latest, lane, (struct record_run){0});
        thread->latest = MAX(thread->latest, job->head.span.latest);
    } else {
        scan_lanes(thread, INT64_MAX, lane,
                   run_to(lane, segment_records(segment) + used, job ? job->scale : NULL));
    }
    own->offset = (uint32_t)used;
    thread->has_flushed = true;
}

void fold_segment(struct lane *lane, const struct side_segment *segment, size_t used,
                  const struct pack_job *job, const struct packer *packer)
{
    lock_take(&lane->fold.thread->lock);
    fold_locked(lane, segment, used, job, packer);
    lock_release(&lane->fold.thread->lock);
}

void fold_first_segment(struct lane *lane)
{
    lock_take(&lane->fold.thread->lock);
    move_to(&lane->fold, lane->open);
    lock_release(&lane->fold.thread->lock);
}

void fold_release_segment(struct lane *lane, const struct side_segment *segment)
{
    struct fold_lane *own = &lane->fold;
    struct fold_thread *thread = own->thread;

    lock_take(&thread->lock);
    fold_locked(lane, segment, segment->used, NULL, NULL);
    if (own->segment == segment)
        move_to(own, segment->next);
    if ((uintptr_t)own->pinned - (uintptr_t)segment_records(segment) <= segment->capacity)
        __atomic_store_n(&own->pinned, NULL, __ATOMIC_RELAXED);
    size_t queued = thread->queue.count;
    lock_release(&thread->lock);
    fold_merge_if_due(thread, queued);
}
