/* Turns a snapshot's words into edges, and gives each block its type. */
#include "config.h"

#include <inttypes.h>

#include "analysis/graph/roots.h"
#include "analysis/graph/steps.h"

struct link {
    uint32_t source;
    struct edge edge;
};

struct linker {
    struct graph *graph;
    struct roots roots;
    uint64_t word_size;
    uint32_t latest; /* the block that held the word before */
    uint32_t passed; /* how many blocks start at or below the last word that was in none */
    struct extent not_dead, not_supplied;
    VEC(struct link) links;
};

static void add_link(struct linker *linker, uint32_t source, uint64_t where, uint32_t target,
                     uint64_t value)
{
    const struct graph *graph = linker->graph;
    const struct node *nodes = graph->nodes.items;
    bool is_denied = source < graph->block_count &&
                     graph->groups.items[nodes[source].group].origin.flags & LITL_POINTER_FREE;

    /* A pool's own address is also that of its first block, and either may be meant. */
    do {
        if (unlikely(source == NO_NODE || linker->links.count >= UINT32_MAX - graph->block_count ||
                     !vec_push(
                         &linker->links,
                         (struct link){
                             source,
                             {target, (uint32_t)MIN(where - nodes[source].address, EDGE_OFFSET_MAX),
                              value != nodes[target].address, is_denied}})))
            graph->calls->has_failed = true;
        target = graph->outer ? graph->outer[target] : NO_NODE;
    } while (target != NO_NODE && nodes[target].address == value);
}

/* In a pool's region, what is in none of its blocks is free, and holds nothing. */
static bool is_free_in_pool(const struct graph *graph, uint32_t holder, uint64_t where)
{
    size_t at = ranges_find(&graph->pools, where);

    if (at == graph->pools.list.count || graph->pools.list.items[at].start > where)
        return false;
    if (holder == NO_NODE)
        return true;
    const struct node *node = &graph->nodes.items[holder];
    const struct extent *pool = &graph->pools.list.items[at];
    return role_of(graph->groups.items[node->group].heap) == ROLE_MALLOC_HEAP ||
           node->address < pool->start || end_of(node->address, node->size) > pool->end;
}

/* A program may use all that malloc_usable_size grants. */
static uint32_t find_in_slack(struct linker *linker, uint64_t where)
{
    const struct graph *graph = linker->graph;
    const struct node *nodes = graph->nodes.items;

    while (linker->passed < graph->block_count && nodes[linker->passed].address <= where)
        linker->passed++;
    uint32_t at = linker->passed - 1;
    while (at != NO_NODE && where - nodes[at].address - nodes[at].size >= graph->slack[at])
        at = graph->outer ? graph->outer[at] : NO_NODE;
    return at;
}

/* Words come by address, so the holder is mostly the same block or the next. */
static uint32_t find_holder(struct linker *linker, uint64_t where)
{
    const struct graph *graph = linker->graph;

    for (uint32_t at = linker->latest;
         !graph->outer && at < MIN(linker->latest + 2, graph->block_count); at++)
        if (where - graph->nodes.items[at].address < graph->nodes.items[at].size)
            return linker->latest = at;
    uint32_t holder = graph_find(graph, where);
    return holder == NO_NODE ? find_in_slack(linker, where) : (linker->latest = holder);
}

/* glibc's bins point at the header of a free chunk, which overlaps the end of the block before. */
static bool is_bin(const struct linker *linker, const struct root_area *area, uint32_t target,
                   uint64_t value)
{
    const struct node *node = &linker->graph->nodes.items[target];

    return area->module && area->module == linker->roots.allocator && value != node->address &&
           value + linker->word_size >= node->address + node->size;
}

static void link_from_root(struct linker *linker, struct word word)
{
    struct root_area *area = roots_find(&linker->roots, word.where);
    uint32_t target = area ? graph_find(linker->graph, word.value) : NO_NODE;

    if (target != NO_NODE && !is_bin(linker, area, target, word.value))
        add_link(linker, roots_node(&linker->roots, area, word.where), word.where, target,
                 word.value);
}

/* `gap` remembers the stretch after the last word that was in none. */
static bool is_in(const struct ranges *ranges, struct extent *gap, uint64_t where)
{
    if (where >= gap->start && where < gap->end)
        return false;
    size_t at = ranges_find(ranges, where);
    *gap =
        (struct extent){where, at < ranges->list.count ? ranges->list.items[at].start : UINT64_MAX};
    return gap->end <= where;
}

static void take_words(void *context, const struct word *words, size_t count)
{
    struct linker *linker = context;
    struct graph *graph = linker->graph;
    uint64_t values[SNAPSHOT_BATCH] = {0};
    uint32_t targets[SNAPSHOT_BATCH];

    for (size_t i = 0; i < count; i++)
        values[i] = words[i].value;
    graph_find_many(graph, values, targets, count);
    for (const struct word *word = words; word < words + count; word++) {
        uint32_t holder = find_holder(linker, word->where);

        if (is_in(&linker->roots.dead, &linker->not_dead, word->where) ||
            (graph->pools.list.count && is_free_in_pool(graph, holder, word->where)))
            continue;
        if (holder == NO_NODE ||
            is_in(&linker->roots.supplied, &linker->not_supplied, word->where)) {
            link_from_root(linker, *word);
            continue;
        }
        struct node *node = &graph->nodes.items[holder];
        uint64_t offset = word->where - node->address;
        if (offset + linker->word_size > node->size + graph->slack[holder])
            continue;
        uint32_t target = targets[word - words];
        if (target != NO_NODE)
            add_link(linker, holder, word->where, target, word->value);
        else if (!offset && !graph->groups.items[node->group].origin.type)
            node->type = roots_class_of(&linker->roots, word->value);
    }
}

