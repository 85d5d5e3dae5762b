/* Finds the chunks of a member: through its index, or by stepping from head to head. */
#ifndef READ_WALK_H
#define READ_WALK_H

#include "read/trace_set.h"

/* Returns 0 to go on, or a failure that ends the walk. */
typedef int walk_fn(struct process *process, const struct chunk_ref *chunk, void *context);

/* Both skip index chunks. This one visits nothing, and returns 1, unless the whole index is sound.
 */
int walk_index(struct process *process, walk_fn *visit, void *context);

struct scan {
    uint64_t end;         /* in the member; lowered if `seeks_header` finds one */
    bool seeks_header;    /* the member's length is unknown: it ends where another begins */
    bool tail_may_tear;   /* a last chunk that stops short is no damage */
    bool is_quiet;        /* report nothing */
    bool skips_events;    /* neither read nor visit events chunks */
    bool stops_at_damage; /* as the rest may only be slow to arrive */
    bool saw_damage;
    uint64_t offset; /* where it starts, unless that is 0, and then where it has stopped */
};

/* Reports each damaged range, and goes on at the next sound chunk. */
int walk_scan(struct process *process, struct scan *scan, walk_fn *visit, void *context);

/* The first sound chunk head, or file header if sought, at or after `offset`; else `scan->end`. */
uint64_t walk_resync(struct process *process, const struct scan *scan, uint64_t offset);

/* Reads a whole chunk into `buffer`, which needs COLUMN_SLACK bytes more, and checks it. Returns
 * null, or what is wrong in words that follow "the chunk". */
const char *walk_read(struct process *process, uint64_t offset, uint32_t size, uint8_t *buffer);

/* The same into the input's scratch space. Both give null for damage; the second reports it. */
uint8_t *walk_peek(struct process *process, const struct chunk_ref *chunk);
uint8_t *walk_load(struct process *process, const struct chunk_ref *chunk);

/* Reports a chunk that cannot be used, and what goes with it. The first is for cursors; the second
 * tells the set, and marks the process as damaged. */
void walk_report_to(struct report *report, const struct process *process, uint64_t offset,
                    uint32_t size, const char *problem, const char *consequence);
void walk_report(struct process *process, uint64_t offset, uint32_t size, const char *problem,
                 const char *consequence);

#endif
