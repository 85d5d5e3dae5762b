/* litl_profile tree: time by call path, from the outermost spans down or from the innermost up. */
#include "config.h"

#include "analysis/regions/callers.h"
#include "analysis/sites/tree.h"
#include "utils/litl_profile/flat.h"

struct tree_view {
    const struct profile_query *query;
    const struct region_profile *profile;
    const struct path_node *nodes;
    struct tree_link *links;
    uint64_t total, smallest;
    bool has_left_out;
};

static int compare_nodes(const void *a, const void *b)
{
    const struct path_node *first = *(const struct path_node *const *)a,
                           *second = *(const struct path_node *const *)b;
    int result = larger_first(first->totals.inclusive, second->totals.inclusive);

    return result ? result : COMPARE(first, second);
}

/* As tree_links does. */
static struct tree_link *link_nodes(const path_nodes_t *paths)
{
    const struct path_node **sorted = must_alloc(paths->count, sizeof(void *));
    struct tree_link *links = must_alloc(paths->count, sizeof *links);

    for (size_t i = 1; i < paths->count; i++)
        sorted[i] = &paths->items[i];
    qsort(sorted + 1, MAX(paths->count, 1) - 1, sizeof(void *), compare_nodes);
    for (size_t i = paths->count; i-- > 1;) {
        uint32_t node = (uint32_t)(sorted[i] - paths->items);

        links[node].next = links[sorted[i]->parent].child;
        links[sorted[i]->parent].child = node;
    }
    free(sorted);
    return links;
}

static void put_name(const struct profile_query *query, const struct path_node *node)
{
    struct view *view = query->view;

    if (view->is_json) {
        if (node->region)
            profile_name_region(view, node->region);
        if (node->site)
            view_site(view, node->site);
        return;
    }
    bool is_named = node->region && !(query->is_bottom_up && node->site &&
                                      !strcmp(node->region->name, node->site->function));
    if (is_named)
        out_text(&view->scratch, node->region->name);
    if (is_named && node->site)
        out_text(&view->scratch, query->is_bottom_up ? ", in " : ", from ");
    if (node->site)
        location_write(&view->scratch, node->site, true);
    view_name(view, NULL, view_scratch_text(view));
}

static void put_details(struct view *view, const struct region_profile *profile,
                        const struct path_node *node)
{
    const struct durations *durations = &node->durations;

    if (node->region->tracer != TRACER_CPU) {
        view_number(view, "shortest_ns", UNIT_TIME, durations->shortest);
        view_number(view, "p50_ns", UNIT_TIME, durations_percentile(durations, 50));
        view_number(view, "p90_ns", UNIT_TIME, durations_percentile(durations, 90));
        view_number(view, "p99_ns", UNIT_TIME, durations_percentile(durations, 99));
        view_number(view, "longest_ns", UNIT_TIME, durations_longest(durations));
    }
    flat_put_spreads(view, profile, &node->inclusive, &node->exclusive);
}

static void put_children(struct tree_view *tree, uint32_t parent, size_t level)
{
    struct view *view = tree->query->view;
    size_t shown = 0;

    for (uint32_t at = tree->links[parent].child; at; at = tree->links[at].next) {
        const struct path_node *node = &tree->nodes[at];
        const struct region_totals *totals = &node->totals;

        if (totals->inclusive < tree->smallest || shown++ == tree->query->limit) {
            tree->has_left_out = true;
            return;
        }
        view_row(view, (uint64_t[]){totals->inclusive, share_of(totals->inclusive, tree->total),
                                    totals->calls, totals->exclusive, node->inclusive.least,
                                    node->inclusive.mean, node->inclusive.most, totals->allocated});
        view_indent(view, 2 * level);
        put_name(tree->query, node);
        if (!view->is_json)
            view_end_row(view);
        else if (!tree->query->is_bottom_up)
            put_details(view, tree->profile, node);
        view_begin(view, "children", '[');
        if (level + 1 != view->depth)
            put_children(tree, at, level + 1);
        view_end(view, ']');
        view_end(view, '}');
    }
}

static void put_tree(const struct profile_query *query, const struct region_profile *profile,
                     enum region_source source)
{
    const path_nodes_t *paths = &profile->tables[source].paths;
    bool has_spread = profile->compared_count > 1, is_up = query->is_bottom_up;
    const struct heading headings[] = {
        {is_up ? "exclusive_ns" : "inclusive_ns", is_up ? "exclusive" : "inclusive", UNIT_TIME},
        {"share", "share", UNIT_SHARE},
        {source == FROM_SPANS ? "calls" : "samples", source == FROM_SPANS ? "calls" : NULL,
         UNIT_COUNT},
        {"exclusive_ns", "exclusive", UNIT_TIME},
        {"least_ns", has_spread ? "least" : NULL, UNIT_TIME},
        {"mean_ns", has_spread ? "mean" : NULL, UNIT_TIME},
        {"most_ns", has_spread ? "most" : NULL, UNIT_TIME},
        {source == FROM_SPANS ? "allocated_bytes" : NULL,
         paths->count && paths->items->totals.allocated ? "allocated" : NULL, UNIT_BYTES}};
    struct tree_view tree = {query, profile, .total = flat_total(profile, source)};
    path_nodes_t callers = {0};

    tree.smallest = query->limit == SIZE_MAX ? 0 : tree.total / 100;
    if (is_up) {
        must(callers_find(&callers, paths, tree.smallest));
        paths = &callers;
    }
    tree.nodes = paths->items;
    tree.links = link_nodes(paths);
    view_table(query->view, "tree", headings, is_up ? 3 : COUNT_OF(headings),
               is_up                  ? "region, and its callers"
               : source == FROM_SPANS ? "path"
                                      : "sampled stack");
    put_children(&tree, 0, 0);
    view_end_table(query->view, 0);
    if (tree.has_left_out)
        view_say(query->view, "Small branches are left out; --limit=0 shows them.");
    if (callers.count >= CALLERS_MAX)
        notes_add(&query->view->notes, "there are too many paths to show the outermost callers.");
    free(tree.links);
    free(callers.items);
}

int profile_tree(struct profile_query *query)
{
    bool shows_durations = query->view->is_json && !query->is_bottom_up;
    struct region_profile profile =
        profile_read(query, query->run, shows_durations ? DETAIL_PATH_DURATIONS : DETAIL_PATHS);
    enum region_source source = query->wants_samples ? FROM_SAMPLES : regions_main_source(&profile);
    bool has_samples = profile.tables[FROM_SAMPLES].list.count;

    flat_describe_run(query->view, &profile);
    view_string(query->view, "source", source == FROM_SPANS ? "spans" : "samples");
    view_break(query->view);
    if (profile.tables[source].list.count || query->view->is_json)
        put_tree(query, &profile, source);
    if (!profile_explain_empty(query, &profile) && query->wants_samples && !has_samples)
        notes_add(&query->view->notes, "the trace has no samples; record with --trace cpu.");
    if (source == FROM_SPANS && has_samples)
        view_say(query->view, "--samples shows the sampled stacks instead.");
    regions_free(&profile);
    return 0;
}
