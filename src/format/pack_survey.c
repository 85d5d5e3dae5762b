/* The first steps of packing: finds each record's time and shape, and sorts the records by shape.
 */
#include "base/cpu.h"
#include "format/packer.h"

/* The work of one step, each a microsecond or two. */
#define STEP_UNIFORM_BYTES ((size_t)32 << 10)
#define STEP_UNIFORM_RECORDS ((size_t)1024)
#define STEP_MIXED_RECORDS ((size_t)768)
#define STEP_SORTED_RECORDS ((size_t)2048)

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
enum pack_phase packer_guess_uniform(struct packer *packer)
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

enum pack_phase packer_survey_uniform(struct packer *packer)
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
enum pack_phase packer_survey_mixed(struct packer *packer)
{
    struct pack_job *job = packer->job;
    const uint8_t *records = job->records;
    size_t count = job->head.span.count, at = job->packed, end = job->size, size;
    const size_t most = count + STEP_MIXED_RECORDS;

    if (!count && job->may_have_calls && packer_has_many_calls(job)) {
        take_times(packer, packer_survey_calls(packer, job));
        return PACK_SORT;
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
    return count == most ? PACK_MIXED : PACK_SORT;
}

static bool are_all_constant(const struct packer *packer)
{
    for (size_t i = 0; i < packer->shape_count; i++)
        if (!packer->shapes[i].size)
            return false;
    return true;
}

enum pack_phase packer_sort_by_shape(struct packer *packer)
{
    size_t count = packer->job->head.span.count, from = packer->sorted;
    size_t end = packer->sorted = MIN(from + STEP_SORTED_RECORDS, count);

    if (!from && (!packer_has_many_shapes(packer) || are_all_constant(packer)))
        return PACK_TIMES;
    for (size_t i = 1; !from && i < packer->shape_count; i++)
        packer->shapes[i].next = packer->shapes[i - 1].next + packer->shapes[i - 1].count;
    for (size_t i = from; i < end; i++)
        packer->lists[0][packer->shapes[packer->tags[i]].next++] = packer->offsets[i];
    return end < count ? PACK_SORT : PACK_TIMES;
}
