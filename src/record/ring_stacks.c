/* The sites and frames that a ring's checkpoints repeat. */
#include "config.h"

#include "record/ring_parts.h"

#define WORDS 2
#define STACK_RECORD_SIZE (RECORD_HEAD + (size_t)8 * WORDS)

struct stored_frame {
    uint64_t second; /* the words of its record */
    uint32_t first, id, epoch;
    bool is_site, is_needed;
};

void ring_add_frames(struct ring *ring, const uint8_t *records, size_t size)
{
    size_t count = size / STACK_RECORD_SIZE;
    struct stored_frame *frames = ring_bytes_add(ring, &ring->frames, NULL, count * sizeof *frames);

    for (size_t i = 0; frames && i < count; i++, records += STACK_RECORD_SIZE)
        frames[i] = (struct stored_frame){.second = load_host64(records + RECORD_HEAD + 8),
                                          .first = (uint32_t)load_host64(records + RECORD_HEAD),
                                          .id = (uint32_t)record_time(records),
                                          .epoch = ring->epoch,
                                          .is_site = records[RECORD_TYPE] == RECORD_SITE};
    ring->new_frames += count;
}

/* A site is defined again in each epoch that uses it. The first definition serves all the old
 * ones, since it alone comes before every frame that has it. */
static bool stays(struct ring *ring, const struct stored_frame *frame)
{
    uint64_t key = ring_key(NEED_SITE, frame->id);

    if (!frame->is_site || !frame->is_needed)
        return frame->is_needed;
    if (map_get(&ring->needs, key) == &ring->frames)
        return ring_needs(ring, NEED_EPOCH, frame->epoch);
    ring->has_run_out |= !map_put(&ring->needs, &ring->pool, key, &ring->frames);
    return true;
}

/* A frame comes after its caller and its site, so one pass from the end finds all. */
static void mark(struct ring *ring, struct stored_frame *frames, size_t count)
{
    uint32_t epoch = ring->epoch, caller = STACK_NONE;
    bool is_recent = true;

    for (size_t i = count; i--;) {
        struct stored_frame *frame = &frames[i];

        if (frame->epoch != epoch)
            is_recent = ring_needs(ring, NEED_EPOCH, epoch = frame->epoch);
        if (frame->is_site) {
            if ((frame->is_needed = is_recent || ring_needs(ring, NEED_SITE, frame->id)))
                ring_need_for_site(ring, frame->first);
            continue;
        }
        frame->is_needed =
            is_recent || frame->id == caller || ring_needs(ring, NEED_FRAME, frame->id);
        /* Most callers come just before their callees, and need no place in the table. */
        if (caller && frame->id != caller)
            ring_need(ring, NEED_FRAME, caller);
        caller = frame->is_needed ? frame->id - frame->first : STACK_NONE;
        if (frame->is_needed)
            ring_need(ring, NEED_SITE, (uint32_t)frame->second);
    }
}

static void pack(struct ring *ring, const struct stored_frame *frames, size_t count)
{
    struct ring_bytes *scratch = &ring->checkpoint;

    scratch->size = 0;
    uint8_t *records = ring_bytes_add(ring, scratch, NULL, count * STACK_RECORD_SIZE);
    if (!records)
        return;
    for (size_t i = 0; i < count; i++) {
        const uint64_t words[WORDS] = {frames[i].first, frames[i].second};

        memcpy(record_put_head(records + i * STACK_RECORD_SIZE, frames[i].id, 0,
                               frames[i].is_site ? RECORD_SITE : RECORD_FRAME, sizeof words),
               words, sizeof words);
    }
    const uint8_t *chunk = ring_pack(ring, records, scratch->size, (struct events_head){0});
    if (chunk)
        ring_bytes_add(ring, &ring->stack_chunks, chunk, chunk_total_size(chunk));
}

void ring_sweep_frames(struct ring *ring)
{
    const size_t most = PACK_MAX_BYTES / STACK_RECORD_SIZE;
    struct stored_frame *frames = (void *)ring->frames.data;
    size_t count = ring->frames.size / sizeof *frames, kept = 0;

    mark(ring, frames, count);
    for (size_t i = 0; i < count; i++)
        if (stays(ring, &frames[i]))
            frames[kept++] = frames[i];
    ring->frames.size = kept * sizeof *frames;
    ring->stack_chunks.size = 0;
    for (size_t i = 0; i < kept; i += most)
        pack(ring, frames + i, MIN(kept - i, most));
}

/* Those that are still in buffers are among the needs. */
void ring_list_frames(const struct ring *ring, void (*take)(uint32_t id))
{
    const struct stored_frame *frames = (void *)ring->frames.data;

    for (size_t i = 0; i < ring->frames.size / sizeof *frames; i++)
        if (!frames[i].is_site)
            take(frames[i].id);
    for (size_t i = 0; i < ring->needs.capacity; i++)
        if (ring->needs.slots[i].value && ring->needs.slots[i].key >> 32 == NEED_FRAME)
            take((uint32_t)ring->needs.slots[i].key);
}
