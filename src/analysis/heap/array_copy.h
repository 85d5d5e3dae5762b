/* Copies of an array at different times, which share the pieces that have not changed. */
#ifndef ANALYSIS_HEAP_ARRAY_COPY_H
#define ANALYSIS_HEAP_ARRAY_COPY_H

#include "base/vec.h"

/* Where copies keep their pieces. A zeroed one is empty. */
struct piece_pool {
    size_t used; /* bytes that copies take; it keeps what they give back, to use again */
    VEC(char *) slabs;
    char *unused, *end; /* of the last slab */
    struct array_piece *spare;
};

/* Its copies must have been freed. */
void piece_pool_free(struct piece_pool *pool);

/* A zeroed one is empty. */
struct array_copy {
    struct array_piece **pieces;
    size_t size; /* in bytes */
};

/* Fills an empty copy. False when out of memory, and it must still be freed. */
bool array_copy_make(struct array_copy *copy, const struct array_copy *previous, const void *data,
                     size_t size, struct piece_pool *pool);
void array_copy_free(struct array_copy *copy, struct piece_pool *pool);

/* A block from malloc with the copy's bytes and room for `spare` more. Null when out of memory. */
void *array_copy_restore(const struct array_copy *copy, size_t spare);

/* Fills an empty VEC, with room to grow, since the first new item would otherwise move them all. */
#define array_copy_restore_vec(copy, vec)                           \
    (((vec)->items = array_copy_restore(copy, (copy)->size / 2)) && \
     ((vec)->count = (copy)->size / sizeof *(vec)->items,           \
      (vec)->capacity = (vec)->count + (vec)->count / 2, true))

#endif
