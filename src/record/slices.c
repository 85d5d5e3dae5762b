/* Gives a lane a packer of its own, and runs it step by step. */
#include "config.h"

#include "record/slices.h"

#include "base/bytes.h"
#include "format/codings.h"
#include "record/address_space.h"
#include "record/sys.h"

/* More busy threads than this share processors, and so wait for longer than any flush. */
#define MAX_SLICED_LANES 512
/* Chunks of the same events differ in size by less. */
#define GROWTH_BYTES ((size_t)8 << 10)

static atomic_uint count;

struct slices *slices_new(size_t capacity)
{
    size_t head = round_up(sizeof(struct slices), 64);
    size_t packer = round_up(packer_size_for(capacity), 64);
    size_t size = head + packer + pack_bound(capacity) + GROWTH_BYTES;
    char *memory =
        count < MAX_SLICED_LANES && address_space_allows(size) ? sys_alloc_mapped(size) : NULL;
    struct slices *slices = (struct slices *)memory;

    if (!slices)
        return NULL;
    count++;
    address_space_take(size);
    slices->capacity = MIN(capacity, PACK_MAX_BYTES);
    slices->size = size;
    slices->packer = (struct packer *)(memory + head);
    slices->chunk = (uint8_t *)memory + head + packer;
    return slices;
}

void slices_free(struct slices *slices)
{
    if (!slices)
        return;
    count--;
    address_space_give_back(slices->size);
    sys_free(slices);
}

bool slices_can_take(const struct slices *slices, const struct pack_job *job)
{
    return job->size && job->size <= slices->capacity && coding_suited_to(job) == CODING_COLUMNS;
}

void slices_begin(struct slices *slices, const struct pack_job *job)
{
    slices->job = *job;
    if (job->scale) {
        memcpy(&slices->scale, job->scale,
               offsetof(struct scale, pieces) + job->scale->count * sizeof *job->scale->pieces);
        slices->job.scale = &slices->scale;
    }
    pack_begin(slices->packer, &slices->job, slices->chunk);
    slices->state = SLICES_DUE;
}

void slices_pack_one(struct slices *slices)
{
    if (slices->state != SLICES_DUE)
        return;
    slices->state = SLICES_IDLE;
    atomic_signal_fence(memory_order_seq_cst);
    bool has_more = pack_step(slices->packer);
    atomic_signal_fence(memory_order_seq_cst);
    slices->state = has_more ? SLICES_DUE : SLICES_DONE;
}

bool slices_finish(struct slices *slices, const uint8_t *records)
{
    bool is_begun = slices->state != SLICES_IDLE && slices->job.records == records;

    slices->state = SLICES_IDLE;
    if (!is_begun)
        return false;
    while (pack_step(slices->packer))
        continue;
    /* So that the next chunk takes no page fault in a slice. */
    sys_touch(slices->chunk + chunk_total_size(slices->chunk), GROWTH_BYTES);
    return true;
}
