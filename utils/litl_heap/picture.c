/* Colours cells by state, site or age. */
#include "config.h"

#include "utils/litl_heap/picture.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "utils/litl_heap/snapshot_commands.h"

#define AGES 6

int picture_layout(struct query *query, struct layout *layout)
{
    const struct heap_analysis *analysis = query->analysis;
    struct process_heap *process_heap = layout_largest_space(analysis->state);
    size_t processes = analysis_holdings(analysis, false).processes;

    if (!process_heap)
        return report_failure(query_report(query), ENOENT, "no process runs %s",
                              analysis_when(analysis).text);
    layout_build(layout, &analysis->state->live_heap, process_heap);
    view_number(query->view, "pid", UNIT_COUNT_CHANGE, (uint64_t)process_heap->process->info.pid);
    if (processes > 1)
        notes_add(&query->view->notes,
                  "the map is of %s, which of %s processes has the most live bytes %s; --rank or "
                  "--pid chooses another.",
                  process_phrase(process_heap->process).text, COUNT(processes),
                  analysis_when(analysis).text);
    return 0;
}

int picture_build(struct picture *picture, struct query *query, size_t max_cells)
{
    struct layout *layout = &picture->layout;
    int result = picture_layout(query, layout);

    if (!result)
        raster_build(&picture->raster, layout, layout->regions.items, layout->regions.count,
                     max_cells);
    return result;
}

static void keep_graph(struct snapshot_pass *pass, struct graph *graph, void *picture)
{
    (void)pass;
    ((struct picture *)picture)->graph = graph;
}

int picture_add_graph(struct picture *picture, struct query *query)
{
    struct snapshot_pass pass = snapshot_pass_for(query);

    pass.only = picture->layout.process_heap->process;
    return snapshot_pass_run(&pass, keep_graph, picture);
}

static bool holds_pointers(const struct graph *graph, const struct block *block)
{
    uint32_t node = graph_find(graph, block->address);

    while (node != NO_NODE && graph->nodes.items[node].size < block->size)
        node = graph->outer ? graph->outer[node] : NO_NODE;
    return node != NO_NODE && graph->first_edge[node] < graph->first_edge[node + 1] &&
           !graph->edges.items[graph->first_edge[node]].is_denied;
}

void picture_free(struct picture *picture)
{
    raster_free(&picture->raster);
    layout_free(&picture->layout);
}

PRINTF_LIKE(3)
static uint8_t add_entry(struct legend *legend, uint32_t colour, const char *format, ...)
{
    struct legend_entry *entry = &legend->entries[legend->count];
    va_list arguments;

    entry->colour = colour;
    va_start(arguments, format);
    vsnprintf(entry->label, sizeof entry->label, format, arguments);
    va_end(arguments);
    return (uint8_t)legend->count++;
}

/* Gives each stack total's entry, to be freed. */
static uint8_t *colour_sites(const struct process_heap *process_heap,
                             const struct live_heap *live_heap, const struct query *query,
                             struct legend *legend)
{
    static const uint32_t colours[] = {0x2a6fb0, 0xe8821e, 0x2f9a55, 0xcf3f3f,
                                       0x8a5fbf, 0x1fb0bd, 0xd867ad, 0xb5a419};
    struct shares shares = {.calls = query->calls};
    uint8_t *entries = must_alloc(live_heap->stack_totals.count, 1), first = (uint8_t)legend->count;

