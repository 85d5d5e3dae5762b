/* Gives the cells of an address map their colours and a legend. */
#include "config.h"

#include "utils/litl_heap/picture.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "utils/litl_heap/snapshot_commands.h"

int picture_layout(struct query *query, struct layout *layout)
{
    struct heap_analysis *analysis = query->analysis;
    struct process_heap *process_heap = layout_largest_heap(analysis->state);
    size_t processes = analysis_holdings(analysis, false).processes;

    if (!process_heap)
        return report_failure(query_report(query), ENOENT, "no process runs %s",
                              analysis_when(analysis).text);
    must(analysis_lay_out(analysis, layout, process_heap));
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
        must(raster_build(&picture->raster, layout, layout->regions.items, layout->regions.count,
                          max_cells));
    return result;
}

int picture_add_graph(struct picture *picture, struct query *query)
{
    struct graph_scan scan = query_scan(query);

    scan.only = picture->layout.process_heap->process;
    picture->graph = scan_next(&scan, false);
    return query_check_scan(query, &scan, scan_result(&scan));
}

void picture_free(struct picture *picture)
{
    raster_free(&picture->raster);
    layout_free(&picture->layout);
}

PRINTF_LIKE(3)
static void add_entry(struct legend *legend, uint32_t colour, const char *format, ...)
{
    struct legend_entry *entry = &legend->entries[legend->count++];
    va_list arguments;

    entry->colour = colour;
    va_start(arguments, format);
    vsnprintf(entry->label, sizeof entry->label, format, arguments);
    va_end(arguments);
}

uint8_t *picture_colour(const struct picture *picture, struct query *query,
                        enum colouring colouring, struct legend *legend)
{
    /* Far from each other, and from both a light and a dark ground. */
    static const uint32_t of_sites[CELL_SITES] = {0x1f5fe0, 0xf08a00, 0x14a04a, 0xd61f2c,
                                                  0x8e2c8e, 0x22c8e6, 0xff8fc8, 0xe6dc1e};
    static const uint32_t of_ages[CELL_AGES] = {0xe6dc1e, 0xf08a00, 0xd61f2c,
                                                0xd24fc0, 0x1f5fe0, 0x12a594};
    const struct raster *raster = &picture->raster;
    struct cell_classes classes =
        heap_classify_cells(query->analysis, query->calls, &picture->layout, raster, colouring);

    must(!query->calls->has_failed);
    /* These follow enum cell_state. */
    legend->count = 0;
    add_entry(legend, 0xffffff, "outside the heap");
    add_entry(legend, 0x24292f, "a gap, folded");
    add_entry(legend, 0xdfe3e8, "%s", layout_gap_words(&picture->layout));
    if (colouring == COLOUR_SITE) {
        VEC_FOR_EACH (share, &classes.sites.list)
            add_entry(legend, of_sites[legend->count - CELL_SPARSE], "%s: %s",
                      BYTES(share.values[0]), view_location_label(query->view, share.site));
        add_entry(legend, 0x7d8590, "other sites");
    } else if (colouring == COLOUR_AGE) {
        for (uint64_t i = 0; i < CELL_AGES; i++)
            add_entry(legend, of_ages[i], "%s to %s old", TIME(i * classes.age_band),
                      TIME((i + 1) * classes.age_band));
    } else if (colouring == COLOUR_POINTERS) {
        add_entry(legend, 0x7fb0dd, "plain data");
        add_entry(legend, 0xcf3f3f, "holds pointers to blocks");
        for (size_t i = 0; i < raster->cells.count; i++)
            if (raster->cells.items[i].block)
                classes.cells[i] =
                    (uint8_t)(CELL_SPARSE +
                              graph_holds_pointers(picture->graph, raster->cells.items[i].block));
    } else {
        add_entry(legend, 0xf08a00, "less than half used");
        add_entry(legend, 0x2fb89a, "half used or more");
        add_entry(legend, 0x1f5fe0, "used");
    }
    shares_free(&classes.sites);
    return classes.cells;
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
