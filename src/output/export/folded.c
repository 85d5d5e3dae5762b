/* Folded stacks, for flame graph tools: root;caller;leaf and a count on each line. */
#include "config.h"

#include "analysis/heap/tree.h"
#include "output/export/profile.h"

/* The format has no escapes. A frame that started with # would make its line a comment. */
static char *clean_name(struct export *export, const struct location *location)
{
    struct out text;

    must(out_init(&text, -1));
    if (*location->function)
        out_text(&text, location->function);
    else
        location_write(&text, location, true);
    must(!text.error);
    size_t size = (size_t)(text.at - text.start);
    uint64_t before = export->omitted[OMITTED_LETTERS];
    uint8_t *name = must_alloc(3 * size + 1, 1),
            *end = export_put_utf8(export, name, text.start, size);
    for (uint8_t *at = name; at < end; at++)
        if (*at == ';' || *at < ' ' || *at == 0x7f || (at == name && (*at == '#' || *at == ' '))) {
            *at = *at == ';' ? ':' : '_';
            export->omitted[OMITTED_LETTERS] = before + 1;
        }
    out_free(&text);
    return (char *)name;
}

static void put_stacks(struct export *export, const struct tree *tree, size_t location_count)
{
    char **names = must_alloc(location_count, sizeof *names);

    for (size_t i = 1; i < tree->nodes.count && !export_must_stop(export); i++) {
        const struct tree_node *node = &tree->nodes.items[i];

        if (!node->value)
            continue;
        for (const struct tree_node *at = node; at->location; at = &tree->nodes.items[at->parent]) {
            char **name = &names[at->location->id];

            out_text(&export->out, *name ? *name : (*name = clean_name(export, at->location)));
            out_char(&export->out, at->parent ? ';' : ' ');
        }
        out_uint(&export->out, node->value);
        out_char(&export->out, '\n');
    }
    for (size_t i = 0; i < location_count; i++)
        free(names[i]);
    free(names);
}

static int write_profile(struct export *export, const struct heap_analysis *analysis)
{
    const struct live_heap *live_heap = &analysis->state->live_heap;
    struct calls calls = {.keeps_usual_wrappers = true};
    /* From the leaf down, so that the way back up is the order of a line. */
    struct tree tree = {.is_bottom_up = true, .by_function = true};

    FOR_EACH_STACK_TOTAL(stack_total, live_heap)
    {
        uint64_t weight = export->weight == WEIGHT_LIVE
                              ? replay_live(analysis->state, stack_total).bytes
                          : export->weight == WEIGHT_CALLS ? stack_total->allocated.blocks
                                                           : stack_total->allocated.bytes;
        uint32_t node = weight ? tree_add(&tree, &calls, &stack_total->origin) : 0;

        if (node)
            tree.nodes.items[node].value += weight;
    }
    if (!tree.nodes.count && export->weight != WEIGHT_LIVE)
        report_note(&export->input->report, "nothing has been allocated %s",
                    analysis_when(analysis).text);
    else if (!tree.nodes.count)
        report_note(&export->input->report,
                    "nothing is live %s; try --at peak, or --weight=allocated",
                    analysis_when(analysis).text);
    put_stacks(export, &tree, calls.locations.count);
    tree_free(&tree);
    calls_free(&calls);
    return 0;
}

static int write_trace(struct export *export)
{
    return profile_export(export, write_profile);
}

const struct exporter folded_exporter = {"folded", " .folded .collapsed", write_trace,
                                         .is_profile = true, .viewer_limit = 500 << 20};