    FOR_EACH_STACK_TOTAL(at, live_heap)
    if (&live_heap->process_heaps[at->process_heap] == process_heap)
        shares_add(&shares, &at->origin, (uint64_t[SHARE_VALUES]){at->live.bytes, at->live.blocks});
    shares_sort(&shares);
    size_t count = MIN(shares.list.count, COUNT_OF(colours));
    for (size_t i = 0; i < count; i++)
        add_entry(legend, colours[i], "%s: %s", BYTES(shares.list.items[i].values[0]),
                  view_location_text(query->view, shares.list.items[i].site));
    memset(entries, add_entry(legend, 0x7d8590, "other sites"), live_heap->stack_totals.count);
    FOR_EACH_STACK_TOTAL(at, live_heap)
    {
        const struct location *site =
            at->live.blocks ? calls_site(query->calls, &at->origin) : NULL;

        for (size_t i = 0; i < count; i++)
            if (shares.list.items[i].site == site)
                entries[at - live_heap->stack_totals.items] = (uint8_t)(first + i);
    }
    shares_free(&shares);
    return entries;
}

static uint64_t age_of(const struct block *block, int64_t now)
{
    return now > block->time ? (uint64_t)time_between(block->time, now) : 0;
}

/* Gives the width of each of the equal bands of age. */
static uint64_t colour_ages(const struct raster *raster, int64_t now, struct legend *legend)
{
    static const uint32_t colours[AGES] = {0xf5c842, 0xf08c3a, 0xd9524f,
                                           0xa83279, 0x64278c, 0x1f1a5e};
    uint64_t oldest = 0;

    for (size_t i = 0; i < raster->cells.count; i++)
        if (raster->cells.items[i].block)
            oldest = MAX(oldest, age_of(raster->cells.items[i].block, now));
    uint64_t band = oldest / AGES + 1;
    for (uint64_t i = 0; i < AGES; i++)
        add_entry(legend, colours[i], "%s to %s old", TIME(i * band), TIME((i + 1) * band));
    return band;
}

uint8_t *picture_colour(const struct picture *picture, struct query *query,
                        enum colouring colouring, struct legend *legend)
{
    const struct raster *raster = &picture->raster;
    const struct process_heap *process_heap = picture->layout.process_heap;
    int64_t now = MIN(query->analysis->state->time, process_heap->end);
    uint8_t *cells = must_alloc(raster->cells.count, 1), *sites = NULL;
    uint64_t band = 0;

    /* These follow enum cell_state. */
    legend->count = 0;
    add_entry(legend, 0xffffff, "outside the heap");
    add_entry(legend, 0x24292f, "a gap, folded");
    add_entry(legend, 0xdfe3e8, process_heap->sample_interval ? "free, or not sampled" : "free");
    if (colouring == COLOUR_SITE) {
        sites = colour_sites(process_heap, picture->layout.live_heap, query, legend);
    } else if (colouring == COLOUR_AGE) {
        band = colour_ages(raster, now, legend);
    } else if (colouring == COLOUR_POINTERS) {
        add_entry(legend, 0x7fb0dd, "plain data");
        add_entry(legend, 0xcf3f3f, "holds pointers to blocks");
    } else {
        add_entry(legend, 0xf0a04b, "less than half used");
        add_entry(legend, 0x7fb0dd, "half used or more");
        add_entry(legend, 0x2a6fb0, "used");
    }
    for (size_t i = 0; i < raster->cells.count; i++) {
        const struct cell *cell = &raster->cells.items[i];

        cells[i] = (uint8_t)cell_state(cell);
        if (cell->block && sites)
            cells[i] = sites[cell->block->stack_total];
        else if (cell->block && colouring == COLOUR_POINTERS)
            cells[i] = (uint8_t)(CELL_SPARSE + holds_pointers(picture->graph, cell->block));
        else if (cell->block && band)
            cells[i] = (uint8_t)(CELL_SPARSE + age_of(cell->block, now) / band);
    }
    free(sites);
    return cells;
}

void picture_put_legend(struct view *view, const struct legend *legend)
{
    view_begin(view, "legend", '[');
    for (size_t i = 0; i < legend->count; i++) {
        char colour[16];

        snprintf(colour, sizeof colour, "#%06" PRIx32, legend->entries[i].colour);
        view_begin(view, NULL, '{');
        view_string(view, "color", colour);
        view_string(view, "label", legend->entries[i].label);
        view_end(view, '}');
    }
    view_end(view, ']');
}
