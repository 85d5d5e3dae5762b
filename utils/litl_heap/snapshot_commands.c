/* litl_heap types, parents, unknown, false, locate and subs, and diff for two snapshots. */
#include "config.h"

#include "utils/litl_heap/snapshot_commands.h"

static const struct heading amounts[] = {{"bytes", "bytes", UNIT_BYTES},
                                         {"blocks", "blocks", UNIT_COUNT}};

/* Text that is shown only to people, after a name. */
static void put_word(struct view *view, const char *word)
{
    if (!view->is_json)
        view_name(view, NULL, word);
}

static void put_name(struct view *view, const char *key, const struct location *name)
{
    view_name(view, key, view_location_text(view, name));
    if (key && (!strcmp(key, "type") || !strcmp(key, "site")))
        view_variable(view, name);
}

/* Writes the first rows, and frees them all. `name_row` ends each. */
static void put_table(struct query *query, struct type_table *table, const char *key,
                      const struct heading *headings, size_t count, const char *title,
                      void (*name_row)(struct view *view, const struct type_row *row))
{
    struct view *view = query->view;
    size_t shown = MIN(table->rows.count, query->limit);

    view_break(view);
    view_table(view, key, headings, count, title);
    for (size_t i = 0; i < shown; i++) {
        view_row(view, table->rows.items[i].values);
        name_row(view, &table->rows.items[i]);
        view_end_row(view);
    }
    view_end_table(view, table->rows.count - shown);
    if (!table->rows.count)
        view_say(view, "  (none)");
    type_table_free(table);
}

static void put_type(struct view *view, const struct type_row *row)
{
    static const char *const sources[] = {"program", "vtable", "site", "root"};

    put_name(view, "type", row->first);
    view_string(view, "named_by", sources[MIN(row->source, ROOT_GLOBAL)]);
}

