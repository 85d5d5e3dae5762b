/* Intersects a process's live blocks with its page sample. */
#include "config.h"

#include "analysis/numa/placement.h"

struct measuring {
    struct placement *placement;
    const struct sampled_heap *sampled;
    const struct thread_work *work;
    struct calls *calls;
    struct nodes *nodes;
    uint32_t *by_stack_total; /* a place among the sites, plus 1 */
    struct table by_site;     /* likewise */
    struct table homes;       /* by a thread's number: its node, plus 1 */
    uint64_t *by_number;      /* for one block, by the system's number for a node */
};

void placed_bytes_add(struct placed_bytes *sum, const struct placed_bytes *part)
{
    sum->live += part->live;
    sum->resident += part->resident;
    sum->huge += part->huge;
    sum->remote += part->remote;
    for (unsigned node = 0; node < NODES_MAX; node++)
        sum->by_node[node] += part->by_node[node];
}

static struct site_placement *site_of(struct measuring *measuring, const struct block *block)
{
    struct placement *placement = measuring->placement;
    uint32_t *place = &measuring->by_stack_total[block->stack_total];

    if (!*place) {
        const struct origin *origin = sampled_heap_origin(measuring->sampled->heap, block);
        const struct location *site = calls_site(measuring->calls, origin);
        uintptr_t known = (uintptr_t)table_get(&measuring->by_site, site->id);

        if (!known &&
            !(vec_push(&placement->sites, (struct site_placement){site, .origin = *origin}) &&
              table_put(&measuring->by_site, site->id, (void *)(known = placement->sites.count))))
            return NULL;
        *place = (uint32_t)known;
    }
    return &placement->sites.items[*place - 1];
}

/* The first thread allocates for all, so it is no block's owner. False when out of memory. */
static bool find_owners_nodes(struct measuring *measuring)
{
    const struct process *process = measuring->sampled->process;

    VEC_FOR_EACH (thread, &process->threads) {
        uintptr_t home = thread_work_home(measuring->work, thread->info.tid);

        if (thread->info.tid != (uint64_t)process->info.pid &&
            !table_put(&measuring->homes, thread->number & BLOCK_THREAD_MASK, (void *)(home + 1)))
            return false;
    }
    return true;
}

enum placer { BY_FIRST_TOUCH, BY_POLICY, FOR_ALL_NODES };

/* A policy is often set for only the whole pages of a block, so this looks at its middle. */
static enum placer placer_of(const struct page_sample *sample, const struct block *block)
{
    const struct page_mapping *mapping =
        page_sample_mapping_at(sample, end_of(block->address, block->size / 2));
    unsigned mode = mapping && mapping->policy.mode ? mapping->policy.mode : sample->policy.mode;

    if ((mapping && (mapping->flags & PAGES_SHARED)) || mode == PAGES_POLICY_INTERLEAVE ||
        mode == PAGES_POLICY_WEIGHTED_INTERLEAVE)
        return FOR_ALL_NODES;
    return mode == PAGES_POLICY_DEFAULT || mode == PAGES_POLICY_LOCAL ? BY_FIRST_TOUCH : BY_POLICY;
}

static bool may_be_spread(const uint64_t *by_number, unsigned count, uint64_t resident)
{
    uint64_t most = 0;

    for (unsigned number = 0; number < count; number++)
        most = MAX(most, by_number[number]);
    return most < resident / 10 * 9;
}

static void add_nodes(struct measuring *measuring, struct site_placement *site,
                      const struct block *block, uint64_t resident)
{
    const struct sampled_heap *sampled = measuring->sampled;
    enum placer placer = placer_of(&sampled->sample, block);
    bool is_lumped = placer == BY_FIRST_TOUCH &&
                     (block->size < LARGE_BLOCK ||
                      !may_be_spread(measuring->by_number, sampled->sample.node_count, resident));
    uintptr_t home = (uintptr_t)table_get(&measuring->homes, block->thread);

    for (unsigned number = 0; number < sampled->sample.node_count; number++) {
        if (!measuring->by_number[number])
            continue;
        uint64_t bytes = sampled_heap_scale(sampled->heap, block, measuring->by_number[number]);
        unsigned node = nodes_index(measuring->nodes, number);

        measuring->by_number[number] = 0;
        if (node == NO_NODE)
            continue;
        site->bytes.by_node[node] += bytes;
        site->chosen[node] += placer == FOR_ALL_NODES ? 0 : bytes;
        site->lumped[node] += is_lumped ? bytes : 0;
        site->lumped_by_owners += is_lumped && home == node + 1 ? bytes : 0;
    }
}

static bool add_block(struct measuring *measuring, const struct block *block)
{
    const struct sampled_heap *sampled = measuring->sampled;
    const struct process_heap *heap = sampled->heap;
    struct site_placement *site = site_of(measuring, block);
    struct page_totals totals = {0};

    if (!site)
        return false;
    page_sample_measure(&sampled->sample, block->address, end_of(block->address, block->size),
                        &totals, measuring->by_number);
    uint64_t resident = sampled_heap_scale(heap, block, totals.resident);

    site->bytes.live += sampled_heap_scale(heap, block, block->size);
    site->bytes.resident += resident;
    site->bytes.huge += sampled_heap_scale(heap, block, totals.huge);
    site->births += (double)resident * (double)block->time;
    if (resident > site->largest_block) {
        site->largest_block = resident;
        site->origin = *sampled_heap_origin(heap, block);
    }
    add_nodes(measuring, site, block, totals.resident);
    return true;
}

bool placement_measure(struct placement *placement, const struct sampled_heap *sampled,
                       const struct thread_work *work, struct nodes *nodes, struct calls *calls)
{
    const struct process_heap *heap = sampled->heap;
    struct measuring measuring = {
        placement,
        sampled,
        work,
        calls,
        nodes,
        .by_stack_total = array_alloc(heap->stack_totals.count, sizeof(uint32_t)),
        .by_number = array_alloc(sampled->sample.node_count, sizeof(uint64_t))};
    bool has_memory =
        measuring.by_stack_total && measuring.by_number && find_owners_nodes(&measuring);

    for (size_t i = 0; has_memory && i < heap->blocks.slots.count; i++)
        if (heap->blocks.slots.items[i].stack_total)
            has_memory = add_block(&measuring, &heap->blocks.slots.items[i]);
    table_free(&measuring.homes, NULL);
    table_free(&measuring.by_site, NULL);
    free(measuring.by_stack_total);
    free(measuring.by_number);
    return has_memory;
}
