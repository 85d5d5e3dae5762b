/* The later steps of packing: writes the times, the order of shapes, and each shape's words. */
#include "format/column.h"
#include "format/packer.h"
#include "format/repeats.h"

/* A step ends with the column that brings it to this many values. */
#define STEP_VALUES ((size_t)2048)
#define VALUES_FOR_A_PLAN ((size_t)256) /* what choosing a column's coding costs */

static unsigned type_of(const struct pack_shape *shape)
{
    return (uint8_t)(shape->key >> 32) & ~RECORD_UNCONFIRMED;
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

enum pack_phase packer_put_times(struct packer *packer)
{
    size_t count = packer->job->head.span.count;

    if (!count)
        return PACK_WRAP;
    packer->to = varint_put(packer->to, packer->shape_count);
    packer->to = put_column(packer, packer->to, packer->times, count, true);
    return packer->is_uniform ? PACK_WORDS : PACK_TAGS;
}

enum pack_phase packer_put_tags(struct packer *packer)
{
    const struct pack_job *job = packer->job;
    size_t count = job->head.span.count;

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
                              : packer_has_many_shapes(packer)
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

enum pack_phase packer_put_words(struct packer *packer)
{
    for (size_t budget = STEP_VALUES; packer->shapes_put < packer->shape_count;) {
        if (!budget || !put_shape(packer, packer->shapes_put, &budget))
            return PACK_WORDS;
        packer->slots[packer->shapes[packer->shapes_put++].slot] = 0;
    }
    return PACK_WRAP;
}
