/* litl_heap diff for two snapshots: by type and owner. */
#include "config.h"

#include "analysis/heap/site_match.h"
#include "utils/litl_heap/snapshot_commands.h"

enum { SIZE_OF_CHANGE, BYTES_CHANGE, BLOCKS_CHANGE, BYTES_BEFORE, BYTES_AFTER };

struct comparison {
    struct tallies tallies, older;
    struct site_match match; /* types may be named by their call sites */
    enum side side;
    uint64_t totals[BYTES_AFTER + 1];
};

/* Thread ids differ from run to run, so threads' roots are compared by their kind. */
static const struct location *name_of_owner(const struct graph *graph, uint32_t node)
{
    const struct type *type = graph_type(graph, node);

    if (type->source == ROOT_TLS)
        return calls_label(graph->calls, "a thread's TLS");
    if (type->source == ROOT_STACK || type->source == ROOT_REGISTERS)
        return calls_label(graph->calls, "a thread's stack or registers");
    return type->name;
}

static void count_side(struct snapshot_pass *pass, struct graph *graph, void *context)
{
    struct comparison *comparison = context;
    uint32_t *above = snapshot_above(graph, snapshot_differ_in_type);
    uint64_t step = comparison->side == AFTER ? 1 : UINT64_MAX;
    struct tallies *tallies = comparison->side == AFTER ? &comparison->tallies : &comparison->older;
    unsigned bytes = comparison->side == AFTER ? BYTES_AFTER : BYTES_BEFORE;

    (void)pass;
    for (uint32_t node = 0; node < graph->block_count; node++)
        if (graph_counts(graph, node)) {
            struct tally *tally = tally_for(tallies, graph_type(graph, node)->name,
                                            name_of_owner(graph, above[node]), 0);

            tally->values[bytes] += graph->nodes.items[node].size;
            tally->values[BLOCKS_CHANGE] += step;
            comparison->totals[BLOCKS_CHANGE] += step;
            comparison->totals[bytes] += graph->nodes.items[node].size;
            site_match_add(&comparison->match, comparison->side, graph_type(graph, node)->name,
                           (struct amount){1, graph->nodes.items[node].size});
        }
    free(above);
}

static void add_older(struct comparison *comparison)
{
    const struct site_match *match = &comparison->match;

    for (size_t i = 0; i < comparison->older.list.count; i++) {
        const struct tally *old = &comparison->older.list.items[i];
        const struct location *type = site_match_partner(match, BEFORE, old->first);
        const struct location *owner = site_match_partner(match, BEFORE, old->second);
        /* A site that is gone stays apart from one that has moved to its line. */
        bool is_displaced = !type && site_match_partner(match, AFTER, old->first);
        struct tally *tally = tally_for(&comparison->tallies, type ? type : old->first,
                                        owner ? owner : old->second, is_displaced);

        tally->values[BYTES_BEFORE] += old->values[BYTES_BEFORE];
        tally->values[BLOCKS_CHANGE] += old->values[BLOCKS_CHANGE];
    }
    tallies_free(&comparison->older);
    site_match_free(&comparison->match);
}

static void put_type_and_owner(struct view *view, const struct tally *tally)
{
    snapshot_put_name(view, "type", tally->first);
    snapshot_put_word(view, "<-");
    snapshot_put_name(view, "owner", tally->second);
}

static uint64_t magnitude(uint64_t change)
{
    return (int64_t)change < 0 ? 0 - change : change;
}

int command_snapshot_diff(struct query *query)
{
    static const struct heading headings[] = {{NULL, NULL, UNIT_COUNT},
                                              {"bytes_change", "change", UNIT_BYTES_CHANGE},
                                              {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
                                              {"bytes_before", "before", UNIT_BYTES},
                                              {"bytes_after", "after", UNIT_BYTES}};
    struct view *view = query->view;
    struct snapshot_pass after = snapshot_pass_for(query), before = after;
    struct comparison comparison = {.side = BEFORE};
    const uint64_t *totals = comparison.totals;
    struct sides sides = query_sides(query);

    before.analysis = query->older;
    before.number = query->older_snapshot;
    int result = snapshot_pass_run(&before, count_side, &comparison);
    if (result && query->older != query->analysis)
        memcpy(query_report(query)->message, query->older->subject.input->report.message,
               sizeof query_report(query)->message);
    if (query->older != query->analysis)
        analysis_drop_graph(query->older);
    comparison.side = AFTER;
    if (!result)
        result = snapshot_pass_run(&after, count_side, &comparison);
    site_match_pair(&comparison.match, query->older->subject.input, query->analysis->subject.input);
    add_older(&comparison);
    for (size_t i = 0; i < comparison.tallies.list.count; i++) {
        uint64_t *values = comparison.tallies.list.items[i].values;

        values[BYTES_CHANGE] = values[BYTES_AFTER] - values[BYTES_BEFORE];
        values[SIZE_OF_CHANGE] = magnitude(values[BYTES_CHANGE]) + (values[BLOCKS_CHANGE] != 0);
        if (!values[SIZE_OF_CHANGE])
            values[BYTES_BEFORE] = values[BYTES_AFTER] = 0;
    }
    view_say(view, "Live bytes: %s, from %s in snapshot %s%s to %s %s%s",
             words_for(UNIT_BYTES_CHANGE, totals[BYTES_AFTER] - totals[BYTES_BEFORE]).text,
             BYTES(totals[BYTES_BEFORE]), COUNT(before.last_number), sides.before,
             BYTES(totals[BYTES_AFTER]), snapshot_pass_describe(&after).text, sides.after);
    view_number(view, "snapshot_before", UNIT_COUNT, before.last_number);
    view_number(view, "bytes_before", UNIT_BYTES, totals[BYTES_BEFORE]);
    view_number(view, "bytes_after", UNIT_BYTES, totals[BYTES_AFTER]);
    view_number(view, "bytes_change", UNIT_BYTES_CHANGE,
                totals[BYTES_AFTER] - totals[BYTES_BEFORE]);
    view_number(view, "blocks_change", UNIT_COUNT_CHANGE, totals[BLOCKS_CHANGE]);
    tallies_write(&comparison.tallies, query, "types", headings, COUNT_OF(headings),
                  "type  <-  owner", put_type_and_owner);
    return result;
}
