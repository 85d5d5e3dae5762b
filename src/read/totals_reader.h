/* The totals that a summary has in place of events, row by row. */
#ifndef READ_TOTALS_READER_H
#define READ_TOTALS_READER_H

#include "format/totals.h"
#include "read/trace_set.h"

#define TOTALS_BIT(name) (1u << TOTALS_##name)

/* Set the first three members of a zeroed one. Any number may read one process at once. */
struct totals_reader {
    struct process *process;
    struct report *report;
    unsigned wanted; /* a TOTALS_BIT for each table */

    enum totals_table table; /* of the latest row */
    bool has_failed;         /* for lack of memory */

    bool has_stopped;
    size_t chunk, row, row_count;
    const uint8_t *at, *end;
    VEC(uint8_t) bytes;
    VEC(uint64_t) cells;
};

/* Gives TOTALS_COLUMNS_MAX numbers, which may be any at all. Null at the end, and at damage, which
 * it reports. */
const uint64_t *totals_next(struct totals_reader *reader);

/* Reports the latest row as one that makes no sense, and gives no more. */
void totals_reject(struct totals_reader *reader);

/* False if memory has run out. */
bool totals_close(struct totals_reader *reader);

/* A time in a row, as an event's would be read. */
static inline int64_t totals_time(const struct process *process, uint64_t time)
{
    return sync_time(&process->line, (int64_t)time);
}

/* For opening: notes a totals chunk, and takes the process's times from the first. Returns 0 or
 * reports a failure. */
int totals_load_chunk(struct process *process, const struct chunk_ref *chunk);

/* The first process from `first` on that is a summary; null if none is. */
const struct process *totals_find(const struct trace_set *set, size_t first);

/* If there is one, reports that `what` needs a full trace. With a null `what`, that is only so of
 * reading it together with full traces. Else returns 0. */
int totals_refuse(struct trace_set *set, size_t first, const char *what);

#endif