int command_types(struct query *query)
{
    static const struct heading headings[] = {{"retained_bytes", "retained", UNIT_BYTES},
                                              {"bytes", "bytes", UNIT_BYTES},
                                              {"blocks", "blocks", UNIT_COUNT},
                                              {"max_depth", "deepest", UNIT_COUNT}};
    struct graph_scan scan = query_scan(query);
    struct type_table table = {0};
    int result = query_check_scan(query, &scan, snapshot_types(&scan, &table));
    uint64_t bytes = table.totals[TYPE_BYTES], blocks = table.totals[TYPE_BLOCKS];

    view_say(query->view, "%s in %s block%s of %s type%s, %s", BYTES(bytes), COUNT(blocks),
             PLURAL(blocks), COUNT(table.rows.count), PLURAL(table.rows.count),
             view_scan(query->view, &scan).text);
    view_number(query->view, "bytes", UNIT_BYTES, bytes);
    view_number(query->view, "blocks", UNIT_COUNT, blocks);
    put_table(query, &table, "types", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

int command_parents(struct query *query)
{
    static const struct heading headings[] = {{"pointers", "pointers", UNIT_COUNT},
                                              {"holders", "holders", UNIT_COUNT},
                                              {"owned_blocks", "blocks owned", UNIT_COUNT}};
    struct graph_scan scan = query_scan(query);
    struct type_table table = {0};
    int result = query_check_scan(query, &scan, snapshot_parents(&scan, &table));

    view_say(query->view, "What points at %s, %s", query->type, view_scan(query->view, &scan).text);
    view_string(query->view, "type", query->type);
    put_table(query, &table, "parents", headings, COUNT_OF(headings), "type", put_type);
    return result;
}

static void put_owner_and_site(struct view *view, const struct type_row *row)
{
    put_name(view, "owner", row->first);
    put_word(view, "->");
    put_name(view, "site", row->second);
}

int command_unknown(struct query *query)
{
    struct graph_scan scan = query_scan(query);
    struct type_table table = {0};
    int result = query_check_scan(query, &scan, snapshot_untyped(&scan, &table));
    uint64_t bytes = table.totals[UNTYPED_BYTES], blocks = table.totals[UNTYPED_BLOCKS];

    view_say(query->view, "%s in %s block%s with neither a given nor a dynamic type, %s",
             BYTES(bytes), COUNT(blocks), PLURAL(blocks), view_scan(query->view, &scan).text);
    view_number(query->view, "bytes", UNIT_BYTES, bytes);
    view_number(query->view, "blocks", UNIT_COUNT, blocks);
    put_table(query, &table, "owners", amounts, COUNT_OF(amounts), "nearest typed owner  ->  site",
              put_owner_and_site);
    return result;
}

static void put_field(struct view *view, const struct type_row *row)
{
    bool is_declared = row->number % 2, is_array = row->number / 2 == FIELDS_END;

    put_name(view, "type", row->first);
    view_flag(view, "and_beyond", is_array);
    view_string(view, "reason", is_declared ? "pointer_free" : "rare");
    if (is_array)
        put_word(view, "(from this offset on)");
    if (is_declared)
        put_word(view, "(declared pointer-free)");
}

int command_false(struct query *query)
{
    static const struct heading headings[] = {{"retained_bytes", "holding", UNIT_BYTES},
                                              {"pointers", "pointers", UNIT_COUNT},
                                              {"words", "of words", UNIT_COUNT},
                                              {"interior_pointers", "interior", UNIT_COUNT},
                                              {"offset", "offset", UNIT_COUNT}};
    struct graph_scan scan = query_scan(query);
    struct type_table table = {0};
    int result = query_check_scan(query, &scan, snapshot_false_pointers(&scan, &table));

    view_say(query->view,
             "Likely false pointers, %s: fields where at most 1 word in %d looks like one,",
             view_scan(query->view, &scan).text, FIELD_RARITY);
    view_say(query->view,
             "as a seldom-set pointer does too, and words in blocks declared pointer-free.");
    put_table(query, &table, "fields", headings, COUNT_OF(headings), "holder", put_field);
    return result;
}

static void put_type_and_owner(struct view *view, const struct type_row *row)
{
    put_name(view, "type", row->first);
    put_word(view, "<-");
    put_name(view, "owner", row->second);
}

int command_snapshot_diff(struct query *query)
{
    static const struct heading headings[] = {{NULL, NULL, UNIT_COUNT},
                                              {"bytes_change", "change", UNIT_BYTES_CHANGE},
                                              {"blocks_change", "blocks", UNIT_COUNT_CHANGE},
                                              {"bytes_before", "before", UNIT_BYTES},
                                              {"bytes_after", "after", UNIT_BYTES}};
    struct view *view = query->view;
    struct graph_scan after = query_scan(query), before = after;
    struct snapshot_diff diff = {.has_two_runs = query->older != query->analysis};
    const uint64_t *totals = diff.table.totals;
    struct sides sides = query_sides(query);

    before.analysis = query->older;
    before.number = query->older_snapshot;
    int result = query_check_scan(query, &before, snapshot_diff_add(&before, BEFORE, &diff));
    if (result && query->older != query->analysis)
        memcpy(query_report(query)->message, query->older->scope.input->report.message,
               sizeof query_report(query)->message);
    if (query->older != query->analysis)
        analysis_drop_graph(query->older);
    if (!result)
        result = query_check_scan(query, &after, snapshot_diff_add(&after, AFTER, &diff));
    must(!snapshot_diff_finish(&before, &after, &diff));
    view_say(view, "Live bytes: %s, from %s in snapshot %s%s to %s %s%s",
             words_for(UNIT_BYTES_CHANGE, totals[CHANGE_BYTES]).text, BYTES(totals[BYTES_BEFORE]),
             COUNT(before.last_number), sides.before, BYTES(totals[BYTES_AFTER]),
             view_scan(view, &after).text, sides.after);
    view_number(view, "snapshot_before", UNIT_COUNT, before.last_number);
    view_number(view, "bytes_before", UNIT_BYTES, totals[BYTES_BEFORE]);
    view_number(view, "bytes_after", UNIT_BYTES, totals[BYTES_AFTER]);
    view_number(view, "bytes_change", UNIT_BYTES_CHANGE, totals[CHANGE_BYTES]);
    view_number(view, "blocks_change", UNIT_COUNT_CHANGE, totals[CHANGE_BLOCKS]);
    put_table(query, &diff.table, "types", headings, COUNT_OF(headings), "type  <-  owner",
              put_type_and_owner);
    return result;
}

static void put_chain(struct view *view, const struct tree *tree, const struct tree_node *end)
{
    const struct location *names[LEVELS_MAX + 1];
    size_t count = 0;

    view_row(view, (uint64_t[]){end->value, end->count});
    for (; end->location; end = &tree->nodes.items[end->parent])
        names[count++] = end->location;
    for (size_t i = count; i-- > 0;) {
        if (i + 1 < count)
            put_word(view, "<-");
        put_name(view, i + 1 < count ? NULL : "type", names[i]);
        if (i + 1 == count)
            view_begin(view, "owners", '[');
    }
    view_end(view, ']');
    view_end_row(view);
}

int command_locate(struct query *query)
{
    struct view *view = query->view;
    struct graph_scan scan = query_scan(query);
    struct owner_chains chains = {0};
    int result =
        query_check_scan(query, &scan, snapshot_owner_chains(&scan, query->levels, &chains));

    view_say(view, "The owners of %s, %s", query->type, view_scan(view, &scan).text);
    view_string(view, "type", query->type);
    view_break(view);
    view_table(view, "chains", amounts, COUNT_OF(amounts), "type  <-  its owner  <-  ...");
    for (size_t i = 0; i < MIN(chains.ends.count, query->limit); i++)
        put_chain(view, &chains.tree, chains.ends.items[i]);
    view_end_table(view, chains.ends.count - MIN(chains.ends.count, query->limit));
    free(chains.ends.items);
    tree_free(&chains.tree);
    return result;
}

int command_subs(struct query *query)
{
    struct view *view = query->view;
    struct graph_scan scan = query_scan(query);
    struct tree tree = {0};
    int result = query_check_scan(query, &scan, snapshot_held_tree(&scan, query->levels, &tree));

    view_say(view, "What %s holds, %s; figures include the levels below", query->type,
             view_scan(view, &scan).text);
    view_string(view, "type", query->type);
    view_break(view);
    view->depth = 0;
    view_tree(view, "tree", &tree, amounts,
              query->limit == SIZE_MAX || tree.nodes.count <= 2 * query->limit);
    tree_free(&tree);
    return result;
}
