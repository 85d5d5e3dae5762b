/* Moves a lane from segment to segment.
 *
 * Stores to the shared heads are ordered so that a kill after any of them leaves a state that
 * recovery reads correctly, and so does another thread that finalizes meanwhile. */
#include "config.h"

#include "record/lane.h"

#include "format/meta.h"
#include "format/record.h"
#include "record/clock.h"
#include "record/slices.h"
#include "record/stage.h"
#include "record/warn.h"

/* After this much, a lane has saved more by a stage and slices than their pages cost. */
#define BUSY_BYTES ((size_t)2 << 20)
/* Smaller segments mean that the user wants little memory used. */
#define LEAST_BUSY_CAPACITY ((size_t)64 << 10)

#define publish(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)

void lane_release_segment(struct lane *lane, struct side_segment *segment)
{
    publish(segment->state, SEGMENT_FREE);
    segment->next = lane->free;
    lane->free = segment;
}

void lane_describe_thread(struct lane *lane)
{
    uint8_t chunk[CHUNK_HEAD_SIZE + 8 * META_OVERHEAD + THREAD_NAME_SIZE + sizeof lane->placement];
    uint8_t *payload = chunk + CHUNK_HEAD_SIZE, *to;
    char kernel_name[16];

    if (lane_holds_stacks(lane))
        return;
    if (!self.name[0])
        sys_thread_name(kernel_name);
    to = meta_put_number(payload, THREAD_NUMBER, lane->thread);
    to = meta_put_number(to, THREAD_TID, lane->tid);
    to = meta_put_number(to, THREAD_HANDLE, lane->handle);
    to = meta_put_text(to, THREAD_NAME, self.name[0] ? self.name : kernel_name);
    to = placement_put(&lane->placement, to);
    if (!lane->level)
        to = meta_put_number(to, THREAD_NODE, lane->node);
    uint64_t hash = hash_bytes(1, payload, (size_t)(to - payload));
    if (hash == lane->description_hash)
        return;
    lane->description_hash = hash;
    chunk_wrap(chunk, CHUNK_THREAD, (size_t)(to - payload));
    if (lane->trace->summary)
        summary_describe_thread(lane->trace->summary, payload, (size_t)(to - payload));
    else
        trace_append(lane->trace, chunk);
}

void lane_adopt(struct lane *lane, uint32_t stream)
{
    lane->thread = self.number;
    lane->handle = (uint64_t)(uintptr_t)pthread_self();
    lane->key = KEY_NEVER;
    lane->description_hash = 0;
    memset(&lane->placement, 0, sizeof lane->placement);
    lane->is_streaming = false;
    lane->summary = (struct summary_lane){.is_on = lane->trace->summary && !lane->level};
    lane->shared->pending = NULL;
    publish(lane->shared->sequence, 0);
    publish(lane->shared->stream, stream);
    if (lane->trace->fold && !lane_holds_stacks(lane))
        fold_add_lane(lane);
    lane_describe_thread(lane);
}

static size_t open_bytes(const struct lane *lane)
{
    uintptr_t cursor = (uintptr_t)__atomic_load_n(&lane->shared->lane.cursor, __ATOMIC_RELAXED);

    return lane->open ? cursor - (uintptr_t)segment_records(lane->open) : 0;
}

static void set_limit(struct lane *lane, size_t size)
{
    /* Past PACK_MAX_BYTES, a segment holds just the one event that needed it. */
    size_t room = MIN(lane->open->capacity, MAX(size, PACK_MAX_BYTES));

    if (!lane->flushes)
        room = MIN(room, lane->budget - lane->held);
    /* If longjmp abandons that event, lane_mend takes its room away before small ones fill it. */
    if (room > PACK_MAX_BYTES)
        lane->opening = lane->open;
    size_t next_slice =
        open_bytes(lane) + size +
        (lane->summary.is_on ? lane->summary.stride : lane->capacity / SLICES_IN_SEGMENT);
    lane->stops_for_slice =
        lane->flushes && (slices_are_due(lane->slices) || lane->summary.is_on) && next_slice < room;
    if (lane->stops_for_slice)
        room = next_slice;
    atomic_signal_fence(memory_order_seq_cst);
    publish(lane->shared->lane.limit, segment_records(lane->open) + room);
}

static void close_open_segment(struct lane *lane)
{
    struct side_segment *segment = lane->open;

    publish(lane->shared->lane.limit, NULL);
    if (segment && segment->state == SEGMENT_OPEN) {
        segment->used = (uint32_t)open_bytes(lane);
        publish(segment->state, SEGMENT_FULL);
        lane->held += segment->used;
    }
}

