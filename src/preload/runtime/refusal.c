/* Records the address space at a failed request: `ulimit -v` counts that, and no event tells it. */
#include "config.h"

#include "preload/runtime/refusal.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/counter.h"
#include "base/filesystem.h"
#include "format/memory_limits.h"
#include "preload/runtime/runtime.h"

/* A program may try again for ever. After these, only each power of two is recorded. */
#define REFUSALS_IN_FULL 32

static uint64_t soft_limit(int resource)
{
    struct rlimit limit;

    return getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY ? 0 : limit.rlim_cur;
}

static void read_sizes(struct memory_refusal *refusal)
{
    enum { ALL_PAGES = 0, DATA_PAGES = 5, FIELDS };
    uint64_t sizes[FIELDS];
    char text[128], *at = text;

    filesystem_read_text("/proc/self/statm", text, sizeof text);
    for (size_t i = 0; i < FIELDS; i++)
        sizes[i] = strtoull(at, &at, 10) * (uint64_t)sysconf(_SC_PAGESIZE);
    refusal->address_space = sizes[ALL_PAGES];
    refusal->data = sizes[DATA_PAGES];
}

static void record(const struct memory_refusal *refusal)
{
    uint8_t chunk[CHUNK_HEAD_SIZE + MEMORY_ITEM_MAX], *payload = chunk + CHUNK_HEAD_SIZE;
    uint8_t *end = memory_put_item(payload, OUTCOME_REFUSAL, refusal, sizeof *refusal);

    recorder.add_chunk(CHUNK_OUTCOME, chunk, (size_t)(end - payload));
}

void refusal_note(size_t size, bool is_mapping)
{
    static atomic_size_t counts[2];
    size_t number = size && runtime_is_recording() ? ++counts[is_mapping] : 0;
    struct guard guard;

    if (!number || (number > REFUSALS_IN_FULL && number & (number - 1)) ||
        !recorder.guard_enter(&guard))
        return;
    struct memory_refusal refusal = {(uint64_t)clock_now(), size,
                                     .address_space_limit = soft_limit(RLIMIT_AS),
                                     .data_limit = soft_limit(RLIMIT_DATA)};
    if (refusal.address_space_limit || refusal.data_limit)
        read_sizes(&refusal);
    if (!is_mapping || refusal_passes(size, refusal.address_space, refusal.address_space_limit) ||
        refusal_passes(size, refusal.data, refusal.data_limit))
        record(&refusal);
    recorder.guard_leave(&guard);
}
