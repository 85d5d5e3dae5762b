/* Numbers the heaps of a trace by their names, in the order that they come. */
#ifndef ANALYSIS_HEAP_HEAP_NAMES_H
#define ANALYSIS_HEAP_HEAP_NAMES_H

#include "read/trace_set.h"

#define HEAPS_MAX 256

/* A zeroed one is empty. Free `by_address` with table_free. */
struct heap_names {
    const char *list[HEAPS_MAX];
    size_t count;
    struct table by_address;
    bool is_full;
};

/* HEAPS_MAX, after one note, for the heaps past that many. */
size_t heap_names_find(struct heap_names *names, const char *name, struct report *report);

#endif