/* Each step may be done twice, so that lane_mend can start over. */
static void open_segment(struct lane *lane, struct side_segment *segment)
{
    struct side_region *shared = lane->shared;
    struct side_segment *old = lane->open;

    lane->opening = segment;
    atomic_signal_fence(memory_order_seq_cst);
    if (old != segment) {
        close_open_segment(lane);
        if (lane->free == segment)
            lane->free = segment->next;
        atomic_signal_fence(memory_order_seq_cst);
        segment->next = NULL;
        segment->in_ticks = lane->in_ticks;
        segment->stream = shared->stream;
        segment->sequence = (old ? old->sequence : shared->sequence) + 1;
        segment->thread = lane->thread;
        segment->tid = lane->tid;
        segment->handle = lane->handle;
        segment->opened = clock_ticks();
        segment->lost = segment->pause = segment->used = 0;
        publish(shared->lane.cursor, segment_records(segment));
        publish(segment->state, SEGMENT_OPEN);
        publish(shared->sequence, segment->sequence);
        if (old)
            publish(old->next, segment);
        else
            lane->oldest = segment;
        atomic_signal_fence(memory_order_seq_cst);
        lane->open = segment;
    }
    atomic_signal_fence(memory_order_seq_cst);
    lane->opening = NULL;
}

void lane_mend(struct lane *lane)
{
    if (!lane->opening)
        return;
    publish(lane->shared->lane.limit, NULL);
    open_segment(lane, lane->opening);
}

static bool wants_ticks(const struct lane *lane)
{
    return !lane_holds_stacks(lane) && clock_wants_counter(lane->needs_order);
}

static bool is_over_budget(const struct lane *lane, size_t size)
{
    return !lane->flushes && lane->held + open_bytes(lane) + size > lane->budget;
}

static bool fits_open_segment(const struct lane *lane, size_t size)
{
    return open_bytes(lane) + size <= MIN(lane->open->capacity, PACK_MAX_BYTES);
}

bool lane_advance(struct lane *lane, size_t size)
{
    struct side_segment *segment = lane->free;

    if (lane->stops_for_slice && __atomic_load_n(&lane->shared->lane.limit, __ATOMIC_RELAXED) &&
        fits_open_segment(lane, size)) {
        /* The limit first: the lane may be finalized or forked during the slice. */
        set_limit(lane, size);
        if (lane->summary.is_on)
            summary_stop_lane(&lane->summary);
        else
            slices_pack_one(lane->slices);
        return true;
    }
    if (!segment || !lane->open || (lane->is_streaming && lane->flushes) ||
        segment->capacity != lane_capacity_for(lane, size) || is_over_budget(lane, size) ||
        lane->in_ticks != wants_ticks(lane))
        return false;
    open_segment(lane, segment);
    set_limit(lane, size);
    return true;
}

static void flush_oldest(struct lane *lane)
{
    struct side_segment *segment = lane->oldest;

    lane_flush_segment(lane, segment);
    if (lane_is_folded(lane))
        fold_release_segment(lane, segment);
    lane->oldest = segment->next;
    lane->flushed += segment->used;
    lane->held -= MIN(lane->held, segment->used);
    lane_release_segment(lane, segment);
}

/* Brings a free segment of this capacity to the front of the free list. */
static bool find_free(struct lane *lane, size_t capacity)
{
    for (struct side_segment **link = &lane->free, *segment; (segment = *link);
         link = &segment->next)
        if (segment->capacity == capacity) {
            *link = segment->next;
            lane_release_segment(lane, segment);
            return true;
        }
    return false;
}

/* The same for any that has room, when the one that is wanted cannot be had. */
static bool find_smaller(struct lane *lane, size_t size)
{
    for (const struct side_segment *segment = lane->free; segment; segment = segment->next)
        if (segment->capacity >= size)
            return find_free(lane, segment->capacity);
    return false;
}

/* Gives a busy lane a stage, and at its next flush the memory for slices: each takes page faults.
 */
static void equip_if_busy(struct lane *lane)
{
    if (lane->flushed < BUSY_BYTES || lane->level || !lane->flushes ||
        lane->capacity < LEAST_BUSY_CAPACITY || lane->trace->summary)
        return;
    /* Without a side file, a stage would add to what a crash loses. A ring cannot tell which stacks
     * and paths the chunks in one need. */
    if (!lane->stage && lane->region.backing == BACKING_FILE &&
        !(lane->trace->ring && lane->trace->is_preloaded) &&
        (find_free(lane, lane->capacity) || lane_add_spare_segment(lane))) {
        struct side_segment *segment = lane->free;

        lane->free = segment->next;
        stage_start(lane, segment);
        return;
    }
    /* Tracers' calls, and compression, take longer than a slice should in any case. */
    if (!lane->slices && !lane->trace->preload.tracers && !trace_compresses(lane->trace))
        lane->slices = slices_new(lane->capacity);
    lane->flushed = 0;
}

