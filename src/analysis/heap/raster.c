/* Chooses a cell size, and spreads blocks over the cells. */
#include "config.h"

#include "analysis/heap/raster.h"

#define FOLD_CELLS 2

static uint64_t last_byte(const struct heap_region *region)
{
    return region->end - (region->end > region->start);
}

/* How many cells come between the last one so far and a region that starts in `first`. */
static uint64_t cells_for_gap(uint64_t last, uint64_t first)
{
    return first <= last ? 0 : MIN(first - last - 1, FOLD_CELLS);
}

static bool fits(const struct heap_region *regions, size_t count, unsigned shift, size_t max_cells)
{
    uint64_t cells = 0, last = 0;

    for (size_t i = 0; i < count && cells <= max_cells; i++) {
        uint64_t first = regions[i].start >> shift, end = last_byte(&regions[i]) >> shift;

        cells += (i ? cells_for_gap(last, first) : 0) + MIN(end - first, max_cells) +
                 (!i || first > last);
        last = end;
    }
    return cells <= max_cells;
}

static void spread(struct raster *raster, struct cell *cells, const struct heap_region *region,
                   struct extent extent, const struct block *block)
{
    uint64_t size = raster->cell_bytes, end = MIN(extent.end, region->end);

    for (uint64_t at = MAX(extent.start, region->start); at < end;) {
        struct cell *cell = &cells[at / size - region->start / size];
        uint64_t bytes = MIN(size - at % size, end - at);

        *(block ? &cell->used : &cell->inside) += bytes;
        if (block && bytes > cell->most) {
            cell->most = bytes;
            cell->block = block;
        }
        at += bytes;
    }
}

static bool add_region(struct raster *raster, const struct layout *layout,
                       const struct heap_region *region)
{
    uint64_t size = raster->cell_bytes, first = region->start / size;
    bool has_cells = raster->cells.count;
    uint64_t last = has_cells ? raster->cells.items[raster->cells.count - 1].address / size : 0;
    bool shares_a_cell = has_cells && first <= last;

    if (!vec_reserve(&raster->cells, raster->cells.count + FOLD_CELLS +
                                         (size_t)(last_byte(region) / size - first) + 1))
        return false;
    for (uint64_t i = 0; has_cells && i < cells_for_gap(last, first); i++)
        raster->cells.items[raster->cells.count++] = (struct cell){
            .address = (last + 1 + i) * size, .is_fold = first - last - 1 > FOLD_CELLS};
    size_t start = raster->cells.count - shares_a_cell;
    for (uint64_t number = first + shares_a_cell; number <= last_byte(region) / size; number++)
        raster->cells.items[raster->cells.count++] = (struct cell){.address = number * size};
    struct cell *cells = raster->cells.items + start;
    spread(raster, cells, region, (struct extent){region->start, region->end}, NULL);
    for (const struct block *at = region->blocks; at < region->blocks + region->block_count; at++)
        spread(raster, cells, region, layout_footprint(layout->live_heap, at), at);
    return true;
}

bool raster_build(struct raster *raster, const struct layout *layout,
                  const struct heap_region *regions, size_t count, size_t max_cells)
{
    unsigned shift = 3;

    while (shift < 63 && !fits(regions, count, shift, max_cells))
        shift++;
    *raster = (struct raster){.cell_bytes = (uint64_t)1 << shift};
    for (size_t i = 0; i < count; i++)
        if (!add_region(raster, layout, &regions[i]))
            return false;
    return true;
}

void raster_free(struct raster *raster)
{
    free(raster->cells.items);
}

enum cell_state cell_state(const struct cell *cell)
{
    if (!cell->inside)
        return cell->is_fold ? CELL_FOLD : CELL_OUTSIDE;
    if (cell->used >= cell->inside)
        return CELL_FULL;
    return !cell->used                              ? CELL_FREE
           : cell->used < cell->inside - cell->used ? CELL_SPARSE
                                                    : CELL_DENSE;
}
