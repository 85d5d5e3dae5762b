/* Surveys the records of traced calls. A loop repeats their arguments, so each distinct record gets
 * a shape of its own, whose columns are constants, and the order of the shapes is coded as repeats.
 */
#include "base/cpu.h"
#include "format/column.h"
#include "format/packer.h"
#include "format/repeats.h"

#define SAMPLED_RECORDS 64
/* A code gets no more shapes while it has this many that have not come again. */
#define MAX_SINGLES 24
#define CODE_CLASSES 256
#define MIN_PERIOD 32
#define BLOCK_BYTES 32

bool packer_has_many_calls(const struct pack_job *job)
{
    size_t named = 0, count = 0;
    uint64_t key;

    for (size_t at = 0, size;
         count < SAMPLED_RECORDS && (size = measure(job->records + at, job->size - at, &key));
         at += size, count++)
        named += job->records[at + RECORD_TYPE] == RECORD_NAMED;
    return named && named >= count / 8;
}

/* Compares all but the times. The model is a head and whole words. */
ALWAYS_INLINE bool is_like(const uint8_t *record, const uint8_t *model, size_t size)
{
    uint64_t different = load_host64(record + RECORD_CODE) ^ load_host64(model + RECORD_CODE);

    for (size_t at = RECORD_HEAD - 8; at < size; at += 8)
        different |= load_host64(record + at) ^ load_host64(model + at);
    return !different;
}

/* Gives the record the shape of its like, or a new one if `singles` allows; else SIZE_MAX. */
ALWAYS_INLINE size_t find_like(struct packer *packer, const uint8_t *records, size_t at,
                               size_t size, uint64_t key, uint8_t *singles)
{
    uint64_t hash = key;

    for (size_t word = RECORD_HEAD; word < size; word += 8)
        hash = (hash ^ hash >> 32) * 0x9e3779b97f4a7c15u + load_host64(records + at + word);
    uint32_t slot = first_slot(packer, ~hash);
    for (; packer->slots[slot]; slot = next_slot(packer, slot)) {
        const struct pack_shape *shape = &packer->shapes[packer->slots[slot] - 1];

        if (shape->key == (key | KEY_IS_CONSTANT) &&
            is_like(records + at, records + shape->model, size))
            return packer->slots[slot] - 1u;
    }
    if (*singles >= MAX_SINGLES)
        return SIZE_MAX;
    ++*singles;
    return add_shape(packer, (struct pack_shape){.key = key | KEY_IS_CONSTANT,
                                                 .slot = slot,
                                                 .model = (uint32_t)at,
                                                 .size = (uint32_t)size});
}

/* The `period` records before number `count`, which lies at `at`, have constant shapes. Takes the
 * copies of them that follow, each compared as one block, and gives how many there are. Nothing
 * needs their offsets. */
ALWAYS_INLINE size_t take_copies_body(struct packer *packer, const struct pack_job *job, size_t at,
                                      size_t count, size_t period)
{
    const uint32_t *restrict offsets = packer->offsets + count - period;
    const uint64_t *tags = packer->tags + count - period;
    const uint8_t *model = job->records + offsets[0];
    size_t size = at - offsets[0], words = round_up(size, BLOCK_BYTES) / 8, copies = 0;
    uint64_t *restrict mask = packer->columns;

    memset(mask, 0, 8 * words);
    memset(mask, UINT8_MAX, size);
    for (size_t i = 0; i < period; i++)
        store64((uint8_t *)mask + offsets[i] - offsets[0], 0);
    for (size_t shift = size; at + shift + BLOCK_BYTES <= job->size; shift += size, copies++) {
        const uint8_t *records = job->records + shift;
        uint64_t *restrict times = packer->times + count + copies * period, different = 0;

#pragma GCC unroll 4
        for (size_t i = 0; i < words; i++)
            different |=
                (load_host64(model + shift + 8 * i) ^ load_host64(model + 8 * i)) & mask[i];
        if (different)
            break;
#pragma GCC unroll 8
        for (size_t i = 0; i < period; i++)
            times[i] = record_time(records + offsets[i]);
    }
    for (size_t done = 0, piece; done < copies * period; done += piece) {
        piece = MIN(period + done, copies * period - done);
        memcpy(packer->tags + count + done, tags, piece * sizeof *tags);
    }
    count += copies * period;
    for (size_t i = 0; i < period; i++) {
        packer->shapes[tags[i]].count += (uint32_t)copies;
        packer->shapes[tags[i]].last = (uint32_t)(count - period + i + 1);
    }
    return copies;
}

