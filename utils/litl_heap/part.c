/* litl_heap part: each region of a heap as a few lines of characters. */
#include "config.h"

#include <inttypes.h>

#include "utils/litl_heap/picture.h"

#define COLUMNS 64
#define ROWS_MAX 16

static void put_region(struct view *view, const struct layout *layout,
                       const struct heap_region *region)
{
    static const char letters[] = {[CELL_OUTSIDE] = ' ', [CELL_FOLD] = ' ',  [CELL_FREE] = '.',
                                   [CELL_SPARSE] = '-',  [CELL_DENSE] = '+', [CELL_FULL] = '#'};
    char map[ROWS_MAX * COLUMNS + 1] = "";
    struct raster raster;

    must(
        raster_build(&raster, layout, region, 1,
                     region->block_count + region->free.blocks > 1 ? ROWS_MAX * COLUMNS : COLUMNS));
    for (size_t i = 0; i < raster.cells.count; i++)
        map[i] = letters[cell_state(&raster.cells.items[i])];
    view_break(view);
    view_say(view,
             "0x%" PRIx64 "-0x%" PRIx64
             ": %s used in %s block%s, %s free in %s run%s; %s a character",
             region->start, region->end, BYTES(region->used), COUNT(region->block_count),
             PLURAL(region->block_count), BYTES(region->free.bytes), COUNT(region->free.blocks),
             PLURAL(region->free.blocks), BYTES(raster.cell_bytes));
    for (size_t i = 0; i < raster.cells.count; i += COLUMNS)
        view_say(view, "  0x%012" PRIx64 " %.*s", raster.cells.items[i].address, COLUMNS, map + i);
    view_begin(view, NULL, '{');
    view_number(view, "start", UNIT_ADDRESS, region->start);
    view_number(view, "end", UNIT_ADDRESS, region->end);
    view_number(view, "chunks_used", UNIT_COUNT, region->block_count);
    view_number(view, "bytes_used", UNIT_BYTES, region->used);
    view_number(view, "chunks_free", UNIT_COUNT, region->free.blocks);
    view_number(view, "bytes_free", UNIT_BYTES, region->free.bytes);
    view_number(view, "cell_bytes", UNIT_BYTES, raster.cell_bytes);
    view_string(view, "map", map);
    view_end(view, '}');
    raster_free(&raster);
}

int command_part(struct query *query)
{
    struct view *view = query->view;
    struct layout layout;
    int result = picture_layout(query, &layout);

    if (result)
        return result;
    size_t count = layout.regions.count;
    layout_keep_largest(&layout, query->limit);
    view_say(view, "%s region%s of %s %s: %s, of which %s free", COUNT(count), PLURAL(count),
             process_phrase(layout.process_heap->process).text, analysis_when(query->analysis).text,
             BYTES(layout.bytes), BYTES(layout.free.bytes));
    view_say(view, "# used   + half used or more   - less than half used   . %s",
             layout_gap_words(&layout));
    view_number(view, "region_count", UNIT_COUNT, count);
    view_begin(view, "regions", '[');
    for (size_t i = 0; i < layout.regions.count; i++)
        put_region(view, &layout, &layout.regions.items[i]);
    view_end_table(view, count - layout.regions.count);
    layout_free(&layout);
    return 0;
}
