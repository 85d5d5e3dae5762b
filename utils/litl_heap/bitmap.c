/* litl_heap bitmap: the address space as a picture. */
#include "config.h"

#include <inttypes.h>
#include <stdio.h>

#include "utils/litl_heap/canvas.h"
#include "utils/litl_heap/picture.h"

#define COLUMNS ((size_t)256)
#define ROWS_MAX ((size_t)192)
#define CELL ((size_t)4)
#define MARGIN ((size_t)16)
#define LINE (LETTER_HEIGHT + 8)
#define MAP_LEFT (MARGIN + 15 * LETTER_WIDTH)
#define MAP_TOP (MARGIN + 2 * LINE + 8)
#define ROWS_PER_LABEL 8
#define INK 0x24292f
#define FAINT_INK 0x6e7781

static void draw_title(struct canvas *canvas, const struct picture *picture,
                       const struct heap_analysis *analysis)
{
    const struct layout *layout = &picture->layout;
    char text[600];

    snprintf(text, sizeof text, "%.100s, %s, %s", analysis->scope.heap,
             process_phrase(layout->process_heap->process).text, analysis_when(analysis).text);
    canvas_write(canvas, MARGIN, MARGIN, text, INK);
    snprintf(text, sizeof text, "%s live, %s free, %s region%s; a cell is %s",
             BYTES(layout->process_heap->live.bytes),
             layout->process_heap->sample_interval      ? "sampled, unknown"
             : layout->process_heap->has_unknown_blocks ? "unknown"
                                                        : BYTES(layout->free.bytes),
             COUNT(layout->regions.count), PLURAL(layout->regions.count),
             BYTES(picture->raster.cell_bytes));
    canvas_write(canvas, MARGIN, MARGIN + LINE, text, FAINT_INK);
}

static void draw_map(struct canvas *canvas, const struct raster *raster, const uint8_t *cells,
                     const struct legend *legend)
{
    for (size_t i = 0; i < raster->cells.count; i++) {
        size_t y = MAP_TOP + i / COLUMNS * CELL;
        char address[PUT_MAX];

        canvas_fill(canvas, MAP_LEFT + i % COLUMNS * CELL, y, CELL, CELL,
                    legend->entries[cells[i]].colour);
        if (i % (ROWS_PER_LABEL * COLUMNS))
            continue;
        snprintf(address, sizeof address, "0x%012" PRIx64, raster->cells.items[i].address);
        canvas_write(canvas, MARGIN, y, address, FAINT_INK);
    }
}

int command_bitmap(struct query *query)
{
    struct view *view = query->view;
    struct picture picture;
    struct legend legend;
    struct canvas canvas;
    int result = picture_build(&picture, query, COLUMNS * ROWS_MAX);

    if (result)
        return result;
    if (query->colouring == COLOUR_POINTERS && (result = picture_add_graph(&picture, query))) {
        picture_free(&picture);
        return result;
    }
    uint8_t *cells = picture_colour(&picture, query, query->colouring, &legend);
    size_t rows = (picture.raster.cells.count + COLUMNS - 1) / COLUMNS;
    size_t top = MAP_TOP + rows * CELL + LINE;

    canvas_open(&canvas, MAP_LEFT + COLUMNS * CELL + MARGIN,
                top + (legend.count - 1) * LINE + MARGIN);
    draw_title(&canvas, &picture, query->analysis);
    draw_map(&canvas, &picture.raster, cells, &legend);
    for (size_t i = 1; i < legend.count; i++, top += LINE) {
        canvas_fill(&canvas, MARGIN, top, 2 * LETTER_WIDTH, LETTER_HEIGHT,
                    legend.entries[i].colour);
        canvas_write(&canvas, MARGIN + 3 * LETTER_WIDTH, top, legend.entries[i].label, INK);
    }
    view_number(view, "width", UNIT_COUNT, canvas.width);
    view_number(view, "height", UNIT_COUNT, canvas.height);
    view_number(view, "cell_bytes", UNIT_BYTES, picture.raster.cell_bytes);
    picture_put_legend(view, &legend);
    free(cells);
    picture_free(&picture);
    return canvas_close(&canvas, query->file, query_report(query));
}
