/* Sorts records by shape, and codes each shape's words as columns. */
#include "format/pack.h"

#include "base/cpu.h"
#include "format/codings.h"
#include "format/column.h"
#include "format/compress.h"
#include "format/packer.h"
#include "format/repeats.h"

/* The work of one step, each a microsecond or two. */
#define STEP_UNIFORM_BYTES ((size_t)32 << 10)
#define STEP_UNIFORM_RECORDS ((size_t)1024)
#define STEP_MIXED_RECORDS ((size_t)768)
#define STEP_VALUES ((size_t)2048)
#define VALUES_FOR_A_PLAN ((size_t)256) /* what choosing a column's coding costs */

#define MAX_RECORDS (PACK_MAX_BYTES / RECORD_REGULAR_HEAD + 1)
_Static_assert(MAX_RECORDS <= MAX_CHUNK_EVENTS && MAX_RECORDS < UINT16_MAX, "records fit");

static unsigned type_of(const struct pack_shape *shape)
{
    return (uint8_t)(shape->key >> 32) & ~RECORD_UNCONFIRMED;
}

static size_t bytes_to_plan_for(size_t size)
{
    size_t bytes = 256;

    while (bytes < size && bytes < PACK_MAX_BYTES)
        bytes *= 2;
    return bytes > PACK_MAX_BYTES / 8 ? PACK_MAX_BYTES : bytes;
}

/* Gives the size of it all. With a null `base`, that is all that is of use. */
static size_t plan(struct packer *packer, uintptr_t base, size_t bytes)
{
    size_t records = bytes / RECORD_REGULAR_HEAD + 1;
    uintptr_t at = base + sizeof *packer;

    /* Aligned for vector stores. */
#define PLACE(array, count) \
    (at = round_up(at, 64), (array) = (void *)at, at += (count) * sizeof *(array))
    packer->planned = bytes;
    for (packer->slot_bits = 1; (size_t)1 << packer->slot_bits < records * 3 / 2;)
        packer->slot_bits++;
    PLACE(packer->slots, (size_t)1 << packer->slot_bits);
    PLACE(packer->columns, bytes / 8 + 8 * (size_t)RECORD_MAX_WORDS);
    PLACE(packer->times, records + 4);
    PLACE(packer->shapes, records);
    PLACE(packer->tags, records);
    PLACE(packer->values, records);
    PLACE(packer->offsets, records);
    for (size_t i = 0; i < FEW_SHAPES; i++)
        PLACE(packer->lists[i], records);
    packer->breaks = packer->lists[1];
    PLACE(packer->recalling, 1);
#undef PLACE
    return at - base;
}

size_t packer_size_for(size_t size)
{
    return 64 + plan(&(struct packer){0}, 0, bytes_to_plan_for(size));
}

size_t packer_size(void)
{
    return packer_size_for(PACK_MAX_BYTES);
}

size_t pack_bound(size_t size)
{
    /* At worst, a record has a shape of its own and each value takes COLUMN_VALUE_BOUND. */
    return 1024 + size + 4 * MIN(size, PACK_MAX_BYTES);
}

ALWAYS_INLINE bool times_rise_body(const uint64_t *times, size_t count)
{
    uint64_t signs = times[0];

#pragma GCC unroll 4
    for (size_t i = 1; i < count; i++)
        signs |= times[i] | (times[i] - times[i - 1]);
    return !(signs >> 63);
}

CPU_DISPATCH(bool, times_rise, (const uint64_t *times, size_t count), (times, count))

/* Takes the records up to number `end` as surveyed, and converts their times while they are in the
 * nearest cache. */
static void take_times(struct packer *packer, size_t end)
{
    struct span *span = &packer->job->head.span;
    uint64_t *times = packer->times + span->count;
    size_t count = end - span->count;

    if (!count)
        return;
    if (packer->job->scale)
        scale_convert(packer->job->scale, times, count);
    if (!span->count)
        span->earliest = span->latest = (int64_t)times[0];
    size_t gap = times_rise(times, count) ? MAX(count - 1, 1) : 1;
    for (size_t i = 0; i < count; i += gap) {
        span->earliest = MIN(span->earliest, (int64_t)times[i]);
        span->latest = MAX(span->latest, (int64_t)times[i]);
    }
    span->count = (uint32_t)end;
}

/* A program's hot loop fills segments with one shape, which a single pass turns into columns. */
static enum pack_phase guess_uniform(struct packer *packer)
{
    struct pack_job *job = packer->job;
    size_t size = measure(job->records, job->size, &packer->uniform_key);

    if (HOST_IS_BIG_ENDIAN || RECORD_LITL_T || !size || packer->uniform_key >> 40 & 1 ||
        job->size % size)
        return PACK_MIXED;
    packer->transposal =
        transpose_plan(job->records, size, record_head_size((uint8_t)(packer->uniform_key >> 32)),
                       job->size / size, packer->times, packer->columns);
    return PACK_UNIFORM;
}

