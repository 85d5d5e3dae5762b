/* A coding of the column of shapes for loops: most events have the shape of the one a fixed
 * distance before them. It stores only the breaks in that pattern; see doc/format.md. */
#ifndef FORMAT_REPEATS_H
#define FORMAT_REPEATS_H

#include "base/bytes.h"

/* In place of a column's first byte. */
#define REPEATS_MODE 0x30
#define REPEATS_DEPTH 4096

/* What opens a shape. With repeats there may be hundreds, so each of these is then a column. */
enum shape_head { HEAD_CODE, HEAD_TYPE, HEAD_LAYOUT, HEAD_COUNT, HEAD_ITEMS };

/* The distance after a break at the event `number`, whose shape was last seen at `last`. Events are
 * numbered from 1 here, and 0 is never. */
ALWAYS_INLINE size_t repeats_distance(size_t distance, size_t number, size_t last)
{
    return last && number - last <= REPEATS_DEPTH ? number - last : distance;
}

#endif
