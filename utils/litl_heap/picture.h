/* The address map of one process as coloured cells, for the bitmap and the report. */
#ifndef UTILS_LITL_HEAP_PICTURE_H
#define UTILS_LITL_HEAP_PICTURE_H

#include "utils/litl_heap/heap_command.h"

#define LEGEND_MAX 16

struct legend {
    size_t count;
    struct legend_entry {
        uint32_t colour; /* 0xRRGGBB */
        char label[160];
    } entries[LEGEND_MAX];
};

struct picture {
    struct layout layout;
    struct raster raster;
    const struct graph *graph; /* for COLOUR_POINTERS */
};

/* Of the largest process at the moment, and says so if there are others. Returns 0, or reports that
 * no process counts. */
int picture_layout(struct query *query, struct layout *layout);

int picture_build(struct picture *picture, struct query *query, size_t max_cells);
void picture_free(struct picture *picture);

/* Reads the snapshot of the picture's process. Returns 0 or reports a failure. */
int picture_add_graph(struct picture *picture, struct query *query);

/* Gives each cell's entry in the legend, to be freed. Entry 0 is the background. */
uint8_t *picture_colour(const struct picture *picture, struct query *query,
                        enum colouring colouring, struct legend *legend);

void picture_put_legend(struct view *view, const struct legend *legend);

#endif