static enum pack_phase survey_uniform(struct packer *packer)
{
    const struct transposal *transposal = &packer->transposal;
    struct pack_job *job = packer->job;
    size_t from = job->head.span.count;
    size_t step =
        MIN(transpose_stride(STEP_UNIFORM_BYTES / transposal->size), STEP_UNIFORM_RECORDS);
    size_t end = MIN(from + step, transposal->count);

    if (!transpose_records(transposal, from, end)) {
        job->head.span.count = 0;
        return PACK_MIXED;
    }
    take_times(packer, end);
    if (end < transposal->count)
        return PACK_UNIFORM;
    packer->is_uniform = true;
    packer->shapes[find_shape(packer, packer->uniform_key)].count = (uint32_t)end;
    job->packed = job->size;
    return PACK_TIMES;
}

/* Notes each record's time, place and shape. */
static enum pack_phase survey_mixed(struct packer *packer)
{
    struct pack_job *job = packer->job;
    const uint8_t *records = job->records;
    size_t count = job->head.span.count, at = job->packed, end = job->size, size;
    const size_t most = count + STEP_MIXED_RECORDS;

    if (!count && job->may_have_calls && packer_has_many_calls(job)) {
        take_times(packer, packer_survey_calls(packer, job));
        return PACK_TIMES;
    }
    struct packer own = *packer; /* no store can change a copy, so it stays in registers */
    for (uint64_t key; count < most && (size = measure(records + at, end - at, &key));
         at += size, count++) {
        size_t shape = find_shape(&own, key);

        /* Each record's place follows from the last one's size, so the loads cannot run ahead. */
        __builtin_prefetch((const void *)((uintptr_t)records + at + 1024));
        packer->lists[shape % FEW_SHAPES][own.shapes[shape].count++] = (uint32_t)at;
        own.tags[count] = shape;
        own.times[count] = record_time(records + at);
        own.offsets[count] = (uint32_t)at;
    }
    packer->shape_count = own.shape_count;
    job->packed = at;
    take_times(packer, count);
    return count == most ? PACK_MIXED : PACK_TIMES;
}

static bool is_recallable(const struct pack_shape *shape)
{
    return recall_applies((uint8_t)(shape->key >> 32)) && shape->key >> 41 >= 8;
}

static bool recall_addresses(struct packer *packer, const uint8_t *records, size_t count)
{
    struct recalling *recalling = packer->recalling;

    memset(recalling, 0, sizeof *recalling);
    for (size_t i = 0; i < count; i++) {
        const struct pack_shape *shape = &packer->shapes[packer->tags[i]];
        uint32_t offset = packer->offsets[i];

        if (is_recallable(shape) &&
            !recall_encode(&recalling->recall, recalling->places, type_of(shape) == RECORD_FREE,
                           load_host64(records + offset + RECORD_HEAD),
                           &packer->columns[offset / 16]))
            return false;
    }
    return true;
}

static void sort_by_shape(struct packer *packer, size_t count)
{
    size_t constants = 0;

    while (constants < packer->shape_count && packer->shapes[constants].size)
        constants++;
    if (constants == packer->shape_count)
        return;
    for (size_t i = 1; i < packer->shape_count; i++)
        packer->shapes[i].next = packer->shapes[i - 1].next + packer->shapes[i - 1].count;
    for (size_t i = 0; i < count; i++)
        packer->lists[0][packer->shapes[packer->tags[i]].next++] = packer->offsets[i];
}

static uint8_t *put_column(struct packer *packer, uint8_t *to, const uint64_t *values, size_t count,
                           bool rising)
{
    struct pack_job *job = packer->job;
    uint8_t *end = column_pack(to, values, count, rising);

    if (end - to >= 512 && job->cut_count < COUNT_OF(job->cuts))
        job->cuts[job->cut_count++] = (uint32_t)(end - packer->body);
    return end;
}

static uint8_t *put_tails(struct packer *packer, uint8_t *to, const uint8_t *records,
                          const uint32_t *offsets, size_t count, size_t start)
{
    size_t total = 0;

    for (size_t i = 0; i < count; i++) {
        size_t size = RECORD_HEAD + load_host32(records + offsets[i] + RECORD_SIZE);

        packer->values[i] = MAX(size, start) - start; /* the record may have turned to zeros */
        total += (size_t)packer->values[i];
    }
    to = varint_put(put_column(packer, to, packer->values, count, false), total);
    for (size_t i = 0; i < count; to += packer->values[i++])
        memcpy(to, records + offsets[i] + start, (size_t)packer->values[i]);
    return to;
}

