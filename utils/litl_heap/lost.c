/* What a snapshot adds to stats and leaks. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

struct census {
    uint64_t roots, stacks, pointers, pause;
    struct amount blocks, unreferenced;
    struct table types;
};

static void take_census(struct snapshot_pass *pass, struct graph *graph, void *context)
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
        pass->matches[graph->nodes.items[node].type] = true;
        amount_add(&census->blocks, amount);
        if (graph->reach[node] < REACH_POSSIBLY_LOST)
            amount_add(&census->unreferenced, amount);
    }
    for (size_t i = 0; i < graph->types.count; i++)
        must(!pass->matches[i] ||
             table_put(&census->types, graph->types.items[i].name->id, census));
}

int snapshot_add_stats(struct query *query)
{
    struct view *view = query->view;
    struct snapshot_pass pass;
    struct census census = {0};

    if (!snapshot_pass_after_replay(&pass, query))
        return 0;
    pass.heap = query->analysis->subject.heap;
    int result = snapshot_pass_run(&pass, take_census, &census);
    if (!pass.processes)
        return result;
    view_break(view);
    view_say(view, "The heap %s", snapshot_pass_describe(&pass).text);
    view_figure(view, "snapshots", "snapshots in all", UNIT_COUNT,
                analysis_snapshot_count(query->analysis));
    view_figure(view, "snapshot_pause_ns", "pause", UNIT_TIME, census.pause);
    view_figure(view, "snapshot_blocks", "blocks", UNIT_COUNT, census.blocks.blocks);
    view_figure(view, "snapshot_bytes", "bytes", UNIT_BYTES, census.blocks.bytes);
    view_figure(view, "pointers", "pointers to blocks", UNIT_COUNT, census.pointers);
    view_figure(view, "roots", "roots that have any", UNIT_COUNT, census.roots);
    view_figure(view, "stacks", "threads' stacks", UNIT_COUNT, census.stacks);
    view_figure(view, "types", "types", UNIT_COUNT, census.types.count);
    view_figure(view, "unreferenced_blocks", "unreferenced blocks", UNIT_COUNT,
                census.unreferenced.blocks);
    view_figure(view, "unreferenced_bytes", "unreferenced bytes", UNIT_BYTES,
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
    const struct origin *origin = &graph->groups.items[graph->nodes.items[node].group].origin;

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
    rule *by_group = must_alloc(graph->groups.count, sizeof(rule)),
         *by_block = must_alloc(graph->block_count, sizeof(rule));
    VEC(uint32_t) pending = {0};

    for (size_t i = 0; i < graph->groups.count; i++)
        if (graph->groups.items[i].counts)
            by_group[i] = suppress_match(suppressions, &graph->groups.items[i].origin);
    for (uint32_t node = 0; node < graph->block_count; node++)
        if ((by_block[node] = by_group[graph->nodes.items[node].group]))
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
    free(by_group);
    return by_block;
}

static void judge_blocks(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    struct verdicts *verdicts = context;
    struct suppressions *suppressions = &pass->query->suppressions;
    struct suppression **suppressed =
        suppressions->list.count ? find_suppressed(verdicts, graph, suppressions) : NULL;
    struct amount(*amounts)[REACH_KINDS] = must_alloc(graph->groups.count, sizeof *amounts);

    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node) && !(suppressed && suppressed[node]))
            amount_add(&amounts[graph->nodes.items[node].group][graph->reach[node]],
                       (struct amount){1, graph->nodes.items[node].size});
    free(suppressed);
    for (size_t i = 0; i < graph->groups.count; i++) {
        const struct origin *origin = &graph->groups.items[i].origin;
        const struct amount *group = amounts[i];
        uint64_t values[SHARE_VALUES] = {0};

        if (!graph->groups.items[i].counts)
            continue;
        for (size_t reach = 0; reach < REACH_KINDS; reach++)
            amount_add(&verdicts->totals[reach], group[reach]);
        for (size_t reach = 0; reach < REACH_REACHABLE; reach++) {
            values[0] += values[reach + 2] = group[reach].bytes;
            values[1] += group[reach].blocks;
        }
        shares_add(&verdicts->shares, origin, values);
    }
    free(amounts);
}

int verdicts_find(struct verdicts *verdicts, struct query *query)
{
    verdicts->shares = (struct shares){query->calls, .by_stack = true};
    if (!snapshot_pass_after_replay(&verdicts->pass, query))
        return 0;
    verdicts->pass.heap = query->analysis->subject.heap;
    return snapshot_pass_run(&verdicts->pass, judge_blocks, verdicts);
}

void verdicts_write(struct verdicts *verdicts, struct query *query)
{
    static const char *const keys[] = {"lost", "indirectly_lost", "possibly_lost", "reachable"};
    static const char *const labels[] = {"lost", "indirectly lost", "possibly lost", "reachable"};
    static const struct heading headings[] = {{"bytes", NULL, UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"lost_bytes", "lost", UNIT_BYTES},
                                              {"indirectly_lost_bytes", "indirectly", UNIT_BYTES},
                                              {"possibly_lost_bytes", "possibly", UNIT_BYTES}};
    struct view *view = query->view;

    if (!verdicts->pass.processes)
        return;
    view_break(view);
    view_say(view, "Of the blocks %s", snapshot_pass_describe(&verdicts->pass).text);
    for (size_t i = 0; i < REACH_KINDS; i++) {
        struct amount total = verdicts->totals[i];

        view_say(view, "  %-16s%15s bytes in %s block%s", labels[i], COUNT(total.bytes),
                 COUNT(total.blocks), PLURAL(total.blocks));
        view_begin(view, keys[i], '{');
        view_number(view, "blocks", UNIT_COUNT, total.blocks);
        view_number(view, "bytes", UNIT_BYTES, total.bytes);
        view_end(view, '}');
    }
    if (verdicts->shares.list.count || view->is_json) {
        view_break(view);
        command_shares(view, "lost_stacks", &verdicts->shares, headings, COUNT_OF(headings),
                       query->limit, true);
    }
}

void verdicts_free(struct verdicts *verdicts)
{
    shares_free(&verdicts->shares);
    table_free(&verdicts->held, free);
}
