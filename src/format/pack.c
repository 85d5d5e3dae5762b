/* Sorts records by shape, and codes each shape's words as columns. */
#include "format/pack.h"

#include "base/cpu.h"
#include "format/column.h"
#include "format/compress.h"
#include "format/packer.h"
#include "format/repeats.h"
#include "format/transpose.h"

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
    PLACE(packer->columns, bytes / 8 + 4 * (size_t)RECORD_MAX_WORDS);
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

/* A program's hot loop fills segments with one shape, which a single pass turns into columns.
 * Returns how many records there are, or 0 if the general way is needed. */
static size_t survey_uniform(struct packer *packer, struct pack_job *job)
{
    uint64_t key;
    size_t size = measure(job->records, job->size, &key);

    if (HOST_IS_BIG_ENDIAN || RECORD_LITL_T || !size || key >> 40 & 1 || job->size % size)
        return 0;
    size_t count = job->size / size;
    if (!transpose_records(job->records, size, count, packer->times, packer->columns))
        return 0;
    packer->shapes[find_shape(packer, key)].count = (uint32_t)count;
    job->packed = job->size;
    return count;
}

/* Notes each record's time, place and shape, and returns how many there are. */
static size_t survey(struct packer *packer, struct pack_job *job)
{
    const uint8_t *records = job->records;
    size_t count = 0, at = 0, end = job->size, size;
    struct packer own = *packer; /* no store can change a copy, so it stays in registers */
    uint64_t key;

    for (; (size = measure(records + at, end - at, &key)); at += size, count++) {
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
    return count;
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
        packer->values[i] = RECORD_HEAD + load_host32(records + offsets[i] + RECORD_SIZE) - start;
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

static uint8_t *put_shape(struct packer *packer, uint8_t *to, const struct pack_shape *shape,
                          const uint8_t *records, const uint32_t *offsets)
{
    unsigned type = type_of(shape);
    size_t layout = (size_t)head_item(packer, shape, HEAD_LAYOUT), bytes = layout / 2,
           count = shape->count;
    size_t start = record_head_size(type) + (type == RECORD_NAMED_TEXT);

    for (size_t at = 0; at < bytes; at += 8)
        to = shape->size
                 ? column_pack_constant(to, load_host64(records + shape->model + start + at))
                 : put_column(packer, to, gather(packer, shape, records + start, offsets, at),
                              count, false);
    return layout & 1 ? put_tails(packer, to, records, offsets, count, start + bytes) : to;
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

static void find_time_range(const uint64_t *times, size_t count, struct span *span)
{
    bool do_rise = times_rise(times, count);

    span->earliest = (int64_t)times[0];
    span->latest = (int64_t)times[count - 1];
    for (size_t i = 0; !do_rise && i < count; i++) {
        span->earliest = MIN(span->earliest, (int64_t)times[i]);
        span->latest = MAX(span->latest, (int64_t)times[i]);
    }
}

static uint8_t *put_body(struct packer *packer, uint8_t *to, struct pack_job *job, size_t count)
{
    bool are_many = packer->shape_count > FEW_SHAPES || packer->break_count;

    if (are_many)
        sort_by_shape(packer, count);
    packer->recalls = job->is_for_compression && !packer->is_uniform &&
                      recall_addresses(packer, job->records, count);
    packer->job = job;
    packer->body = to;
    job->cut_count = 0;
    if (job->scale)
        scale_convert(job->scale, packer->times, count);
    find_time_range(packer->times, count, &job->head.span);
    to = varint_put(to, packer->shape_count);
    to = put_column(packer, to, packer->times, count, true);
    uint8_t *repeats_end = packer->shape_count > 1 ? packer_put_repeats(packer, to, count) : NULL;
    if (repeats_end)
        to = put_heads_as_columns(packer, repeats_end);
    else if (packer->shape_count > 1)
        to = put_column(packer, to, packer->tags, count, false);
    for (size_t i = 0; i < packer->shape_count; i++) {
        const struct pack_shape *shape = &packer->shapes[i];

        to = put_shape(packer, repeats_end ? to : put_head(packer, to, shape), shape, job->records,
                       shape->size ? NULL
                       : are_many  ? packer->lists[0] + shape->next - shape->count
                                   : packer->lists[i]);
        packer->slots[shape->slot] = 0;
    }
    packer->shape_count = packer->break_count = 0;
    return to;
}

static enum chunk_type type_of_chunk(const struct pack_job *job)
{
    unsigned type = job->packed ? job->records[RECORD_TYPE] : 0;

    return type == RECORD_SITE || type == RECORD_FRAME ? CHUNK_STACKS : CHUNK_EVENTS;
}

void pack_records(struct packer *packer, struct pack_job *job, uint8_t *chunk)
{
    uint8_t *body = chunk + CHUNK_HEAD_SIZE + EVENTS_HEAD_SIZE;

    if (packer->planned != bytes_to_plan_for(job->size)) {
        plan(packer, (uintptr_t)packer, bytes_to_plan_for(job->size));
        memset(packer->slots, 0, sizeof *packer->slots << packer->slot_bits);
    }
    size_t count = survey_uniform(packer, job);
    if (!(packer->is_uniform = count > 0))
        count = job->may_have_calls && packer_has_many_calls(job) ? packer_survey_calls(packer, job)
                                                                  : survey(packer, job);
    job->head.span.count = (uint32_t)count;
    job->head.body_size = count ? (uint32_t)(put_body(packer, body, job, count) - body) : 0;
    job->head.codec = CODEC_NONE;
    events_head_encode(chunk + CHUNK_HEAD_SIZE, &job->head);
    chunk_wrap(chunk, type_of_chunk(job), EVENTS_HEAD_SIZE + (size_t)job->head.body_size);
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
