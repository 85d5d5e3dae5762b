/* litl_heap types, parents and unknown: a snapshot's blocks by their types. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

static void put_type(struct view *view, const struct tally *tally)
{
    snapshot_put_name(view, "type", tally->first);
    view_string(view, "named_by", tally->remark);
}

static const char *naming_of(const struct type *type)
{
    static const char *const namings[] = {"program", "vtable", "site"};

    return type->source <= NAMED_BY_SITE ? namings[type->source] : "root";
}

enum { RETAINED, SIZE, BLOCKS, DEPTH };

/* What a block retains counts once for its type, even if another of that type retains it. */
static void count_types(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    size_t *covered_until = must_alloc(graph->calls->locations.count, sizeof *covered_until);
    struct tally *tally = NULL;

    (void)pass;
    for (size_t place = 0; place < graph->nodes.count; place++) {
        uint32_t node = graph->by_dominator[place];
        uint32_t ahead = graph->by_dominator[MIN(place + GRAPH_AHEAD, graph->nodes.count - 1)];
        const struct type *type = graph_type(graph, node);

        __builtin_prefetch(&graph->nodes.items[ahead].group);
        __builtin_prefetch(&graph->depth[ahead]);
        if (!graph_counts(graph, node))
            continue;
        if (!tally || tally->first != type->name)
            tally = tally_for(context, type->name, NULL, 0);
        if (!tally->remark || type->source == NAMED_BY_PROGRAM)
            tally->remark = naming_of(type);
        tally->values[SIZE] += graph->nodes.items[node].size;
        tally->values[BLOCKS]++;
        tally->values[DEPTH] = MAX(tally->values[DEPTH], graph->depth[node]);
        if (place >= covered_until[type->name->id]) {
            tally->values[RETAINED] += graph->retained[node];
            covered_until[type->name->id] = place + graph->dominated[node];
        }
    }
    free(covered_until);
}

int command_types(struct query *query)
{
    static const struct heading headings[] = {{"retained_bytes", "retained", UNIT_BYTES},
                                              {"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"max_depth", "deepest", UNIT_COUNT}};
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct tallies tallies = {0};
    struct amount total = {0};

    pass.needs_retained = true;
    int result = snapshot_pass_run(&pass, count_types, &tallies);
    for (size_t i = 0; i < tallies.list.count; i++)
        amount_add(&total, (struct amount){tallies.list.items[i].values[BLOCKS],
                                           tallies.list.items[i].values[SIZE]});
    view_say(query->view, "%s in %s block%s of %s type%s, %s", BYTES(total.bytes),
             COUNT(total.blocks), PLURAL(total.blocks), COUNT(tallies.list.count),
             PLURAL(tallies.list.count), snapshot_pass_describe(&pass).text);
    view_number(query->view, "bytes", UNIT_BYTES, total.bytes);
    view_number(query->view, "blocks", UNIT_COUNT, total.blocks);
    tallies_write(&tallies, query, "types", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

static void count_parents(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    enum { POINTERS, HOLDERS, OWNED };

    for (uint32_t node = 0; node + 1 < graph->nodes.count; node++) {
        uint64_t pointers = 0;

        FOR_EACH_EDGE (edge, graph, node)
            pointers += !edge->is_denied && graph_counts(graph, edge->target) &&
                        pass->matches[graph->nodes.items[edge->target].type];
        if (!pointers)
            continue;
        struct tally *tally = tally_for(context, graph_type(graph, node)->name, NULL, 0);
        tally->values[POINTERS] += pointers;
        tally->values[HOLDERS]++;
        tally->remark = naming_of(graph_type(graph, node));
    }
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && pass->matches[graph->nodes.items[node].type] &&
            graph->reach[node] != REACH_LOST)
            tally_for(context, graph_type(graph, graph->owner[node])->name, NULL, 0)
                ->values[OWNED]++;
}

int command_parents(struct query *query)
{
    static const struct heading headings[] = {{"pointers", "pointers", UNIT_COUNT},
                                              {"holders", "holders", UNIT_COUNT},
                                              {"owned_blocks", "blocks owned", UNIT_COUNT}};
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct tallies tallies = {0};
    int result = snapshot_pass_run(&pass, count_parents, &tallies);

    view_say(query->view, "What points at %s, %s", query->type, snapshot_pass_describe(&pass).text);
    view_string(query->view, "type", query->type);
    tallies_write(&tallies, query, "parents", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

static bool is_typed(const struct graph *graph, uint32_t owner, uint32_t node)
{
    (void)node;
    return graph_type(graph, owner)->source != NAMED_BY_SITE;
}

static void count_unknown(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    uint32_t *above = snapshot_above(graph, is_typed);

    (void)pass;
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && !is_typed(graph, node, node)) {
            struct tally *tally = tally_for(context, graph_type(graph, above[node])->name,
                                            graph_type(graph, node)->name, 0);

            tally->values[0] += graph->nodes.items[node].size;
            tally->values[1]++;
        }
    free(above);
}

static void put_owner_and_site(struct view *view, const struct tally *tally)
{
    snapshot_put_name(view, "owner", tally->first);
    snapshot_put_word(view, "->");
    snapshot_put_name(view, "site", tally->second);
}

int command_unknown(struct query *query)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};
    struct snapshot_pass pass = snapshot_pass_for(query);
    struct tallies tallies = {0};
    struct amount total = {0};
    int result = snapshot_pass_run(&pass, count_unknown, &tallies);

    for (size_t i = 0; i < tallies.list.count; i++)
        amount_add(&total, (struct amount){tallies.list.items[i].values[1],
                                           tallies.list.items[i].values[0]});
    view_say(query->view, "%s in %s block%s with neither a given nor a dynamic type, %s",
             BYTES(total.bytes), COUNT(total.blocks), PLURAL(total.blocks),
             snapshot_pass_describe(&pass).text);
    view_number(query->view, "bytes", UNIT_BYTES, total.bytes);
    view_number(query->view, "blocks", UNIT_COUNT, total.blocks);
    tallies_write(&tallies, query, "owners", headings, COUNT_OF(headings),
                  "nearest typed owner  ->  site", put_owner_and_site);
    return result;
}
