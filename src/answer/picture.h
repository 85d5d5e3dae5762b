/* The address map of one process as coloured cells, for the bitmap and the report. */
#ifndef ANSWER_PICTURE_H
#define ANSWER_PICTURE_H

#include "answer/answer.h"
#include "heap/raster.h"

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
int picture_layout(struct question *question, struct layout *layout);

int picture_build(struct picture *picture, struct question *question, size_t max_cells);
void picture_free(struct picture *picture);

/* Reads the snapshot of the picture's process. Returns 0 or reports a failure. */
int picture_add_graph(struct picture *picture, struct question *question);

/* Gives each cell's entry in the legend, to be freed. Entry 0 is the background. */
uint8_t *picture_colour(const struct picture *picture, struct question *question,
                        enum colouring colouring, struct legend *legend);

void picture_put_legend(struct sheet *sheet, const struct legend *legend);

#endif
