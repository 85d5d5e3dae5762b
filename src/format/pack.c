/* Lays out the packer's memory, and takes a job through its steps to a wrapped chunk. */
#include "format/pack.h"

#include "format/codings.h"
#include "format/compress.h"
#include "format/packer.h"

#define MAX_RECORDS (PACK_MAX_BYTES / RECORD_REGULAR_HEAD + 1)
_Static_assert(MAX_RECORDS <= MAX_CHUNK_EVENTS && MAX_RECORDS < UINT16_MAX, "records fit");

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
    packer->shape_count = packer->break_count = packer->sorted = packer->shapes_put =
        packer->bytes_put = 0;
    packer->is_uniform = packer->recalls = packer->has_put_heads = false;
    job->packed = job->cut_count = job->head.span.count = 0;
    packer->phase = packer_guess_uniform(packer);
}

bool pack_step(struct packer *packer)
{
    static enum pack_phase (*const steps[])(struct packer *) = {[PACK_UNIFORM] =
                                                                    packer_survey_uniform,
                                                                [PACK_MIXED] = packer_survey_mixed,
                                                                [PACK_SORT] = packer_sort_by_shape,
                                                                [PACK_TIMES] = packer_put_times,
                                                                [PACK_TAGS] = packer_put_tags,
                                                                [PACK_WORDS] = packer_put_words,
                                                                [PACK_WRAP] = wrap};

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

bool pack_has_shape(const struct packer *packer,
                    bool (*passes)(void *context, uint32_t code, unsigned type), void *context)
{
    for (size_t i = 0; i < packer->shape_count; i++) {
        uint64_t key = packer->shapes[i].key;

        if (passes(context, (uint32_t)key, (uint8_t)(key >> 32) & ~RECORD_UNCONFIRMED))
            return true;
    }
    return !packer->shape_count; /* a coded body has shapes of its own */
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
