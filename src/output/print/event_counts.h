/* How many events of each name and thread a trace has, for its summary. */
#ifndef OUTPUT_PRINT_EVENT_COUNTS_H
#define OUTPUT_PRINT_EVENT_COUNTS_H

#include "output/print/print.h"

struct tally {
    litl_kind_t kind;
    uint32_t code;
    const char *name;
    uint64_t count;
    double blocks, bytes; /* that its allocations stand for */
    bool is_sampled;
};

void tally_add(struct tally *sum, const struct tally *part);

struct event_counts {
    struct table events;  /* of tallies */
    struct table threads; /* of a uint64_t, by the address of a thread's info */
    uint64_t count, flushes, flush_total, flush_longest;
    struct trouble trouble;
    int64_t first, last;
};

/* Fills a zeroed one. False when out of memory. */
bool event_counts_read(struct event_counts *counts, struct trace_set *input, struct filter *filter);
void event_counts_free(struct event_counts *counts);

#endif
