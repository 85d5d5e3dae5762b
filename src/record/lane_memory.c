/* Decides how much memory a lane has, and gets it.
 *
 * Most threads record little. So unless the user has chosen a size, a lane starts with two small
 * segments, and gets full ones once flushing the small ones has cost about as much as that does. */
#include "config.h"

#include "record/address_space.h"
#include "record/lane.h"
#include "record/ring.h"
#include "record/slices.h"
#include "record/warn.h"
#include "record/workspace.h"

#define SEGMENT_BYTES ((size_t)128 << 10) /* two, and their packing, fit a core's cache */
#define SMALLEST_SEGMENT_BYTES ((size_t)4 << 10)
#define NESTED_LANE_BYTES ((size_t)64 << 10)
#define FIRST_REGION_BYTES ((size_t)12 << 10)
#define FIRST_STACK_REGION_BYTES ((size_t)8 << 10)
#define GROW_AFTER_BYTES ((size_t)128 << 10)
#define END_WASTE 256 /* more than a common record leaves unused at the end of a segment */
#define READ_SLACK 64 /* the packer reads whole words */

/* Under the registry's lock. Lanes come in batches: a mapping each would double their cost. */
static struct lane *spare;
static struct batch {
    size_t count, used;
    _Alignas(64) struct lane lanes[];
} * batch;

static size_t buffer_bytes(const struct trace *trace, unsigned level)
{
    size_t asked = trace->settings.buffer_size;

    if (level >= LEVELS)
        return trace->settings.ring_size ? MIN(asked, NESTED_LANE_BYTES) : NESTED_LANE_BYTES;
    return level && trace->flushes ? MIN(asked, NESTED_LANE_BYTES) : asked;
}

static size_t segment_count_for(size_t bytes)
{
    return MAX(bytes / SEGMENT_BYTES + (bytes % SEGMENT_BYTES != 0), 2);
}

static size_t region_size(size_t capacity, size_t count)
{
    return round_up(SIDE_HEAD_SIZE + count * (SIDE_HEAD_SIZE + capacity + READ_SLACK),
                    sys_page_size());
}

/* A fork may come between any two of these stores. */
static struct lane *allocate(void)
{
    struct lane *lane = spare;

    if (lane) {
        spare = lane->next;
        atomic_signal_fence(memory_order_seq_cst);
        return memset(lane, 0, sizeof *lane);
    }
    if (!batch || batch->used == batch->count) {
        size_t count = batch ? MIN(2 * batch->count, 64) : 2;
        struct batch *fresh = sys_alloc(sizeof *fresh + count * sizeof *lane);

        if (!fresh)
            return NULL;
        fresh->count = count;
        atomic_signal_fence(memory_order_seq_cst);
        batch = fresh;
    }
    return &batch->lanes[batch->used++];
}

struct lane *lane_new(struct trace *trace, unsigned level, unsigned node)
{
    struct lane *lane = allocate();
    size_t bytes = buffer_bytes(trace, level);

    if (!lane)
        return NULL;
    lane->trace = trace;
    lane->gate = trace->gate;
    lane->key = KEY_NEVER;
    lane->needs_order = trace->is_preloaded;
    lane->level = level;
    lane->node = node;
    lane->budget = trace->settings.buffer_size;
    lane->full_capacity =
        round_up(MAX(bytes / segment_count_for(bytes), SMALLEST_SEGMENT_BYTES) + END_WASTE, 64);
    return lane;
}

void lane_free(struct lane *lane)
{
    for (struct region *region = lane->region.next, *next; region; region = next) {
        next = region->next;
        region_unmap(region);
        if ((uintptr_t)region - (uintptr_t)lane->grown >= sizeof lane->grown)
            sys_free(region);
    }
    region_unmap(&lane->region);
    slices_free(lane->slices);
    lane->next = spare;
    atomic_signal_fence(memory_order_seq_cst);
    spare = lane;
}

static bool add_region(struct lane *lane, struct region *region, size_t capacity, size_t count,
                       enum backing best, enum backing worst)
{
    size_t stride = SIDE_HEAD_SIZE + capacity + READ_SLACK;

    region->size = region_size(capacity, count);
    count = (region->size - SIDE_HEAD_SIZE) / stride;
    if (!trace_map_region(lane->trace, region, best, worst))
        return false;
    /* The pages of malloc go back to the program, and must get no policy. A policy also splits a
     * mapping, of which a process may have only so many. */
    if (region->backing == BACKING_MALLOC || capacity < lane->full_capacity)
        sys_touch(region->head, region->size);
    else
        placement_fill(region->head, region->size, lane->node);
    region->head->segment_size = stride;
    __atomic_store_n(&region->head->segment_count, (uint32_t)count, __ATOMIC_RELEASE);
    while (count--) {
        struct side_segment *segment =
            (void *)((char *)region->head + SIDE_HEAD_SIZE + count * stride);

        segment->capacity = (uint32_t)capacity;
        segment->address = (uintptr_t)segment_records(segment);
        lane_release_segment(lane, segment);
    }
    return true;
}

