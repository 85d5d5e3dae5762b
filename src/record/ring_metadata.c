/* The chunks other than events and stacks that a ring's checkpoints repeat. */
#include "config.h"

#include "record/ring_parts.h"

#define CHECKSUM_AT 12
#define EPOCH_AT 16

/* A later chunk with the same topic and id replaces an earlier one. */
enum topic {
    TOPIC_OTHER = NEED_KINDS, /* its id is its type */
    TOPIC_CONSTANT,           /* its id is its checksum */
    TOPIC_THREAD,
    TOPIC_LOAD,
    TOPIC_UNLOAD,
    TOPIC_DEFINITION,
    TOPIC_TEXT,
    TOPIC_FUNCTION /* its begin has the id, and its end the next */
};

struct subject {
    enum topic topic;
    uint32_t id, module;
};

void ring_add_metadata(struct ring *ring, const uint8_t *chunk)
{
    uint8_t *copy = ring_bytes_add(ring, &ring->metadata, chunk, chunk_total_size(chunk));

    if (copy)
        store32(copy + EPOCH_AT, ring->epoch);
}

static bool find_number(const uint8_t *chunk, unsigned tag, uint32_t *number)
{
    const uint8_t *at = chunk + CHUNK_HEAD_SIZE;

    for (struct meta_item item; meta_next(&at, chunk + chunk_total_size(chunk), &item);)
        if (item.tag == tag) {
            *number = (uint32_t)item.number;
            return true;
        }
    return false;
}

static struct subject subject_of(const uint8_t *chunk)
{
    unsigned type = load16(chunk + 4);
    struct subject subject = {TOPIC_OTHER, type, 0};
    uint32_t number = 0;

    if (type == CHUNK_THREAD && find_number(chunk, THREAD_NUMBER, &subject.id)) {
        subject.topic = TOPIC_THREAD;
    } else if (type == CHUNK_MODULES && find_number(chunk, MODULE_ID, &subject.id)) {
        subject.topic = find_number(chunk, MODULE_UNLOADED, &number) ? TOPIC_UNLOAD : TOPIC_LOAD;
        subject.module = subject.id;
    } else if (type == CHUNK_DEFINITIONS && find_number(chunk, DEFINITION_ID, &subject.id)) {
        find_number(chunk, DEFINITION_KIND, &number);
        subject.topic = number == DEFINES_TEXT                                   ? TOPIC_TEXT
                        : find_number(chunk, DEFINITION_MODULE, &subject.module) ? TOPIC_FUNCTION
                                                                                 : TOPIC_DEFINITION;
    } else if (type == CHUNK_MODULES ||
               (type == CHUNK_OUTCOME && find_number(chunk, OUTCOME_UNSEEN_CAUSE, &number))) {
        subject = (struct subject){TOPIC_CONSTANT, load32(chunk + CHECKSUM_AT), 0};
    } else if (type == CHUNK_OUTCOME && find_number(chunk, OUTCOME_REFUSAL, &number)) {
        subject.id |= OUTCOME_REFUSAL << 16; /* the end's chunk must not replace it */
    }
    return subject;
}

/* The table has a chunk's epoch, plus 1 so that it is not null, under its module's unloading. */
static bool is_in_use(const struct ring *ring, uint32_t module)
{
    const void *unloaded = map_get(&ring->needs, ring_key(TOPIC_UNLOAD, module));

    return !unloaded || (uintptr_t)unloaded - 1 == ring->epoch;
}

static bool is_needed(const struct ring *ring, struct subject subject)
{
    switch (subject.topic) {
    case TOPIC_THREAD:
        return ring_needs(ring, NEED_THREAD, subject.id);
    case TOPIC_LOAD:
    case TOPIC_UNLOAD:
        return is_in_use(ring, subject.id) || ring_needs(ring, NEED_MODULE, subject.id);
    case TOPIC_TEXT:
        return ring_needs(ring, NEED_DEFINITION, subject.id);
    case TOPIC_FUNCTION:
        return is_in_use(ring, subject.module) || ring_needs(ring, NEED_DEFINITION, subject.id) ||
               ring_needs(ring, NEED_DEFINITION, subject.id + 1);
    default:
        return true;
    }
}

static void note_latest(struct ring *ring, uint8_t *chunk)
{
    struct subject subject = subject_of(chunk);
    void *value =
        subject.topic == TOPIC_UNLOAD ? (void *)((uintptr_t)load32(chunk + EPOCH_AT) + 1) : chunk;

    ring->has_run_out |=
        !map_put(&ring->needs, &ring->pool, ring_key(subject.topic, subject.id), value);
}

static bool stays(const struct ring *ring, const uint8_t *chunk, struct subject subject)
{
    const void *latest = map_get(&ring->needs, ring_key(subject.topic, subject.id));

    return (!latest || latest == chunk || subject.topic == TOPIC_UNLOAD) &&
           (load32(chunk + EPOCH_AT) == ring->epoch || is_needed(ring, subject));
}

void ring_sweep_metadata(struct ring *ring)
{
    uint8_t *chunks = ring->metadata.data;
    size_t end = ring->metadata.size, kept = 0;

    for (size_t at = 0; at < end; at += chunk_total_size(chunks + at))
        note_latest(ring, chunks + at);
    for (size_t at = 0; at < end; at += chunk_total_size(chunks + at)) {
        struct subject subject = subject_of(chunks + at);

        if (subject.topic == TOPIC_FUNCTION && stays(ring, chunks + at, subject))
            ring_need(ring, NEED_MODULE, subject.module);
    }
    for (size_t at = 0, size; at < end; at += size) {
        size = chunk_total_size(chunks + at);
        if (!stays(ring, chunks + at, subject_of(chunks + at)))
            continue;
        memmove(chunks + kept, chunks + at, size);
        kept += size;
    }
    ring->metadata.size = kept;
}

/* Definitions come last, so that it is the latest of them that are left out if any must be. */
void ring_put_metadata(struct ring *ring)
{
    const uint8_t *chunks = ring->metadata.data;

    for (int are_definitions = 0; are_definitions < 2; are_definitions++)
        for (size_t at = 0; at < ring->metadata.size; at += chunk_total_size(chunks + at))
            if ((load16(chunks + at + 4) == CHUNK_DEFINITIONS) == are_definitions)
                ring_put(ring, chunks + at, RING_REPEATED);
}
