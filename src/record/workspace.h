/* Memory for packing segments, which threads borrow for the length of a flush.
 * Call these inside a guard. A workspace is locked after a lane, and before a trace. */
#ifndef RECORD_WORKSPACE_H
#define RECORD_WORKSPACE_H

#include "format/pack.h"
#include "record/lock.h"

struct workspace {
    struct lock lock;
    size_t capacity; /* the most bytes of records that it takes */
    size_t size;     /* of its memory, which starts at `packer` */
    struct packer *packer;
    void *compressor; /* null if it has none */
    uint8_t *chunks;  /* pack_bound(capacity) bytes; twice that with a compressor */
};

/* Sees to it that workspace_take will find one for segments of this capacity. False when out of
 * memory. This one alone may call malloc, and only if `is_needed`. */
bool workspace_prepare(size_t capacity, bool compresses, bool is_needed);

/* Waits for a workspace. Null if none was prepared and there is no memory. */
struct workspace *workspace_take(size_t capacity, bool compresses);
void workspace_release(struct workspace *workspace);

/* In a forked child: drops those that the parent's other threads were using. */
void workspace_start_over(void);

#endif
