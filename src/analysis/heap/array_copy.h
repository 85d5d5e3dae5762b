/* Copies of an array at different times, which share the pieces that have not changed. */
#ifndef ANALYSIS_HEAP_ARRAY_COPY_H
#define ANALYSIS_HEAP_ARRAY_COPY_H

#include <stdbool.h>
#include <stddef.h>

/* A zeroed one is empty. */
struct array_copy {
    struct array_piece **pieces;
    size_t size; /* in bytes */
};

/* Fills an empty copy, and adds the memory that it takes to `used`. False when out of memory, and
 * it must still be freed. */
bool array_copy_make(struct array_copy *copy, const struct array_copy *previous, const void *data,
                     size_t size, size_t *used);
void array_copy_free(struct array_copy *copy, size_t *used);

/* A block from malloc with the copy's bytes and room for `spare` more. Null when out of memory. */
void *array_copy_restore(const struct array_copy *copy, size_t spare);

/* Fills an empty VEC, with room to grow, since the first new item would otherwise move them all. */
#define array_copy_restore_vec(copy, vec)                           \
    (((vec)->items = array_copy_restore(copy, (copy)->size / 2)) && \
     ((vec)->count = (copy)->size / sizeof *(vec)->items,           \
      (vec)->capacity = (vec)->count + (vec)->count / 2, true))

#endif
