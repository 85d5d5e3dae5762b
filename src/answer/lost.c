/* What a snapshot adds to stats and leaks. */
#include "config.h"

#include "answer/holders.h"

struct census {
    uint64_t roots, stacks, pointers, pause;
    struct amount blocks, unreferenced;
    struct table types;
};

static void take_census(struct tour *tour, struct graph *graph, void *context)
{
    struct census *census = context;

    census->roots += graph->nodes.count - graph->block_count - 1;
    census->stacks += graph->snapshot.threads.count;
    census->pointers += graph->first_edge[graph->nodes.count - 1];
    census->pause = MAX(census->pause, graph->snapshot.facts[SNAPSHOT_PAUSE]);
    for (uint32_t node = 0; node < graph->block_count; node++) {
        struct amount amount = {1, graph->nodes.items[node].size};

        if (!graph_counts(graph, node))
            continue;
        tour->matches[graph->nodes.items[node].type] = true;
        amount_add(&census->blocks, amount);
        if (graph->reach[node] < REACH_POSSIBLY_LOST)
            amount_add(&census->unreferenced, amount);
    }
    for (size_t i = 0; i < graph->types.count; i++)
        must(!tour->matches[i] ||
             table_put(&census->types, graph->types.items[i].name->id, census));
}

int holders_add_stats(struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct tour tour;
    struct census census = {0};

    if (!tour_after_replay(&tour, question))
        return 0;
    tour.heap = question->study->subject.heap;
    int result = tour_run(&tour, take_census, &census);
    if (!tour.processes)
        return result;
    sheet_break(sheet);
    sheet_say(sheet, "The heap %s", tour_describe(&tour).text);
    sheet_figure(sheet, "snapshots", "snapshots in all", UNIT_COUNT,
                 study_snapshot_count(question->study));
    sheet_figure(sheet, "snapshot_pause_ns", "pause", UNIT_TIME, census.pause);
    sheet_figure(sheet, "snapshot_blocks", "blocks", UNIT_COUNT, census.blocks.blocks);
    sheet_figure(sheet, "snapshot_bytes", "bytes", UNIT_BYTES, census.blocks.bytes);
    sheet_figure(sheet, "pointers", "pointers to blocks", UNIT_COUNT, census.pointers);
    sheet_figure(sheet, "roots", "roots that have any", UNIT_COUNT, census.roots);
    sheet_figure(sheet, "stacks", "threads' stacks", UNIT_COUNT, census.stacks);
    sheet_figure(sheet, "types", "types", UNIT_COUNT, census.types.count);
    sheet_figure(sheet, "unreferenced_blocks", "unreferenced blocks", UNIT_COUNT,
                 census.unreferenced.blocks);
    sheet_figure(sheet, "unreferenced_bytes", "unreferenced bytes", UNIT_BYTES,
                 census.unreferenced.bytes);
    table_free(&census.types, NULL);
    return result;
}

static uint64_t key_of(const struct origin *origin)
{
    return hash_bytes(origin->stack, &origin->process->index, sizeof origin->process->index);
}

struct held_blocks *verdicts_held(const struct verdicts *verdicts, const struct origin *origin)
{
    return table_get(&verdicts->held, key_of(origin));
}

static void note_held(struct verdicts *verdicts, const struct graph *graph, uint32_t node,
                      struct suppression *suppression)
{
    const struct origin *origin = &graph->lots.items[graph->nodes.items[node].lot].origin;

    /* After an earlier snapshot, the block may have been freed and another one leaked. */
    if (!graph_counts(graph, node) || graph->snapshot.facts[SNAPSHOT_CAUSE] != CAUSE_EXIT)
        return;
    struct held_blocks *held = verdicts_held(verdicts, origin);
    if (!held) {
        must(table_put(&verdicts->held, key_of(origin), held = must_alloc(1, sizeof *held)));
        held->suppression = suppression;
    }
    amount_add(&held->amount, (struct amount){1, graph->nodes.items[node].size});
}

/* For each block, the rule that matches it or a block that leads to it, as in LeakSanitizer. */
static struct suppression **find_suppressed(struct verdicts *verdicts, const struct graph *graph,
                                            struct suppressions *suppressions)
{
    typedef struct suppression *rule;
    rule *by_lot = must_alloc(graph->lots.count, sizeof(rule)),
         *by_block = must_alloc(graph->block_count, sizeof(rule));
    VEC(uint32_t) pending = {0};