CPU_DISPATCH(size_t, take_copies,
             (struct packer * packer, const struct pack_job *job, size_t at, size_t count,
              size_t period),
             (packer, job, at, count, period))

size_t packer_survey_calls(struct packer *packer, struct pack_job *job)
{
    const uint8_t *records = job->records;
    size_t count = 0, at = 0, end = job->size, distance = 0, breaks = 0, size;
    size_t streak = 0;           /* of records that were like the expected ones */
    struct packer own = *packer; /* no store can change a copy, so it stays in registers */
    uint8_t singles[CODE_CLASSES] = {0};

    for (;; at += size) {
        if (unlikely(streak >= distance + MIN_PERIOD)) {
            size_t period = streak / distance * distance, start = own.offsets[count - period];
            size_t copies = take_copies(packer, job, at, count, period);

            count += copies * period;
            at += copies * (at - start);
            streak = 0;
        }
        size_t expected = distance ? own.tags[count - distance] : SIZE_MAX, tag = expected;
        struct pack_shape *shape = &own.shapes[distance ? tag : 0];
        uint64_t key;

        size = distance ? shape->size : 0;
        streak++;
        if (unlikely(size - 1 >= end - at ||
                     !is_like(records + at, records + shape->model, size))) {
            if (!(size = measure(records + at, end - at, &key)))
                break;
            streak = 0;
            if (!distance || shape->key != key) {
                bool may_be_constant = (key >> 32 & 0xff) == RECORD_NAMED && !(key >> 40 & 15);

                tag = may_be_constant
                          ? find_like(&own, records, at, size, key, &singles[key % CODE_CLASSES])
                          : SIZE_MAX;
                shape = &own.shapes[tag = tag == SIZE_MAX ? find_shape(&own, key) : tag];
            }
            if (tag != expected) {
                own.breaks[breaks++] = (uint32_t)count;
                distance = repeats_distance(distance, count + 1, shape->last);
            }
        }
        if (unlikely(++shape->count == 2) && shape->size)
            singles[shape->key % CODE_CLASSES]--;
        own.tags[count] = tag;
        own.times[count] = record_time(records + at);
        own.offsets[count] = (uint32_t)at;
        shape->last = (uint32_t)++count;
    }
    packer->shape_count = own.shape_count;
    packer->break_count = breaks;
    job->packed = at;
    return count;
}

uint8_t *packer_put_repeats(struct packer *packer, uint8_t *to, size_t count)
{
    size_t breaks = packer->break_count, shapes = packer->shape_count;
    size_t bits = shapes <= 2 ? 1 : shapes <= 4 ? 2 : shapes <= 16 ? 4 : 8;

    if (!breaks || breaks * (bits + 8) + 128 >= count * bits)
        return NULL;
    *to++ = REPEATS_MODE;
    to = varint_put(to, breaks);
    for (size_t i = 0; i < breaks; i++)
        packer->values[i] = packer->tags[packer->breaks[i]];
    to = column_pack(to, packer->values, breaks, false);
    for (size_t i = 0; i < breaks; i++)
        packer->values[i] =
            (i + 1 < breaks ? packer->breaks[i + 1] : count) - packer->breaks[i] - 1;
    return column_pack(to, packer->values, breaks, false);
}
