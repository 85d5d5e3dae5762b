/* Finds out what the events that a checkpoint must serve can name.
 *
 * An id goes from a tracer's hands to a buffer, and from there to the carried events, so it is
 * looked for in that order. Under the trace's lock, no segment leaves its buffer unwritten. */
#include "config.h"

#include "record/define.h"
#include "record/lane.h"
#include "record/ring_parts.h"

static const struct id_holder *_Atomic holders[HOLDER_COUNT];

void ring_add_holder(enum holder number, const struct id_holder *holder)
{
    holders[number] = holder;
}

void ring_need(struct ring *ring, enum ring_need kind, uint32_t id)
{
    if (!ring_needs(ring, kind, id) &&
        !map_put(&ring->needs, &ring->pool, ring_key(kind, id), ring))
        ring->has_run_out = true;
}

static void need_word(struct ring *ring, enum ring_need kind, const void *words, size_t count,
                      size_t index)
{
    if (index < count)
        ring_need(ring, kind, (uint32_t)load_host64((const uint8_t *)words + 8 * index));
}

static void need_event(struct ring *ring, uint32_t code, unsigned type, const void *words,
                       size_t count)
{
    if (type >= RECORD_ALLOC && type <= RECORD_FREE_ALL)
        need_word(ring, NEED_FRAME, words, count, HEAP_STACK + (type == RECORD_REALLOC));
    if (type != RECORD_NAMED && type != RECORD_NAMED_TEXT)
        return;
    /* A function's is not among these, and has no fields. */
    const struct definition *definition = define_get(code);
    size_t field_count = definition ? definition->key.field_count : 0;

    if (!definition)
        ring_need(ring, NEED_DEFINITION, code);
    for (size_t i = 0; i < field_count; i++)
        if ((int)definition->key.fields[i].type == FIELD_TEXT_ID)
            need_word(ring, NEED_DEFINITION, words, count, i);
    need_word(ring, NEED_FRAME, words, count, field_count);
}

void ring_need_for_site(struct ring *ring, uint32_t first)
{
    ring_need(ring, first & SITE_IS_PIECE ? NEED_SITE : NEED_MODULE, first & ~SITE_IS_PIECE);
}

static void need_record(struct ring *ring, const uint8_t *record, size_t size)
{
    unsigned type = record[RECORD_TYPE] & ~RECORD_UNCONFIRMED;
    const uint8_t *words = record + RECORD_HEAD;
    size_t count = (size - MIN(size, RECORD_HEAD)) / 8;

    if (type == RECORD_SITE && count) {
        ring_need_for_site(ring, (uint32_t)load_host64(words));
    } else if (type == RECORD_FRAME && count == 2) {
        ring_need(ring, NEED_FRAME, (uint32_t)record_time(record));
        ring_need(ring, NEED_FRAME, (uint32_t)(record_time(record) - load_host64(words)));
        need_word(ring, NEED_SITE, words, count, 1);
    } else if (type == RECORD_NAMED_TEXT && count) {
        need_event(ring, load_host32(record + RECORD_CODE), type, words + 1, MIN(*words, count));
    } else {
        need_event(ring, load_host32(record + RECORD_CODE), type, words, count);
    }
}

void ring_need_records(struct ring *ring, const uint8_t *records, size_t size)
{
    for (size_t at = 0, step; size - at >= RECORD_REGULAR_HEAD; at += step) {
        step = record_total_size(records + at);
        if (step < RECORD_REGULAR_HEAD || step > size - at)
            break;
        need_record(ring, records + at, step);
    }
}

/* A segment that has been written may be filled again meanwhile. It then gives wrong ids, which
 * only keeps a little more. */
static void need_segment(struct ring *ring, const struct side_region *shared,
                         const struct side_segment *segment)
{
    uint8_t *cursor = __atomic_load_n(&shared->lane.cursor, __ATOMIC_ACQUIRE);
    uint32_t state = __atomic_load_n(&segment->state, __ATOMIC_ACQUIRE);
    uintptr_t used = (uintptr_t)cursor - (uintptr_t)segment_records(segment);

    if (state != SEGMENT_OPEN && state != SEGMENT_FULL)
        return;
    ring_need(ring, NEED_THREAD, segment->thread);
    if (state == SEGMENT_FULL)
        used = segment->used;
    if (used <= segment->capacity && ring->trace->takes_definitions)
        ring_need_records(ring, segment_records(segment), used);
}

static void need_lane(struct ring *ring, const struct lane *lane)
{
    ring_need(ring, NEED_THREAD, __atomic_load_n(&lane->thread, __ATOMIC_RELAXED));
    for (const struct region *region = &lane->region; region;
         region = __atomic_load_n(&region->next, __ATOMIC_ACQUIRE)) {
        const struct side_region *head = region->head;

        for (size_t i = 0; i < head->segment_count; i++)
            need_segment(ring, lane->shared,
                         (const void *)((const char *)head + SIDE_HEAD_SIZE +
                                        i * (size_t)head->segment_size));
    }
}

static void need_held(void *context, enum held_id kind, uint32_t id)
{
    struct ring *ring = context;

    if (kind == HELD_TABLE)
        ring_need(ring, NEED_EPOCH, ring->epoch - id);
    else
        ring_need(ring, kind == HELD_STACK ? NEED_FRAME : NEED_DEFINITION, id);
}

static int need_carried(void *ring, const struct carry_event *event)
{
    ring_need(ring, NEED_THREAD, event->thread->number);
    need_event(ring, event->code, event->type, event->words, event->word_count);
    return 0;
}

void ring_sweep(struct ring *ring, struct carry *carry)
{
    struct lane *const *lanes = (void *)ring->lanes.data;

    ring_need(ring, NEED_EPOCH, ring->epoch);
    for (size_t i = 0; ring->trace->is_preloaded && i < HOLDER_COUNT; i++)
        if (holders[i])
            holders[i]->list(need_held, ring);
    for (size_t at = 0; at < ring->kept_stacks.size; at += sizeof(uint32_t))
        ring_need(ring, NEED_FRAME, load_host32(ring->kept_stacks.data + at));
    for (size_t i = 0; i < ring->lanes.size / sizeof(struct lane *); i++)
        need_lane(ring, lanes[i]);
    ring_need_tails(ring);
    ring->has_run_out |= carry_list(carry, need_carried, ring) != 0;

    ring_sweep_frames(ring);
    const struct id_holder *stacks = ring->trace->is_preloaded ? holders[HOLDER_OF_STACKS] : NULL;
    if (stacks && stacks->wants_kept())
        ring_list_frames(ring, stacks->keep);
    ring_sweep_metadata(ring);
    map_free(&ring->needs, &ring->pool);
    ring->sweep_in = 0;
}

void ring_begin_epoch(struct ring *ring)
{
    for (size_t i = 0; ring->trace->is_preloaded && i < HOLDER_COUNT; i++)
        if (holders[i])
            holders[i]->forget();
    ring->epoch++;
    ring->new_bytes = ring->new_frames = 0;
    ring->sweep_in = 2;
}
