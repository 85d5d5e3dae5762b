/* litl_heap part: each region of a heap as a few lines of characters. */
#include "config.h"

#include <inttypes.h>

#include "answer/picture.h"

#define COLUMNS 64
#define ROWS_MAX 16

static void put_region(struct sheet *sheet, const struct layout *layout,
                       const struct heap_region *region)
{
    static const char letters[] = {[CELL_OUTSIDE] = ' ', [CELL_FOLD] = ' ',  [CELL_FREE] = '.',
                                   [CELL_SPARSE] = '-',  [CELL_DENSE] = '+', [CELL_FULL] = '#'};
    char map[ROWS_MAX * COLUMNS + 1] = "";
    struct raster raster;

    raster_build(&raster, layout, region, 1,
                 region->block_count + region->free.blocks > 1 ? ROWS_MAX * COLUMNS : COLUMNS);
    for (size_t i = 0; i < raster.cells.count; i++)
        map[i] = letters[cell_state(&raster.cells.items[i])];
    sheet_break(sheet);
    sheet_say(sheet,
              "0x%" PRIx64 "-0x%" PRIx64
              ": %s used in %s block%s, %s free in %s run%s; %s a character",
              region->start, region->end, BYTES(region->used), COUNT(region->block_count),
              PLURAL(region->block_count), BYTES(region->free.bytes), COUNT(region->free.blocks),
              PLURAL(region->free.blocks), BYTES(raster.cell_bytes));
    for (size_t i = 0; i < raster.cells.count; i += COLUMNS)
        sheet_say(sheet, "  0x%012" PRIx64 " %.*s", raster.cells.items[i].address, COLUMNS,
                  map + i);
    sheet_begin(sheet, NULL, '{');
    sheet_number(sheet, "start", UNIT_ADDRESS, region->start);
    sheet_number(sheet, "end", UNIT_ADDRESS, region->end);
    sheet_number(sheet, "chunks_used", UNIT_COUNT, region->block_count);
    sheet_number(sheet, "bytes_used", UNIT_BYTES, region->used);
    sheet_number(sheet, "chunks_free", UNIT_COUNT, region->free.blocks);
    sheet_number(sheet, "bytes_free", UNIT_BYTES, region->free.bytes);
    sheet_number(sheet, "cell_bytes", UNIT_BYTES, raster.cell_bytes);
    sheet_string(sheet, "map", map);
    sheet_end(sheet, '}');
    raster_free(&raster);
}

static int compare_starts(const void *a, const void *b)
{
    return larger_first(((const struct heap_region *)b)->start,
                        ((const struct heap_region *)a)->start);
}

static int compare_sizes(const void *a, const void *b)
{
    const struct heap_region *first = a, *second = b;
    int order = larger_first(first->end - first->start, second->end - second->start);

    return order ? order : compare_starts(a, b);
}

int answer_part(struct question *question)
{
    struct sheet *sheet = question->sheet;
    struct layout layout;
    int result = question_visit(question);

    if (result || (result = picture_layout(question, &layout)))
        return result;
    size_t count = layout.regions.count;
    vec_sort(&layout.regions, compare_sizes);
    layout.regions.count = MIN(count, question->limit);
    vec_sort(&layout.regions, compare_starts);

    sheet_say(sheet, "%s region%s of %s %s: %s, of which %s free", COUNT(count), PLURAL(count),
              process_phrase(layout.space->process).text, study_when(question->study).text,
              BYTES(layout.bytes), BYTES(layout.free.bytes));
    sheet_say(sheet, "# used   + half used or more   - less than half used   . %s",
              layout.space->sample_interval ? "free, or not sampled" : "free");
    sheet_number(sheet, "region_count", UNIT_COUNT, count);
    sheet_begin(sheet, "regions", '[');
    for (size_t i = 0; i < layout.regions.count; i++)
        put_region(sheet, &layout, &layout.regions.items[i]);
    sheet_end_table(sheet, count - layout.regions.count);
    layout_free(&layout);
    return 0;
}