    for (size_t i = 0; i < graph->lots.count; i++)
        if (graph->lots.items[i].counts)
            by_lot[i] = suppress_match(suppressions, &graph->lots.items[i].origin);
    for (uint32_t node = 0; node < graph->block_count; node++)
        if ((by_block[node] = by_lot[graph->nodes.items[node].lot]))
            must_push(&pending, node);
    while (pending.count) {
        uint32_t node = pending.items[--pending.count];

        FOR_EACH_EDGE (edge, graph, node)
            if (!edge->is_denied && edge->target < graph->block_count && !by_block[edge->target]) {
                note_held(verdicts, graph, edge->target, by_block[edge->target] = by_block[node]);
                must_push(&pending, edge->target);
            }
    }
    free(pending.items);
    free(by_lot);
    return by_block;
}

static void judge_blocks(struct tour *tour, struct graph *graph, void *context)
{
    struct verdicts *verdicts = context;
    struct suppressions *suppressions = &tour->question->suppressions;
    struct suppression **suppressed =
        suppressions->list.count ? find_suppressed(verdicts, graph, suppressions) : NULL;
    struct amount(*amounts)[REACH_KINDS] = must_alloc(graph->lots.count, sizeof *amounts);

    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && !(suppressed && suppressed[node]))
            amount_add(&amounts[graph->nodes.items[node].lot][graph->reach[node]],
                       (struct amount){1, graph->nodes.items[node].size});
    free(suppressed);
    for (size_t i = 0; i < graph->lots.count; i++) {
        const struct origin *origin = &graph->lots.items[i].origin;
        const struct amount *lot = amounts[i];
        uint64_t values[SHARE_VALUES] = {0};

        if (!graph->lots.items[i].counts)
            continue;
        for (size_t reach = 0; reach < REACH_KINDS; reach++)
            amount_add(&verdicts->totals[reach], lot[reach]);
        for (size_t reach = 0; reach < REACH_REACHABLE; reach++) {
            values[0] += values[reach + 2] = lot[reach].bytes;
            values[1] += lot[reach].blocks;
        }
        shares_add(&verdicts->shares, origin, values);
    }
    free(amounts);
}

int verdicts_find(struct verdicts *verdicts, struct question *question)
{
    verdicts->shares = (struct shares){question->sheet->calls, .by_stack = true};
    if (!tour_after_replay(&verdicts->tour, question))
        return 0;
    verdicts->tour.heap = question->study->subject.heap;
    return tour_run(&verdicts->tour, judge_blocks, verdicts);
}

void verdicts_write(struct verdicts *verdicts, struct question *question)
{
    static const char *const keys[] = {"lost", "indirectly_lost", "possibly_lost", "reachable"};
    static const char *const labels[] = {"lost", "indirectly lost", "possibly lost", "reachable"};
    static const struct heading headings[] = {{"bytes", NULL, UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"lost_bytes", "lost", UNIT_BYTES},
                                              {"indirectly_lost_bytes", "indirectly", UNIT_BYTES},
                                              {"possibly_lost_bytes", "possibly", UNIT_BYTES}};
    struct sheet *sheet = question->sheet;

    if (!verdicts->tour.processes)
        return;
    sheet_break(sheet);
    sheet_say(sheet, "Of the blocks %s", tour_describe(&verdicts->tour).text);
    for (size_t i = 0; i < REACH_KINDS; i++) {
        struct amount total = verdicts->totals[i];

        sheet_say(sheet, "  %-16s%15s bytes in %s block%s", labels[i], COUNT(total.bytes),
                  COUNT(total.blocks), PLURAL(total.blocks));
        sheet_begin(sheet, keys[i], '{');
        sheet_number(sheet, "blocks", UNIT_COUNT, total.blocks);
        sheet_number(sheet, "bytes", UNIT_BYTES, total.bytes);
        sheet_end(sheet, '}');
    }
    if (verdicts->shares.list.count || sheet->is_json) {
        sheet_break(sheet);
        answer_shares(sheet, "lost_stacks", &verdicts->shares, headings, COUNT_OF(headings),
                      question->limit, true);
    }
}

void verdicts_free(struct verdicts *verdicts)
{
    shares_free(&verdicts->shares);
    table_free(&verdicts->held, free);
}
