/* A ring's page samples. It may go round faster than they can be paid for, so its checkpoints
 * repeat the latest. */
#include "config.h"

#include <errno.h>

#include "record/page_services.h"
#include "record/ring_parts.h"

size_t ring_room_for_page_sample(const struct trace *trace)
{
    return (size_t)MIN(ring_file_area(&trace->ring->file) / 16, MAX_CHUNK_BYTES);
}

static bool wants_fresh_sample(const struct ring *ring)
{
    return ring->since_fresh_sample >= ring_file_area(&ring->file) / 4;
}

/* A program's other traces may be rings too. */
static void tell_demand(const struct ring *ring)
{
    if (ring->trace->is_preloaded)
        page_demand = wants_fresh_sample(ring)                                 ? PAGE_DEMAND_FRESH
                      : ring->sample_bytes >= ring_file_area(&ring->file) / 16 ? PAGE_DEMAND_NONE
                                                                               : PAGE_DEMAND_USUAL;
}

void ring_age_page_sample(struct ring *ring, size_t size)
{
    ring->since_fresh_sample += size;
    tell_demand(ring);
}

int ring_append_page_sample(struct ring *ring, uint8_t *chunk)
{
    size_t size = chunk_total_size(chunk);
    int result = ring_append_in_turn(ring, chunk, size, false);
    bool had_run_out = ring->has_run_out;

    ring->page_sample.size = 0;
    ring_bytes_add(ring, &ring->page_sample, chunk, size);
    ring->has_run_out = had_run_out; /* no event depends on it */
    if (wants_fresh_sample(ring))
        ring->since_fresh_sample = ring->sample_bytes = 0;
    ring->sample_bytes += size;
    tell_demand(ring);
    return result == -EMSGSIZE ? 0 : result;
}
