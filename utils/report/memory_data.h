/* The part of the page that is about a heap. */
#ifndef UTILS_REPORT_MEMORY_DATA_H
#define UTILS_REPORT_MEMORY_DATA_H

#include "utils/litl_heap/heap_command.h"
#include "utils/report/page_data.h"

#define SITE_FRAMES 12
#define RANKS_MAX 1024

/* Writes the heap's members. Returns 0 or reports a failure; if the replay fails, nothing is
 * written. All workers call it together, and worker 0 writes. */
int page_put_memory(struct query *query);

/* For that: the sites with their callers, and the ranks with their sites. */
void page_put_sites(const struct query *query, const struct heap_summary *summary);

#endif
