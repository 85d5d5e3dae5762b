/* Joins the placements of a job's processes into groups, sites and findings. */
#include "config.h"

#include "analysis/numa/numa.h"

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15u;
    return hash ^ hash >> 29;
}

static bool add_to_group(struct heap_numa *numa, const struct placement *placement,
                         const struct process *process, unsigned faults)
{
    const struct team *team = &placement->team;
    const struct placed_bytes *total = &placement->total;
    node_set memory = 0;

    for (unsigned node = 0; node < NODES_MAX; node++)
        if (total->by_node[node] > total->resident / 10)
            memory |= node_bit(node);
    uint64_t flags = faults << 3 | (process->info.rank >= 0) << 2 | (team->unbound > 0) << 1 |
                     team->has_unknown_binding;
    uint64_t key = mix(mix(mix(mix(1, flags), team->threads), team->nodes), memory);
    uintptr_t place = (uintptr_t)table_get(&numa->group_places, key);

    if (!place &&
        !(vec_push(&numa->groups, (struct numa_group){.memory = memory, .faults = faults}) &&
          table_put(&numa->group_places, key, (void *)(place = numa->groups.count))))
        return false;
    struct numa_group *group = &numa->groups.items[place - 1];
    placed_bytes_add(&group->bytes, total);
    group->team.threads += team->threads;
    group->team.unbound += team->unbound;
    group->team.nodes |= team->nodes;
    group->team.allowed |= team->allowed;
    group->team.has_unknown_binding |= team->has_unknown_binding;
    for (unsigned node = 0; node < NODES_MAX; node++)
        group->team.by_node[node] += team->by_node[node];
    return vec_push(&group->processes, process);
}

static bool add_finding(struct heap_numa *numa, const struct process *process,
                        struct numa_finding part)
{
    uint64_t key = (uint64_t)(part.site ? part.site->id : 0) << 8 | part.fault;
    uintptr_t place = (uintptr_t)table_get(&numa->finding_places, key);

    if (place) {
        numa->findings.items[place - 1].bytes += part.bytes;
        numa->findings.items[place - 1].unbound_threads += part.unbound_threads;
    } else if (!vec_push(&numa->findings, part) ||
               !table_put(&numa->finding_places, key, (void *)(place = numa->findings.count))) {
        return false;
    }
    return vec_push(&numa->findings.items[place - 1].processes, process);
}

static bool add_site(struct heap_numa *numa, const struct process *process,
                     const struct site_placement *site)
{
    uintptr_t place = (uintptr_t)table_get(&numa->site_places, site->site->id);

    if (!place &&
        !(vec_push(&numa->sites, (struct numa_site){site->site, .origin = site->origin}) &&
          table_put(&numa->site_places, site->site->id, (void *)(place = numa->sites.count))))
        return false;
    struct numa_site *sum = &numa->sites.items[place - 1];
    placed_bytes_add(&sum->bytes, &site->bytes);
    if (site->largest_block > sum->largest_block) {
        sum->largest_block = site->largest_block;
        sum->origin = site->origin;
    }
    numa->static_bytes += site->origin.process ? 0 : site->bytes.live;
    numa->static_resident += site->origin.process ? 0 : site->bytes.resident;
    return !site->fault || add_finding(numa, process,
                                       (struct numa_finding){site->fault, site->site, site->origin,
                                                             .bytes = site->misplaced,
                                                             .memory_nodes = site->misplaced_on,
                                                             .thread_nodes = site->thread_nodes});
}

/* A shell or a launcher is unbound too, but has too little memory to matter. */
static bool add_placement(struct heap_numa *numa, const struct process *process,
                          const struct placement *placement)
{
    const struct team *team = &placement->team;
    bool is_unbound = team->unbound && placement->total.resident >= SMALLEST_FINDING;
    unsigned faults = (unsigned)is_unbound << FAULT_UNBOUND;

    for (size_t i = 0; i < placement->sites.count; i++) {
        const struct site_placement *site = &placement->sites.items[i];

        faults |= site->fault ? 1u << site->fault : 0;
        if (!add_site(numa, process, site))
            return false;
    }
    placed_bytes_add(&numa->total, &placement->total);
    return add_to_group(numa, placement, process, faults) &&
           (!is_unbound ||
            add_finding(numa, process,
                        (struct numa_finding){FAULT_UNBOUND, .bytes = placement->total.resident,
                                              .unbound_threads = team->unbound,
                                              .thread_nodes = team->allowed}));
}

