/* Packs some consecutive events of a chunk as a small body of their own, which a reader can hold in
 * place of the chunk. It has only the shapes that occur, and no recalled addresses. */
#ifndef FORMAT_EXCERPT_H
#define FORMAT_EXCERPT_H

#include "format/unpack.h"

/* A zeroed one is ready, and can be reused. */
struct excerpt {
    VEC(uint8_t) body; /* with COLUMN_SLACK zeros past its end */
    size_t event_count;
    VEC(uint64_t) values;
    VEC(uint32_t) numbers; /* by the chunk's shape: the excerpt's */
};

/* Takes the window's events from `first` to before `end`, but stops after the one that brings their
 * size to `limit`, counting `event_size` and its tail for each. This uses the window up. False when
 * out of memory. */
bool excerpt_make(struct excerpt *excerpt, struct unpacker *unpacker, size_t first, size_t end,
                  size_t event_size, size_t limit);

void excerpt_free(struct excerpt *excerpt);

#endif
