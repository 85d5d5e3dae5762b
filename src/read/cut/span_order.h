/* Finds which begins and ends of a chunk have no partner in it, from its column of shapes alone. */
#ifndef READ_CUT_SPAN_ORDER_H
#define READ_CUT_SPAN_ORDER_H

#include "format/unpack.h"

/* A shape's mark is twice the number of its spans' name, plus 1 for an end; or this. */
#define SPAN_ORDER_NONE UINT32_MAX

/* For one name: the ends of spans that began before the chunk, and the spans left open after it. */
struct unpaired {
    uint32_t ends, begins;
};

/* A zeroed one is ready. Free the `items` of both. */
struct span_order {
    VEC(uint8_t) marks;
    VEC(struct unpaired) names; /* the result */
};

/* Takes a chunk that has just been opened, and a mark for each shape. Returns 0, -EBADMSG or
 * -ENOMEM. */
int span_order_read(struct span_order *order, struct unpacker *unpacker, const uint32_t *marks,
                    size_t name_count);

#endif