static bool add_process(void *context, const struct sampled_heap *sampled)
{
    struct heap_numa *numa = context;
    const struct machine *machine = nodes_machine(&numa->nodes, sampled->process);
    unsigned flags = sampled->sample.info.flags;
    struct report silent = {0}; /* this may be any thread; listing the samples has told of damage */
    struct thread_work work = {0};
    struct placement placement = {0};
    bool has_memory =
        thread_work_read(&work, sampled->process, &sampled->sample, machine, &silent) != -ENOMEM &&
        placement_measure(&placement, sampled, &work, &numa->nodes, numa->calls);

    if (has_memory) {
        placement_judge(&placement, &work, machine);
        has_memory = add_placement(numa, sampled->process, &placement);
    }
    numa->without_topology += !machine;
    numa->without_nodes += !(flags & PAGES_HAS_NODES);
    numa->lacking_threads += !!(flags & PAGES_LACKS_THREADS);
    numa->has_huge_by_mapping |= flags & PAGES_HUGE_BY_MAPPING && placement.total.huge;
    free(placement.sites.items);
    thread_work_free(&work);
    return has_memory;
}

static int compare_sites(const void *a, const void *b)
{
    const struct numa_site *first = a, *second = b;
    int order = larger_first(first->bytes.resident, second->bytes.resident);

    order = order ? order : larger_first(first->bytes.live, second->bytes.live);
    return order ? order : COMPARE(first->site->id, second->site->id);
}

static int compare_findings(const void *a, const void *b)
{
    const struct numa_finding *first = a, *second = b;

    if (first->fault != second->fault)
        return COMPARE(first->fault, second->fault);
    int order = larger_first(first->bytes, second->bytes);
    return order || !first->site ? order : COMPARE(first->site->id, second->site->id);
}

/* Those with a fault come first, and the rest by rank. */
static int compare_groups(const void *a, const void *b)
{
    const struct numa_group *first = a, *second = b;
    const struct process *one = *first->processes.items, *other = *second->processes.items;
    int order = larger_first(first->faults ? first->bytes.remote + 1 : 0,
                             second->faults ? second->bytes.remote + 1 : 0);

    if (!order)
        order = COMPARE((uint64_t)one->info.rank, (uint64_t)other->info.rank);
    if (!order)
        order = larger_first(first->bytes.resident, second->bytes.resident);
    return order ? order : COMPARE(one->index, other->index);
}

int heap_numa(struct heap_numa *numa, struct heap_analysis *analysis, struct calls *calls,
              const struct moment *moment)
{
    struct heap_scope *scope = &analysis->scope;

    numa->calls = calls;
    numa->choice.subject = SUBJECT_PLACEMENT;
    int result = sample_choice_make(&numa->choice, analysis, moment);
    VEC_FOR_EACH (chosen, &numa->choice.chosen)
        if (!result && !nodes_add_machine(&numa->nodes, chosen.process))
            result = report_no_memory(&scope->input->report);
    if (!result)
        result = sampled_heaps_visit(scope, &numa->choice, add_process, numa);
    if (result)
        return result;
    vec_sort(&numa->sites, compare_sites);
    vec_sort(&numa->findings, compare_findings);
    vec_sort(&numa->groups, compare_groups);
    return 0;
}

void heap_numa_free(struct heap_numa *numa)
{
    VEC_FOR_EACH (finding, &numa->findings)
        free(finding.processes.items);
    for (size_t i = 0; i < numa->groups.count; i++)
        free(numa->groups.items[i].processes.items);
    free(numa->findings.items);
    free(numa->groups.items);
    table_free(&numa->site_places, NULL);
    table_free(&numa->group_places, NULL);
    table_free(&numa->finding_places, NULL);
    free(numa->sites.items);
    nodes_free(&numa->nodes);
    sample_choice_free(&numa->choice);
}

bool heap_numa_may_matter(const struct heap_scope *scope)
{
    struct nodes nodes = {0};

    VEC_FOR_EACH (process, &scope->input->processes)
        if (nodes.count < 2 && process->has_page_samples &&
            filter_wants_process(scope->filter, process) && !nodes_add_machine(&nodes, process))
            break;
    nodes_free(&nodes);
    return nodes.count > 1;
}
