/* litl_heap types, parents and unknown: a snapshot's blocks by their types. */
#include "config.h"

#include "answer/holders.h"

static void put_type(struct sheet *sheet, const struct tally *tally)
{
    holders_put_name(sheet, "type", tally->first);
    sheet_string(sheet, "named_by", tally->remark);
}

static const char *naming_of(const struct type *type)
{
    static const char *const namings[] = {"program", "vtable", "site"};

    return type->source <= NAMED_BY_SITE ? namings[type->source] : "root";
}

enum { RETAINED, SIZE, BLOCKS, DEPTH };

/* What a block retains counts once for its type, even if another of that type retains it. */
static void count_types(struct tour *tour, struct graph *graph, void *context)
{
    size_t *covered_until = must_alloc(graph->calls->locations.count, sizeof *covered_until);
    struct tally *tally = NULL;

    (void)tour;
    for (size_t place = 0; place < graph->nodes.count; place++) {
        uint32_t node = graph->by_dominator[place];
        uint32_t ahead = graph->by_dominator[MIN(place + GRAPH_AHEAD, graph->nodes.count - 1)];
        const struct type *type = graph_type(graph, node);

        __builtin_prefetch(&graph->nodes.items[ahead].lot);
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

int answer_types(struct question *question)
{
    static const struct heading headings[] = {{"retained_bytes", "retained", UNIT_BYTES},
                                              {"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"max_depth", "deepest", UNIT_COUNT}};
    struct tour tour = tour_for(question);
    struct tallies tallies = {0};
    struct amount total = {0};

    tour.needs_retained = true;
    int result = tour_run(&tour, count_types, &tallies);
    for (size_t i = 0; i < tallies.list.count; i++)
        amount_add(&total, (struct amount){tallies.list.items[i].values[BLOCKS],
                                           tallies.list.items[i].values[SIZE]});
    sheet_say(question->sheet, "%s in %s block%s of %s type%s, %s", BYTES(total.bytes),
              COUNT(total.blocks), PLURAL(total.blocks), COUNT(tallies.list.count),
              PLURAL(tallies.list.count), tour_describe(&tour).text);
    sheet_number(question->sheet, "bytes", UNIT_BYTES, total.bytes);
    sheet_number(question->sheet, "blocks", UNIT_COUNT, total.blocks);
    tallies_write(&tallies, question, "types", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

static void count_parents(struct tour *tour, struct graph *graph, void *context)
{
    enum { POINTERS, HOLDERS, OWNED };

    for (uint32_t node = 0; node + 1 < graph->nodes.count; node++) {
        uint64_t pointers = 0;

        FOR_EACH_EDGE (edge, graph, node)
            pointers += !edge->is_denied && graph_counts(graph, edge->target) &&
                        tour->matches[graph->nodes.items[edge->target].type];
        if (!pointers)
            continue;
        struct tally *tally = tally_for(context, graph_type(graph, node)->name, NULL, 0);
        tally->values[POINTERS] += pointers;
        tally->values[HOLDERS]++;
        tally->remark = naming_of(graph_type(graph, node));
    }
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && tour->matches[graph->nodes.items[node].type] &&
            graph->reach[node] != REACH_LOST)
            tally_for(context, graph_type(graph, graph->owner[node])->name, NULL, 0)
                ->values[OWNED]++;
}

int answer_parents(struct question *question)
{
    static const struct heading headings[] = {{"pointers", "pointers", UNIT_COUNT},
                                              {"holders", "holders", UNIT_COUNT},
                                              {"owned_blocks", "blocks owned", UNIT_COUNT}};
    struct tour tour = tour_for(question);
    struct tallies tallies = {0};
    int result = tour_run(&tour, count_parents, &tallies);

    sheet_say(question->sheet, "What points at %s, %s", question->type, tour_describe(&tour).text);
    sheet_string(question->sheet, "type", question->type);
    tallies_write(&tallies, question, "parents", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

static bool is_typed(const struct graph *graph, uint32_t owner, uint32_t node)
{
    (void)node;
    return graph_type(graph, owner)->source != NAMED_BY_SITE;
}

static void count_unknown(struct tour *tour, struct graph *graph, void *context)
{
    uint32_t *above = holders_above(graph, is_typed);

    (void)tour;
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && !is_typed(graph, node, node)) {
            struct tally *tally = tally_for(context, graph_type(graph, above[node])->name,
                                            graph_type(graph, node)->name, 0);

            tally->values[0] += graph->nodes.items[node].size;
            tally->values[1]++;
        }
    free(above);
}

static void put_owner_and_site(struct sheet *sheet, const struct tally *tally)
{
    holders_put_name(sheet, "owner", tally->first);
    holders_put_word(sheet, "->");
    holders_put_name(sheet, "site", tally->second);
}

int answer_unknown(struct question *question)
{
    static const struct heading headings[] = {{"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT}};
    struct tour tour = tour_for(question);
    struct tallies tallies = {0};
    struct amount total = {0};
    int result = tour_run(&tour, count_unknown, &tallies);

    for (size_t i = 0; i < tallies.list.count; i++)
        amount_add(&total, (struct amount){tallies.list.items[i].values[1],
                                           tallies.list.items[i].values[0]});
    sheet_say(question->sheet, "%s in %s block%s with neither a given nor a dynamic type, %s",
              BYTES(total.bytes), COUNT(total.blocks), PLURAL(total.blocks),
              tour_describe(&tour).text);
    sheet_number(question->sheet, "bytes", UNIT_BYTES, total.bytes);
    sheet_number(question->sheet, "blocks", UNIT_COUNT, total.blocks);
    tallies_write(&tallies, question, "owners", headings, COUNT_OF(headings),
                  "nearest typed owner  ->  site", put_owner_and_site);
    return result;
}
