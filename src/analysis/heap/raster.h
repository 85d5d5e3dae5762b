/* Regions as a row of equal cells, with the gaps between them folded. */
#ifndef ANALYSIS_HEAP_RASTER_H
#define ANALYSIS_HEAP_RASTER_H

#include "analysis/heap/layout.h"

enum cell_state { CELL_OUTSIDE, CELL_FOLD, CELL_FREE, CELL_SPARSE, CELL_DENSE, CELL_FULL };

struct cell {
    uint64_t address;
    uint64_t inside, used;     /* bytes in regions, and of those in blocks */
    const struct block *block; /* the one with the most bytes here; may be null */
    uint64_t most;
    bool is_fold;
};

struct raster {
    uint64_t cell_bytes; /* the smallest power of two that fits */
    VEC(struct cell) cells;
};

/* False when out of memory. */
bool raster_build(struct raster *raster, const struct layout *layout,
                  const struct heap_region *regions, size_t count, size_t max_cells);
void raster_free(struct raster *raster);

enum cell_state cell_state(const struct cell *cell);

#endif
