/* Adds up exclusive time by the names on the way down from a region. Call sites and the region's
 * own callers are left out, so that two builds compare. */
#include "config.h"

#include "utils/litl_profile/check_paths.h"

#define NAMES_SHOWN 4

enum { BASELINE, RUN };

struct path_row {
    const struct path_node *nodes, *node; /* the second is null for the time outside all spans */
    size_t depth;
    uint64_t ns[2], rank; /* the second is what sorts the rows */
    size_t number;
};

struct path_rows {
    VEC(struct path_row) list;
    struct table numbers; /* from 1 */
};

static void add_time(struct path_rows *rows, uint64_t key, struct path_row row, unsigned side,
                     uint64_t ns)
{
    uintptr_t number = (uintptr_t)table_get(&rows->numbers, key);

    if (!number) {
        row.number = rows->list.count;
        must_push(&rows->list, row);
        must(table_put(&rows->numbers, key, (void *)(number = rows->list.count)));
    }
    rows->list.items[number - 1].ns[side] += ns;
}

static void add_paths(struct path_rows *rows, struct timed timed, unsigned side)
{
    const path_nodes_t *paths = &timed.profile->tables[timed.source].paths;
    struct {
        uint64_t key;
        size_t depth; /* 0 outside the region */
    } *ways = must_alloc(paths->count + 1, sizeof *ways);
    uint64_t outside = activities_sum(timed.profile->time);

    for (size_t i = 1; i < paths->count; i++) {
        const struct path_node *node = &paths->items[i];

        outside -= MIN(node->totals.exclusive, outside);
        if (timed.region && node->region != timed.region && !ways[node->parent].depth)
            continue;
        ways[i].depth = ways[node->parent].depth + 1;
        ways[i].key = hash_string(ways[node->parent].key + 1, node->region->name);
        add_time(rows, ways[i].key, (struct path_row){paths->items, node, .depth = ways[i].depth},
                 side, node->totals.exclusive);
    }
    if (!timed.region && timed.source == FROM_SPANS)
        add_time(rows, 0, (struct path_row){0}, side, outside);
    for (size_t i = 0; i < rows->list.count; i++)
        rows->list.items[i].ns[side] /= MAX(timed.profile->compared_count, 1);
    free(ways);
}

static const char *name_at(const struct path_row *row, size_t level)
{
    const struct path_node *node = row->node;

    for (size_t depth = row->depth; depth > level + 1; depth--)
        node = &row->nodes[node->parent];
    return region_label(node->region);
}

static void put_path(struct view *view, const struct path_row *row)
{
    for (size_t i = 0; i < row->depth; i++)
        if (!i || i + NAMES_SHOWN > row->depth)
            out_format(&view->scratch, "%s%s", i ? " > " : "", name_at(row, i));
        else if (i == 1)
            out_text(&view->scratch, " > ...");
    out_text(&view->scratch, row->node ? "" : "(outside all spans)");
    view_name(view, "text", view_scratch_text(view));
    view_begin(view, "path", '[');
    for (size_t i = 0; i < row->depth; i++)
        view_string(view, NULL, name_at(row, i));
    view_end(view, ']');
}

static int compare_rows(const void *a, const void *b)
{
    const struct path_row *first = a, *second = b;
    int order = larger_first(first->rank, second->rank);

    return order ? order : COMPARE(first->number, second->number);
}

void check_put_paths(const struct profile_query *query, struct timed now, struct timed before,
                     bool is_growth)
{
    bool has_two = before.profile;
    const struct heading headings[] = {
        {has_two ? "value_change" : NULL, has_two ? "change" : NULL, UNIT_TIME_CHANGE},
        {has_two ? "baseline" : NULL, has_two ? "before" : NULL, UNIT_TIME},
        {"value", has_two ? "after" : "time", UNIT_TIME}};
    struct view *view = query->view;
    struct path_rows rows = {0};
    size_t count = 0;

    add_paths(&rows, now, RUN);
    if (has_two)
        add_paths(&rows, before, BASELINE);
    for (size_t i = 0; i < rows.list.count; i++) {
        struct path_row *row = &rows.list.items[i];

        row->rank = row->ns[RUN] - (is_growth ? MIN(row->ns[BASELINE], row->ns[RUN]) : 0);
        count += row->rank > 0;
    }
    vec_sort(&rows.list, compare_rows);
    if (count || view->is_json)
        view_table(view, "paths", headings, COUNT_OF(headings),
                   now.source == FROM_SPANS ? "path, by a rank's mean exclusive time"
                                            : "path, by a rank's mean CPU time");
    for (size_t i = 0; i < MIN(count, query->limit); i++) {
        const struct path_row *row = &rows.list.items[i];

        view_row(view,
                 (uint64_t[]){row->ns[RUN] - row->ns[BASELINE], row->ns[BASELINE], row->ns[RUN]});
        put_path(view, row);
        view_end_row(view);
    }
    view_end_table(view, count - MIN(count, query->limit));
    table_free(&rows.numbers, NULL);
    free(rows.list.items);
}
