/* Packs sites and frames as three lists of numbers. */
#include "format/codings.h"
#include "format/frame_model.h"

#define STACK_RECORD_SIZE (RECORD_HEAD + (size_t)8 * STACK_WORDS)
#define MAX_RECORDS (PACK_MAX_BYTES / STACK_RECORD_SIZE)

struct stacks_packer {
    uint32_t successors[FRAME_SUCCESSORS];
    struct huffman_encoder encoder;
    uint8_t symbols[3 * MAX_RECORDS];
    uint64_t heads[MAX_RECORDS], sites[MAX_RECORDS], misses[MAX_RECORDS], others[3 * MAX_RECORDS];
};
_Static_assert(sizeof(struct stacks_packer) <= CODING_SCRATCH_SIZE, "it fits");

uint8_t *stacks_pack(void *scratch, struct pack_job *job, uint8_t *body)
{
    struct stacks_packer *packer = scratch;
    size_t count = job->size / STACK_RECORD_SIZE, frames = 0, misses = 0, others = 0;
    uint64_t last_site = 0, last_frame = 0;
    int64_t lowest = INT64_MAX, highest = INT64_MIN;

    if (job->scale || job->size % STACK_RECORD_SIZE)
        return NULL;
    memset(packer->successors, 0, sizeof packer->successors);
    for (size_t i = 0; i < count; i++) {
        const uint8_t *record = job->records + i * STACK_RECORD_SIZE;
        uint64_t id = record_time(record), first = load_host64(record + RECORD_HEAD),
                 second = load_host64(record + RECORD_HEAD + 8);

        if (load_host32(record + RECORD_CODE) ||
            load_host32(record + RECORD_SIZE) != 8 * STACK_WORDS)
            return NULL;
        lowest = MIN(lowest, (int64_t)id);
        highest = MAX(highest, (int64_t)id);
        if (unlikely(record[RECORD_TYPE] == RECORD_SITE)) {
            packer->heads[i] = 0;
            packer->others[others++] = zigzag(id - last_site);
            packer->others[others++] = first;
            packer->others[others++] = second;
            last_site = id;
            continue;
        }
        if (record[RECORD_TYPE] != RECORD_FRAME || (first | second) > UINT32_MAX)
            return NULL;
        uint32_t before = caller_site(packer->sites, 1, frames, first);
        uint32_t *successor = &packer->successors[before % FRAME_SUCCESSORS];
        bool is_predicted = *successor == second, leaps = id != last_frame + 1;

        packer->heads[i] =
            1 + (first << FRAME_FLAG_BITS) + (uint64_t)leaps * FRAME_LEAPS + is_predicted;
        if (unlikely(leaps))
            packer->others[others++] = zigzag(id - last_frame);
        packer->misses[misses] = zigzag(second - before);
        misses += !is_predicted;
        packer->sites[frames++] = *successor = (uint32_t)second;
        last_frame = id;
    }
    job->head.span.count = (uint32_t)count;
    job->head.span.earliest = lowest;
    job->head.span.latest = highest;
    body[0] = CODING_MARK;
    body[1] = CODING_STACKS;
    body += CODING_HEAD_SIZE;
    body = huffman_put_list(body, &packer->encoder, packer->symbols, packer->heads, count);
    body = huffman_put_list(body, &packer->encoder, packer->symbols, packer->misses, misses);
    return huffman_put_list(body, &packer->encoder, packer->symbols, packer->others, others);
}
