/* Clears new blocks: a recycled one still has the pointers of its last owner. */
#ifndef PRELOAD_SNAPSHOT_CLEAR_H
#define PRELOAD_SNAPSHOT_CLEAR_H

#include <stddef.h>

#pragma GCC visibility push(hidden)

/* Zeroes a new block, past the bytes that realloc has kept. */
void snapshot_clear(void *block, size_t kept, size_t size);

#pragma GCC visibility pop

#endif
