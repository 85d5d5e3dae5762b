/* Intersects a process's live blocks and static data with its page sample. */
#include "config.h"

#include "analysis/numa/placement.h"

#include "analysis/resident/areas.h"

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

struct piece {
    uint64_t address, size;
    const struct block *block; /* null for static data */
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

/* Its place among the sites, plus 1; 0 when out of memory. */
static uint32_t place_of(struct measuring *measuring, const struct location *site,
                         struct origin origin)
{
    struct placement *placement = measuring->placement;
    uintptr_t place = (uintptr_t)table_get(&measuring->by_site, site->id);

    if (!place &&
        !(vec_push(&placement->sites, (struct site_placement){site, .origin = origin}) &&
          table_put(&measuring->by_site, site->id, (void *)(place = placement->sites.count))))
        return 0;
    return (uint32_t)place;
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
static enum placer placer_of(const struct page_sample *sample, const struct piece *piece)
{
    const struct page_mapping *mapping =
        page_sample_mapping_at(sample, end_of(piece->address, piece->size / 2));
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

static uint64_t scale(const struct sampled_heap *sampled, const struct piece *piece, uint64_t bytes)
{
    return piece->block ? sampled_heap_scale(sampled->heap, piece->block, bytes) : bytes;
}

static void add_nodes(struct measuring *measuring, struct site_placement *site,
                      const struct piece *piece, uint64_t resident)
{
    const struct sampled_heap *sampled = measuring->sampled;
    enum placer placer = placer_of(&sampled->sample, piece);
    bool is_lumped = placer == BY_FIRST_TOUCH &&
                     (piece->size < LARGE_BLOCK ||
                      !may_be_spread(measuring->by_number, sampled->sample.node_count, resident));
    uintptr_t home =
        piece->block ? (uintptr_t)table_get(&measuring->homes, piece->block->thread) : 0;

    for (unsigned number = 0; number < sampled->sample.node_count; number++) {
        if (!measuring->by_number[number])
            continue;
        uint64_t bytes = scale(sampled, piece, measuring->by_number[number]);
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

static void add_piece(struct measuring *measuring, struct site_placement *site,
                      const struct piece *piece)
{
    const struct sampled_heap *sampled = measuring->sampled;
    struct page_totals totals = {0};

    page_sample_measure(&sampled->sample, piece->address, end_of(piece->address, piece->size),
                        &totals, measuring->by_number);
    uint64_t resident = scale(sampled, piece, totals.resident);

    site->bytes.live += scale(sampled, piece, piece->size);
    site->bytes.resident += resident;
    site->bytes.huge += scale(sampled, piece, totals.huge);
    site->births += (double)resident * (double)(piece->block ? piece->block->time : INT64_MIN);
    if (piece->block && resident > site->largest_block) {
        site->largest_block = resident;
        site->origin = *sampled_heap_origin(sampled->heap, piece->block);
    }
    add_nodes(measuring, site, piece, totals.resident);
}

static bool add_block(struct measuring *measuring, const struct block *block)
{
    uint32_t *place = &measuring->by_stack_total[block->stack_total];
    const struct origin *origin = sampled_heap_origin(measuring->sampled->heap, block);

    if (!*place && !(*place = place_of(measuring, calls_site(measuring->calls, origin), *origin)))
        return false;
    add_piece(measuring, &measuring->placement->sites.items[*place - 1],
              &(struct piece){block->address, block->size, block});
    return true;
}

/* Small variables are summed, as a site's small blocks are. */
static const struct location *site_of_data(struct calls *calls, const struct area *area)
{
    const struct resident_item *item = &area->item;
    bool has_name = item->is_variable && area->variable_size >= LARGE_BLOCK;

    return calls_intern(
        calls, (struct location){.function = has_name ? item->name : "other static data",
                                 .file = "",
                                 .module = has_name && *item->file ? item->file : item->path});
}

static bool add_static_data(struct measuring *measuring)
{
    struct owners owners = {.calls = measuring->calls};
    struct areas areas;

    areas_find_large_data(&areas, measuring->sampled, &owners);
    VEC_FOR_EACH (area, &areas.list) {
        uint32_t place =
            place_of(measuring, site_of_data(measuring->calls, &area), (struct origin){0});

        areas.has_failed |= !place;
        if (place)
            add_piece(measuring, &measuring->placement->sites.items[place - 1],
                      &(struct piece){area.extent.start, area.item.size, NULL});
    }
    bool has_memory = !areas.has_failed;
    areas_free(&areas);
    owners_free(&owners);
    return has_memory;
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
        if (sampled_heap_lists(sampled, &heap->blocks.slots.items[i]))
            has_memory = add_block(&measuring, &heap->blocks.slots.items[i]);
    has_memory = has_memory && add_static_data(&measuring);
    table_free(&measuring.homes, NULL);
    table_free(&measuring.by_site, NULL);
    free(measuring.by_stack_total);
    free(measuring.by_number);
    return has_memory;
}