/* A thread holds the block that its stack or its storage lies in, too. */
static void link_registers(struct linker *linker, const struct snapshot_thread *thread)
{
    struct graph *graph = linker->graph;
    uint32_t root = NO_NODE;

    for (size_t i = 0; i < thread->register_count + 2; i++) {
        uint64_t value = i >= 2 ? graph->snapshot.registers.items[thread->first_register + i - 2]
                         : i    ? thread->handle
                                : thread->stack_pointer;
        uint32_t target = graph_find(graph, value);

        if (target == NO_NODE)
            continue;
        if (root == NO_NODE)
            root = roots_add(graph, ROOT_REGISTERS, (struct extent){0},
                             "registers of thread %" PRIu64, thread->tid);
        add_link(linker, root, 0, target, i < 2 ? graph->nodes.items[target].address : value);
    }
}

static void link_tls_blocks(struct linker *linker, const struct snapshot_thread *thread)
{
    struct graph *graph = linker->graph;
    struct root_area *area = roots_find(&linker->roots, thread->handle);

    for (size_t i = 0; area && area->source == ROOT_TLS && i < thread->tls_block_count; i++) {
        uint64_t value = graph->snapshot.tls_blocks.items[thread->first_tls_block + i];
        uint32_t target = graph_find(graph, value);

        if (target != NO_NODE)
            add_link(linker, roots_node(&linker->roots, area, thread->handle), thread->handle,
                     target, value);
    }
}

/* The loader points at its blocks from memory that it took before there was a malloc. */
static void link_loaders_blocks(struct linker *linker)
{
    struct graph *graph = linker->graph;
    bool *is_loaders = graph_alloc(graph, graph->groups.count, sizeof *is_loaders);
    const struct module *loader = linker->roots.loader;
    uint32_t root = NO_NODE;

    for (size_t i = 0; is_loaders && loader && i < graph->groups.count; i++) {
        const struct origin *origin = &graph->groups.items[i].origin;
        const struct frame *frame =
            origin->process ? stacks_find(origin->process, origin->stack) : NULL;

        is_loaders[i] = frame && !strcmp(frame->public.path, loader->path);
    }
    for (uint32_t i = 0; is_loaders && i < graph->block_count; i++) {
        if (!is_loaders[graph->nodes.items[i].group])
            continue;
        if (root == NO_NODE)
            root = roots_add(graph, ROOT_LOADER, (struct extent){0}, "the dynamic loader");
        add_link(linker, root, 0, i, graph->nodes.items[i].address);
    }
    free(is_loaders);
}

static void name_blocks(struct graph *graph)
{
    for (uint32_t i = 0; i < graph->block_count; i++) {
        struct node *node = &graph->nodes.items[i];
        struct block_group *group = &graph->groups.items[node->group];
        const char *given = group->origin.type;

        if (node->type != NO_NODE)
            continue;
        if (group->type == NO_NODE)
            group->type = graph_add_type(graph,
                                         given ? calls_label(graph->calls, given)
                                         : group->origin.process
                                             ? calls_site(graph->calls, &group->origin)
                                             : calls_label(graph->calls, "(filtered out)"),
                                         given ? NAMED_BY_PROGRAM : NAMED_BY_SITE);
        node->type = group->type;
    }
}

static void sort_links(struct linker *linker)
{
    struct graph *graph = linker->graph;
    uint32_t *first = graph->first_edge = graph_alloc(graph, graph->nodes.count + 2, sizeof *first);

    if (!calls_check(graph->calls, first && vec_reserve(&graph->edges, linker->links.count + 1)))
        return;
    graph->edges.count = linker->links.count;
    for (size_t i = 0; i < linker->links.count; i++)
        first[linker->links.items[i].source + 2]++;
    for (size_t i = 2; i < graph->nodes.count + 2; i++)
        first[i] += first[i - 1];
    for (size_t i = 0; i < linker->links.count; i++)
        graph->edges.items[first[linker->links.items[i].source + 1]++] =
            linker->links.items[i].edge;
}

bool graph_link(struct graph *graph)
{
    struct linker linker = {graph, .word_size = graph->snapshot.facts[SNAPSHOT_WORD_SIZE]};

    roots_open(&linker.roots, graph);
    snapshot_read_words(&graph->snapshot, take_words, &linker);
    free(graph->slack);
    graph->slack = NULL;
    VEC_FOR_EACH (thread, &graph->snapshot.threads) {
        link_registers(&linker, &thread);
        link_tls_blocks(&linker, &thread);
    }
    link_loaders_blocks(&linker);
    name_blocks(graph);
    roots_add(graph, ROOT_LOST, (struct extent){0}, "nothing (lost)");
    sort_links(&linker);
    roots_close(&linker.roots);
    free(linker.links.items);
    return !graph->calls->has_failed;
}
