/* Folded stacks, for flame graph tools: root;caller;leaf and a count on each line. */
#include "config.h"

#include "analysis/cpu/cpu_profile.h"
#include "analysis/heap/heap_analysis.h"
#include "analysis/regions/regions.h"
#include "analysis/sites/tree.h"
#include "output/export/export.h"

/* The format has no escapes. A frame that started with # would make its line a comment. */
static const char *clean_name(struct export *export, struct out *text,
                              const struct location *location)
{
    text->at = text->start;
    if (*location->function)
        out_text(text, location->title);
    else
        location_write(text, location, true);
    size_t size = (size_t)(text->at - text->start);
    uint64_t before = export->omitted[OMITTED_LETTERS];
    uint8_t *name = trace_set_alloc(export->input, 3 * size + 1);

    if (!out_check(&export->out, name && !text->error))
        return "";
    uint8_t *end = export_put_utf8(export->omitted, name, text->start, size);
    for (uint8_t *at = name; at < end; at++)
        if (*at == ';' || *at < ' ' || *at == 0x7f || (at == name && (*at == '#' || *at == ' '))) {
            *at = *at == ';' ? ':' : '_';
            export->omitted[OMITTED_LETTERS] = before + 1;
        }
    return (char *)name;
}

static void put_stacks(struct export *export, const struct tree *tree, size_t location_count)
{
    const char **names = calloc(location_count + 1, sizeof *names);
    struct out text;

    out_check(&export->out, out_init(&text, -1) && names);

    for (size_t i = 1; names && i < tree->nodes.count && !export_must_stop(export); i++) {
        const struct tree_node *node = &tree->nodes.items[i];

        if (!node->value)
            continue;
        for (const struct tree_node *at = node; at->location; at = &tree->nodes.items[at->parent]) {
            const char **name = &names[at->location->id];

            out_text(&export->out,
                     *name ? *name : (*name = clean_name(export, &text, at->location)));
            out_char(&export->out, at->parent ? ';' : ' ');
        }
        out_uint(&export->out, node->value);
        out_char(&export->out, '\n');
    }
    out_free(&text);
    free(names);
}

/* From the leaf down, so that the way back up is the order of a line. */
static const struct tree empty_tree = {.is_bottom_up = true, .by_function = true};

static void add_stack(struct tree *tree, struct calls *calls, const struct origin *origin,
                      uint64_t weight)
{
    uint32_t node = weight ? tree_add(tree, calls, origin) : 0;

    if (node)
        tree_count(tree, node, weight, 0);
}

/* False if it had nothing to write. */
static bool finish(struct export *export, struct tree *tree, struct calls *calls)
{
    bool is_empty =
        out_check(&export->out, !tree->has_failed && !calls->has_failed) && !tree->nodes.count;

    put_stacks(export, tree, calls->locations.count);
    tree_free(tree);
    calls_free(calls);
    return !is_empty;
}

static void write_cpu_profile(struct export *export, const struct cpu_profile *profile,
                              const struct notes *notes)
{
    struct calls calls = {.keeps_usual_wrappers = true};
    struct tree tree = empty_tree;

    (void)notes;
    for (size_t i = 0; i < profile->totals.count; i++)
        add_stack(&tree, &calls, &profile->totals.items[i].origin,
                  profile->totals.items[i].nanoseconds);
    finish(export, &tree, &calls);
}

/* Paths that differ only in their sites become one line. */
static void write_time_profile(struct export *export, const struct region_profile *profile,
                               const struct notes *notes)
{
    const path_nodes_t *paths = &profile->tables[FROM_SPANS].paths;
    struct calls calls = {0};
    struct tree tree = empty_tree;

    (void)notes;
    for (size_t i = 1; i < paths->count; i++) {
        uint64_t time = paths->items[i].totals.exclusive;
        uint32_t node = 0;

        for (size_t at = i; time && at; at = paths->items[at].parent)
            node =
                tree_child(&tree, node, calls_label(&calls, region_label(paths->items[at].region)));
        if (node)
            tree_count(&tree, node, time, 0);
    }
    finish(export, &tree, &calls);
}

static void write_profile(struct export *export, const struct heap_analysis *analysis,
                          const struct notes *notes)
{
    const struct live_heap *live_heap = &analysis->state->live_heap;
    struct calls calls = {.keeps_usual_wrappers = true};
    struct tree tree = empty_tree;

    (void)notes;
    FOR_EACH_STACK_TOTAL (stack_total, live_heap) {
        uint64_t weight = export->weight == WEIGHT_LIVE
                              ? replay_live(analysis->state, stack_total).bytes
                          : export->weight == WEIGHT_CALLS ? stack_total->allocated.blocks
                                                           : stack_total->allocated.bytes;

        add_stack(&tree, &calls, &stack_total->origin, weight);
    }
    if (finish(export, &tree, &calls))
        return;
    if (export->weight != WEIGHT_LIVE)
        report_note(&export->input->report, "nothing has been allocated %s",
                    analysis_when(analysis).text);
    else
        report_note(&export->input->report,
                    "nothing is live %s; try --at peak, or --weight=allocated",
                    analysis_when(analysis).text);
}

const struct exporter folded_exporter = {
    "folded",          " .folded .collapsed", profile_export,           write_profile,
    write_cpu_profile, write_time_profile,    .viewer_limit = 500 << 20};