/* Collects the word that starts `at` bytes into each payload of a shape. */
static const uint64_t *gather(struct packer *packer, const struct pack_shape *shape,
                              const uint8_t *payloads, const uint32_t *offsets, size_t at)
{
    uint64_t mask = low_bytes_mask((unsigned)((shape->key >> 41) - at)), *restrict values =
                                                                             packer->values;
    size_t count = shape->count;

    if (packer->is_uniform)
        return packer->columns + at / 8 * transpose_stride(count);
    if (!at && packer->recalls && is_recallable(shape)) {
        for (size_t i = 0; i < count; i++)
            values[i] = packer->columns[offsets[i] / 16];
    } else if (sizeof(litl_param_t) == 4 && type_of(shape) == RECORD_REGULAR) {
        for (size_t i = 0; i < count; i++)
            values[i] = load_host32(payloads + at / 2 + offsets[i]);
    } else if (HOST_IS_BIG_ENDIAN && type_of(shape) != RECORD_PACKED) {
        for (size_t i = 0; i < count; i++)
            values[i] = load_host64(payloads + at + offsets[i]);
    } else {
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            values[i] = load64(payloads + at + offsets[i]) & mask;
    }
    return values;
}

ALWAYS_INLINE uint64_t head_item(const struct packer *packer, const struct pack_shape *shape,
                                 enum shape_head item)
{
    if (item == HEAD_TYPE)
        return (uint8_t)(shape->key >> 32) |
               (packer->recalls && is_recallable(shape) ? RECORD_RECALLED : 0);
    return item == HEAD_CODE     ? (uint32_t)shape->key
           : item == HEAD_LAYOUT ? (shape->key & ~KEY_IS_CONSTANT) >> 40
                                 : shape->count;
}

static uint8_t *put_head(const struct packer *packer, uint8_t *to, const struct pack_shape *shape)
{
    to = varint_put(to, head_item(packer, shape, HEAD_CODE));
    *to++ = (uint8_t)head_item(packer, shape, HEAD_TYPE);
    return varint_put(varint_put(to, head_item(packer, shape, HEAD_LAYOUT)), shape->count);
}

static uint8_t *put_heads_as_columns(struct packer *packer, uint8_t *to)
{
    for (enum shape_head item = 0; item < HEAD_ITEMS; item++) {
        for (size_t i = 0; i < packer->shape_count; i++)
            packer->values[i] = head_item(packer, &packer->shapes[i], item);
        to = column_pack(to, packer->values, packer->shape_count, false);
    }
    return to;
}

static bool has_many_shapes(const struct packer *packer)
{
    return packer->shape_count > FEW_SHAPES || packer->break_count;
}

static enum pack_phase put_times(struct packer *packer)
{
    size_t count = packer->job->head.span.count;

    if (!count)
        return PACK_WRAP;
    packer->to = varint_put(packer->to, packer->shape_count);
    packer->to = put_column(packer, packer->to, packer->times, count, true);
    return packer->is_uniform ? PACK_WORDS : PACK_TAGS;
}

static enum pack_phase put_tags(struct packer *packer)
{
    const struct pack_job *job = packer->job;
    size_t count = job->head.span.count;

    if (has_many_shapes(packer))
        sort_by_shape(packer, count);
    packer->recalls = job->is_for_compression && recall_addresses(packer, job->records, count);
    if (packer->shape_count > 1) {
        uint8_t *repeats_end = packer_put_repeats(packer, packer->to, count);

        packer->has_put_heads = repeats_end;
        packer->to = repeats_end ? put_heads_as_columns(packer, repeats_end)
                                 : put_column(packer, packer->to, packer->tags, count, false);
    }
    return PACK_WORDS;
}

/* Goes on with a shape's columns while there is `*budget` for them. True once it has done all. */
static bool put_shape(struct packer *packer, size_t number, size_t *budget)
{
    const struct pack_shape *shape = &packer->shapes[number];
    const uint8_t *records = packer->job->records;
    const uint32_t *offsets = shape->size ? NULL
                              : has_many_shapes(packer)
                                  ? packer->lists[0] + shape->next - shape->count
                                  : packer->lists[number];
    unsigned type = type_of(shape);
    size_t layout = (size_t)head_item(packer, shape, HEAD_LAYOUT), bytes = layout / 2;
    size_t start = record_head_size(type) + (type == RECORD_NAMED_TEXT), at = packer->bytes_put;
    uint8_t *to = at || packer->has_put_heads ? packer->to : put_head(packer, packer->to, shape);

    for (; shape->size && at < bytes; at += 8)
        to = column_pack_constant(to, load_host64(records + shape->model + start + at));
    for (; at < bytes && *budget; at += 8) {
        to = put_column(packer, to, gather(packer, shape, records + start, offsets, at),
                        shape->count, false);
        *budget -= MIN(*budget, shape->count + VALUES_FOR_A_PLAN);
    }
    if (at >= bytes && layout & 1) {
        to = put_tails(packer, to, records, offsets, shape->count, start + bytes);
        *budget -= MIN(*budget, shape->count + VALUES_FOR_A_PLAN);
    }
    packer->to = to;
    packer->bytes_put = at < bytes ? at : 0;
    return at >= bytes;
}

