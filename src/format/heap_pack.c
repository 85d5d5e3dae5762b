/* Writes the body of a chunk of heap events. */
#include "format/heap_packer.h"
#include "format/heap_times.h"

#define SAMPLED_RECORDS 32

enum coding coding_suited_to(const struct pack_job *job)
{
    size_t heap = 0, at = 0;

    if (job->size > PACK_MAX_BYTES)
        return CODING_COLUMNS;
    for (size_t i = 0; i < SAMPLED_RECORDS; i++) {
        if (job->size - at < RECORD_HEAD)
            return CODING_COLUMNS;
        unsigned type = job->records[at + RECORD_TYPE];
        size_t size = load_host32(job->records + at + RECORD_SIZE);
        if (type == RECORD_SITE || type == RECORD_FRAME)
            return CODING_STACKS;
        if (type < RECORD_NAMED || size > job->size - at - RECORD_HEAD)
            return CODING_COLUMNS;
        heap += type >= RECORD_ALLOC;
        at += RECORD_HEAD + size;
    }
    return heap >= SAMPLED_RECORDS / 2 ? CODING_HEAP : CODING_COLUMNS;
}

static size_t count_symbols(const struct heap_packer *packer, size_t how)
{
    size_t count = 0;

    for (size_t symbol = how; (symbol & PATTERN_MASK) == how; symbol++)
        count += packer->zeroed.counts[symbol];
    return count;
}

/* A compressor does better with a loop, whose repeats it finds in columns. */
static bool looks_like_a_loop(const struct heap_packer *packer)
{
    return count_symbols(packer, PATTERN_PREDICTED) >=
           count_symbols(packer, PATTERN_NEW) + count_symbols(packer, PATTERN_NUMBERED) * 2;
}

static bool walk_job(struct heap_packer *packer, const struct pack_job *job)
{
    const uint8_t *record = job->records, *end = record + job->size;

    memset(&packer->zeroed, 0, sizeof packer->zeroed);
    packer->shape_count = packer->pattern_count = packer->side_count = 0;
    packer->free_shape = packer->alloc_shape = NO_SHAPE;
    packer->free_head = packer->alloc_head = UINT64_MAX; /* which goes with neither's size */
    packer->last_released = packer->fresh = 0;
    packer->records = record;
    packer->patterns[0] = (struct pattern){.shape = NO_SHAPE};
    packer->walk = (struct walk){.pattern = packer->patterns};
    if (job->is_for_compression &&
        (!(record = heap_walk(packer, record, record + job->size / 8, end)) ||
         looks_like_a_loop(packer)))
        return false;
    return heap_walk(packer, record, end, end) && packer->walk.count;
}

static uint8_t *put_shapes(struct heap_packer *packer, uint8_t *to)
{
    struct heap_shape *shapes = packer->shapes;
    size_t uncounted = packer->walk.count;

    /* The quick paths count nothing. */
    if (packer->free_shape != NO_SHAPE)
        shapes[packer->free_shape].count = (uint32_t)count_symbols(packer, PATTERN_FREE);
    for (size_t i = 0; i < packer->shape_count; i++)
        uncounted -= shapes[i].count;
    if (uncounted)
        shapes[packer->alloc_shape].count += (uint32_t)uncounted;
    to = varint_put(to, packer->shape_count);
    for (size_t i = 0; i < packer->shape_count; i++) {
        to = varint_put(varint_put(to, shapes[i].code), shapes[i].type);
        to = varint_put(varint_put(to, shapes[i].words), shapes[i].count);
    }
    return to;
}

static uint8_t *put_list(struct heap_packer *packer, uint8_t *to, const uint64_t *list,
                         size_t count)
{
    return huffman_put_list(to, &packer->encoder, packer->list_symbols, list, count);
}

static size_t value_count(const struct heap_packer *packer, const struct pattern *pattern)
{
    const struct heap_shape *shape = &packer->shapes[pattern->shape];

    return (size_t)shape->words - shape->role.releases - shape->role.takes;
}

/* The side numbers have been written, so their room is free. */
static uint8_t *put_patterns(struct heap_packer *packer, uint8_t *to)
{
    size_t count = packer->pattern_count, other_count = 0;
    uint64_t *heads = packer->list, *sizes = heads + count;
    uint64_t *stacks = packer->sides, *others = stacks + count, stack = 0;

    for (size_t i = 0; i < count; i++) {
        const struct pattern *pattern = &packer->patterns[i + 1];
        const uint8_t *values = packer->records + pattern->values;
        size_t length = value_count(packer, pattern);
        uint64_t size = pattern->first[0], last = stack;

        heads[i] = (uint64_t)8 * pattern->shape + size % 8;
        sizes[i] = size / 8;
        if (length > 1)
            stack = pattern->first[1];
        stacks[i] = zigzag(stack - last);
        for (size_t value = 2; value < length; value++)
            others[other_count++] =
                zigzag(load_host64(values + 8 * value) - (value == 2 ? size : 0));
    }
    to = put_list(packer, put_list(packer, to, heads, count), sizes, count);
    return put_list(packer, put_list(packer, to, stacks, count), others, other_count);
}

/* A part of the body starts with its size. */
static uint8_t *close_part(uint8_t *part, uint8_t *end)
{
    store32(part, (uint32_t)(end - part - HEAP_PART_HEAD));
    return end;
}

uint8_t *heap_pack(void *scratch, struct pack_job *job, uint8_t *body)
{
    struct heap_packer *packer = scratch;

    if (!walk_job(packer, job))
        return NULL;
    const struct huffman_alphabet alphabet = heap_code_alphabet(packer->pattern_count);
    const struct heap_times times = {.times = packer->times,
                                     .count = packer->walk.count,
                                     .codes = packer->symbols,
                                     .steps = packer->numbers,
                                     .symbols = packer->list_symbols,
                                     .encoder = &packer->encoder};
    body[0] = CODING_MARK;
    body[1] = CODING_HEAP;
    uint8_t *part = body + CODING_HEAD_SIZE;
    uint8_t *to = huffman_put_code(part + HEAP_PART_HEAD, &packer->encoder, 0,
                                   packer->zeroed.counts, &alphabet);
    to = huffman_put_stream(to, &packer->encoder, packer->symbols, packer->numbers, times.count);
    part = close_part(part, to);
    if (!(to = heap_put_times(part + HEAP_PART_HEAD, job, &times)))
        return NULL;
    job->head.span.count = (uint32_t)times.count;
    to = put_shapes(packer, close_part(part, to));
    to = put_list(packer, varint_put(to, packer->side_count), packer->sides, packer->side_count);
    return put_patterns(packer, varint_put(to, packer->pattern_count));
}