static bool prepare_workspace(const struct lane *lane, size_t capacity, bool is_needed)
{
    bool compresses = trace_compresses(lane->trace);

    return workspace_prepare(capacity, compresses, is_needed) ||
           (compresses && is_needed && workspace_prepare(capacity, false, true));
}

static bool map_whole(struct lane *lane, bool is_needed)
{
    enum backing best = lane->trace->settings.backing;
    size_t count = segment_count_for(buffer_bytes(lane->trace, lane->level));

    lane->capacity = lane->full_capacity;
    return (is_needed || address_space_allows(region_size(lane->capacity, count))) &&
           prepare_workspace(lane, lane->capacity, is_needed) &&
           add_region(lane, &lane->region, lane->capacity, count, best, BACKING_MALLOC);
}

static bool map_small(struct lane *lane)
{
    uint64_t ring_size = lane->trace->settings.ring_size;
    size_t size = lane_holds_stacks(lane) ? FIRST_STACK_REGION_BYTES : FIRST_REGION_BYTES;

    /* A small ring should still have room for a dozen threads. */
    if (ring_size)
        size = (size_t)MIN(size, ring_size / (lane_holds_stacks(lane) ? 256 : 128));
    size = round_up(size, sys_page_size());
    lane->capacity =
        MIN((size - SIDE_HEAD_SIZE) / 2 - SIDE_HEAD_SIZE - READ_SLACK, lane->full_capacity);
    return prepare_workspace(lane, lane->capacity, true) &&
           add_region(lane, &lane->region, lane->capacity, 2, lane->trace->settings.backing,
                      BACKING_MALLOC);
}

bool lane_map(struct lane *lane)
{
    struct trace *trace = lane->trace;
    /* Growing would call malloc, perhaps from a handler that has interrupted it. */
    bool cannot_grow = trace->settings.backing == BACKING_MALLOC;
    bool is_asked_for = !lane->level && (trace->settings.has_buffer_size || !trace->flushes);

    if (!((cannot_grow || is_asked_for) && map_whole(lane, cannot_grow))) {
        if (!map_small(lane))
            return false;
        if (is_asked_for && lane->budget > DEFAULT_BUFFER_SIZE)
            warn_once(&trace->has_warned,
                      "too little memory is left for a thread's buffer of %zu bytes; using a "
                      "smaller one (see ulimit -v and LITL_BUFFER_SIZE)",
                      lane->budget);
    }
    lane->shared = lane->region.head;
    lane->shared->lane.key = KEY_NEVER;
    trace_check_clock(trace, &lane->scale, &lane->scale_version);
    if (trace->ring)
        ring_add_lane(lane);
    return true;
}

size_t lane_capacity_for(const struct lane *lane, size_t size)
{
    /* Small buffers may be those of a small ring, whose side file has little room. */
    size_t capacity = lane->budget < NESTED_LANE_BYTES * 2 ? SMALLEST_SEGMENT_BYTES : SEGMENT_BYTES;

    if (size <= lane->full_capacity)
        return size <= lane->capacity ? lane->capacity : lane->full_capacity;
    /* Large events get a power of two, so that a few such segments serve them all. */
    while (capacity < size)
        capacity *= 2;
    return capacity;
}

static bool add_segments(struct lane *lane, size_t capacity, size_t count, bool is_needed)
{
    bool is_own = lane->grown_count < COUNT_OF(lane->grown);
    enum backing backing = lane->region.backing;

    if (!prepare_workspace(lane, capacity, is_needed && lane->flushes))
        return false;
    struct region *region = is_own ? &lane->grown[lane->grown_count] : sys_alloc(sizeof *region);
    if (!region ||
        !add_region(lane, region, capacity, count, backing, is_needed ? BACKING_MALLOC : backing)) {
        if (!is_own)
            sys_free(region);
        return false;
    }
    lane->grown_count += is_own;
    region->next = lane->region.next;
    __atomic_store_n(&lane->region.next, region, __ATOMIC_RELEASE);
    return true;
}

bool lane_add_segment(struct lane *lane, size_t capacity)
{
    return (lane->flushes || address_space_allows(region_size(capacity, 1))) &&
           add_segments(lane, capacity, 1, true);
}

static bool add_if_room(struct lane *lane, size_t count)
{
    return lane->region.backing != BACKING_MALLOC &&
           address_space_allows(region_size(lane->full_capacity, count)) &&
           add_segments(lane, lane->full_capacity, count, false);
}

bool lane_add_spare_segment(struct lane *lane)
{
    return add_if_room(lane, 1);
}

void lane_grow_if_busy(struct lane *lane)
{
    size_t capacity = lane->full_capacity;

    if (lane->capacity == capacity || (lane->flushes && lane->flushed < GROW_AFTER_BYTES))
        return;
    lane->flushed = 0;
    /* If there is no room in the lane's own backing, small segments that survive a kill do. */
    if (add_if_room(lane, 2))
        lane->capacity = capacity;
}
