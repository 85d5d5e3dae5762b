/* The growable array. A zeroed one is empty. It uses malloc, so the recorder does not use it. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include <stdbool.h>
#include <stdlib.h>

#define VEC(type)               \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Both give false when out of memory, and leave the array as it was. Free `items` with free(). */
#define vec_reserve(vec, wanted)    \
    ((wanted) <= (vec)->capacity || \
     vec_grow(&(vec)->items, &(vec)->capacity, wanted, sizeof(__typeof__(*(vec)->items))))
#define vec_push(vec, ...)                                                                     \
    (vec_reserve(vec, (vec)->count + 1) ? ((vec)->items[(vec)->count++] = (__VA_ARGS__), true) \
                                        : false)

#define vec_sort(vec, compare)                                                                    \
    ((vec)->count ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare) \
                  : (void)0)

/* Declares `item`, and gives it a copy of each in turn. The array must not grow meanwhile. */
#define VEC_FOR_EACH(item, vec)                                                               \
    for (__typeof__(*(vec)->items) item, *item##_at = (vec)->items;                           \
         item##_at && item##_at < (vec)->items + (vec)->count && ((item) = *item##_at, true); \
         item##_at++)

bool vec_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t item_size);

#endif