/* Never flushes the open segment: its last record may be in its caller's hands. Flushing two for
 * each one taken works off a large buffer gradually, with no long pause. */
static bool next_segment(struct lane *lane, size_t size)
{
    unsigned flushed = 0;
    int64_t start = clock_now();

    lane_grow_if_busy(lane);
    equip_if_busy(lane);
    size_t capacity = lane_capacity_for(lane, size);
    if (lane->flushes && (lane->is_streaming || !find_free(lane, capacity)))
        for (; lane->oldest != lane->open && (flushed < 2 || !find_free(lane, capacity)); flushed++)
            flush_oldest(lane);
    lane->is_streaming |= flushed > 0;
    if (placement_look(&lane->placement))
        lane_describe_thread(lane);
    if (!find_free(lane, capacity) && !lane_add_segment(lane, capacity) &&
        !find_smaller(lane, size))
        return false;
    open_segment(lane, lane->free);
    if (lane_is_folded(lane) && lane->oldest == lane->open)
        fold_first_segment(lane);
    if (flushed && lane->oldest->next == lane->open)
        lane_begin_slices(lane, lane->oldest);
    int64_t pause = clock_now() - start;
    lane->open->pause = flushed ? (uint32_t)MIN(MAX(pause, 1), (int64_t)UINT32_MAX) : 0;
    return true;
}

bool lane_make_room(struct lane *lane, size_t size)
{
    struct side_region *shared = lane->shared;

    /* The key first: a change of settings after this also changes the key again. */
    lane->key = lane->gate->running_key;
    lane->flushes = lane->trace->flushes || lane_holds_stacks(lane);
    lane->in_ticks = wants_ticks(lane);
    /* The inline probe knows only the counter, and takes no stack. */
    publish(shared->lane.key,
            lane->in_ticks && !lane->trace->preload.event_stack ? lane->key : KEY_NEVER);

    if (is_over_budget(lane, size) || (lane->is_full && !lane->flushes)) {
        /* Smaller events stop too, so that the trace has no holes. */
        lane->is_full |= size <= lane->budget;
        __atomic_store_n(&lane->trace->gate->fields.is_buffer_full, 1, __ATOMIC_RELAXED);
        publish(shared->lane.limit, NULL);
        warn_once(&lane->trace->has_warned,
                  "a thread's buffer of %zu byte%s is full and flushing is off; its further events "
                  "are counted as lost (see LITL_BUFFER_SIZE and LITL_BUFFER_FLUSH)",
                  lane->budget, lane->budget == 1 ? "" : "s");
        return false;
    }
    lane->is_full = false;

    const struct side_segment *open = lane->open;
    uint64_t lost = shared->lost - lane->lost_noted;
    if (!open || open->in_ticks != lane->in_ticks || (lost && lane->flushes) ||
        !fits_open_segment(lane, size)) {
        if (!next_segment(lane, size)) {
            warn_once(&lane->trace->has_warned,
                      "no memory for an event of %zu bytes; such events are counted as lost", size);
            return false;
        }
        lane->open->lost = lost;
        lane->lost_noted += lost;
        if (lost)
            trace_note_lane_losses(lane->trace, lost);
    }
    set_limit(lane, size);
    return true;
}

void lane_drain(struct lane *lane)
{
    lane_mend(lane);
    lane->shared->pending = NULL;
    close_open_segment(lane);
    lane->is_ending = true;
    while (lane->oldest)
        flush_oldest(lane);
    lane->is_ending = false;
    stage_write(lane);
    lane->open = NULL;
    lane->is_full = false;
    if (lane->shared->lost != lane->lost_noted)
        trace_note_lane_losses(lane->trace, lane->shared->lost - lane->lost_noted);
    lane->lost_noted = lane->shared->lost;
}

void lane_orphan(struct lane *lane)
{
    bool is_in_vain = lane->trace && lane->trace->ends_with_process;

    lane->trace = NULL;
    if (lane_is_folded(lane))
        lane->fold.thread = NULL; /* in a forked child, where the fold is gone */
    for (struct region *region = &lane->region; region && !is_in_vain; region = region->next)
        region_blank(region);
}