static enum pack_phase put_words(struct packer *packer)
{
    for (size_t budget = STEP_VALUES; packer->shapes_put < packer->shape_count;) {
        if (!budget || !put_shape(packer, packer->shapes_put, &budget))
            return PACK_WORDS;
        packer->slots[packer->shapes[packer->shapes_put++].slot] = 0;
    }
    return PACK_WRAP;
}

static enum chunk_type type_of_chunk(const struct pack_job *job)
{
    unsigned type = job->packed ? job->records[RECORD_TYPE] : 0;

    return type == RECORD_SITE || type == RECORD_FRAME ? CHUNK_STACKS : CHUNK_EVENTS;
}

static enum pack_phase wrap(struct packer *packer)
{
    struct pack_job *job = packer->job;
    uint8_t *head = packer->body - EVENTS_HEAD_SIZE;

    job->head.body_size = (uint32_t)(packer->to - packer->body);
    job->head.codec = CODEC_NONE;
    events_head_encode(head, &job->head);
    chunk_wrap(head - CHUNK_HEAD_SIZE, type_of_chunk(job),
               EVENTS_HEAD_SIZE + (size_t)job->head.body_size);
    return PACK_DONE;
}

void pack_begin(struct packer *packer, struct pack_job *job, uint8_t *chunk)
{
    if (packer->planned != bytes_to_plan_for(job->size) || packer->phase != PACK_DONE) {
        plan(packer, (uintptr_t)packer, bytes_to_plan_for(job->size));
        memset(packer->slots, 0, sizeof *packer->slots << packer->slot_bits);
    }
    packer->job = job;
    packer->to = packer->body = chunk + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;
    packer->shape_count = packer->break_count = packer->shapes_put = packer->bytes_put = 0;
    packer->is_uniform = packer->recalls = packer->has_put_heads = false;
    job->packed = job->cut_count = job->head.span.count = 0;
    packer->phase = guess_uniform(packer);
}

bool pack_step(struct packer *packer)
{
    static enum pack_phase (*const steps[])(struct packer *) = {
        [PACK_UNIFORM] = survey_uniform, [PACK_MIXED] = survey_mixed, [PACK_TIMES] = put_times,
        [PACK_TAGS] = put_tags,          [PACK_WORDS] = put_words,    [PACK_WRAP] = wrap};

    if (packer->phase != PACK_DONE)
        packer->phase = steps[packer->phase](packer);
    return packer->phase != PACK_DONE;
}

/* The arrays of a large job, from its columns on, serve as the coding's scratch. */
static void try_coding(struct packer *packer, struct pack_job *job)
{
    _Static_assert(PACK_MAX_BYTES + MAX_RECORDS * (3 * sizeof(uint64_t) + sizeof *packer->shapes) >=
                       CODING_SCRATCH_SIZE,
                   "they are large enough");
    enum coding coding = packer->planned == PACK_MAX_BYTES ? coding_suited_to(job) : CODING_COLUMNS;
    uint8_t *end = coding == CODING_HEAP     ? heap_pack(packer->columns, job, packer->body)
                   : coding == CODING_STACKS ? stacks_pack(packer->columns, job, packer->body)
                                             : NULL;

    if (!end)
        return;
    job->packed = job->size;
    packer->to = end;
    packer->phase = PACK_WRAP;
}

void pack_records(struct packer *packer, struct pack_job *job, uint8_t *chunk)
{
    pack_begin(packer, job, chunk);
    try_coding(packer, job);
    while (pack_step(packer))
        continue;
}

bool pack_compress(void *workspace, const struct pack_job *job, const uint8_t *chunk, uint8_t *to)
{
    const size_t skip = CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;
    struct events_head head = job->head;
    size_t size = 0;

    for (size_t i = 0, from = 0, end; from < head.body_size; i++, from = end) {
        end = i < job->cut_count ? job->cuts[i] : head.body_size;
        size_t frame = compress_body(workspace, to + skip + size, head.body_size - size,
                                     chunk + skip + from, end - from);
        if (!frame)
            return false;
        size += frame;
    }
    head.codec = CODEC_ZSTD;
    events_head_encode(to + CHUNK_HEAD_SIZE, &head);
    chunk_wrap(to, type_of_chunk(job), EVENTS_HEAD_SIZE + size);
    return true;
}
